"""Choose the parents of a generation by what the learner made of them."""

from collections.abc import Sequence
from typing import Any


def selImportant(individuals: Sequence[Any], k: int) -> list[Any]:
    """Keep the features that the learner uses (La Cava and Moore, 2017).

    Parameters
    ----------
    individuals : sequence
        Features, each with the ``importance`` that the loop set.
    k : int
        The most to keep.

    Returns
    -------
    list
        Those of non-zero importance, the most important first. If that is no one, everyone.
    """
    used = [individual for individual in individuals if individual.importance > 0]
    return sorted(used or individuals, key=lambda individual: -individual.importance)[:k]
