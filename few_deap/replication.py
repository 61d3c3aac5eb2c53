"""How many rows a level of a category needs to count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def least_replicates(counts: NDArray[Any], usual: float) -> float:
    """Give the rows that a level needs: as usual, or half of what a typical row's level has.

    Three replicates are few beside hundreds, but in an experiment they are all that any treatment
    has. A column whose typical row is alone in its level is an identifier, and gets no allowance.
    """
    typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf") if any(counts) else 0
    return usual if typical < 2 else min(usual, max(float(typical) / 2, 2))
