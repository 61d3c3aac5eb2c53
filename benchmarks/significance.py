"""Friedman's and Nemenyi's tests, as in the paper's comparison."""

import numpy as np
import pandas as pd
from scipy import stats

from few_deap.comparison.significance import mean_ranks


def friedman(scores):
    """Test whether the columns rank alike over the rows, and then each pair by Nemenyi's test.

    Returns the Friedman p-value, the mean ranks (1 is the highest score), and a square table of
    the pairs' p-values, which already allow for their number.
    """
    n_rows, n_columns = scores.shape
    scores = scores.round(12)
    ranks = mean_ranks(scores).sort_values()
    gaps = np.abs(ranks.to_numpy()[:, None] - ranks.to_numpy())
    error = np.sqrt(n_columns * (n_columns + 1) / (12 * n_rows))
    pairs = stats.studentized_range.sf(gaps / error, n_columns, np.inf)
    tied = (scores.nunique(axis=1) == 1).all()
    p_value = 1.0 if tied else stats.friedmanchisquare(*scores.to_numpy().T).pvalue
    return p_value, ranks, pd.DataFrame(pairs, ranks.index, ranks.index)
