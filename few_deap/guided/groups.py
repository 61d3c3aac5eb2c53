"""How far the rows of one group repeat each other's evidence."""

import numpy as np

from ..gp.operators import Array

#: Groups have a larger share of the residual than of the target, once the rest is explained.
_RESIDUAL_SHARE = 4.0


class Grouping:
    """The groups of some rows, beside a standardised target with a row for each output."""

    def __init__(self, groups: Array, target: Array) -> None:
        self._order = np.argsort(groups, kind="stable")
        _, self._starts, self._sizes = np.unique(
            groups[self._order], return_index=True, return_counts=True
        )
        n_rows, by_chance = len(groups), (len(self._sizes) - 1) / len(groups)
        share = self._between(target).mean()
        correlation = np.clip(_RESIDUAL_SHARE * (share - by_chance) / (1 - by_chance), 0, 1)
        #: Kish's design effect, for a feature that is constant within each group.
        self._effect = 1 + (self._sizes @ self._sizes / n_rows - 1) * correlation

    def overcounts(self, outputs: Array) -> Array:
        """Tell how many times over the rows count the evidence for each standardised output."""
        between = self._between(outputs)
        return np.asarray(1 / (1 - between + between / self._effect))

    def _between(self, outputs: Array) -> Array:
        """Give the share of each output's variance that lies between groups."""
        totals = np.add.reduceat(outputs[:, self._order], self._starts, axis=1)
        return np.asarray(np.square(totals) @ (1 / self._sizes) / len(self._order)).clip(max=1)
