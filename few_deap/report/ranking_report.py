"""What a ranking of columns found, in words and as an HTML report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import pandas as pd

from .page import Cells, Page, picture
from .selection_plots import plot_interactions, plot_subset_importance, plot_subset_sizes

_MOST_PAIRS, _MOST_BARS, _MOST_PAIRED = 5, 20, 10
Spelling = Callable[[str], str]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Columns by importance, their interactions, and a suggested subset."""

    target: str
    score_name: str
    importance: pd.DataFrame
    interactions: pd.DataFrame
    path: pd.DataFrame
    selected: Sequence[str]
    #: How often resamples chose each column. Empty if there were none.
    frequency: pd.Series
    honest_score: float
    score_of_all: float
    #: The rows on which both scores were measured.
    basis: str
    dropped: Mapping[str, str]

    def importance_caption(self) -> str:
        """Say what the importance is."""
        sampled = self.importance["std_error"].any()
        error = (
            "± two standard errors of sampling subsets" if sampled else "exact over every subset"
        )
        return f"Mean gain in {self.score_name} when a column joins others, {error}:"

    def importance_cells(self, spell: Spelling) -> Cells:
        """Give the importance of every column."""
        table = self.importance
        columns = {
            "column": [spell(name) for name in table.index],
            "gain": [f"{gain:z.4f}" for gain in table["mean_gain"]],
        }
        if table["std_error"].any():
            columns["±"] = [f"{2 * error:.4f}" for error in table["std_error"]]
        if len(self.frequency):
            columns["chosen in"] = [f"{self.frequency[name]:.0%}" for name in table.index]
        return [list(columns), *zip(*columns.values(), strict=True)]

    def pair_caption(self) -> str:
        """Say what the interactions are."""
        n_paired = len(self.interactions)
        among = f" of the top {n_paired} columns" if n_paired < len(self.importance) else ""
        return f"Strongest interactions{among} (partners are positive, stand-ins negative):"

    def pair_cells(self, spell: Spelling) -> Cells:
        """Give the strongest interactions."""
        values = {pair: self.interactions.loc[pair] for pair in combinations(self.interactions, 2)}
        strongest = sorted(values, key=lambda pair: -abs(values[pair]))[:_MOST_PAIRS]
        rows = [[*map(spell, pair), f"{values[pair]:+z.4f}"] for pair in strongest]
        return [["column", "with", "interaction"], *rows]

    def suggestion(self, spell: Spelling) -> list[str]:
        """Name the subset, and give its honest score."""
        return [
            f"Suggested subset ({len(self.selected)} of {len(self.importance)} columns): "
            + ", ".join(map(spell, self.selected)),
            f"Honest {self.score_name}: {self.honest_score:.4f}, against {self.score_of_all:.4f} "
            f"with every column ({self.basis}).",
        ]


def ranking_report(ranking: Ranking, *, facts: Sequence[str], notes: Sequence[str]) -> str:
    """Write the suggested subset, the importances and the interactions, with their plots."""
    page = Page(f"Columns that matter for {ranking.target}")
    for fact in facts:
        page.paragraph(fact)
    page.heading("Suggested subset")
    for line in ranking.suggestion(str):
        page.paragraph(line)
    page.plots(picture(partial(plot_subset_sizes, ranking.path), "Score by subset size", 6.4, 3.6))

    page.heading("Importance")
    page.paragraph(ranking.importance_caption())
    draw = partial(plot_subset_importance, ranking.importance, max_features=_MOST_BARS)
    height = 1.3 + 0.28 * min(len(ranking.importance), _MOST_BARS)
    page.plots(picture(draw, "Importance of each column", 8, height))
    page.table(ranking.importance_cells(str), text=[0])
    if len(ranking.interactions) > 1:
        page.heading("Interactions")
        page.paragraph(ranking.pair_caption())
        page.table(ranking.pair_cells(str), text=[0, 1])
        draw = partial(plot_interactions, ranking.interactions, max_features=_MOST_PAIRED)
        page.plots(picture(draw, "A map of the interactions", 8, 6))
    if notes:
        page.heading("Notes on the table")
        page.bullets(notes)
    return page.render()
