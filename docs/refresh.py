"""Renew what the docs quote: the output of their code and commands, and the pictures.

Run it with few-deap on the PATH: `python docs/refresh.py`. The report's picture needs Chromium.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent
PYTHON = re.compile(r"```python\n(.*?)```(\n\nIt prints:\n\n```text\n.*?```)?", re.DOTALL)
CONSOLE = re.compile(r"```console\n.*?```", re.DOTALL)


def reprint(text: str) -> str:
    """Run a page's Python blocks in order, and renew the output after each "It prints:"."""
    names = {"__name__": "__main__"}

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(block[1], names)  # noqa: S102 - These are our own pages.
        if block[2] is None:
            return block[0]
        return f"```python\n{block[1]}```\n\nIt prints:\n\n```text\n{output.getvalue()}```"

    return PYTHON.sub(run, text)


def rerun(block: re.Match[str]) -> str:
    """Give a console block with what its commands write to stdout."""
    lines = []
    for command in re.findall(r"^\$ (.*)", block[0], re.MULTILINE):
        line = command.replace("python docs", f'"{sys.executable}" "{DOCS}"')
        output = subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE).stdout
        lines += [f"$ {command}", *output.decode("utf-8").splitlines()]
    return "\n".join(["```console", *lines, "```"])


def keep(name: str) -> None:
    """Put a picture among the docs' images, with a small palette."""
    with Image.open(name) as image:
        small = image.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
        small.save(DOCS / "images" / name, optimize=True)


def photograph_report() -> None:
    """Take a picture of the top of the report that command.md writes."""
    if (browser := shutil.which("chromium")) is None:
        print("Chromium was not found, so the report's picture is unchanged.")
        return
    flags = ["--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run", "--disable-quic"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium does not start as root otherwise.
        flags.append("--no-sandbox")
    shot = ["--window-size=860,1020", "--screenshot=report.png", "--user-data-dir=profile"]
    page = Path("report.html").resolve().as_uri()
    subprocess.run([browser, *flags, *shot, page], check=True, capture_output=True)
    keep("report.png")


if __name__ == "__main__":
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]:
            text = page.read_text("utf-8")
            if "It prints:" in text:
                text = reprint(text)
            if page.name == "command.md":
                text = CONSOLE.sub(rerun, text)
            page.write_text(text, "utf-8")
        keep("curve.png")
        keep("clinical.png")
        photograph_report()
