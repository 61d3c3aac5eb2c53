"""The formulas that one task allows, and their values on its search rows."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from deap.gp import Primitive
from sklearn.utils.extmath import randomized_svd

from ..data.cache import BoundedCache
from ..data.scaling import standardise
from ..data.task import OUTPUT_LIMIT, Task
from ..gp.interpreter import call
from ..gp.operators import BUILTIN, Array, Total
from ..linear.likelihood import Likelihood
from .terms import Term, columns_of, is_operator, rounded

MAX_LEVELS = 10
#: Past this many columns, the guide sees the table as a whole through principal components.
DENSE_COLUMNS = 256
_CACHE_BYTES = 2**26


class Space:
    """Evaluates terms, and knows the table's columns. Get it with :meth:`of`."""

    def __init__(self, task: Task) -> None:
        rows, self.pset = task.search, task.pset
        self.table, self.groups, self.seed = rows.X.T, rows.groups, task.seed
        self.n_columns, self.n_rows = self.table.shape
        target = rows.target
        if task.classes is None:
            target = target.copy()
            standardise(target[:, None], rows.weights)
        n_classes = 0 if task.classes is None else len(task.classes)
        self.likelihood = Likelihood.of(target, n_classes, rows.weights)
        self.operators = {
            name: node for name, node in self.pset.mapping.items() if isinstance(node, Primitive)
        }
        self._has_all_builtins = BUILTIN.keys() <= self.operators.keys()
        #: Results that depend only on the task and their key.
        self.memo: BoundedCache[Any] = BoundedCache(20_000)
        self._values: dict[Term, Array] = {}

    @classmethod
    def of(cls, task: Task) -> "Space":
        """Give the task's one space."""
        if cls not in task.derived:
            task.derived[cls] = cls(task)
        return task.derived[cls]  # type: ignore[no-any-return]

    def has(self, name: str) -> bool:
        """Tell whether an operator may be used."""
        return name in self.operators

    def allows(self, term: Term) -> bool:
        """Tell whether all of a term's operators may be used."""
        if self._has_all_builtins or not is_operator(term):
            return True
        return term[0] in self.operators and all(map(self.allows, term[1:]))

    def is_feature(self, term: Term) -> bool:
        """Tell whether a term may stand as an engineered feature, its depth aside."""
        # A linear model adds its features up, and shows each one's part in the sum.
        return (
            is_operator(term)
            and term[0] not in ("add", "sub")
            and (self.pset.ret is not bool or self.is_bool(term))
            and self.allows(term)
        )

    def repeats_a_flag(self, term: Term) -> bool:
        """Tell whether a term reads one two-valued column, and so says no more than it does."""
        columns = set(columns_of(term))
        return len(columns) == 1 and len(self.levels((columns.pop(),))) == 2

    def marks_one_row(self, term: Term) -> bool:
        """Tell whether a term has the same value in all rows but one."""

        def compute() -> bool:
            levels = self.levels(term)
            count = np.sum(self.value(term, keep=True) == levels[0]) if len(levels) == 2 else 0
            return count in (1, self.n_rows - 1)

        return bool(self.memo.get(("one row", term), compute))

    def is_bool(self, term: Term) -> bool:
        """Tell a term's type."""
        if type(term) is not tuple:
            return False
        if len(term) == 1:
            return self.pset.variables[term[0]].ret is bool
        return term[0] in self.operators and self.operators[term[0]].ret is bool

    def value(self, term: Term, *, keep: bool = False, slots: Array | None = None) -> Any:
        """Compute a term. Overflow is left in the result, and marks the term as unusable.

        A digit string in the term stands for that row of ``slots``. With slots of shape (n, m, 1),
        the result has a row for each of the m settings.
        """
        with np.errstate(all="ignore"):
            return self._value(term, keep, slots)

    def _value(self, term: Term, keep: bool, slots: Any) -> Any:
        if type(term) is not tuple:
            return term if type(term) is float else slots[int(term)]
        if len(term) == 1:
            return self.table[term[0]]
        result = self._values.get(term)
        if result is not None:
            return result
        name, arguments = term[0], [self._value(part, keep, slots) for part in term[1:]]
        # A candidate is built before it is checked, so it may hold an operator that is not allowed.
        function = self.pset.context[name] if name in self.operators else BUILTIN[name].function
        if type(function) is Total:
            result = function.unguarded(*arguments)
        else:
            node = self.operators[name]
            typed = [np.asarray(a, kind) for a, kind in zip(arguments, node.args, strict=True)]
            result = call(name, function, node.ret, typed)
        result = np.asarray(result, dtype=np.float64)
        if keep:
            if len(self._values) * self.n_rows * 8 > _CACHE_BYTES:
                self._values.clear()
            self._values[term] = result
        return result

    def outputs(self, terms: Sequence[Term], *, keep: bool = False) -> Array:
        """Give standardised values, one row for each term. An unusable term gives zeros."""
        values = np.empty((len(terms), self.n_rows))
        with np.errstate(all="ignore"):
            for row, term in zip(values, terms, strict=True):
                row[:] = self._value(term, keep, None)
        return standard_rows(values)

    def spread(self, term: Term) -> tuple[float, float]:
        """Give a round centre of a term's values, and their typical distance from it."""

        def compute() -> tuple[float, float]:
            values = np.atleast_1d(self.value(term, keep=True))[:: self.n_rows // 400 + 1]
            values = np.sort(values[np.abs(values) < OUTPUT_LIMIT])
            trimmed = values[len(values) // 50 : len(values) - len(values) // 50]
            if not len(values) or values[0] == values[-1]:
                return 0.0, 1.0
            values = trimmed if trimmed[0] < trimmed[-1] else values
            mean, scale = float(values.mean()), max(float(values.std()), 1e-150)
            return 0.0 if abs(mean) < 0.2 * scale else near(mean, scale / 2), scale

        return self.memo.get(("spread", term), compute)  # type: ignore[no-any-return]

    def levels(self, term: Term) -> list[float]:
        """List a term's distinct values, or none if they are many."""

        def compute() -> list[float]:
            values = np.atleast_1d(self.value(term, keep=True))
            if len(np.unique(values[:64])) > MAX_LEVELS:
                return []
            distinct = np.unique(values)
            few = len(distinct) <= min(MAX_LEVELS, max(self.n_rows // 4, 2))
            return distinct.tolist() if few and np.isfinite(distinct).all() else []

        return self.memo.get(("levels", term), compute)  # type: ignore[no-any-return]

    @cached_property
    def columns(self) -> Array:
        """The standardised columns, one in each row."""
        return standard_rows(self.table.clip(-OUTPUT_LIMIT / 1e3, OUTPUT_LIMIT / 1e3))

    @cached_property
    def background(self) -> Array:
        """Rows that stand for all raw columns together."""
        if self.n_columns <= DENSE_COLUMNS:
            return self.columns
        n_components = min(DENSE_COLUMNS // 2, self.n_rows)
        single = self.columns.astype(np.float32)
        _, sizes, components = randomized_svd(single, n_components, n_iter=1, random_state=0)
        return np.asarray(sizes[:, None] * components, dtype=np.float64)


def standard_rows(values: Array) -> Array:
    """Standardise each row in place. One that is constant or overflows becomes zeros."""
    n_rows = values.shape[1]
    with np.errstate(all="ignore"):
        means = values @ np.full(n_rows, 1 / n_rows)
        values -= means[:, None]
        scales = np.sqrt(np.einsum("ij,ij->i", values, values) / n_rows)
        usable = (scales > 1e-11 * np.abs(means) + 1e-100) & (scales < OUTPUT_LIMIT / 100)
        values *= (1 / scales)[:, None]
    values[~usable] = 0.0
    return values


def near(value: float, tolerance: float) -> float:
    """Round a value to the decimal place of a tolerance."""
    if not (math.isfinite(value) and 0 < tolerance < math.inf):
        return 0.0
    return rounded(round(float(value), -math.floor(math.log10(tolerance))), 15) + 0.0
