"""Pull common factors out of sums, and clear their denominators, where that is shorter."""

from ...gp.expr import Expr, call
from ...gp.simplify import sum_of, summands
from ..cost.cost import Cost
from ..space.space import Space


def factored(formula: Expr, space: Space) -> Expr:
    """Give an equal formula that is no dearer. ``a * (1 + b / a)`` becomes ``a + b``."""
    simplifier = space.simplifier
    for _ in range(3):
        forms = [formula]
        for path, part in formula.parts():
            is_whole_sum = not path or _parent(formula, path).name not in ("add", "sub")
            if part.name in ("add", "sub") and is_whole_sum:
                forms += [
                    simplifier.feature(formula.replaced(path, one)) for one in _forms(part, space)
                ]
        best = forms[int(Cost(space).terms(forms).argmin())]
        if best is formula:
            break
        formula = best
    return formula


def _parent(formula: Expr, path: tuple[int, ...]) -> Expr:
    for position in path[:-1]:
        formula = formula.args[position]
    return formula


def _forms(total: Expr, space: Space) -> list[Expr]:
    """Write a sum as a factor times the rest: for the common factor, and for each summand."""
    simplifier, scales = space.simplifier, summands(total)
    try:
        powers = [simplifier.factors(part)[1] for part in scales]
        bases = dict.fromkeys(base for own in powers for base in own)
        common = {base: min(own.get(base, 0.0) for own in powers) for base in bases}
        forms = []
        for outside in [common, *(powers if len(powers) == 2 else ())]:
            if any(outside.values()):
                rests = [
                    {b: own.get(b, 0.0) - outside.get(b, 0.0) for b in bases} for own in powers
                ]
                inside = {
                    simplifier.product_of(1.0, rest): s
                    for rest, s in zip(rests, scales.values(), strict=True)
                }
                forms.append(call("mul", simplifier.product_of(1.0, outside), sum_of(inside)))
    except ArithmeticError:
        return []
    return forms
