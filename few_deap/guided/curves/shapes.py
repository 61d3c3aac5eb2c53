"""Curves of one column, composed from an argument with a location and a scale, and a function.

Decay is the exponential of a multiple, a Gaussian peak that of a square, and Gompertz's curve that
of an exponential. Saturation, Hill's curve and Lorentz's peak are one fraction of three ratios.
Each comes out in the spelling that its field uses, and with a grid of values to start from.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...nonlinear.form import Form, constant, substituted
from ...nonlinear.program import Program
from ...nonlinear.sample import Columns
from ...nonlinear.terms import Fraction

_RATE, _SCALE, _CENTRE, _POWER = map(constant, ("rate", "scale", "centre", "power"))
#: How many times an exponential shrinks or grows by e over its argument's range.
_FOLDINGS = np.r_[-np.geomspace(0.3, 300, 16), np.geomspace(0.3, 20, 8)]
_EXPONENTS = np.array(
    [-3, -2.2, -1.4, -0.8, -0.4, -0.15, 0.15, 0.35, 0.7, 1.3, 1.7, 2.4, 3.5, 5, 8]
)
_STEEPNESS = np.array([0.5, 0.8, 1.4, 2.2, 3.5, 7])
#: A wave has at most one cycle for so many distinct values, and is tried at so many phases.
_VALUES_PER_CYCLE, _PHASES, _MOST_CYCLES = 5, 3, 50


class Shape(NamedTuple):
    """A curve, with a row of constants for each start."""

    formula: Expr
    leaves: tuple[Expr, ...] = ()
    starts: Array = np.empty((1, 0))
    #: Whether measurements are often a sum of several, as of decays, peaks and waves.
    adds_up: bool = False

    def outer(self, formula: Expr, *, adds_up: bool = False) -> "Shape":
        """Put the same starts under a function of this argument."""
        return self._replace(formula=formula, adds_up=adds_up)

    def joined(self, form: Form, row: int) -> tuple[Fraction, dict[Expr, float]]:
        """Write one row with constants that are new to a form, and give their values."""
        names = dict(zip(self.leaves, form.unused(), strict=False))
        starts = dict(zip(names.values(), self.starts[row].tolist(), strict=True))
        return Fraction.of(substituted(self.formula, names)), starts


def _shape(formula: Expr, **grids: Array) -> Shape:
    starts = np.array(list(product(*grids.values())))
    return Shape(formula, tuple(map(constant, grids)), starts)


def _shapes(x: Expr, columns: Columns) -> Iterator[Shape]:
    distinct, elapsed = np.unique(columns.values(x)), columns.from_origin(x)
    low, high = float(distinct[0]), float(distinct[-1])
    span, is_amount = high - low, low >= 0
    # A pole or an origin may lie on either side of the rows.
    gaps = span * np.geomspace(0.002, 6, 12)
    offsets = np.r_[gaps - low, -high - gaps[4::2]]
    least = float(distinct[distinct > 0][0]) if is_amount else span
    sizes = np.geomspace(least / 2, 3 * abs(high) + least, 14)
    centres = np.quantile(distinct, np.linspace(0, 1, min(2 * len(distinct), 41)))
    widths = span * np.geomspace(max(0.7 / len(distinct), 0.008), 0.8, 8)

    yield from map(Shape, (x, x**2, x**3, call("sqrt", x), call("log", x), 1.0 / x, 1.0 / x**2))
    yield _shape(x**_POWER, power=_EXPONENTS)
    yield _shape(call("log", x + _SCALE), scale=gaps - low)
    yield _shape((x + _SCALE) ** _POWER, scale=(gaps - low)[::2], power=_EXPONENTS)
    yield _shape((x - _CENTRE) ** 2, centre=centres)

    multiple = _shape(_RATE * x, rate=_FOLDINGS / span)
    stretched = _shape(-((x / _SCALE) ** _POWER), scale=sizes, power=_STEEPNESS)
    standard = _shape(((x - _CENTRE) / _SCALE) ** 2, centre=centres, scale=widths)
    beyond = np.r_[centres[::3], high + span * np.array([0.2, 0.5, 1.0]), low - 0.3 * span]
    rates = np.geomspace(2, 60, 6) / span
    shifted = _shape(_RATE * (x - _CENTRE), rate=np.r_[rates, -rates], centre=beyond)
    hyperbola = _shape(_RATE / (x + _SCALE), rate=_FOLDINGS[::2], scale=(gaps - low)[5:])
    # The rate that changes the exponent by so many foldings over the rows.
    hyperbola.starts[:, 0] *= (
        -(low + hyperbola.starts[:, 1]) * (high + hyperbola.starts[:, 1]) / span
    )
    exponents = [
        multiple.outer(_RATE * elapsed, adds_up=True),
        standard.outer(-0.5 * standard.formula, adds_up=True),
        shifted.outer(-call("exp", shifted.formula)),
        hyperbola,
    ]
    if low > 0:
        exponents.append(_shape(_RATE / x, rate=-_FOLDINGS * low * high / span))
        logs = call("log", x / _CENTRE) / _SCALE
        exponents.append(_shape(-0.5 * logs**2, centre=sizes, scale=np.array([0.15, 0.4, 1.0])))
    for argument in [*exponents, *[stretched] * is_amount]:
        yield argument._replace(formula=call("exp", argument.formula))
    for rate in (_RATE, -_RATE):  # Beside an intercept, either may be the plainer.
        yield _shape(1.0 / (1.0 + call("exp", rate * (x - _CENTRE))), rate=rates, centre=beyond)
    yield standard.outer(1.0 / (1.0 + standard.formula), adds_up=True)
    yield _shape(1.0 / (_SCALE + x), scale=offsets)
    if is_amount:  # These start at the origin.
        for argument in (multiple._replace(starts=multiple.starts[_FOLDINGS < 0]), stretched):
            yield argument.outer(1.0 - call("exp", argument.formula))
        yield multiple.outer(x * call("exp", multiple.formula))
        damped = x**_POWER * call("exp", multiple.formula)
        yield _shape(damped, power=_EXPONENTS[2:], rate=_FOLDINGS[2:12] / span)
        yield _shape(x / (_SCALE + x), scale=np.r_[sizes, offsets[len(gaps) :]])
        yield stretched.outer(1.0 / (1.0 + (x / _SCALE) ** _POWER))
        yield stretched.outer(x**_POWER / (_SCALE**_POWER + x**_POWER))

    cycles = np.arange(0.75, min(len(distinct) / _VALUES_PER_CYCLE, _MOST_CYCLES), 0.25)
    wave = _shape(
        call("sin", _RATE * elapsed + _CENTRE),
        rate=2 * math.pi * cycles / span,
        centre=np.arange(_PHASES) * math.pi / _PHASES,
    )
    yield wave._replace(adds_up=True)


@dataclass(frozen=True, eq=False)
class Grid:
    """The shapes of one column that are defined on some rows, with every start computed there."""

    shapes: list[Shape]
    #: A row for each start, the shapes one after another. The largest magnitude in each is 1.
    values: Array
    ends: Array

    @classmethod
    def of(cls, x: Expr, columns: Columns, names: frozenset[str]) -> "Grid":
        """Compute the shapes that need only the operators with these names."""
        shapes, blocks = [], [np.empty((0, columns.n_rows))]
        for shape in _shapes(x, columns):
            used = {part.name for _, part in shape.formula.parts() if part.args}
            if not used <= names or not len(shape.starts):
                continue
            form = Form(shape.formula, dict.fromkeys(shape.leaves, np.zeros(1)))
            order = [shape.leaves.index(leaf) for leaf in form.constants]
            values = np.atleast_2d(Program(form, columns).run(shape.starts[:, order]))
            sizes = np.abs(values).max(axis=1)
            if (kept := (sizes > 1e-80) & (sizes < 1e80)).any():
                shapes.append(shape._replace(starts=shape.starts[kept]))
                blocks.append(values[kept] / sizes[kept, None])
        values = np.concatenate(blocks)
        values[np.abs(values) < 1e-100] = 0.0  # Smaller ones would slow every product down.
        return cls(shapes, values, np.cumsum([len(block) for block in blocks]))

    @cached_property
    def squares(self) -> Array:
        """The squares of the values."""
        return np.asarray(np.square(self.values))

    @cached_property
    def logs(self) -> tuple[Array, Array]:
        """The positions of the starts that keep one sign, and the logs of their magnitudes."""
        kept = np.flatnonzero((self.values > 0).all(axis=1) | (self.values < 0).all(axis=1))
        return kept, np.log(np.abs(self.values[kept]))

    @cached_property
    def has_free_power(self) -> Array:
        """Marks the starts whose shape, raised to any power, is the same shape again."""
        logs = [own.args[-1] if own.name in ("exp", "pow") else None for own, *_ in self.shapes]
        is_free = [log is not None and bool(Form(log, {}).linear) for log in logs]
        return np.repeat(is_free, np.diff(self.ends)).astype(bool)

    def best(self, squares: Array) -> Iterator[tuple[Shape, int, float]]:
        """Give each shape with its start of the least squares, and those."""
        squares = np.nan_to_num(squares, nan=np.inf, posinf=np.inf)
        for shape, start, stop in zip(self.shapes, self.ends, self.ends[1:], strict=False):
            row = int(squares[start:stop].argmin())
            if (least := float(squares[start + row])) < math.inf:
                yield shape, row, max(least, 0.0)
