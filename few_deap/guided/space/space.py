"""The formulas that one task allows, and their values on its search rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...data.cache import BoundedCache
from ...data.scaling import standard_rows
from ...data.task import OUTPUT_LIMIT, Task
from ...gp.expr import Expr, call, variable
from ...gp.interpreter import compute
from ...gp.operators import Array, BuiltIn, Operator
from ...gp.pset import operators_of, variables
from ...gp.simplify import Simplifier
from ...linear.likelihood import Likelihood
from ...linear.ridge import fit_ridge
from ...linear.rounding import roundest
from ..settings import DEFAULT, Settings
from .memo import memoised

MAX_LEVELS = 10
_GROUP_FOLDS = 12
_CACHE_BYTES = 2**24


class Space:
    """Evaluates formulas, and knows the table's columns. Get it with :meth:`of`.

    The rows are shuffled, so that the first few of them are a fair sample. ``given`` holds the
    user's own formulas, which obey no limit and pay no penalty.
    """

    def __init__(self, task: Task, settings: Settings, given: tuple[Expr, ...]) -> None:
        if task.constraints is not None:
            given = tuple(dict.fromkeys([*given, *task.constraints.required]))
        self.task, self.settings, self.given = task, settings, given
        self.order = np.random.default_rng(task.seed).permutation(len(task.search))
        rows = task.search
        self.table = rows.X.T.take(self.order, axis=1)
        self.n_columns, self.n_rows = self.table.shape
        self.groups = None if rows.groups is None else rows.groups[self.order]
        #: Groups are left out in a few folds. None stands for one row at a time.
        self.folds = None if self.groups is None else self.groups % _GROUP_FOLDS
        #: The rows without their columns, in this order.
        self.rows = own = replace(rows, X=rows.X[:, :0])[self.order]
        self.y = own.target if own.offset is None else own.base_y
        if task.classes is None:
            self.likelihood = Likelihood.under(own.loss, own.y, own.weights, own.offset)
        else:
            self.likelihood = Likelihood.of(own.target, len(task.classes), own.weights)
        if own.signs is not None:  # Signed weights are noisier than their positive stand-ins.
            weights = self.likelihood.weights
            share = min(weights @ weights / np.square(weights * own.signs).sum(), 1.0)
            self.likelihood = replace(self.likelihood, weights=share * weights)

        self.columns = [variable(one.index, one.column) for one in variables(task.pset)]
        flags = [column.index for column in self.columns if column.type is bool]
        self.table[flags] = self.table[flags] != 0
        #: The names of the built-in operators that may be used.
        self.names = frozenset(n for n, one in self.operators.items() if type(one) is BuiltIn)
        self.simplifier = Simplifier(self.names, self.is_positive, self.plainest_cut)
        #: Small and large results that depend only on the task and their key.
        self.memo: dict[Any, Any] = {}
        self.arrays: BoundedCache[Any] = BoundedCache(4)
        self.tests: BoundedCache[Any] = BoundedCache(min(max(2**21 // self.table.size, 4), 12))
        self.banks: BoundedCache[Any] = BoundedCache(4)
        n_cells = self.n_rows * len(self.likelihood.target)
        self.models: BoundedCache[Any] = BoundedCache(min(800_000 // n_cells, 200))
        self._values: dict[Expr, Array] = {}
        self._outputs: dict[Expr, Array] = {}
        if self.likelihood.loss.has_dispersion and not self.likelihood.is_default:
            self.likelihood = self.likelihood.calibrated(self._rough_scores())

    @property
    def operators(self) -> dict[str, Operator]:
        """The records by name. A user may add to the set after the toolbox is made."""
        return operators_of(self.task.pset)

    def _rough_scores(self) -> Array:
        """Fit the columns that say most by themselves, and too few of them to overfit."""
        columns, likelihood = self.standard_columns, self.likelihood
        slopes = np.abs(columns @ likelihood.residual(likelihood.null_scores)[0])
        leading = np.argsort(-slopes, kind="stable")[: min(self.n_rows // 30 + 1, 30)]
        with np.errstate(all="ignore"):
            return fit_ridge(columns[leading].T, likelihood).scores

    @classmethod
    def of(cls, task: Task, settings: Settings = DEFAULT, given: Sequence[Expr] = ()) -> "Space":
        """Give the task's one space with these settings."""
        key = (cls, settings, *given)
        if key not in task.derived:
            task.derived[key] = cls(task, settings, tuple(given))
        return task.derived[key]  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Space.of, (self.task, self.settings, self.given)

    def values(self, expr: Expr) -> Array:
        """Compute a formula. The result must not be changed."""
        if (known := self._values.get(expr)) is not None and expr.columns:
            return known
        if len(self._values) * self.n_rows * 8 > _CACHE_BYTES:
            self._values = {}
        values = compute(expr, self.table, self._values)
        return values if expr.columns else np.full(self.n_rows, values)

    def outputs(self, formulas: Sequence[Expr], dtype: Any = np.float64) -> Array:
        """Give standardised values, one row for each formula. An unusable one gives zeros."""
        if len(known := self._outputs) * self.n_rows * 8 > _CACHE_BYTES:
            known = self._outputs = {}
        if new := [formula for formula in formulas if formula not in known]:
            values = standard_rows(np.array([self.values(formula) for formula in new]))
            known.update(zip(new, values, strict=True))
        return np.array([known[formula] for formula in formulas], dtype).reshape(-1, self.n_rows)

    @cached_property
    def standard_columns(self) -> Array:
        """The standardised columns, one in each row."""
        return standard_rows(self.table.clip(-OUTPUT_LIMIT / 1e3, OUTPUT_LIMIT / 1e3))

    @cached_property
    def group_rows(self) -> Any:
        """A sparse matrix that adds up the rows of each group."""
        return sparse.csc_array((np.ones(self.n_rows), (np.arange(self.n_rows), self.groups)))

    @memoised
    def extremes(self, expr: Expr) -> tuple[float, float]:
        """Give a formula's least and greatest value."""
        values = self.values(expr)
        return float(values.min()), float(values.max())

    def is_positive(self, expr: Expr) -> bool:
        """Tell whether a formula is never negative."""
        return self.extremes(expr)[0] >= 0

    def plainest_cut(self, name: str, operand: Expr, bound: float) -> Expr:
        """Write a comparison with the roundest bound that splits the rows alike."""
        values = self.values(operand)
        below = values <= bound if name in ("gt", "le") else values < bound
        plain = "gt" if name in ("gt", "ge") else "le"
        if plain not in self.names or below.all() or not below.any():
            return call(name, operand, bound)
        low, high = (
            values.max(where=below, initial=-np.inf),
            values.min(where=~below, initial=np.inf),
        )
        whole = low == round(low) and high == low + 1
        return call(plain, operand, float(low) if whole else roundest(float(low), float(high)))

    @memoised
    def spread(self, expr: Expr) -> tuple[float, float]:
        """Give a round centre of a formula's values, and their typical distance from it."""
        values = self.values(expr)[:400]
        values = np.sort(values[np.abs(values) < OUTPUT_LIMIT])
        if not len(values) or values[0] == values[-1]:
            return 0.0, 1.0
        trimmed = values[len(values) // 50 : len(values) - len(values) // 50]
        values = trimmed if trimmed[0] < trimmed[-1] else values
        mean, scale = float(values.mean()), max(float(values.std()), 1e-150)
        return roundest(mean - scale / 4, mean + scale / 4), scale

    @memoised
    def levels(self, expr: Expr) -> list[float]:
        """List a formula's distinct values, or none if they are many."""
        values = self.values(expr)
        if len(set(values[:48].tolist())) > MAX_LEVELS:
            return []
        distinct = np.unique(values)
        few = len(distinct) <= min(MAX_LEVELS, max(self.n_rows // 4, 2))
        return distinct.tolist() if few else []

    def is_contrast(self, expr: Expr) -> bool:
        """Tell whether a formula is coded as -1 and 1, as the factors of an experiment are."""
        return expr.type is float and self.levels(expr) == [-1, 1]

    def is_flag(self, expr: Expr) -> bool:
        """Tell whether a formula is a bool, or a column of two values."""
        return expr.type is bool or (expr.index is not None and len(self.levels(expr)) == 2)
