"""Rerun a search on halves of the rows, to see which formulas come back."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import check_consistent_length, check_random_state
from tqdm.auto import tqdm

from ..data.checks import MIN_ROWS, check_groups, check_weights
from ..data.survival import check_survival
from ..data.table_evidence import table_evidence
from ..gp.expr import Expr, Path
from ..gp.operators import Array
from ..gp.trees import from_tree
from ..options import check_count, check_flag, check_jobs, make_seed
from ..parallel import spread
from ..tables import as_table
from .base import BaseFEW
from .survival import FEWSurvival

_COMMUTATIVE = frozenset(["add", "mul", "and_", "or_", "xor", "max", "min", "eq"])


@dataclass(frozen=True)
class Term:
    """A formula, taken apart so that it can be compared with those of other fits."""

    formula: str
    #: The formula without its constants, and with commuting arguments in a fixed order.
    shape: str
    #: In the order of the shape: each constant's path in the formula, and its value.
    constants: list[tuple[Path, float]]


def stability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_repeats: int = 20,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Rerun the search on random halves of the rows, and count how often each formula is chosen.

    Formulas that differ only in their constants count as one.

    Parameters
    ----------
    estimator : FEWClassifier, FEWRegressor or FEWSurvival
        It is cloned, and its ``random_state`` decides the halves and the searches. If it is fitted,
        each of its formulas has a row, even one that no half chose.
    X, y
        As for ``fit``.
    n_repeats : int, default=20
        The number of halves.
    sample_weight, groups : array-like of shape (n_rows,), optional
        As for ``fit``. A half holds whole groups, or else half the rows of each class.
    n_jobs : int, optional
        joblib's workers. By default the estimator's. The result does not depend on it.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    DataFrame
        The most frequent first: ``formula``, its ``frequency`` from 0 to 1, and ``constants``,
        which holds the least and the greatest value of each constant, from left to right.
    """
    if not isinstance(estimator, BaseFEW):
        raise ValueError(f"stability needs a FEW estimator; got a {type(estimator).__name__}.")
    if isinstance(estimator.cv, Iterable):
        raise ValueError(
            "cv lists rows of the whole table. For stability, give a count or splitter."
        )
    check_count("n_repeats", n_repeats, 1)
    check_flag("verbose", verbose)
    check_jobs(n_jobs := estimator.n_jobs if n_jobs is None else n_jobs)
    table = as_table(X)
    if isinstance(estimator, FEWSurvival):
        y = check_survival(y, len(table))
    y = y if isinstance(y, pd.Series) else np.asarray(y)
    check_consistent_length(table, y)
    weights, groups = check_weights(sample_weight, len(table)), check_groups(groups, len(table))
    template = clone(estimator).set_params(n_jobs=1, verbose=0, warm_start=False)
    seed = template.random_state
    rng = np.random.default_rng(make_seed(check_random_state(None) if seed is None else seed))
    by_class = is_classifier(estimator) and groups is None
    evidence = table_evidence(table, y, weights)
    rows = evidence.rows
    if evidence.from_counts:  # A half holds half of the observations, and not of the cells.
        weights = evidence.weights
        table, y, groups = (_take(part, rows) for part in (table, y, groups))
        rows = np.arange(len(rows))
    strata = pd.factorize(np.ravel(y))[0][rows] if by_class else np.zeros(len(rows), dtype=int)
    units = rows if evidence.first is None else evidence.first
    units = units if groups is None else pd.factorize(groups)[0][rows]
    jobs = [(rows[_half(units, strata, rng)], make_seed(rng)) for _ in range(n_repeats)]
    bar = partial(tqdm, total=n_repeats, desc="Stability", unit="fit", disable=not verbose)
    found = spread(_search, [template, table, y, weights, groups], jobs, n_jobs, progress=bar)
    return _count(found, _terms_of(estimator) if hasattr(estimator, "model_") else [])


def _half(units: Array, strata: Array, rng: np.random.Generator) -> Array:
    """Draw the rows of half the units of each stratum."""
    members = [np.unique(units[strata == one]) for one in np.unique(strata)]
    drawn = [rng.permutation(some)[: (len(some) + 1) // 2] for some in members]
    rows = np.flatnonzero(np.isin(units, np.concatenate(drawn)))
    if len(rows) < MIN_ROWS:
        raise ValueError(f"Half of the table has {len(rows)} row(s); a fit needs {MIN_ROWS}.")
    return rows


def _take(part: Any, rows: Array) -> Any:
    return None if part is None else getattr(part, "iloc", part)[rows]


def _search(
    template: Any, table: Any, y: Any, weights: Any, groups: Any, rows: Array, seed: int
) -> list[Term]:
    data = [_take(part, rows) for part in (table, y, weights, groups)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Columns (set aside|read)")  # The whole fit has said so.
        return _terms_of(clone(template).set_params(random_state=seed).fit(*data))


def _terms_of(estimator: Any) -> list[Term]:
    """Take a fitted model's formulas apart."""
    features = estimator.model_.chosen.features
    pairs = zip(estimator.features_["formula"], features.trees, strict=True)
    return [Term(text, *_take_apart(from_tree(tree, features.pset), ())) for text, tree in pairs]


def _take_apart(formula: Expr, path: Path) -> tuple[str, list[tuple[Path, float]]]:
    if not formula.args:
        if type(formula.value) is float:
            return "c", [(path, formula.value)]
        return repr(formula.value if formula.column is None else formula.column), []
    parts = [_take_apart(part, (*path, at)) for at, part in enumerate(formula.args)]
    if formula.name in _COMMUTATIVE:
        parts.sort(key=lambda part: part[0])
    shape = f"{formula.operator.name}({', '.join(shape for shape, _ in parts)})"
    return shape, [constant for _, constants in parts for constant in constants]


def _count(found: list[list[Term]], own: list[Term]) -> pd.DataFrame:
    """Make the table. A shape is spelled as the fitted model has it, or else as it was first."""
    repeats: dict[str, set[int]] = defaultdict(set)
    values: dict[str, list[list[float]]] = defaultdict(list)
    shown: dict[str, Term] = {}
    for repeat, terms in enumerate(found):
        for term in terms:
            repeats[term.shape].add(repeat)
            values[term.shape].append([value for _, value in term.constants])
            shown.setdefault(term.shape, term)
    rows = []
    own_shapes = {term.shape for term in own}
    for term in [*own, *(one for one in shown.values() if one.shape not in own_shapes)]:
        ranges = [(min(one), max(one)) for one in zip(*values[term.shape], strict=True)]
        in_order = tuple(span for _, span in sorted(zip(term.constants, ranges, strict=False)))
        rows.append((term.formula, len(repeats[term.shape]) / len(found), in_order))
    table = pd.DataFrame(rows, columns=["formula", "frequency", "constants"])
    return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)
