"""Drop the columns in which two samples disagree, such as a simulation and data."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import validate_data

from ..data.checks import check_weights
from . import _two_samples as tests
from ._base import Selector
from ._inputs import Array, Seed, as_table, check_number, column_names, draw_seed

#: The parts of ``alpha`` that go to single columns, to pairs and to the classifier.
_ALONE, _PAIRS, _TOGETHER = 0.5, 0.3, 0.2
_LEAST_ROWS = 20


@dataclass(eq=False, repr=False)
class ShiftSelector(Selector):
    """Drop the columns in which ``X`` disagrees with a reference table.

    Each column is first tested alone. Of the others, each pair is tested for a different
    dependence, and as few columns go as will part those pairs. Then a classifier tries to tell the
    samples apart by all that are left, and while it can, the column that it needs most goes.

    Parameters
    ----------
    reference : DataFrame or array
        The other sample. It has the columns of ``X``: numbers, dates or categories, with any gaps.
    reference_weight : array of shape (n_reference_rows,), optional
        Its rows' weights, which may be negative. Only shapes are compared, not totals.
    alpha : float, default=0.05
        The most chance of dropping any column if the samples agree.
    tol : float, default=0
        A difference of fewer standard deviations than this is let pass, however significant.
    random_state : int, RandomState or None, default=0
        Divides the rows for the classifier.

    Attributes
    ----------
    ranking_ : DataFrame
        A row for each column, the worst first. ``distance`` and ``p`` are for the column alone.
        ``joint_distance`` and ``joint_p`` are for its worst pair, with ``partner``, or for the
        classifier that dropped it. The p-values are corrected for the number of columns or pairs.
        ``dropped`` is ``"alone"``, ``"pair"``, ``"together"`` or ``""``.
    support_ : ndarray of bool
        The columns that are kept.

    Examples
    --------
    >>> import numpy as np
    >>> data, simulation = np.random.default_rng(1).normal(size=(2, 1000, 3))
    >>> ShiftSelector(data).fit(simulation + [0, 0.5, 0]).get_feature_names_out().tolist()
    ['x0', 'x2']
    """

    reference: Any
    _: KW_ONLY
    reference_weight: Any = None
    alpha: float = 0.05
    tol: float = 0.0
    random_state: Seed = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Compare the samples.

        Parameters
        ----------
        X : DataFrame or array
            One sample.
        y : ignored
            It is there for pipelines.
        sample_weight : array of shape (n_rows,), optional
            The rows' weights, which may be negative.

        Returns
        -------
        self
            The fitted selector.
        """
        alpha, tol = check_number(self.alpha, "alpha", 0, 1), check_number(self.tol, "tol", 0)
        X = as_table(X)
        validate_data(self, X, skip_check_array=True)
        names, reference = column_names(X), _aligned(self.reference, X)
        own = _shares(sample_weight, X.shape[0], "sample_weight", "X")
        other = _shares(self.reference_weight, len(reference), "reference_weight", "reference")
        shares, first = np.r_[own, -other], np.arange(len(own) + len(other)) < len(own)
        used, table = shares != 0, pd.DataFrame(X)
        columns = [
            tests.encode(_stacked(table.iloc[:, at], reference.iloc[:, at])[used])
            for at in range(len(names))
        ]
        shares, first = shares[used], first[used]

        p, distances = np.array([tests.alone(one, shares) for one in columns]).T
        p = np.minimum(p * len(names), 1)
        dropped = np.where((p < _ALONE * alpha) & (distances > tol), "alone", "").astype(object)

        joint_p, joint = tests.pairs(columns, shares)
        joint_p = np.minimum(joint_p * max(len(names) * (len(names) - 1) / 2, 1), 1)
        # A column that differs by itself would implicate all its partners.
        joint[:, dropped != ""], joint_p[:, dropped != ""] = 0, 1
        np.fill_diagonal(joint, 0)
        np.fill_diagonal(joint_p, 1)
        clashes = (joint_p < _PAIRS * alpha) & (joint > tol) & (dropped == "")[:, None]
        while clashes.any():
            worst = np.lexsort((distances, clashes.sum(axis=1)))[-1]
            dropped[worst], clashes[worst], clashes[:, worst] = "pair", False, False
        partners = joint.argmax(axis=1)
        ranking = pd.DataFrame(
            {
                "distance": distances,
                "p": p,
                "joint_distance": joint.max(axis=1),
                "joint_p": joint_p[np.arange(len(names)), partners],
                "partner": [names[j] if joint[i, j] else None for i, j in enumerate(partners)],
            }
        )

        rng = np.random.default_rng(draw_seed(self.random_state))
        while len(kept := np.flatnonzero(dropped == "")) > 1:
            values = np.column_stack([np.nan_to_num(columns[at].values, nan=-2) for at in kept])
            test, worst = tests.together(values, first, shares, _TOGETHER * alpha, rng)
            if test.p >= _TOGETHER * alpha or test.distance <= tol:
                break
            dropped[kept[worst]] = "together"
            ranking.iloc[kept[worst], 2:] = [test.distance, test.p, None]

        self.support_ = np.asarray(dropped == "")
        ranking = ranking.assign(dropped=dropped).set_axis(pd.Index(names, name="column"))
        sizes = ranking[["distance", "joint_distance"]].max(axis=1)
        self.ranking_ = ranking.iloc[np.lexsort((-sizes, self.support_))]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _aligned(reference: Any, X: Any) -> pd.DataFrame:
    """Give the reference's columns in the order of X: by name if both have names."""
    if sparse.issparse(X) or sparse.issparse(reference):
        raise TypeError("Sparse input is not supported; convert it with toarray().")
    if len(np.shape(reference)) != 2:
        raise ValueError(f"reference must be a table of rows and columns; got {reference!r:.80}.")
    reference = as_table(reference)
    if isinstance(X, pd.DataFrame) and isinstance(reference, pd.DataFrame):
        if lacking := [name for name in X.columns if name not in reference.columns]:
            raise ValueError(f"reference lacks the columns {lacking}, which X has.")
        return reference[X.columns]
    if reference.shape[1] != X.shape[1]:
        raise ValueError(f"reference has {reference.shape[1]} columns, but X has {X.shape[1]}.")
    return pd.DataFrame(reference)


def _stacked(first: pd.Series, second: pd.Series) -> pd.Series:
    parts = [one if one.dtype.kind == "f" else one.astype(object) for one in (first, second)]
    values = np.concatenate([one.to_numpy(na_value=np.nan) for one in parts])
    return pd.Series(values, dtype=values.dtype)


def _shares(given: Any, n_rows: int, name: str, table: str) -> Array:
    weights = check_weights(given, n_rows, name, signed=True)
    weights = np.ones(n_rows) if weights is None else weights
    if np.count_nonzero(weights) < _LEAST_ROWS:
        raise ValueError(
            f"{table} needs at least {_LEAST_ROWS} rows with a weight, to be compared."
        )
    return np.asarray(weights / weights.sum())
