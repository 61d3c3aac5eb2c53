"""Renew what the docs quote: the README's first result, the tutorial's output, and the pictures.

Run it with few-deap on the PATH: `python docs/refresh.py`. The report's picture needs Chromium.
"""

import contextlib
import io
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import few_deap
from few_deap.report import plot_feature, plot_feature_map
from few_deap.tables import ReadOptions, read_table

DOCS = Path(__file__).resolve().parent
PRINTING = re.compile(r"(```python\n([^`]*)```\n\nIt prints:\n\n```text\n).*?```", re.DOTALL)


def run_code(code: str) -> dict:
    """Run a page's Python block, and give its names."""
    Path("page.py").write_text(code, "utf-8")
    return runpy.run_path("page.py")


def reprint(block: re.Match[str]) -> str:
    """Give a Python block with what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        run_code(block[2])
    return f"{block[1]}{output.getvalue()}```"


def rerun(block: re.Match[str]) -> str:
    """Give a console block with its commands' output, less the progress bar."""
    lines = []
    for command in re.findall(r"^\$ (.*)", block[0], re.MULTILINE):
        line = command.replace("python docs", f'"{sys.executable}" "{DOCS}"')
        output = subprocess.run(f"{line} 2>&1", shell=True, stdout=subprocess.PIPE).stdout
        text = output.decode("cp1252" if command.startswith("head") else "utf-8")
        shown = [row.rstrip() for row in text.split("\n")[:-1] if "%|" not in row]
        lines += [f"$ {command}", *shown]
    return "\n".join(["```console", *lines, "```"])


def keep(name: str) -> None:
    """Put a picture among the docs' images, with a small palette."""
    with Image.open(name) as image:
        small = image.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
        small.save(DOCS / "images" / name, optimize=True)


def draw_tutorial() -> None:
    """Draw the leading feature, and photograph the report."""
    model = few_deap.load("model.few")
    X = read_table("patients.csv", ReadOptions(missing=("unknown",))).frame()
    y = X.pop("pressure")
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.8), layout="constrained")
    plot_feature(model, X, y, ax=left)
    plot_feature_map(model, X, y, ax=right)
    figure.savefig("tutorial_feature.png", dpi=80)
    keep("tutorial_feature.png")
    if (browser := shutil.which("chromium")) is None:
        print("Chromium was not found, so the report's picture is unchanged.")
        return
    flags = ["--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run", "--disable-quic"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium does not start as root otherwise.
        flags.append("--no-sandbox")
    shot = ["--window-size=860,1020", "--screenshot=tutorial_report.png", "--user-data-dir=profile"]
    page = Path("report.html").resolve().as_uri()
    subprocess.run([browser, *flags, *shot, page], check=True, capture_output=True)
    keep("tutorial_report.png")


def draw_plots_page() -> None:
    """Save the figure that the code of plots.md draws."""
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "plots.md").read_text("utf-8"), re.DOTALL)
    run_code(code)["figure"].savefig("plots.png", dpi=80)
    keep("plots.png")


if __name__ == "__main__":
    plt.switch_backend("agg")
    tutorial, readme = DOCS / "tutorial.md", DOCS.parent / "README.md"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        text = re.sub(r"```console\n.*?```", rerun, tutorial.read_text("utf-8"), flags=re.DOTALL)
        draw_tutorial()
        draw_plots_page()
        readme.write_text(PRINTING.sub(reprint, readme.read_text("utf-8")), "utf-8")
    tutorial.write_text(text, "utf-8")
