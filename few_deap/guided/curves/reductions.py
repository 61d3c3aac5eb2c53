"""The plainer forms that are one step from a fitted form."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice, product
from operator import is_not

import numpy as np

from ...gp.expr import Expr, call, number
from ...gp.operators import Array
from ...gp.simplify import rounded
from ...nonlinear.form import (
    Form,
    anonymous,
    columns_of,
    constants_of,
    has_constants,
    substituted,
)
from ...nonlinear.least_squares import FormFit
from ...nonlinear.terms import ONE, ZERO, Fraction, split_coefficient, summands, summed, tidied
from ..cost.curve_cost import CurveCost, has_wave, is_flat
from .moves import Move, log_linear_factors

_EXPONENTS = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0)
#: Any other constant is taken for a plain number only if it is known to this share of itself.
_NUMBERS, _WELL_KNOWN = (1.0, -1.0, 2.0, -2.0, 0.5, -0.5), 0.02
#: A constant that is known to this share of itself seldom has only two digits by chance.
_SHARP = 1e-4


def reductions(fit: FormFit, cost: CurveCost, *, tying: bool = False) -> Iterator[Move]:
    """Drop a constant or a factor, make a constant a plain number, or perhaps make two one."""
    form, inverse = fit.form, fit.inverse
    variance = fit.squares / max(fit.spare_rows, 1)
    single = {leaf: form.spans[leaf].start for leaf in form.constants if leaf not in form.levels}
    powers = {part.args[1] for _, part in form.formula.parts() if part.name == "pow"}

    def move(contrast: Array, gap: float, build: Callable[[Form], Form], price: float) -> Move:
        pull = inverse @ contrast
        spread = float(contrast @ pull) + 1e-300
        # The other constants start from where they would make up for it.
        moved = (
            form.at(form.vector - pull * gap / spread) if gap**2 < 9 * variance * spread else form
        )
        return Move(fit.squares + gap**2 / spread, price - cost.constant, partial(build, moved))

    units, roles = np.eye(len(form.vector)), _roles(form)
    # A coefficient has a unit, so it is 2 only by chance. A slope in one column is what was
    # measured, and keeps its error bar even at 1.
    is_calibration = len(columns_of(form.formula)) == 1 and form.linear == form.constants
    for leaf, at in single.items():
        value = form.vector[at]  # NumPy's numbers overflow without an error.
        is_known = variance * inverse[at, at] < (_WELL_KNOWN * value) ** 2
        numbers = _NUMBERS if leaf not in form.linear else () if is_calibration else (1.0, -1.0)
        plain = _EXPONENTS if leaf in powers else (0.0, *numbers * bool(is_known))
        prices = dict.fromkeys([0.0, min(plain, key=lambda number: abs(number - value))], 0.0)
        if tying and variance * inverse[at, at] < (_SHARP * value) ** 2:
            prices.setdefault(rounded(float(value), 2), cost.constant / 2)
        for target, price in prices.items():
            build = partial(_replaced, leaf=leaf, new=number(target))
            yield move(units[at], value - target, build, price)
    for (first, i), (second, j) in combinations(single.items(), 2) if tying else ():
        # That a centre is near some offset or rate is a coincidence.
        if roles[first] & roles[second] and (first in form.linear) == (second in form.linear):
            sign = math.copysign(1, form.vector[i] * form.vector[j])
            gap = form.vector[j] - sign * form.vector[i]
            if variance * inverse[j, j] < (10 * _WELL_KNOWN * form.vector[j]) ** 2:
                yield move(
                    units[j] - sign * units[i],
                    gap,
                    partial(_tied, first=first, second=second, sign=sign),
                    cost.constant / 2,
                )
    parts = summands(form.formula)
    # A step on a baseline can be written from either end, and it may be the far one that is 0.
    steps = [(sign, split_coefficient(part)[0], _rate_of_step(part)) for sign, part in parts]
    for (base_sign, base), (sign, height, rate) in product(parts, steps):
        if rate is not None and {base, height, rate} <= single.keys():
            far = base_sign * units[single[base]] + sign * units[single[height]]
            yield move(far, far @ form.vector, partial(_mirrored, base=base, rate=rate), 0.0)
    for at, (sign, part) in enumerate(parts):
        term = Fraction.of(part)
        for factor in filter(columns_of, (*term.above, *term.below)):
            if is_flat(factor, fit):
                rest = term.keeping(partial(is_not, factor)).formula
                formula = summed([*parts[:at], (sign, rest), *parts[at + 1 :]])
                saved = cost.structure(factor, len(constants_of(factor)))
                yield Move(fit.squares, -saved, partial(form.edited, formula))
    for leaf, levels in form.levels.items():
        saved = len(levels.tests) * math.log(len(fit.sample)) + cost.constant / 2
        yield Move(fit.squares, -saved, partial(form.by_level, leaf, None))


def _roles(form: Form) -> dict[Expr, set[Expr]]:
    """Give the parts that a constant is in, or for a coefficient the curve that it scales."""
    roles: dict[Expr, set[Expr]] = {leaf: set() for leaf in form.constants}
    for _, part in form.formula.parts():
        for leaf in (leaf for leaf in part.args if leaf in roles and leaf not in form.linear):
            roles[leaf].add(anonymous(part))
    terms = [split_coefficient(part) for _, part in summands(form.formula)]
    curves = {anonymous(rest) for _, rest in terms if has_constants(rest)}
    signs = {
        scale: sign * np.sign(form.values[scale][0])
        for (sign, _), (scale, _) in zip(summands(form.formula), terms, strict=True)
        if scale in form.linear
    }
    for scale, rest in terms:
        if scale in form.linear and rest is ONE:  # It can make an exponential start at 0.
            opposed = (own for other, own in terms if signs.get(other) == -signs[scale])
            roles[scale] |= {anonymous(own) for own in opposed if own.name == "exp"}
        elif scale in form.linear:
            roles[scale] |= curves & {anonymous(rest)}
    return roles


def _replaced(form: Form, leaf: Expr, new: Expr) -> Form:
    return form.edited(tidied(substituted(form.formula, {leaf: new})))


def _rate_of_step(term: Expr) -> Expr | None:
    """Give the constant whose sign turns a logistic round, if a term is one."""
    above, below = Fraction.of(split_coefficient(term)[1])
    if above or len(below) != 1 or below[0].name != "add" or below[0].args[0] is not ONE:
        return None
    if (growth := below[0].args[1]).name != "exp":
        return None
    return next(iter(constants_of(split_coefficient(growth.args[0])[0])), None)


def _mirrored(form: Form, base: Expr, rate: Expr) -> Form:
    return _replaced(form.edited(form.formula, {rate: -form.values[rate][0]}), base, ZERO)


def _tied(form: Form, first: Expr, second: Expr, sign: float) -> Form:
    """Make two constants one. Two summands that then have one coefficient share their factors."""
    tied = _replaced(form, second, first if sign > 0 else -first)
    parts = summands(form.formula)
    pair = [part for part in parts if split_coefficient(part[1])[0] in (first, second)]
    if len(pair) != 2 or first not in form.linear:
        return tied
    terms = [Fraction.of(split_coefficient(part)[1]) for _, part in pair]
    common = Fraction(
        *(tuple(f for f in own if f in other) for own, other in zip(*terms, strict=True))
    )
    rests = [
        term.keeping(lambda f: f not in (*common.above, *common.below)).formula for term in terms
    ]
    signs = [pair[0][0], pair[1][0] * sign]
    if signs[0] * form.values[first][0] < 0 < signs[1] * form.values[first][0]:
        rests, signs = rests[::-1], signs[::-1]
    inner = call("add" if signs[0] == signs[1] else "sub", *rests)
    whole = Fraction((first,)).times(common).times(Fraction((inner,))).formula
    merged = summed([*(part for part in parts if part not in pair), (1.0, whole)])
    return form.edited(substituted(merged, {second: first}))


def limits(fit: FormFit, columns: Sequence[Expr], cost: CurveCost) -> Iterator[Move]:
    """Replace a curve by the line, exponential or power that it tends to as a constant runs off."""
    form, parts, slopes = fit.form, summands(fit.form.formula), fit.sample.slopes(fit.fitted)
    new, level = islice(form.unused(), 2)
    for x, (at, (sign, part)) in product(columns, enumerate(parts)):
        term, values = Fraction.of(part), fit.sample.columns.values(x)
        curve = term.keeping(lambda factor, x=x: x.index in factor.columns and not has_wave(factor))
        if not has_constants(curve.formula) or columns_of(curve.formula) != {x.index}:
            continue
        rest = term.keeping(lambda factor, curve=curve: factor not in (*curve.above, *curve.below))
        own, logs = fit.program.value(part), np.zeros(len(values))
        for side, power in zip(curve, (1, -1), strict=True):
            logs += power * sum(np.log(np.abs(fit.program.value(factor))) for factor in side)
        scale = Fraction((level,) * (not has_constants(split_coefficient(part)[0]))).times(rest)
        options = [
            ([(sign, scale.times(Fraction((factor,))).formula)], along, logs, own * slopes)
            for factor, along in log_linear_factors(x, new, fit.sample)
        ]
        if not columns_of(rest.formula):
            has_level = not all(columns_of(other) for _, other in parts)
            options.append(([(1.0, level), (1.0, new * x)][has_level:], values, sign * own, slopes))
        for plain, along, target, weights in options:
            design = np.array([weights, weights * along, weights * target])
            if not np.isfinite(design).all():
                continue
            line = np.linalg.lstsq(design[:2].T, design[2])[0]
            if (lost := np.square(design[2] - line @ design[:2]).sum()) < fit.squares:
                formula = summed([*parts[:at], *plain, *parts[at + 1 :]])
                plainer = form.edited(formula, {level: 1.0, new: line[1]})
                price = cost.price(plainer) - cost.price(form)
                yield Move(fit.squares + lost, price, partial(replace, plainer))
