import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import click
import pytest

import few_deap
from few_deap.cli import main
from few_deap.gp.operators import EVERY_BUILTIN

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def script_of(text):
    """Keep a page's Python blocks, on the lines that they have in the page."""
    script = ""
    for block in PYTHON_BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


def public_modules():
    found = pkgutil.walk_packages(few_deap.__path__, "few_deap.")
    names = ["few_deap", *(one.name for one in found if not one.name.endswith("__main__"))]
    return [one for one in map(importlib.import_module, names) if getattr(one, "__all__", None)]


MANUAL = sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))
PAGES = ["README.md", *MANUAL]


@pytest.mark.usefixtures("clean_session")
@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in read(page)])
@pytest.mark.slow
def test_the_code_of_a_page_runs(page, tmp_path):
    text, script = read(page), tmp_path / f"{Path(page).stem}_page.py"
    assert len(PYTHON_BLOCK.findall(text)) == len(re.findall(r"^ *```python", text, re.MULTILINE))
    script.write_text(script_of(text), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")


def test_the_api_page_lists_exactly_the_public_names():
    # With no option of its own, `automodule` shows each name in `__all__` that has a docstring.
    page = read("docs/api.md")
    listed = re.findall(r"^\.\. automodule:: (\S+)\n```", page, re.MULTILINE)
    assert len(listed) == page.count(".. auto")
    modules = public_modules()
    assert sorted(listed) == sorted(module.__name__ for module in modules)
    for module in modules:
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.ismodule(member):
                assert member.__name__ in listed
            elif callable(member):
                assert member.__doc__, f"{module.__name__}.{name} has no docstring"
            else:
                commented = re.search(rf"^#: .*\n{name}\b", inspect.getsource(module), re.MULTILINE)
                assert commented or f"`{module.__name__}.{name}`" in page


def test_the_manual_covers_every_option_of_the_command():
    pages = read("docs/command.md") + read("docs/tables.md")
    mentioned = set(re.findall(r"--[a-z-]+", pages))
    options = [one for command in main.commands.values() for one in command.params]
    flags = [set(one.opts) for one in options if isinstance(one, click.Option)]
    assert len(flags) > 50
    assert [names for names in flags if not names & mentioned] == []


def test_the_readme_and_the_index_list_the_pages_in_one_order():
    table = re.findall(r"\]\(docs/(.*?)\.md\)", read("README.md").split("## Documentation")[1])
    assert table == re.findall(r"^[a-z-]+$", read("docs/index.md"), re.MULTILINE)


def test_the_formulas_page_lists_every_operator():
    page = read("docs/formulas.md")
    assert [name for name in EVERY_BUILTIN if f"`{name}`" not in page] == []


def test_the_readme_links_to_nothing_missing():
    targets = set(re.findall(r"\]\((?!https?:)([^)#]+)", read("README.md")))
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*tox.*$", read("README.md"), re.MULTILINE)
    assert command in map(str.strip, read(".ci/run").splitlines())
