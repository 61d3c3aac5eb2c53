"""The whole treatment of a formula's constants: fit, add, fit again, and round."""

from ...gp.expr import Expr
from ...gp.simplify import summands
from ..front.rival import Rival
from .fit import Fit
from .new import with_new_constants
from .snapping import snap

#: Constants are fitted on at most this many rows.
FIT_ROWS = 2500
#: Enough for a fit that will converge at all.
_STEPS = 14


def tuned(formula: Expr, rival: Rival) -> Expr:
    """Fit a formula's constants beside a rival with one output, add those that pay, and round."""
    fit = Fit.of(formula, rival)
    return finished(fit.minimise(6), rounds=2) if fit.is_promising else formula


def finished(fit: Fit, *, rounds: int = 1) -> Expr:
    """Add the constants that pay, in so many rounds, fit to convergence, and round."""
    for _ in range(rounds):
        trials = [one.minimise(_STEPS // 2) for one in with_new_constants(fit)]
        larger = min([fit, *trials], key=lambda one: one.cost)
        if larger is fit:
            break
        fit, gained = larger, fit.deviance - larger.deviance
        if gained < 0.2 * len(fit.test.roots):
            break
    fit.minimise(_STEPS)
    # In the simplified form no two constants multiply, so round ones stay round.
    simple = fit.formula()
    if [part for part in summands(simple) if part.columns] != fit.terms():
        fit = min(Fit.of(simple, fit.rival), fit, key=lambda one: one.deviance + 5 * (one is fit))
    formula = snap(fit).formula()
    # Once some constants have gone, the others are best fitted and rounded afresh.
    if len(fit.constants) > 2:
        shorter = Fit.of(formula, fit.rival)
        if 0 < len(shorter.constants) < len(fit.constants) and shorter.deviance < float("inf"):
            return snap(shorter.minimise(_STEPS // 2)).formula()
    return formula
