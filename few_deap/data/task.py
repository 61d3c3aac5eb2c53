"""The data of one run, and the rows that each step may see."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from deap.gp import PrimitiveSetTyped

from ..gp.generate import or_global
from ..gp.grammar import check_pset
from ..gp.interpreter import run
from ..gp.operators import Array
from ..gp.pset import has_operator, variables
from ..gp.trees import Feature, Tree, from_tree, to_nodes, tree_key
from ..gp.units import Units
from ..losses import Loss, SquaredError
from ..losses.choice import check_domain, link_name, shifted
from ..losses.cox import Cox, excess_events
from .cache import BoundedCache
from .checks import (
    MIN_ROWS,
    check_groups,
    check_matrix,
    check_offset,
    check_target,
    check_weights,
    in_days,
)
from .constraints import Constraints
from .repeats import order_of_values, weigh_evidence
from .signed import netted, positive_weights
from .splits import Fold, among, make_folds, purged, sample_rows, shuffled_folds
from .survival import check_survival
from .work import Work

SEARCH_ROWS = 8_000
FOLD_ROWS = 20_000
CASES = 1_000
#: Outputs are held to this, so that sums of their squares cannot overflow.
OUTPUT_LIMIT = 1e100
_CACHE_BYTES = 2**24
_BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class Rows:
    """Some rows of a task."""

    X: Array
    y: Array
    #: Classes coded 0..k-1, ``y`` for regression, or martingale residuals for survival.
    target: Array
    weights: Array | None
    groups: Array | None
    #: None for the default: the log loss, or the squared error with no offset.
    loss: Loss | None = None
    #: What each row adds to its score.
    offset: Array | None = None
    #: A reference model's scores, of shape (outputs, rows), for the default learner to follow.
    reference: Array | None = None
    #: If some given weights are negative: those over ``weights``, which are positive stand-ins.
    signs: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def blocks(self) -> Iterator["Rows"]:
        """Give views of a few rows. Each shares one with the next, so no change of sign is lost."""
        return (self[at : at + _BLOCK_ROWS + 1] for at in range(0, len(self), _BLOCK_ROWS))

    def __getitem__(self, rows: Array | slice) -> "Rows":
        optional = (self.weights, self.groups, self.offset, self.signs)
        weights, groups, offset, signs = (None if x is None else x[rows] for x in optional)
        arrays = (self.X[rows], self.y[rows], self.target[rows], weights, groups)
        return Rows(*arrays, self.loss, offset, signs=signs)

    @property
    def link(self) -> str | None:
        """The name of a regression's link, if it has one."""
        return "identity" if self.loss is None else link_name(self.loss)

    @property
    def base_y(self) -> Array:
        """The target at an offset of 0, such as a count for each unit of exposure."""
        return self.y if self.offset is None else shifted(self.y, -self.offset, self.link)


class Task:
    """A table, its target and its validation splits, shared by the operators of one toolbox.

    Fitness and the guided screen see only rows that train in some split, and at most 8,000 of
    them. While the search runs, each side of a split is a sample of at most 20,000 rows. The
    best ensemble is refitted on all rows.

    A row that repeats exactly is one piece of evidence: the search and every fit hold it once,
    with its count in its weight. Repeats that coarse columns give by chance are left alone, and
    there a whole weight counts as so many rows.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers, in the order of the columns of ``pset``.
    y : array-like of shape (n_rows,)
        Labels or numbers.
    pset : deap.gp.PrimitiveSetTyped
        Any primitive set, with one argument for each column.
    classification : bool
        Whether ``y`` holds classes.
    cv : int, splitter or list of splits, optional
        By default one shuffled, stratified quarter of the rows validates. A number gives that
        many shuffled folds.
    few_rows : int, default=0
        With no ``cv``, a table of fewer rows than this validates on each quarter in turn, or on
        each third or half if it is too short for quarters. So all its rows are searched.
    sample_weight : array-like of shape (n_rows,), optional
        Weights or counts of rows. Rows of weight zero take no part. If some are negative, learners
        get them as they are, and the search and the scores get positive ones of the same effect.
    groups : array-like of shape (n_rows,), optional
        No group lies on both sides of a split.
    loss : few_deap.losses.Loss, optional
        For regression. By default the squared error.
    offset : array-like of shape (n_rows,), optional
        For regression: what each row adds to its score, such as the logarithm of its exposure.
    rng : random.Random, optional
        Seeds the splits and the learner's clones. By default the ``random`` module.

    Attributes
    ----------
    pset : deap.gp.PrimitiveSetTyped
        The primitive set.
    classes : ndarray or None
        The sorted labels, or None for regression.
    loss : few_deap.losses.Loss or None
        None for classes, and for the squared error with no offset.
    """

    #: What the user has stated about the columns. `make_toolbox` sets it.
    units: Units | None = None
    constraints: Constraints | None = None
    #: For a term that the user wrote with named constants, the form that has those names.
    named_forms: Mapping[Any, Any] = MappingProxyType({})

    def __init__(
        self,
        X: Any,
        y: Any,
        pset: PrimitiveSetTyped,
        *,
        classification: bool,
        cv: Any = None,
        few_rows: int = 0,
        sample_weight: Any = None,
        groups: Any = None,
        loss: Loss | None = None,
        offset: Any = None,
        rng: random.Random | None = None,
    ) -> None:
        check_pset(pset)
        self.pset, pset.is_in_use = pset, True
        self.seed = or_global(rng).getrandbits(31)
        names = [variable.column.name for variable in variables(pset)]
        labels = [str(name) for name in getattr(X, "columns", ())]
        self.named = labels == names
        if not self.named and sorted(labels) == sorted(names):
            raise ValueError(f"X has the columns {labels}, but the arguments of pset are {names}.")
        self.target_name = None if getattr(y, "name", None) is None else str(y.name)
        X = check_matrix(X, names)
        given, survival = y, isinstance(loss, Cox)
        y = check_survival(y, len(X)) if survival else check_target(y, len(X), classification)
        offset = check_offset(offset, len(X))
        self.loss = (
            loss if survival else _checked_loss(loss, in_days(given), offset, classification)
        )
        weights, signs = check_weights(sample_weight, len(X), signed=not survival), None
        if weights is not None and weights.min() < 0:
            weights, signs = _without_signs(X, y, offset, weights, classification, self.seed)
        groups = check_groups(groups, len(X))
        groups = None if groups is None else pd.factorize(groups, sort=True)[0]
        weighted = np.ones(len(X), dtype=bool) if weights is None else weights > 0
        self.classes: Array | None = None
        codes = None
        if classification:
            self.classes = np.unique(y[weighted])
            if len(self.classes) < 2:
                raise ValueError(
                    f"y has only one class ({self.classes[0]}); classification needs two or more."
                )
            codes = np.searchsorted(self.classes, y).clip(max=len(self.classes) - 1)
        if weighted.sum() < MIN_ROWS:
            raise ValueError(
                f"sample_weight is above zero in {weighted.sum()} row(s); FEW needs at least "
                f"{MIN_ROWS} such rows."
            )
        shifts = [] if offset is None else [offset]
        evidence = weigh_evidence(y, [*shifts, *X.T], weights, [*[None] * len(shifts), *names])
        rows = Rows(
            X, y, y if codes is None else codes, None, groups, self.loss, offset, None, signs
        )
        shuffles, first = isinstance(cv, int | np.integer | None), evidence.first
        if evidence.from_counts or not weighted.all():
            # A user's splits count the rows as given, but a splitter divides what counts stand for.
            if isinstance(cv, Iterable) or not (shuffles or evidence.from_counts):
                folds = make_folds(cv, X, y, codes, groups, self.seed)
                cv = [among(evidence.rows, fold) for fold in folds]
            rows = rows[evidence.rows]
        target = excess_events(rows.y) if survival else rows.target
        self.all_rows = rows = replace(rows, target=target, weights=evidence.weights)
        self.n_repeats = 0 if first is None else len(rows) - len(np.unique(first))
        #: Whether the user's weights were taken for counts of rows, or else are left to apply.
        self.from_counts, self.is_weighted = evidence.from_counts, evidence.weights is not None
        #: Whether shuffled folds estimate what the user means, so that leave-one-out does too.
        self.rows_are_independent = groups is None and shuffles
        n_distinct = len(rows) - self.n_repeats
        n_units = n_distinct // 2 if rows.groups is None else len(np.unique(rows.groups))
        if cv is None and n_distinct < few_rows and n_units >= 2:
            cv = min(4, n_units)
        order = _order_of(rows) if first is None else None
        if order is not None and shuffles:
            self.all_rows, order = rows[order], None
        folds = self._split(cv, first)
        if order is not None:
            self.all_rows, position = rows[order], np.argsort(order)
            folds = [(np.sort(position[train]), np.sort(position[test])) for train, test in folds]
        if first is not None:
            own = np.unique(first)
            self.all_rows = replace(rows[own], weights=evidence.merged()[1])
            folds = [(own.searchsorted(train), own.searchsorted(test)) for train, test in folds]
        self._draw_samples(folds)
        self._outputs: BoundedCache[Array] = BoundedCache(_CACHE_BYTES // (8 * len(self.sample)))

        #: What operators have worked out from the data. It is rebuilt, and not pickled.
        self.derived: dict[Any, Any] = {}
        self.work = Work()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "derived": {}}

    def _split(self, cv: Any, first: Array | None) -> list[Fold]:
        """Split the rows. Of those that repeat, only the first copy takes part."""
        rows = self.all_rows
        codes = None if self.classes is None else rows.target
        if isinstance(self.loss, Cox) and not rows.y["event"].all():  # Each split needs events.
            codes = rows.y["event"].astype(np.intp)
        if first is None:
            return make_folds(cv, rows.X, rows.y, codes, rows.groups, self.seed)
        if rows.groups is None and (cv is None or isinstance(cv, int | np.integer)):
            own = np.unique(first)
            codes = None if codes is None else codes[own]
            folds = make_folds(cv, own, rows.y[own], codes, None, self.seed)
            return [(own[train], own[test]) for train, test in folds]
        return purged(make_folds(cv, rows.X, rows.y, codes, rows.groups, self.seed), first, codes)

    def _draw_samples(self, folds: list[Fold]) -> None:
        rng = np.random.default_rng(self.seed)
        codes = None if self.classes is None else self.all_rows.target
        training = np.unique(np.concatenate([train for train, _ in folds]))
        search = sample_rows(training, SEARCH_ROWS, codes, rng, balance=True)
        folds = [
            (sample_rows(train, FOLD_ROWS, codes, rng), sample_rows(test, FOLD_ROWS, codes, rng))
            for train, test in folds
        ]
        # The search rows come first, so that their outputs are a slice and not a copy.
        others = np.setdiff1d(np.concatenate([side for fold in folds for side in fold]), search)
        order = np.concatenate([search, others])
        position = np.empty(len(self.all_rows), dtype=np.intp)
        position[order] = np.arange(len(order))
        sample = self.all_rows[order]
        self.sample = replace(sample, X=np.asfortranarray(sample.X))
        self.search = self.sample[: len(search)]
        self.folds = [(position[train], position[test]) for train, test in folds]
        self.cases = np.sort(rng.permutation(len(search))[:CASES])

    def output(self, tree: Tree) -> Array:
        """Compute a tree on the search rows.

        Parameters
        ----------
        tree : deap.gp.PrimitiveTree
            The tree.

        Returns
        -------
        ndarray of shape (n_search_rows,)
            Read-only floats, aligned with :attr:`target`.
        """
        return self.sample_output(tree)[: len(self.search)]

    @property
    def target(self) -> Array:
        """The target on the search rows, with classes coded 0..k-1."""
        return self.search.target

    @property
    def sample_weight(self) -> Array | None:
        """The weights of the search rows, or None."""
        return self.search.weights

    @property
    def predicts_numbers(self) -> bool:
        """Whether the task is a regression, and so neither classes nor survival."""
        return self.classes is None and not isinstance(self.loss, Cox)

    @property
    def periods(self) -> Mapping[Any, float]:
        """The period of each column that has been declared periodic."""
        return {} if self.constraints is None else self.constraints.periods

    def sample_output(self, tree: Tree) -> Array:
        """Compute a tree on every row that the search or the validation uses."""

        def compute() -> Array:
            output = run(tree, self.pset, self.sample.X.T, len(self.sample))
            output = output.clip(-OUTPUT_LIMIT, OUTPUT_LIMIT)
            output.flags.writeable = False
            return output

        return self._outputs.get(tree_key(tree), compute)

    def raw_features(self) -> list[Feature]:
        """Make one tree for each column that others do not imply, and for each required term."""
        if self.constraints is not None:
            terms = dict.fromkeys([*self.constraints.plain_columns, *self.constraints.required])
            if has_operator(self.pset, "sin") and has_operator(self.pset, "cos"):
                terms |= dict.fromkeys(self.constraints.first_waves)
            return [Feature(to_nodes(one, self.pset, object)) for one in terms]
        return [Feature([one]) for one in variables(self.pset) if not one.column.is_derived]

    def requires(self, tree: Tree) -> bool:
        """Tell whether a tree must stay in a model, even if the learner ignores it."""
        required = self.constraints.required if self.constraints else ()
        return bool(required) and from_tree(tree, self.pset) in required

    def search_folds(self) -> list[Fold]:
        """Split the search rows, for out-of-fold predictions."""
        rows = self.search
        if len(self.folds) > 1:
            return [(a[a < len(rows)], b[b < len(rows)]) for a, b in self.folds]
        units = len(rows) if rows.groups is None else len(np.unique(rows.groups))
        if units < 2:
            return []
        codes = None if self.classes is None else rows.target
        return shuffled_folds(min(3, units), len(rows), codes, rows.groups, self.seed)


def _checked_loss(
    loss: Loss | None, y: Any, offset: Array | None, classification: bool
) -> Loss | None:
    if offset is None and (loss is None or loss == SquaredError()):
        return None
    if classification:
        raise ValueError("loss and offset are for regression, but the task is classification.")
    check_domain(loss := loss or SquaredError(), y)
    if offset is not None and link_name(loss) not in ("identity", "log"):
        raise ValueError(f"offset needs the identity or the log link; {loss.name!r} has another.")
    return loss


def _without_signs(
    X: Array, y: Array, offset: Array | None, weights: Array, classification: bool, seed: int
) -> tuple[Array, Array | None]:
    """Give positive weights, and the factors that turn them into the signed ones."""
    codes = np.unique(y, return_inverse=True)[1] if classification else None
    table = np.column_stack(
        [X, y if codes is None else codes, *([] if offset is None else [offset])]
    )
    if (weights := netted(table, weights)).min() >= 0:
        return weights, None
    positive = positive_weights(table, weights, codes, seed)
    return positive, weights / np.where(weights == 0, 1, positive)


def _order_of(rows: Rows) -> Array | None:
    known = [one for one in (rows.groups, rows.weights, rows.offset) if one is not None]
    return order_of_values([*known, *rows.X.T, rows.target])
