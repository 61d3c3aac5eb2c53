"""``few-deap show`` and ``few-deap export``."""

from collections.abc import Sequence
from pathlib import Path

from ..gp.printers.text import quote_name
from ..model.files.loading import load
from ..report.model_report import model_report
from .applying import needed_columns
from .console import show
from .output import check_files, check_outputs, write

_FORM_OF_SUFFIX = {".tex": "latex", ".txt": "text"}


def describe(model: Path, report: Path | None, trust: Sequence[str]) -> None:
    """Print the summary, the target and the columns that new rows need."""
    check_files({"--report": report}, model)
    fitted = load(model, trusted=trust)
    needed = [f"{quote_name(name)} ({kind})" for name, kind in needed_columns(fitted).items()]
    facts = [f"Target: {quote_name(fitted.target_name_)}"] if fitted.target_name_ else []
    if hasattr(fitted, "classes_"):
        facts.append(f"Classes: {', '.join(map(repr, fitted.classes_.tolist()))}")
    facts.append(f"Columns needed: {', '.join(needed) or 'none'}")
    if report is not None:
        write(report, model_report(fitted, facts=facts))
    show("\n".join([fitted.summary(), "", *facts]))


def export(model: Path, output: Path | None, form: str | None, trust: Sequence[str]) -> None:
    """Write a Python module, or one formula a line."""
    check_outputs({"--output": output}, model)
    fitted = load(model, trusted=trust)
    form = form or _FORM_OF_SUFFIX.get(output.suffix.lower() if output else "", "python")
    if form == "python":
        write(output, fitted.to_python())
        return
    writers = {"latex": fitted.to_latex, "sympy": fitted.to_sympy}
    formulas = writers.get(form, fitted.get_feature_names_out)()
    write(output, "".join(f"{formula}\n" for formula in formulas))
