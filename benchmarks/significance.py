"""The statistical tests of the paper's experiments."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats


def holm(p_values):
    """Correct p-values for multiple comparisons, by Holm's step-down method."""
    p_values = np.asarray(p_values, dtype=float)
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def pairwise_wilcoxon(scores):
    """Test each pair of columns by signed ranks, paired by row, and correct over the pairs."""
    rows = []
    for first, second in combinations(scores.columns, 2):
        # Rounding keeps equal accuracies tied.
        gaps = (scores[first] - scores[second]).dropna().round(12)
        p_value = stats.wilcoxon(gaps).pvalue if gaps.any() else 1.0
        rows.append((first, second, len(gaps), gaps.mean(), p_value))
    table = pd.DataFrame(rows, columns=["first", "second", "pairs", "difference", "p"])
    return table.assign(p=holm(table["p"])).set_index(["first", "second"])


def friedman(scores):
    """Test whether the columns rank alike over the rows, and then each pair by Nemenyi's test.

    Returns the Friedman p-value, the mean ranks (1 is the highest score), and a square table of
    the pairs' p-values, which already allow for their number.
    """
    n_rows, n_columns = scores.shape
    scores = scores.round(12)
    ranks = scores.rank(axis=1, ascending=False).mean().sort_values()
    gaps = np.abs(ranks.to_numpy()[:, None] - ranks.to_numpy())
    error = np.sqrt(n_columns * (n_columns + 1) / (12 * n_rows))
    pairs = stats.studentized_range.sf(gaps / error, n_columns, np.inf)
    tied = (scores.nunique(axis=1) == 1).all()
    p_value = 1.0 if tied else stats.friedmanchisquare(*scores.to_numpy().T).pvalue
    return p_value, ranks, pd.DataFrame(pairs, ranks.index, ranks.index)
