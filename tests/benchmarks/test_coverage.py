"""Short runs of the studies of intervals."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    "case",
    [
        *("equal variances", "unequal variances", "groups", "classes"),
        *("poisson", "gamma", "huber", "median", "quantile", "cox"),
    ],
)
def test_confirms_errors_are_as_large_as_it_says(script, case):
    rows = script("confirmation_by_loss").confirmed(case, n_tables=30)
    # The size of 90 errors says more than their count outside the intervals.
    z = (rows["coef"] - rows["truth"]) / ((rows["high"] - rows["low"]) / (2 * 1.96))
    assert z.notna().sum() == 90
    assert np.sqrt(np.mean(z**2)) == pytest.approx(1, abs=3.5 / np.sqrt(2 * 90))
    assert z.groupby(rows["formula"]).mean().abs().max() < 3.5 / np.sqrt(30)
    assert rows["held"].mean() > 0.86
