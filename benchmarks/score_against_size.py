"""Draw test score against model size, from two results files of run.py.

    python benchmarks/score_against_size.py APPLIED.jsonl BLACKBOX.jsonl PUBLISHED.csv

The first holds the methods default and those of --others on the applied suite, and the second
default on the black-box suite. The third has SRBench's published results.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import plots
import results
from matplotlib import pyplot as plt

from few_deap.comparison import journal

#: Each other method's label, and what its size counts.
OTHERS = {
    "boosting": ("boosting", "trees"),
    "ebm": ("EBM", "lookup tables"),
    "linear": ("linear model", "coefficients"),
}
OURS = "C3"


def finished(path: Path, methods: Sequence[str]) -> pd.DataFrame:
    """Read the records of the splits that each of these methods finished."""
    found = [one for one in journal.read(path).values() if not one.get("error")]
    records = pd.DataFrame(found, columns=["problem", "seed", "variant", "score", "size", "front"])
    records = records.rename(columns=results.NAMES)
    records = records.drop_duplicates(["table", "seed", "method"], keep="last")
    records = records[records["method"].isin(methods)]
    records = records.groupby(["table", "seed"]).filter(lambda split: len(split) == len(methods))
    if records.empty:
        raise SystemExit(f"{path} has no split with a result for each of {', '.join(methods)}.")
    return records


def points(records: pd.DataFrame) -> pd.DataFrame:
    """Give each method's mean score and median size."""
    return records.groupby("method").agg({"score": "mean", "size": "median"})


def front(records: pd.DataFrame) -> pd.Series:
    """Give our mean score at each cap on terms that every fit can meet."""
    scores = pd.DataFrame(records["front"][records["method"] == "default"].tolist())
    return scores.dropna(axis=1).mean().rename(int).sort_index()


def published(path: Path, tables: Sequence[str]) -> pd.DataFrame:
    """Read SRBench's results on these tables. A method that lacks one of them is left out."""
    names = {"algorithm": "method", "dataset": "table", "r2_test": "score", "model_size": "size"}
    records = pd.read_csv(path).rename(columns=names)
    records = records[records["table"].isin(tables)]
    records = records.groupby("method").filter(lambda own: len(own) == len(set(tables)))
    return records.assign(score=records["score"].clip(lower=0))


def draw_applied(axis, records: pd.DataFrame) -> None:
    """Draw our front, and a level for each other method: their sizes are in other units."""
    summary, curve = points(records), front(records)
    results.show(summary, "Applied tables")
    results.show(curve.to_frame("score").T, "Our front, by the cap on terms")
    axis.plot(curve, "o-", color=OURS, markersize=4, label="few-deap, at most this many terms")
    chosen = summary.loc["default"]
    axis.plot(*chosen[["size", "score"]], "*", color=OURS, ms=14, label="few-deap's own choice")
    for index, name in enumerate(summary.index.drop("default")):
        (label, unit), (score, size) = OTHERS[name], summary.loc[name]
        axis.axhline(score, color=f"C{index}", linestyle="--", label=f"{label}, {size:.0f} {unit}")
    axis.set(xscale="log", xlabel="terms", ylabel="mean test score")
    axis.set_xticks(curve.index, curve.index)
    axis.minorticks_off()
    axis.set_title(f"{records['table'].nunique()} applied tables")
    axis.legend(loc="lower right")


def draw_blackbox(axis, records: pd.DataFrame, path: Path) -> None:
    """Draw a point for each method."""
    ours = points(records).loc["default"]
    others = points(published(path, records["table"])).sort_values("score")
    results.show(pd.concat([others, ours.to_frame().T]), "Black-box tables")
    axis.plot(others["size"], others["score"], "o", color="gray", ms=4, label="as published")
    axis.plot(*ours[["size", "score"]], "*", color=OURS, ms=14, label="few-deap, on one split")
    for index, (name, (score, size)) in enumerate(others.iterrows()):
        # Neighbours in score are labelled on opposite sides.
        shift, align = ((-4, "right"), (4, "left"))[index % 2]
        place = {"xytext": (shift, 0), "textcoords": "offset points", "ha": align, "va": "center"}
        axis.annotate(name, (size, score), fontsize="x-small", parse_math=False, **place)
    axis.set(xscale="log", xlabel="median nodes in the model", ylabel="mean test R²")
    axis.margins(0.15, 0.08)
    axis.set_title(f"{records['table'].nunique()} of SRBench's black-box tables")
    axis.legend(loc="lower right")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("applied", "blackbox", "published"):
        parser.add_argument(name, type=Path)
    default = Path(__file__).parents[1] / "docs" / "images" / "score_against_size.png"
    parser.add_argument("--output", type=Path, default=default, metavar="FILE")
    parser.add_argument("--others", nargs="+", choices=OTHERS, default=list(OTHERS))
    args = parser.parse_args(arguments)
    applied = finished(args.applied, ["default", *args.others])
    blackbox = finished(args.blackbox, ["default"])
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    draw_applied(left, applied)
    draw_blackbox(right, blackbox, args.published)
    plots.save(figure, args.output)


if __name__ == "__main__":
    main()
