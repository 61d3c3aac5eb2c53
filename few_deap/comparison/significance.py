"""Paired tests and ranks, on a table with a column of scores for each variant."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from ..linear.inference.sandwich import holm

#: Scores that agree to so many decimals are tied.
_DECIMALS = 12


def pairwise_wilcoxon(scores: pd.DataFrame) -> pd.DataFrame:
    """Test each pair of columns by signed ranks, paired by row, and correct over the pairs."""
    rows = []
    for first, second in combinations(scores.columns, 2):
        gaps = (scores[first] - scores[second]).dropna().round(_DECIMALS)
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        rows.append((first, second, len(gaps), wins, losses, gaps.mean(), _p_value(gaps)))
    names = ["first", "second", "pairs", "wins", "losses", "difference", "p"]
    table = pd.DataFrame(rows, columns=names).set_index(names[:2])
    return table.assign(p_holm=holm(table["p"]))


def _p_value(gaps: pd.Series) -> float:
    unequal = gaps[gaps != 0]
    if unequal.abs().nunique() > 1:
        return float(stats.wilcoxon(unequal).pvalue)
    if unequal.empty:
        return 1.0 if len(gaps) else np.nan
    # Where a run either succeeds or fails, all ranks tie, and the exact test is the sign test.
    return float(stats.binomtest(int((unequal > 0).sum()), len(unequal)).pvalue)


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Average each column's rank, from 1 for the highest score, over the rows that all finish."""
    whole = scores.dropna(axis=1, how="all").dropna().round(_DECIMALS)
    return whole.rank(axis=1, ascending=False).mean().reindex(scores.columns)
