"""The runs of a comparison, and what they say."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..options import look_up
from .significance import mean_ranks, pairwise_wilcoxon

#: With fewer pairs than this, no signed-rank test can reach 0.05.
_LEAST_PROBLEMS = 6
_BUDGETS = {"evaluations": "formulas evaluated", "fits": "learner's fits", "seconds": "CPU seconds"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`few_deap.compare` returns, which describes it."""

    runs: pd.DataFrame

    def __repr__(self) -> str:
        return str(self.summary().to_string(float_format="{:.4g}".format, na_rep="-"))

    def scores(self) -> pd.DataFrame:
        """Give a column for each variant, and a row for each pair of the tests.

        Seeds of one problem are no new evidence about other problems, so they are averaged if
        there are enough problems. A mean over a failed run is NaN.
        """
        table = self.runs.pivot(index=["problem", "seed"], columns="variant", values="score")
        table = table[self.runs["variant"].unique()].astype(float)
        if self.runs["problem"].nunique() < _LEAST_PROBLEMS:
            return table
        return table.groupby("problem").mean().mask(table.isna().groupby("problem").any())

    def tests(self) -> pd.DataFrame:
        """Test every pair of variants, by Wilcoxon's signed ranks."""
        return pairwise_wilcoxon(self.scores())

    def summary(self) -> pd.DataFrame:
        """Sum up each variant, and test it against the first."""
        scores, by_variant = self.scores(), self.runs.groupby("variant", sort=False)
        # Means are over the pairs that all finish, or a variant would gain by failing hard ones.
        shared = scores.dropna(axis=1, how="all").dropna()
        table = pd.DataFrame({"score": shared.mean(), "rank": mean_ranks(scores)}, scores.columns)
        tests = self.tests().droplevel("first").iloc[: len(table) - 1]
        table["difference"] = 0.0 - tests["difference"]
        table[["p", "p_holm"]] = tests[["p", "p_holm"]]
        spent = [name for name in (*_BUDGETS, "terms") if name in self.runs]
        return table.join(by_variant[spent].mean()).assign(failed=by_variant["error"].count())

    def plot(self, budget: str = "evaluations", *, ax: Any = None) -> Any:
        """Draw each variant's best validation score so far against what it has spent."""
        label = look_up("budget", budget, _BUDGETS)
        if "history" not in self.runs:
            raise ValueError("No run has a history to plot: that needs a few-deap estimator.")
        if ax is None:
            from matplotlib import pyplot as plt

            ax = plt.subplots(figsize=(6, 4), layout="constrained")[1]
        runs = self.runs.dropna(subset="history")
        end = max(history[budget][-1] for history in runs["history"])
        lines, names = [], []
        for name, histories in runs.groupby("variant", sort=False)["history"]:
            # A mean starts once every run has a score. A run that has ended keeps its last.
            start = max(history[budget][0] for history in histories)
            grid = np.linspace(start, end, 200)
            curves = [
                np.take(history["best_score"], np.searchsorted(history[budget], grid, "right") - 1)
                for history in histories
            ]
            lines += ax.plot(grid, np.mean(curves, axis=0), drawstyle="steps-post", label=name)
            names.append(str(name))
        for text in ax.legend(lines, names).get_texts():
            text.set_parse_math(False)
        ax.set(xlabel=label, ylabel="best validation score, mean over runs")
        return ax
