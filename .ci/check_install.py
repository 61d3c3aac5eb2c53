"""Install a wheel, then the last commit from its git URL, and run the quickstart on each.

Everything happens in a temporary directory, so nothing can be imported from the checkout.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
IS_INSTALLED = """
import pathlib, sys, few_deap
package = pathlib.Path(few_deap.__file__).parent
assert package.is_relative_to(sys.prefix), f"few_deap was imported from {package}"
assert (package / "py.typed").exists(), "py.typed is missing"
"""


def check(folder: Path) -> None:
    """Try both ways to install, in one new environment."""
    venv.create(folder / "venv", with_pip=True)
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    python = scripts / "python"
    environment = {name: value for name, value in os.environ.items() if name[:6] != "PYTHON"}

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, env=environment, check=True)

    # A clone holds no stale build products and no files that were never committed.
    run("git", "clone", "--quiet", CHECKOUT, "source")
    run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", folder / "source")
    (wheel,) = folder.glob("few_deap-*-py3-none-any.whl")
    quickstart = (folder / "source" / "examples" / "quickstart.py").rename(folder / "quickstart.py")

    for source in (wheel, f"git+{CHECKOUT.as_uri()}"):
        print(f"Installing {source}", flush=True)
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", source)
        run(python, "-c", IS_INSTALLED)
        run(python, quickstart)
        run(scripts / "few-deap", "--version")
        run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "few-deap")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check(Path(temporary).resolve())
