"""What a model costs as one formula, all of whose constants are fitted: Schwarz's criterion.

Real residuals are never quite independent, so on many rows any small correction looks certain.
The prices therefore grow with the rows, which is the same as tempering the evidence.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...gp.expr import Expr
from ...linear.likelihood import EXACT
from ...nonlinear.estimates import deviance_of
from ...nonlinear.form import (
    Form,
    anonymous,
    columns_of,
    constants_of,
    has_constants,
    is_constant,
    is_linear_in,
)
from ...nonlinear.least_squares import FormFit
from ...nonlinear.program import Program
from ...nonlinear.sample import Columns, Sample
from ...nonlinear.terms import ONE, Fraction, divisors, has_pole, split_coefficient, summands
from ..settings import Settings

#: These numbers are free. Any other round one costs half of a fitted constant.
_PLAIN = (0.0, 0.5, 1.0, 2.0, 3.0)
_SUMS, _WAVES = ("add", "sub"), ("sin", "cos")
_ARITHMETIC = ("add", "sub", "mul", "div")
#: Each column is probed at so many values among the rows, and as many on each side of them.
_PROBES = 16
#: A formula that goes this many of the target's ranges past it between two rows has a spike.
_SPIKE = 1.0
_LEAST_ROWS = 3
#: A row can be called stray if the others leave so many degrees of freedom.
_LEAST_SPARE = 4
#: A factor hardly varies if its deviation is under this share of its mean.
_FLAT = 0.05


@dataclass(frozen=True, eq=False)
class CurveCost:
    """The cost function of some rows."""

    sample: Sample
    settings: Settings
    #: How many columns there were to choose from.
    n_columns: int
    #: The log of how many times smaller the best single curve makes the squares.
    precision: float = 0.0
    _probes: dict[int, Columns | None] = field(default_factory=dict, repr=False)

    @cached_property
    def _tempering(self) -> float:
        rows = min(len(self.sample), self.settings.most_tempered_rows)
        return 1 + rows / self.settings.tempering_rows

    @cached_property
    def constant(self) -> float:
        """About what one more constant must gain."""
        return self._tempering * math.log(len(self.sample))

    def patch(self, precision: float) -> float:
        """Give the price of one more summand in the same columns.

        The better one curve fits, the more of what it leaves is smooth, which any patch will catch.
        """
        rows = min(len(self.sample), self.settings.most_tempered_rows)
        return self.settings.patch_share * rows * precision

    def patches(self, formula: Expr) -> float:
        """Give the price of the summands that read the same columns as an earlier one."""
        return self.patch(self.precision) * _patches(formula)

    @cached_property
    def _noise_price(self) -> float:
        """The more decades a target spans, the likelier it is that its errors grow with it."""
        span = math.log(self.sample.y.max() / self.sample.y.min())
        return self.settings.noise_penalty * self._tempering - span

    def deviance(self, squares: float, sample: Sample) -> float:
        """Give the deviance of a sum of squares, and the price of its kind of noise."""
        price = self._noise_price if sample.proportional else 0.0
        return deviance_of(sample, max(squares, 1e-6 * EXACT * sample.total)) + price

    def structure(self, formula: Expr, n_constants: float) -> float:
        """Give the price of a formula's operators and constants."""
        weight = self.settings.operator_weight * self._tempering
        return (
            weight * _operators(formula, self.settings.kink_penalty) + n_constants * self.constant
        )

    def price(self, form: Form) -> float:
        """Give the price of a whole form."""
        n_rows, n_values = len(self.sample), len(form.vector)
        if n_values > n_rows - 2:
            return math.inf
        numbers = {abs(part.value) for _, part in form.formula.parts() if part.value is not None}
        numbers -= {abs(self.sample.columns.origin(at)) for at in columns_of(form.formula)}
        total = self.structure(form.formula, len(form.constants) + len(numbers - set(_PLAIN)) / 2)
        # A level's own value is no new shape, so it pays only for the evidence.
        total += (n_values - len(form.constants)) * math.log(n_rows) + self.constant * len(
            form.levels
        ) / 2
        total += self.patches(form.formula) + self.constant / 2 * _intercept(form.formula)
        total += self.columns(form.formula)
        return total + 2 * n_values * (n_values + 1) / (n_rows - n_values - 1)  # As in AICc.

    def columns(self, formula: Expr) -> float:
        """Give the price of choosing a formula's columns."""
        return 2 * math.log(self.n_columns) * len(columns_of(formula))

    def margin(self, formula: Expr) -> float:
        """Give the lead that a formula needs for the ways in which its columns could have joined.

        A factor of a product has one place. Any other curve was the best of many shapes at many
        sites, and on few rows one of those fits the noise.
        """
        return self.constant / 2 * max(len(columns_of(formula)) - 1, 0) + self.tangle(formula)

    def tangle(self, formula: Expr) -> float:
        """Give the part of the margin that a product is spared."""
        if len(columns_of(formula)) < 2 or _is_log_linear(formula):
            return 0.0
        joins = sum(len(columns_of(part)) for _, part in summands(formula)) - 1
        return self.settings.joining_penalty * self.constant * joins

    def plain(self, fit: FormFit) -> float:
        """Give the cost of a fit, but for how it behaves away from the rows."""
        if fit.squares == math.inf:
            return math.inf
        return self.deviance(fit.squares, fit.sample) - self.allowance(fit) + self.price(fit.form)

    def allowance(self, fit: FormFit) -> float:
        """Give the deviance that is saved by an error for each group, or by one stray row.

        A stray row would otherwise pay for any shape that passes through it. It costs a constant,
        and the choice of the row.
        """
        n_rows, spare = len(fit.sample), fit.spare_rows - 1
        if spare < _LEAST_SPARE or fit.squares <= EXACT * fit.sample.total:
            return fit.group_gain
        ratio = fit.squares / max(fit.squares_without_worst_row, EXACT * fit.sample.total)
        gain = spare * math.log(ratio) - self.constant - 2 * math.log(n_rows)
        return max(gain, fit.group_gain)

    def conduct(self, fit: FormFit) -> float:
        """Give what a fit pays for behaviour that no measured curve is expected to have."""
        if fit.confounded.any() or has_pole(fit) or not _has_support(fit, self.settings):
            return math.inf
        unseen = sum(_is_unseen(part, fit, self.settings) for _, part in fit.form.formula.parts())
        if unseen == math.inf:
            return math.inf
        faults = unseen + sum(self._faults(fit, at) for at in sorted(columns_of(fit.form.formula)))
        for _, part in summands(fit.form.formula):
            factors = [own for side in Fraction.of(part) for own in side if columns_of(own)]
            faults += sum(is_flat(own, fit) for own in factors if len(factors) > 1)
        parts = [
            np.std(fit.program.value(part) * fit.sample.slopes(fit.fitted))
            for _, part in summands(fit.form.formula)
        ]
        whole = np.var(fit.sample.target) + 1e-300
        excess = float(np.square(parts).sum() / whole) / self.settings.free_cancelling
        total = self.settings.fault_penalty * faults + 4 * (math.sqrt(max(excess, 1)) - 1)
        # Of two spellings of one curve, that with no minus sign.
        total += 0.1 * sum(fit.form.values[leaf][0] < 0 for leaf in fit.form.linear)
        return self._tempering * total + unseen * self.patches(fit.form.formula)

    def _faults(self, fit: FormFit, at: int) -> float:
        """Follow a formula along one column: a pole, a change of sign, and a late turn."""
        if (rows := self._probe(at)) is None:
            return 0.0
        program, y = Program(fit.form, rows), self.sample.y
        curve = program.run(fit.form.vector) + np.zeros(3 * _PROBES)
        inside = curve[_PROBES:-_PROBES]
        if not np.abs(inside - (y.min() + y.max()) / 2).max() < (0.5 + _SPIKE) * np.ptp(y):
            return math.inf if len(columns_of(fit.form.formula)) == 1 else 1.0
        values = map(program.value, divisors(fit.form.formula))
        if not np.isfinite(curve).all() or any(np.min(own) < 0 < np.max(own) for own in values):
            return 1.0
        slopes = np.sign(np.round(np.diff(curve) / np.ptp(y), 4))
        # The outermost rows are too few to show a turn.
        below, above = slopes[: _PROBES + 1], slopes[-_PROBES - 2 :]
        turns = (np.ptp(below) == 2) / 2 + (np.ptp(above) == 2)
        return float(turns * (not has_wave(fit.form.formula)) + (y.min() > 0 and curve.min() < 0))

    def _probe(self, at: int) -> Columns | None:
        """Give rows along a column of many values and past its ends. The others are typical."""
        if at not in self._probes:
            table = self.sample.columns.table
            low, high = table[at].min(), table[at].max()
            # An amount ends at 0, where a power or a logarithm may rightly have its pole.
            start = max(low - (high - low) / 2, low / 20 if low >= 0 else -math.inf)
            rows = np.repeat(np.sort(table)[:, [(len(self.sample) - 1) // 2]], 3 * _PROBES, axis=1)
            rows[at] = np.r_[
                np.linspace(start, low, _PROBES, endpoint=False),
                np.linspace(low, high, _PROBES),
                high + (high - low) * np.linspace(1 / _PROBES, 1, _PROBES),
            ]
            self._probes[at] = Columns(rows, 3 * _PROBES) if len(np.unique(table[at])) > 3 else None
        return self._probes[at]


def is_flat(factor: Expr, fit: FormFit) -> bool:
    """Tell whether a factor hardly varies, and so may only make up for a fault elsewhere."""
    values = fit.program.value(factor)
    return bool(np.std(values) < _FLAT * abs(np.mean(values)))


def has_wave(formula: Expr) -> bool:
    """Tell whether a formula has a sine or a cosine."""
    return any(part.name in _WAVES for _, part in formula.parts())


@lru_cache(maxsize=2**12)
def _patches(formula: Expr) -> float:
    """Count further kinds of summand in the same columns."""
    rests = [split_coefficient(part)[1] for _, part in summands(formula)]
    # A patch must not escape by taking an idle factor in another column.
    curves = [curve for rest in rests for curve in _curves_in(rest)]
    count = max(sum(map(_further_kinds, _by_columns(own))) for own in (rests, curves))
    for above, below in map(Fraction.of, rests):
        for factor in (*above, *below):
            # Brackets alone hide nothing, but a sum within a ratio or a function counts half.
            if factor.name in _SUMS:
                count += _patches(factor) / (2 if below else 1)
            else:
                count += sum(map(_patches, factor.args)) / 2
    return count


def _curves_in(term: Expr) -> list[Expr]:
    """Split a product of several columns, and keep the parts that have constants."""
    whole = Fraction.of(term)
    groups = _by_columns([*whole.above, *whole.below])
    parts = [whole.keeping(group.__contains__).formula for group in groups]
    return parts if len(parts) < 2 else list(filter(has_constants, parts))


def _by_columns(parts: list[Expr]) -> list[list[Expr]]:
    keys = dict.fromkeys(filter(None, map(columns_of, parts)))
    return [[part for part in parts if columns_of(part) == key] for key in keys]


def _further_kinds(curves: list[Expr]) -> float:
    """Count a straight baseline as half a kind, and so any repeating.

    Curves of one constant, such as decays, cannot go where the misfit is, and count half again.
    """
    kinds = [None if _is_monomial(curve) else anonymous(curve) for curve in curves]
    repeats = [
        0.25 if len(constants_of(curve)) == 1 else 0.5
        for curve, kind in zip(curves, kinds, strict=True)
        if kinds.count(kind) > 1
    ]
    has_baseline = len(curves) > kinds.count(None) == 1 and not all(own.args for own in curves)
    return len(set(kinds)) - 1 + max(repeats, default=0.0) - has_baseline / 2


def _is_monomial(curve: Expr) -> bool:
    return not curve.args or (curve.name in ("square", "cube") and not curve.args[0].args)


def _is_log_linear(formula: Expr) -> bool:
    """Tell whether a formula's logarithm is linear in its constants, as a regression's is."""
    if not has_constants(formula) or is_constant(formula):
        return formula.name not in _SUMS
    if formula.name == "exp":
        return is_linear_in(formula.args[0], set(constants_of(formula)))
    is_product = formula.name in ("mul", "div", "pow", "square", "cube", "sqrt")
    return is_product and all(map(_is_log_linear, formula.args))


def _intercept(formula: Expr) -> int:
    """Give -1 for the intercept of a line, which is expected, and 1 for that of a curve."""
    rests = [split_coefficient(part)[1] for _, part in summands(formula)]
    return 0 if ONE not in rests else 1 if any(rest.args for rest in rests) else -1


def _is_unseen(part: Expr, fit: FormFit, settings: Settings) -> float:
    """Tell a part that only stands in for a plainer curve, since the rows show just its tail."""
    if part.name == "pow":
        exponent = np.abs(fit.program.value(part.args[1])).max()
        return math.inf if exponent > settings.most_exponent else 0.0
    if part.name in ("exp", *_WAVES) and any(
        has_constants(scale) and x.index is not None and fit.sample.columns.origin(x.index)
        for scale, x in (split_coefficient(own) for _, own in summands(part.args[0]))
    ):
        return 2.0  # An amplitude or a phase at 0 is too far from the rows to mean anything.
    if part.name in _WAVES and has_constants(part):
        return float(np.ptp(fit.program.value(part.args[0])) < math.pi)
    is_shifted = part.name == "sub" and is_constant(part.args[1]) and columns_of(part.args[0])
    is_scaled = part.name == "log" and part.args[0].name == "div" and has_constants(part)
    if not (is_shifted or is_scaled):
        return 0.0
    distances = fit.program.value(part)  # From the centre of a peak or of a step.
    return float(distances.min() * distances.max() > 0)


def _has_support(fit: FormFit, settings: Settings) -> bool:
    """Tell whether each constant, and each summand, matters on enough rows."""
    slopes = np.abs(fit.jacobian)  # A step in disguise has constants that only its edge decides.
    counts = np.count_nonzero(slopes > 1e-3 * slopes.max(axis=1, keepdims=True), axis=1)
    if counts.min(initial=_LEAST_ROWS) < min(_LEAST_ROWS, len(fit.sample) // 4):
        return False
    parts = summands(fit.form.formula)
    least = min(settings.least_rows, len(fit.sample) // 4) * (len(parts) > 1)
    noise = math.sqrt(fit.squares / len(fit.sample))
    for _, part in parts:
        values = fit.program.value(part) + np.zeros(len(fit.sample))
        sizes = np.abs(values * fit.sample.slopes(fit.fitted))
        if np.count_nonzero(sizes > 0.03 * sizes.max()) < least:
            return False
        # Copies of one point fix one constant, so a peak must be wider than a column's steps.
        if len(np.unique(values[sizes > min(0.03 * sizes.max(), noise)])) < len(constants_of(part)):
            return False
    return True


@lru_cache(maxsize=2**12)
def _operators(formula: Expr, kink: float) -> float:
    """Add up the prices on the operators' records. Like summands are one choice, made again."""
    parts = [_summand(part, kink) - _repeated_powers(part) for _, part in summands(formula)]
    return sum(set(parts)) + (sum(parts) - sum(set(parts))) / 2


def _repeated_powers(term: Expr) -> float:
    """Give what a product of powers of columns saves by being one shape: a plane on the logs."""
    factors = Fraction.of(term).above
    powers = [own for own in factors if own.name == "pow" and own.args[0].index is not None]
    return sum(own.operator.penalty for own in powers[1:])


def _summand(expr: Expr, kink: float) -> float:
    if not expr.args or expr.category is not None:
        return 0.0
    inner = sum(_summand(part, kink) for part in expr.args)
    is_kink = expr.type is bool or expr.name in ("max", "min", "abs")
    if expr.name == "div" and columns_of(expr.args[1]):
        return float(inner + expr.operator.penalty)
    # A constant has paid for the operator that brings it in.
    if (expr.name in _ARITHMETIC and any(map(is_constant, expr.args))) or not columns_of(expr):
        return inner
    if expr.name in _ARITHMETIC and not all(map(columns_of, expr.args)):
        return float(inner + expr.operator.penalty / 4)
    rarity = getattr(expr.operator, "rarity", 0.0)
    return float(inner + expr.operator.penalty + kink * (is_kink or rarity * (rarity > 0.5)))
