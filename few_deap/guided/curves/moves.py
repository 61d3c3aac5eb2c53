"""The forms that are one step from a fitted form, each with a guess at its cost."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...nonlinear.form import (
    Form,
    Levels,
    columns_of,
    constants_of,
    has_constants,
    is_constant,
    substituted,
)
from ...nonlinear.least_squares import FormFit, finite
from ...nonlinear.sample import Sample
from ...nonlinear.terms import ONE, Fraction, Summand, split_coefficient, summands, summed, tidied
from ..cost.curve_cost import CurveCost, has_wave
from .shapes import Grid, Shape

#: Between the starts of a grid, a shape may explain this share more of what it does, but is not
#: hoped to leave less than the second share of its squares. The first curve gets the most credit.
_FIRST, _LATER = (0.06, 1e-9), (0.005, 0.05)


class Move(NamedTuple):
    """A form that is built only if it is worth a fit."""

    #: The sum of squares that it may reach, and about how much dearer it is.
    squares: float
    price: float
    build: Callable[[], Form]
    shape: Shape | None = None


def _basis(rows: Sequence[Array], n_rows: int) -> Array:
    matrix = finite(np.array(rows).reshape(-1, n_rows))
    matrix = matrix / (np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-300)
    _, sizes, vectors = np.linalg.svd(finite(matrix), full_matrices=False)
    return np.asarray(vectors[sizes > 1e-9])


def _screened(grid: Grid, carrier: Array, fit: FormFit, kept: list[Summand]) -> tuple[Array, float]:
    """Give the squares of each start times a carrier, beside some summands, and without it."""
    sample = fit.sample
    if sample.proportional and not kept:
        squares, (usable, logs) = np.full(len(grid.values), np.inf), grid.logs
        target, weights = sample.target - np.log(np.abs(carrier)), sample.weights
        target = target - target @ weights / weights.sum()
        own = np.square(logs) @ weights - np.square(logs @ weights) / weights.sum()
        shared, total = logs @ (target * weights), np.square(target) @ weights
        fixed, free = total - 2 * shared + own, total - np.square(shared) / (own + 1e-300)
        # Of starts that differ only in their power, the nearest is the best.
        squares[usable] = np.where(grid.has_free_power[usable], free + 1e-5 * fixed, fixed)
        return squares, sample.total
    slopes = sample.slopes(sample.y)
    rows = [fit.program.value(part) * slopes for _, part in kept]
    for leaf in constants_of(summed(kept)):
        rows += list(fit.jacobian[fit.form.spans[leaf]] * slopes / sample.slopes(fit.fitted))
    basis, target = _basis(rows, len(sample)), sample.y * slopes
    residual, scale = target - basis @ target @ basis, carrier * slopes
    products = np.square(grid.values @ (np.vstack([residual, basis]) * scale).T)
    norms = grid.squares @ np.square(scale)
    lengths = np.abs(norms - products[:, 1:].sum(axis=1)) + 1e-13 * norms + 1e-300
    before = float(residual @ residual)
    return before - products[:, 0] / lengths, min(before, sample.total)


def shape_moves(
    fit: FormFit, x: Expr, grid: Grid, cost: CurveCost, limit: float = math.inf
) -> Iterator[Move]:
    """Add a curve of a column, or make one the factor that a summand, or the sum, has of it.

    Moves whose deviance and added price cannot come under ``limit`` are left out.
    """
    form, parts, patched = fit.form, summands(fit.form.formula), cost.patches(fit.form.formula)

    def is_apart(factor: Expr) -> bool:
        return x.index not in factor.columns

    others = [Fraction.of(split_coefficient(part)[1]).keeping(is_apart) for _, part in parts]
    sites = [(parts, carrier, ONE, True) for carrier in dict.fromkeys([Fraction(), *others])]
    for at, (_, part) in enumerate(parts):
        rest, own = [*parts[:at], *parts[at + 1 :]], Fraction.of(part)
        needs_coefficient = not has_constants(split_coefficient(part)[0])
        for old in _replaceable({one for side in own for one in side if not is_apart(one)}):
            carrier = own.keeping(lambda factor, old=old: factor not in old)
            sites.append((rest, carrier, own.keeping(old.__contains__).formula, needs_coefficient))
    if len(parts) > 1 and is_apart(form.formula):
        sites.append(([], Fraction((form.formula,)), ONE, False))
    slack, floor = _LATER if columns_of(form.formula) else _FIRST
    for kept, carrier, lost, is_new in sites:
        heights = np.ones(len(fit.sample))
        for side, power in zip(carrier, (1, -1), strict=True):
            for factor in side:
                heights = heights * fit.program.value(factor) ** power
        squares, before = _screened(grid, heights, fit, kept)
        saved = cost.structure(lost, len(constants_of(lost))) - cost.constant * is_new
        freed = patched - cost.patches(summed(kept)) if kept else 0.0
        for shape, row, least in grid.best(squares):
            hoped = max(least - slack * max(before - least, 0) * bool(shape.leaves), least * floor)
            price = cost.structure(shape.formula, len(shape.leaves)) - saved
            if cost.deviance(hoped, fit.sample) + price - freed > limit:
                continue
            if kept:
                whole = summed([*kept, (1.0, carrier.times(Fraction.of(shape.formula)).formula)])
                price += cost.patches(whole) - patched
            build = partial(_with_shape, form, kept, carrier, is_new, shape, row)
            yield Move(hoped, price, build, shape if kept is parts and not any(carrier) else None)


def _replaceable(factors: set[Expr]) -> list[set[Expr]]:
    """List what a curve may replace. A wave and its amplitude are two, and may change alone."""
    waves = set(filter(has_wave, factors))
    if not waves:
        return [factors]
    return [factors, factors - waves, waves] if waves < factors else [factors, set()]


def _with_shape(
    form: Form, kept: list[Summand], carrier: Fraction, is_new: bool, shape: Shape, row: int
) -> Form:
    factor, starts = shape.joined(form, row)
    term = Fraction(*(tuple(sorted(side, key=_place)) for side in carrier.times(factor)))
    if is_new:
        coefficient = next(leaf for leaf in form.unused() if leaf not in starts)
        term, starts = Fraction((coefficient,)).times(term), starts | {coefficient: 1.0}
    return form.edited(summed([*kept, (1.0, term.formula)]), starts)


def _place(factor: Expr) -> tuple[bool, int]:
    """Put constants first, then powers of columns in the table's order, and then the rest."""
    is_power = factor.name in ("", "square", "cube", "sqrt", "pow") and factor.depth < 2
    if not (columns := columns_of(factor)):
        return False, -1
    return (False, min(columns)) if is_power else (True, 0)


def split_peak(form: Form) -> Form | None:
    """Put two narrower peaks in the place of the widest, which may have been spread over both."""
    peaks = [
        (abs(form.values[own.args[1]][0]), part, own.args[0].args[1], own.args[1])
        for _, part in summands(form.formula)
        for _, own in part.parts()
        if own.name == "div" and own.args[0].name == "sub" and is_constant(own.args[1])
    ]
    if not peaks:
        return None
    width, part, centre, scale = max(peaks, key=itemgetter(0))
    twins = dict(zip(constants_of(part), form.unused(), strict=False))
    starts = {twin: form.values[leaf][0] for leaf, twin in twins.items()}
    middle = form.values[centre][0]
    starts |= {centre: middle - 0.7 * width, twins[centre]: middle + 0.7 * width}
    starts |= dict.fromkeys([scale, twins[scale]], width / 2)
    return form.edited(form.formula + substituted(part, twins), starts)


def insertions(
    fit: FormFit, columns: Sequence[Expr], groupings: Sequence[Levels], cost: CurveCost
) -> Iterator[Move]:
    """Add a constant at the value where it changes nothing, and judge it by the score test."""
    form, sample, new = fit.form, fit.sample, next(fit.form.unused())
    slopes, parts = sample.slopes(fit.fitted), summands(form.formula)
    #: The new constant's effect, its start, its operators' price, and the formula.
    options: list[tuple[Array, float, float, Callable[[], Expr]]] = []
    if all(columns_of(part) for _, part in parts):
        options.append((slopes, 0.0, 0.0, lambda: summed([(1.0, new), *parts])))
    for at, (_, part) in enumerate(parts):
        own, term = fit.program.value(part) * slopes, Fraction.of(part)

        def changed(term: Fraction, at: int = at) -> Expr:
            return summed([*parts[:at], (parts[at][0], term.formula), *parts[at + 1 :]])

        # One more constant in a column that has several already would only be a patch.
        is_open = partial(_has_few_constants, form.formula)
        for x in filter(is_open, columns) if columns_of(part) else ():
            for factor, effect in log_linear_factors(x, new, sample):
                grown = term.times(Fraction((factor,)))
                options.append(
                    (
                        own * effect,
                        0.0,
                        cost.structure(part * factor, 0) - cost.structure(part, 0),
                        partial(changed, grown),
                    )
                )
        for side in (0, 1):
            sums = (f for f in term[side] if f.name in ("add", "sub") and columns_of(f))
            for factor in filter(is_open, sums):
                raised = [tuple(f**new if f is factor else f for f in half) for half in term]
                effect = own * np.log(fit.program.value(factor))
                options.append(
                    (
                        effect,
                        1.0,
                        cost.structure(factor**new, 0) - cost.structure(factor, 0),
                        partial(changed, Fraction(*raised)),
                    )
                )
    for leaf in form.constants if columns_of(form.formula) else ():
        for x in columns if leaf not in form.levels else ():
            if x.index not in form.formula.columns:  # In the same column it would be a patch.
                effect = fit.slope(leaf) * sample.columns.values(x)
                build = partial(substituted, form.formula, {leaf: leaf + new * x})
                options.append((effect, 0.0, cost.constant / 2, build))
    for effect, start, price, formula in options:
        if math.isfinite(effect.sum()):
            hoped = squares_beside(fit, effect[None])
            yield Move(hoped, price + cost.constant, partial(_edited, form, formula, {new: start}))
    for leaf in form.constants:
        for levels in groupings if leaf not in form.levels else ():
            marks = sample.columns.codes(levels) == np.arange(1, len(levels.labels))[:, None]
            price = len(marks) * math.log(len(sample)) + cost.constant / 2
            yield Move(
                squares_beside(fit, marks * fit.slope(leaf)),
                price,
                partial(form.by_level, leaf, levels),
            )


def log_linear_factors(x: Expr, slope: Expr, sample: Sample) -> list[tuple[Expr, Array]]:
    """Give a column's exponential and its power, each with what its logarithm is a multiple of."""
    elapsed, values = sample.columns.from_origin(x), sample.columns.values
    return [(call("exp", slope * elapsed), values(elapsed)), (x**slope, np.log(values(x)))]


def _has_few_constants(formula: Expr, part: Expr) -> bool:
    """Tell whether a formula has at most two constants in factors that read a part's columns."""
    terms = (Fraction.of(summand) for _, summand in summands(formula))
    factors = [own for term in terms for side in term for own in side]
    shared = [own for own in factors if columns_of(own) & columns_of(part)]
    return len({leaf for factor in shared for leaf in constants_of(factor)}) <= 2


def _edited(form: Form, formula: Callable[[], Expr], starts: dict[Expr, float]) -> Form:
    return form.edited(formula(), starts)


def squares_beside(fit: FormFit, effects: Array) -> float:
    """Give the squares that are left, to first order, with more constants of these effects."""
    effects = effects / (np.abs(effects).max() + 1e-300)  # Or their squares could overflow.
    rest = effects - effects @ fit.tangents.T @ fit.tangents
    if len(rest) > 1:
        return fit.squares - float(
            np.square(_basis(list(rest), rest.shape[1]) @ fit.residual).sum()
        )
    length = float(rest[0] @ rest[0]) + 1e-18 * float(effects[0] @ effects[0]) + 1e-300
    return fit.squares - float(np.square(rest[0] @ fit.residual)) / length


def ratios(x: Expr, sample: Sample, empty: Form, cost: CurveCost) -> Iterator[Move]:
    """List ratios of short polynomials, from regressions with the divisor multiplied out.

    Each pass weights the rows by the last divisor (Sanathanan and Koerner, 1963).
    """
    values, y, slopes = sample.columns.values(x), sample.y, sample.slopes(sample.y)
    size = np.abs(values).max()
    powers = (values / size) ** np.arange(4)[:, None]
    terms = [ONE, x, x**2, x**3]
    for above, below in (
        (range(1), 2),
        (range(1, 2), 2),
        (range(2), 2),
        (range(3), 2),
        (range(1, 3), 2),
        (range(3), 3),
        (range(4), 3),
    ):
        if len(above) + below > len(sample) / 2:
            continue
        design, divisor = np.vstack([powers[above], -y * powers[1 : below + 1]]), np.ones(len(y))
        for _ in range(4):
            weights = finite(slopes / divisor)
            coef = np.linalg.lstsq((design * weights).T, y * weights)[0]
            divisor = 1 + coef[len(above) :] @ powers[1 : below + 1]
        residual = sample.residual(coef[: len(above)] @ powers[above] / divisor)
        if divisor.min() < 0 < divisor.max() or not math.isfinite(squares := residual @ residual):
            continue
        degrees = [*above, *range(1, below + 1)]
        leaves = [leaf for leaf, _ in zip(empty.unused(), degrees, strict=False)]
        products = [
            (1.0, tidied(leaf * terms[at])) for leaf, at in zip(leaves, degrees, strict=True)
        ]
        formula = summed(products[: len(above)]) / summed([(1.0, ONE), *products[len(above) :]])
        form = empty.edited(
            formula, dict(zip(leaves, (coef / size ** np.array(degrees)).tolist(), strict=True))
        )
        yield Move(0.8 * squares, cost.price(form), partial(form.edited, formula))
