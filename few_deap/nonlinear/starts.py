"""Fit a form that has no starting values."""

import math
from itertools import combinations

import numpy as np

from ..gp.expr import variable
from ..gp.nodes import Column
from ..gp.operators import Array
from .form import Form, columns_of, constants_of
from .least_squares import FormFit, fit_form, linear_mask
from .program import Program
from .sample import Columns, Sample
from .terms import has_pole, summands

#: Starts are tried on at most this many rows, and ten more for each constant.
_ROWS = 250
#: For each set of constants that is drawn afresh: the most draws, and the most numbers in them.
_DRAWS, _CELLS = 300, 400_000
#: The search ends after this many rounds with no gain, or after the most rounds.
_PATIENCE, _MOST_ROUNDS = 2, 12
#: In a round, the best draws of all constants are fitted, and the best of so many smaller sets.
_FRESH, _MOST_SETS = 8, 12


def fit_globally(form: Form, sample: Sample) -> FormFit:
    """Draw the constants that have no value, descend from the best draws, and repeat.

    After the first round, draws also vary the best fit: in one constant, two, or a summand's.
    """
    unknown = np.isnan(form.vector) & ~linear_mask(form)
    form = form.at(np.nan_to_num(form.vector, nan=1.0))
    if not unknown.any():
        return fit_form(form, sample, 2000)
    rng = np.random.default_rng(0)
    few = sample[rng.permutation(len(sample))[: _ROWS + 10 * len(unknown)]]
    pool, sets = _pool(form, few, rng), _sets(form, unknown)
    best, idle = fit_form(form, few, 40, 1e-6), 0
    for _ in range(_MOST_ROUNDS):
        starts = _best_draws(form, unknown, few, pool, rng)[:_FRESH]
        for at in rng.permutation(len(sets))[: _MOST_SETS * (best.squares < math.inf)]:
            starts += _best_draws(best.form, sets[at], few, pool, rng)[:1]
        fits = [fit_form(start, few, 60, 1e-7) for start in starts]
        before, best = best, _preferred([best, *fits])
        best = fit_form(best.form, few) if best is not before else best
        idle = idle + 1 if best.squares > 0.999 * before.squares else 0
        if idle == _PATIENCE:
            break
    return _plainest(fit_form(best.form, sample, 2000), unknown)


def _pool(form: Form, sample: Sample, rng: np.random.Generator) -> Array:
    """List numbers of the sizes that constants have: pure, or in the unit of a column or of y."""
    size = 400

    def decades(low: float, high: float) -> Array:
        return 10 ** rng.uniform(low, high, size)

    pool = [decades(-1, 1), decades(-4, 4), decades(-2, 1) * np.abs(sample.y).mean()]
    for at in sorted(columns_of(form.formula)):
        values = sample.columns.values(variable(at, Column("")))
        span, largest = np.ptp(values) or 1.0, np.abs(values).max() or 1.0
        pool += [
            np.quantile(values, rng.random(size)),
            rng.uniform(values.min(), values.max(), size),
        ]
        pool += [span * decades(-2.3, 0.5), decades(-0.5, 2.3) / span]
        pool.append(largest ** rng.choice([-3, -2, -1, 1, 2], size) * decades(-1.5, 1.5))
    numbers = np.concatenate(pool)
    return np.asarray(numbers * rng.choice([1, 1, 1, -1], len(numbers)))


def _sets(form: Form, unknown: Array) -> list[Array]:
    """List the sets of values that are worth drawing afresh while the others stay."""
    groups = [constants_of(part) for _, part in summands(form.formula)]
    groups += [(leaf,) for leaf in form.constants] + list(combinations(form.constants, 2))
    masks = []
    for group in groups:
        masks.append(mask := np.zeros(len(unknown), dtype=bool))
        for leaf in group:
            mask[form.spans[leaf]] = True
    masks += list(np.eye(len(unknown), dtype=bool))
    distinct = {(mask & unknown).tobytes(): mask & unknown for mask in masks}
    return [mask for mask in distinct.values() if mask.any()]


def _best_draws(
    form: Form, drawn: Array, sample: Sample, pool: Array, rng: np.random.Generator
) -> list[Form]:
    """Draw some of the values many times, and rank the draws by their best linear fit."""
    is_linear = linear_mask(form)
    count = max(min(_DRAWS, _CELLS // (len(sample) * (1 + int(is_linear.sum())))), _FRESH)
    vectors = np.tile(np.where(is_linear, 0.0, form.vector), (count, 1))
    for span in form.spans.values():  # The levels of one constant start alike.
        vectors[:, span] = np.where(drawn[span], rng.choice(pool, (count, 1)), vectors[:, span])
    program, slopes = Program(form, sample.columns), sample.slopes(sample.y)
    fitted = program.run(vectors) + np.zeros((count, len(sample)))
    if form.linear:
        basis = program.jacobian(form.linear, program.sensitivities(only_linear=True), (count,))
        basis = np.nan_to_num(basis * slopes, nan=0, posinf=0, neginf=0)
        basis /= np.abs(basis).max(axis=2, keepdims=True) + 1e-300
        gram = basis @ basis.mT + 1e-9 * np.eye(basis.shape[1])
        left = np.nan_to_num((sample.y - fitted) * slopes)
        fitted += (np.linalg.solve(gram, basis @ left[:, :, None]).mT @ basis)[:, 0] / slopes
    squares = np.nan_to_num(
        np.square(sample.residual(fitted)).sum(axis=1), nan=np.inf, posinf=np.inf
    )
    order = np.argsort(squares, kind="stable")[:_FRESH]
    return [form.at(vectors[at]) for at in order if squares[at] < np.inf]


def _preferred(fits: list[FormFit]) -> FormFit:
    """Take the best fit with no pole between rows. Of equal ones, as aliases, the smoothest."""
    defined = [fit for fit in fits if fit.squares < math.inf] or fits
    # A pole can catch a few noisy rows, so it must do much more than that.
    squares = {fit: fit.squares * (4 if has_pole(fit) else 1) for fit in defined}
    least = min(squares.values())
    equal = [fit for fit in defined if squares[fit] <= least * (1 + 1e-5)]
    roughness = list(map(_roughness, equal))
    # The earliest stays, unless another is clearly smoother.
    return next(fit for fit, own in zip(equal, roughness, strict=True) if own <= 2 * min(roughness))


def _roughness(fit: FormFit) -> float:
    """Measure how much the predictions change when every column moves a little."""
    if fit.form.levels:  # A column of levels cannot move.
        return 0.0
    table = fit.sample.columns.table
    moved = {at: table[at] + 1e-6 * np.ptp(table[at]) for at in columns_of(fit.form.formula)}
    shifted = Program(fit.form, Columns(moved, len(fit.sample))).run(fit.form.vector)
    return float(np.nan_to_num(np.abs(shifted - fit.fitted).sum()))


def _plainest(fit: FormFit, unknown: Array) -> FormFit:
    """Where the fit is the same, take a positive width, and a phase within a turn."""
    for at in np.flatnonzero(unknown) if fit.squares < math.inf else ():
        value = float(fit.form.vector[at])
        for plain in (math.remainder(value, math.pi), abs(value)):
            if plain != value and abs(plain) > 1e-6:
                vector = fit.form.vector.copy()
                vector[at] = plain
                other = fit_form(fit.form.at(vector), fit.sample, 0)
                if np.allclose(other.fitted, fit.fitted, rtol=0, atol=1e-9 * np.ptp(fit.fitted)):
                    fit = other
                    break
    return fit
