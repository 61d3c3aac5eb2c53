"""The tables that sum up the runs of a comparison."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).resolve().parent / "results"
#: What the benchmarks call the columns of `few_deap.compare`.
NAMES = {"problem": "table", "variant": "method"}


def by_table(records: pd.DataFrame, value: str = "score") -> pd.DataFrame:
    """Average over seeds: a row for each table, a column for each method. A failure gives NaN."""
    values = records[value].astype(float).where(records["error"].isna())
    groups = values.groupby([records["table"], records["method"]])
    means = groups.mean().where(groups.count() == groups.size())
    return means.unstack().reindex(columns=records["method"].unique())


def summary(records: pd.DataFrame) -> pd.DataFrame:
    """Sum up each method. Time ratios are to the first method, on the tables that both finish.

    Ranks are among the methods that finish any table, on the tables that all of those finish.
    """
    scores, seconds = by_table(records), by_table(records, "seconds")
    ranks = scores.dropna(axis=1, how="all").dropna().round(12).rank(axis=1, ascending=False)
    first, rows = scores.columns[0], {}
    for name in scores:
        own = records[records["method"] == name]
        both = seconds[name].notna() & seconds[first].notna()
        ratios = seconds[name][both] / seconds[first][both]
        rows[name] = {
            "tables": scores[name].count(),
            "score": scores[name].mean(),
            "first's": scores[first][scores[name].notna()].mean(),
            "vs first": (scores[name] - scores[first]).mean(),
            "rank": ranks[name].mean() if name in ranks else np.nan,
            "CPU s": seconds[name].sum(),
            "wall s": by_table(own, "wall_seconds")[name].sum(),
            "ratio": seconds[name][both].sum() / (seconds[first][both].sum() or np.nan),
            "geometric": np.exp(np.log(ratios).mean()),
            "engineered": own["n_engineered"].dropna().astype(float).median(),
            "nodes": own["sizes"].explode().dropna().astype(float).median(),
            "warned": own["warnings"].map(bool).sum(),
            "failed": own["error"].count(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def show(table: pd.DataFrame, title: str = "") -> None:
    """Print a table with three decimals."""
    print(f"\n{title}\n{table.to_string(float_format='{:.3f}'.format, na_rep='-')}")


def report(records: pd.DataFrame) -> None:
    """Print the scores, the summary and the failures."""
    show(by_table(records), "Test score, mean over seeds")
    show(summary(records), "Seconds are for one fit of each table; sizes are medians")
    show_failures(records)


def show_failures(records: pd.DataFrame) -> None:
    """Print each distinct failure."""
    failed = records.dropna(subset="error").drop_duplicates(["table", "method", "error"])
    for row in failed.itertuples():
        print(f"{row.method} on {row.table}: {row.error}")
