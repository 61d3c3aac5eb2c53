"""A linear model as an equation: in text, in LaTeX and in SymPy."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ... import gp
from ...gp.operators import Array
from ...gp.printers.infix import quote_name
from ...gp.printers.latex import name_latex
from ...gp.printers.latex_escape import escaped
from ...gp.trees import Tree
from ..fitted import Model
from ..linear_form import LinearForm, linear_form

#: Written numbers have at least this many significant digits.
_DIGITS = 6
#: Rounding a number may move a score by this share of the score's spread, in print and in SymPy.
_PRINTED_ERROR, _SYMPY_ERROR = 1e-6, 1e-12
#: A term that moves the score by less than this share of its spread is a rounding error.
_NEGLIGIBLE = 1e-9

#: How scores become predictions: the text, and the LaTeX. For two classes there is one score.
_LOGISTIC = ("P(@y == @k) = 1 / (1 + exp(-score))", r"P(@y = @k) &= \frac{1}{1 + \exp(-s)}")
_TWO_CLASSES = {
    "softmax": _LOGISTIC,
    "one_vs_rest": _LOGISTIC,
    "modified_huber": (
        "P(@y == @k) = (1 + min(max(score, -1), 1)) / 2",
        r"P(@y = @k) &= \frac{1 + \min(\max(s, -1), 1)}{2}",
    ),
    None: ("@y == @k where score > 0", r"@y = @k &\iff s > 0"),
}
_MORE_CLASSES = {
    "softmax": (
        "P(@y == k) = exp(score(k)) / sum(exp(score(j)) for each class j)",
        r"P(@y = k) &= \frac{\exp(s_k)}{\sum_j \exp(s_j)}",
    ),
    "one_vs_rest": (
        "P(@y == k) is proportional to 1 / (1 + exp(-score(k)))",
        r"P(@y = k) &\propto \frac{1}{1 + \exp(-s_k)}",
    ),
    "modified_huber": (
        "P(@y == k) is proportional to 1 + min(max(score(k), -1), 1)",
        r"P(@y = k) &\propto 1 + \min(\max(s_k, -1), 1)",
    ),
    None: ("@y = the class k with the highest score(k)", r"@y &= \arg\max_k s_k"),
}

#: A score's coefficients with their features. The intercept comes first, and has no feature.
Terms = list[tuple[float, Tree | None]]


def has_equation(model: Model) -> bool:
    """Tell whether the learner is linear."""
    return linear_form(model.chosen, model.target.classes) is not None


def equation(model: Model, form: str) -> Any:
    """Write the model in one of `FORMS`."""
    linear = linear_form(model.chosen, model.target.classes)
    if linear is None and model.chosen.default_learner:
        raise ValueError(
            "An equation needs the identity, log or logit link, and this model's loss has "
            "another. summary() shows the coefficients."
        )
    if linear is None:
        advice = " at(terms=), or --terms, gives a linear model." * bool(model.others)
        raise ValueError(
            f"Only a linear learner has an equation, and {model.chosen.learner_name} is not one."
            + advice
        )
    return FORMS[form](model, linear)


def _text(model: Model, linear: LinearForm) -> str:
    def term(size: float, tree: Tree | None, signed: bool) -> str:
        number = repr(size).removesuffix(".0")
        if tree is None:
            return number
        # A quotient too: where it is protected, 2 * a / b is not twice a / b.
        divides = _root(tree).name in ("mul", "div") and any(node.name == "div" for node in tree)
        text = gp.to_text(tree)
        if _is_sum(tree, text) or _is_condition(tree) or (divides and (size != 1 or signed)):
            text = f"({text})"
        return text if size == 1 else f"{number} * {text}"

    name = quote_name(_target_name(model))
    sums = _sums(model, linear, term, gp.to_text)
    if linear.classes is None:
        return f"{name} = " + _prediction(model, linear, sums[0], quote_name, "exp({})", "*")
    labels = list(map(_label_text, linear.classes_))
    heads = ["score"] if len(sums) == 1 else [f"score({label})" for label in labels]
    lines = [f"{head} = {total}" for head, total in zip(heads, sums, strict=True)]
    return "\n".join([*lines, _link_line(linear, 0, name, labels[1])])


def _latex(model: Model, linear: LinearForm) -> str:
    def term(size: float, tree: Tree | None, signed: bool) -> str:
        digits, _, exponent = repr(size).removesuffix(".0").partition("e")
        number = rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits
        if tree is None:
            return number
        text = gp.to_latex(tree)
        if _is_condition(tree):
            text = rf"\left[{text}\right]"
        elif _is_sum(tree, text):
            text = rf"\left({text}\right)"
        return text if size == 1 else rf"{number} \cdot {text}"

    name = name_latex(_target_name(model))
    sums = _sums(model, linear, term, gp.to_latex)
    if linear.classes is None:
        exp = r"\exp\left({}\right)"
        return f"{name} = " + _prediction(model, linear, sums[0], name_latex, exp, r"\cdot")
    labels = [rf"\mathtt{{{escaped(str(label))}}}" for label in linear.classes_]
    heads = ["s"] if len(sums) == 1 else [f"s_{{{label}}}" for label in labels]
    lines = [f"{head} &= {total}" for head, total in zip(heads, sums, strict=True)]
    body = " \\\\\n".join([*lines, _link_line(linear, 1, name, labels[1])])
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def _prediction(
    model: Model, linear: LinearForm, score: str, write: Callable[[str], str], exp: str, times: str
) -> str:
    """Put a regressor's score through its link, with the offset and the exposure."""
    offsets = model.target.offsets
    factors = [] if offsets.exposure is None else [write(offsets.exposure)]
    if linear.link == "logistic":
        return f"{''.join(factors) or 1} / (1 + {exp.format(f'-({score})')})"
    offset = "" if offsets.offset is None else write(offsets.offset)
    if offset and offsets.link == "log" and linear.link == "exp":
        score, offset = f"{score} + {offset}", ""
    elif offset and offsets.link == "log":  # The learner has another link than the loss.
        factors, offset = [*factors, exp.format(offset)], ""
    value = exp.format(score) if linear.link == "exp" else f"({score})" if factors else score
    return f" {times} ".join([*factors, value]) + f" + {offset}" * bool(offset)


def _sympy(model: Model, linear: LinearForm) -> Any:
    import sympy

    from ...gp.printers.sympy_readable import indicator

    def term(coefficient: float, tree: Tree | None) -> Any:
        number = sympy.Integer(coefficient) if abs(coefficient) == 1 else sympy.Float(coefficient)
        value = sympy.S.One if tree is None else gp.to_sympy(tree, model.chosen.features.pset)
        return number * (value if isinstance(value, sympy.Expr) else indicator(value))

    rows = _scores(model, linear, _SYMPY_ERROR)
    scores = [sympy.Add(*(term(*one) for one in terms)) for terms in rows]
    exp = partial(sympy.exp, evaluate=False)  # SymPy would take out the intercept, and overflow.
    if linear.link == "softmax" and len(scores) > 1:
        gaps = [[s - own for s in scores[:k] + scores[k + 1 :]] for k, own in enumerate(scores)]
        return [1 / (1 + sympy.Add(*map(exp, own))) for own in gaps]
    shares: dict[str | None, Callable[[Any], Any]] = {
        "exp": exp,
        "softmax": lambda score: 1 / (1 + exp(-score)),
        "one_vs_rest": lambda score: 1 / (1 + exp(-score)),
        "modified_huber": lambda score: (1 + sympy.Min(sympy.Max(score, -1), 1)) / 2,
    }
    if linear.classes is None:
        value, offsets = exp(scores[0]) if linear.link == "exp" else scores[0], model.target.offsets
        value = shares["softmax"](value) if linear.link == "logistic" else value
        if offsets.offset is not None:
            offset = sympy.Symbol(offsets.offset)
            value = value * exp(offset) if offsets.link == "log" else value + offset
        return value if offsets.exposure is None else sympy.Symbol(offsets.exposure) * value
    if linear.link not in shares:
        return scores[0] if len(scores) == 1 else scores
    values = list(map(shares[linear.link], scores))
    return values[0] if len(values) == 1 else [value / sympy.Add(*values) for value in values]


FORMS = {"text": _text, "latex": _latex, "sympy": _sympy}


def _scores(model: Model, linear: LinearForm, error: float) -> list[Terms]:
    """Put the coefficients on the scale of the features, and round them."""
    scaler = model.chosen.pipeline[0]
    trees = [None, *model.chosen.features.trees]
    reach = np.r_[1.0, np.abs(scaler.mean_) + scaler.scale_]
    rows: list[Terms] = []
    for standard, origin in zip(linear.coef, linear.intercept, strict=True):
        coef: Array = standard / scaler.scale_
        spread = float(np.hypot.reduce(np.abs(standard))) or abs(origin)
        values = np.r_[origin - coef @ scaler.mean_, coef].tolist()
        rows.append(
            [
                (_rounded(value, error * spread / size), tree)
                for value, size, tree in zip(values, reach, trees, strict=True)
                if abs(value) * size > _NEGLIGIBLE * spread
            ]
        )
    return rows


def _rounded(value: float, error: float) -> float:
    """Keep more digits where terms cancel, as they do for a feature that is far from zero."""
    options = (float(f"{value:.{digits}g}") for digits in range(_DIGITS, 18))
    return next(option for option in options if abs(option - value) <= error)


def _sums(model: Model, linear: LinearForm, term: Any, write: Callable[[Any], str]) -> list[str]:
    """Write each score. A model that is one formula keeps its own spelling."""
    if (constants := model.chosen.constants) is not None and constants.printed is not None:
        return [write(constants.printed)]
    return [_sum(terms, term) for terms in _scores(model, linear, _PRINTED_ERROR)]


def _sum(terms: Terms, write: Callable[[float, Tree | None, bool], str]) -> str:
    text = ""
    for value, tree in terms:
        sign = (" - " if value < 0 else " + ") if text else "-" * (value < 0)
        text += sign + write(abs(value), tree, value < 0)
    return text or "0"


def _link_line(linear: LinearForm, form: int, name: str, label: str) -> str:
    template = (_TWO_CLASSES if len(linear.coef) == 1 else _MORE_CLASSES)[linear.link][form]
    return name.join(part.replace("@k", label) for part in template.split("@y"))


def _target_name(model: Model) -> str:
    """Name the target unlike any column: a Series that is computed from one keeps its name."""
    own = "log_risk" if model.target.task == "survival" else model.target.name
    names = (own, "y", "target")
    return next((name for name in names if name and name not in model.encoder.names_), "y")


def _label_text(label: Any) -> str:
    if isinstance(label, np.number | np.bool_ | int | float):
        return str(label)
    return json.dumps(str(label), ensure_ascii=not str(label).isprintable())


def _root(tree: Sequence[Any]) -> Any:
    return tree[1] if tree[0].arity and tree[0].name == "to_float" else tree[0]


def _is_sum(tree: Tree, text: str) -> bool:
    return _root(tree).name in ("add", "sub") or text.startswith("-")


def _is_condition(tree: Tree) -> bool:
    root = _root(tree)
    return root.ret is bool and not (hasattr(root, "column") and root.column.kind == "flag")
