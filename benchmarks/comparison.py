"""Repeat the paper's comparison of FEW with other classifiers.

    python benchmarks/comparison.py DATA/benchmark

The defaults are a reduced protocol, with the settings of run.py. The paper's protocol tunes each
method on its grid, by five folds of the training half:

    python benchmarks/comparison.py DATA/benchmark --tuned --seeds 30
"""

from functools import partial
from pathlib import Path

import results
from command import make_parser, positive
from matplotlib import pyplot as plt
from methods import fitting, learner, make_model, method
from plots import box_grid, boxes, save
from problems import in_folder
from run import run
from significance import friedman
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

METHODS = ("svc_tuned", "paper", "default", "auto", "nb", "lr", "knn", "rf", "hgb", "m4gp")
# From scikit-learn 1.10 on, logistic regression takes alpha = 1 / C.
PENALTIES = (
    {"alpha": [1000, 100, 10, 1, 0.1, 0.01]}
    if "alpha" in LogisticRegression().get_params()
    else {"C": [0.001, 0.01, 0.1, 1, 10, 100]}
)
#: The published grids. Where the paper gives a range, the steps within it are ours.
GRIDS = {
    "paper": {
        "population_size": [0.25, 0.5, 1.0, 2.0, 3.0],
        "estimator": [learner(name, classification=True) for name in ("lr", "knn", "rf", "svc")],
        "output_type": ["bool", "float"],
        "max_depth": [2, 3],
    },
    "m4gp": {
        "population_size": [250, 500, 1000],
        "generations": [50, 100, 500, 1000],
        "selection": ["tournament", "lexicase"],
        "max_length": [10, 25, 50, 100],
    },
    "lr": {**PENALTIES, "l1_ratio": [0, 0.5, 1], "solver": ["saga"]},
    "svc_tuned": {
        "C": [0.01, 0.1, 1, 10, 100],
        "gamma": [0.01, 10, 1000, "auto"],
        "kernel": ["linear", "sigmoid", "rbf"],
    },
    "rf": {
        "n_estimators": [10, 100, 1000],
        "min_weight_fraction_leaf": [0.0, 0.25, 0.5],
        "max_features": ["sqrt", "log2", None],
        "criterion": ["entropy", "gini"],
    },
    "knn": {"n_neighbors": list(range(1, 51)), "weights": ["uniform", "distance"]},
}


def tuned(name, max_settings, split):
    """Search a method's whole grid, or a sample of it if it has more settings than allowed."""
    model, grid = make_model(name.removesuffix("_tuned"), split), GRIDS[name]
    if isinstance(model, Pipeline):
        model = Pipeline([("scale", StandardScaler()), ("learner", model[-1])])
        grid = {f"learner__{key}": values for key, values in grid.items()}
    return RandomizedSearchCV(model, grid, n_iter=min(len(ParameterGrid(grid)), max_settings), cv=5)


def overview(scores, seconds, ranks):
    """Plot each method's accuracies, mean rank and times over the tables."""
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
    boxes(axes[0], {name: scores[name] for name in ranks.index})
    bars = axes[1].barh(range(0, -len(ranks), -1), ranks, height=0.6)
    axes[1].bar_label(bars, fmt="%.1f", label_type="center", color="white")
    boxes(axes[2], {name: seconds[name] for name in ranks.index})
    axes[0].set_xlabel("test accuracy")
    axes[1].set_xlabel("mean rank (1 is best)")
    axes[2].set(xlabel="CPU seconds a fit", xscale="log")
    return figure


def main(arguments=None):
    """Run the command."""
    parser = make_parser(__doc__, "comparison", 1)
    add = parser.add_argument
    add("--methods", nargs="+", default=METHODS, help="as for run.py; default: %(default)s")
    add("--tuned", action="store_true", help="tune the methods that have a published grid")
    add("--max-settings", type=positive, default=100, metavar="N", help="of a grid (%(default)s)")
    add("--plots", type=Path, default=results.FOLDER, metavar="DIR")
    args = parser.parse_args(arguments)
    methods = {}
    for name in args.methods:
        if args.tuned and name in GRIDS:
            label = f"{name.removesuffix('_tuned')}_grid{args.max_settings}"
            methods[label] = fitting(partial(tuned, name, args.max_settings))
        else:
            methods[name] = method(name)
    problems = in_folder(args.folder, args.tables)
    records = run(problems, methods, range(args.seeds), args.results, redo=args.redo)
    results.report(records)
    save(box_grid(records, "method", 5, (2.0, 2.1)), args.plots / "comparison_tables.png")
    scores = results.by_table(records).dropna(axis=1, how="all").dropna()
    if len(scores) < 2 or scores.shape[1] < 3:
        print("\nA Friedman test needs three methods that finish on two tables.")
        return
    p_value, ranks, pairs = friedman(scores)
    results.show(pairs, f"Friedman p = {p_value:.2g} on {len(scores)} tables. Nemenyi's p-values:")
    seconds = results.by_table(records, "seconds")
    save(overview(scores, seconds, ranks), args.plots / "comparison.png")


if __name__ == "__main__":
    main()
