"""A form as a list of steps, so that it can be computed and differentiated many times."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..gp.expr import Expr
from ..gp.interpreter import apply_bare, slopes_of
from ..gp.operators import Array, BuiltIn
from .form import Form, has_constants, is_constant
from .sample import Columns


class _Step(NamedTuple):
    at: int
    function: Callable[..., Any]
    slopes: Callable[..., Sequence[Any]]
    arguments: list[int]


class Program:
    """The distinct parts of a form, each after its arguments, with their values on some rows.

    A vector of constants may have a leading axis, to compute many sets of them at once.
    """

    def __init__(self, form: Form, columns: Columns) -> None:
        self.form, self._columns = form, columns
        self.positions: dict[Expr, int] = {}
        self.values: list[Any] = []
        self._steps: list[_Step] = []
        self._record(form.formula)
        self._codes = {leaf: columns.codes(levels) for leaf, levels in form.levels.items()}
        #: The parts that change with the linear constants, and with any.
        self._linear = {self.positions[leaf] for leaf in form.linear}
        self._moving = {at for part, at in self.positions.items() if has_constants(part)}
        self._linear_steps = []
        for step in self._steps:
            if not self._linear.isdisjoint(step.arguments):
                self._linear.add(step.at)
                self._linear_steps.append(step)

    def _record(self, part: Expr) -> int:
        if part not in self.positions:
            moves = has_constants(part)
            arguments = [self._record(inner) for inner in part.args] if moves else []
            self.positions[part] = at = len(self.values)
            self.values.append(None if moves else self._columns.values(part))
            if moves and not is_constant(part):
                operator = part.operator
                is_plain = type(operator) is BuiltIn and operator.output is float
                function = operator.bare if is_plain else partial(_applied, operator)
                slopes = operator.derivative or partial(slopes_of, operator)
                self._steps.append(_Step(at, function, slopes, arguments))
        return self.positions[part]

    def run(self, vector: Array, *, only_linear: bool = False) -> Any:
        """Compute the form with these constants, of which perhaps only the linear ones are new."""
        values, spans = self.values, self.form.spans
        for leaf in self.form.linear if only_linear else spans:
            if leaf in self._codes:
                own = vector[..., spans[leaf]][..., self._codes[leaf]]
            else:
                own = vector[spans[leaf].start] if vector.ndim == 1 else vector[:, spans[leaf]]
            values[self.positions[leaf]] = own
        for at, function, _, arguments in self._linear_steps if only_linear else self._steps:
            values[at] = function(*[values[position] for position in arguments])
        return values[-1]

    def sensitivities(self, *, only_linear: bool = False) -> list[Any]:
        """Differentiate the last result by each part's value."""
        values = self.values
        steps, wanted = (
            (self._linear_steps, self._linear) if only_linear else (self._steps, self._moving)
        )
        result: list[Any] = [None] * (len(values) - 1) + [1.0]
        for at, _, differentiate, arguments in reversed(steps):
            slopes = differentiate(values[at], *[values[position] for position in arguments])
            for position, slope in zip(arguments, slopes, strict=True):
                if position in wanted:
                    own, earlier = result[at] * slope, result[position]
                    result[position] = own if earlier is None else earlier + own
        return result

    def jacobian(
        self, leaves: Sequence[Expr], sensitivities: list[Any], batch: tuple[int, ...] = ()
    ) -> Array:
        """Stack the derivatives by some constants, with a row for each of their values."""
        n_rows = self._columns.n_rows
        sizes = [len(self.form.values[leaf]) for leaf in leaves]
        rows, start = np.zeros((*batch, sum(sizes), n_rows)), 0
        for leaf, size in zip(leaves, sizes, strict=True):
            own = sensitivities[self.positions[leaf]]
            if leaf in self._codes:
                rows[..., start + self._codes[leaf], np.arange(n_rows)] = own
            else:
                rows[..., start, :] = own
            start += size
        return rows

    def sparse_jacobian(self, weights: Array) -> Any:
        """Give the weighted derivatives, with a column for each value of the form's vector."""
        form, slopes, n_rows = self.form, self.sensitivities(), self._columns.n_rows
        entries = np.array([slopes[self.positions[leaf]] * weights for leaf in form.spans])
        zeros = np.zeros(n_rows, np.intp)
        places = [span.start + self._codes.get(leaf, zeros) for leaf, span in form.spans.items()]
        rows = np.tile(np.arange(n_rows), len(places))
        entries = np.nan_to_num(entries, nan=0, posinf=0, neginf=0).ravel()
        return sparse.csr_array((entries, (rows, np.ravel(places))), (n_rows, len(form.vector)))

    def value(self, part: Expr) -> Any:
        """Give a part's value in the last run."""
        return (
            self.values[self.positions[part]] if has_constants(part) else self._columns.values(part)
        )


def _applied(operator: Any, *arguments: Any) -> Any:
    return apply_bare(operator, arguments)
