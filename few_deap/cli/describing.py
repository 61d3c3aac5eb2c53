"""``few-deap show`` and ``few-deap export``."""

from collections.abc import Sequence
from pathlib import Path

from ..gp.printers.infix import quote_name
from ..model.exports.equation import has_equation
from ..report.model_report import model_report
from .applying import needed_columns, open_model
from .console import show
from .output import check_files, check_outputs, write

_FORM_OF_SUFFIX = {".tex": "latex", ".txt": "text"}


def describe(model: Path, report: Path | None, terms: int | None, trust: Sequence[str]) -> None:
    """Print the summary, the equation, the target and the columns that new rows need."""
    check_files({"--report": report}, model)
    fitted = open_model(model, terms, trust)
    needed = [f"{quote_name(name)} ({kind})" for name, kind in needed_columns(fitted).items()]
    facts = [f"Target: {quote_name(fitted.target_name_)}"] if fitted.target_name_ else []
    if hasattr(fitted, "classes_"):
        facts.append(f"Classes: {', '.join(map(repr, fitted.classes_.tolist()))}")
    facts.append(f"Columns needed: {', '.join(needed) or 'none'}")
    if report is not None:
        write(report, model_report(fitted, facts=facts))
    equation = ["Equation:", fitted.equation(), ""] if has_equation(fitted.model_) else []
    show("\n".join([fitted.summary(), "", *equation, *facts]))


def export(
    model: Path,
    output: Path | None,
    form: str | None,
    equation: bool,
    terms: int | None,
    trust: Sequence[str],
) -> None:
    """Write a Python module, one formula a line, or the equation."""
    check_outputs({"--output": output}, model)
    fitted = open_model(model, terms, trust)
    usual = "text" if equation else "python"
    form = form or _FORM_OF_SUFFIX.get(output.suffix.lower() if output else "", usual)
    if form == "python":
        if equation:
            raise ValueError("--equation is text, latex or sympy. A Python module has predict.")
        write(output, fitted.to_python())
        return
    writers = {"latex": fitted.to_latex, "sympy": fitted.to_sympy}
    written = (
        fitted.equation(form)
        if equation
        else list(writers.get(form, fitted.get_feature_names_out)())
    )
    lines = written if isinstance(written, list) else [written]
    if form == "sympy":
        from ..gp.printers.sympy_source import sympy_source  # SymPy is slow to import.

        lines = list(map(sympy_source, lines))
    write(output, "".join(f"{line}\n" for line in lines))
