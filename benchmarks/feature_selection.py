"""Measure each selection method's subset size, honest score and time.

    python benchmarks/feature_selection.py DATA [--tables NAME ...] [--methods TEXT ...]

DATA is a folder that holds NAME.tsv.gz, at any depth, with the label in the column `target`.
Scores are ROC AUC. Seconds are the CPU time of one selection, averaged over the evaluation.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from few_deap.feature_selection import (
    CFSSelector,
    GlobalLossSelector,
    RegularizedForestSelector,
    RuleFitClassifier,
    SubsetImportanceSelector,
    SubsetSelector,
    evaluate_selection,
    rank_sum,
    relieff,
)

# Quick learners. The labels of gametes_20 follow an interaction, which naive Bayes cannot fit.
LEARNERS = {
    "spambase": GaussianNB(),
    "sonar": GaussianNB(),
    "gametes_20": DecisionTreeClassifier(min_samples_leaf=20),
}


def methods(learner, folds):
    """Return the selectors by name."""
    search = partial(SubsetSelector, learner, cv=folds)
    lasso = LogisticRegression(l1_ratio=1)
    # scikit-learn 1.10 deprecates both C and liblinear.
    old = {"C": 0.1, "solver": "liblinear"}
    lasso.set_params(**({"alpha": 10} if "alpha" in lasso.get_params() else old))
    return {
        "All columns": SelectKBest(k="all"),
        "Information gain, top 10": SelectKBest(partial(mutual_info_classif, random_state=0)),
        "Correlation (F test), top 10": SelectKBest(),
        "Rank-sum, top 10": SelectKBest(rank_sum),
        "ReliefF, top 10": SelectKBest(relieff),
        "CFS": CFSSelector(),
        "Forward": search(search="forward"),
        "Backward": search(search="backward"),
        "Floating": search(search="floating"),
        "Hill climbing, 1 restart": search(search="hill_climbing", n_restarts=1),
        "ReliefF top 7, then exhaustive": make_pipeline(
            SelectKBest(relieff, k=7), search(search="exhaustive")
        ),
        "Subset importance": SubsetImportanceSelector(learner, cv=folds),
        "Global loss": GlobalLossSelector(learner, cv=folds),
        "RFE, top 10": make_pipeline(
            StandardScaler(), RFE(LogisticRegression(), n_features_to_select=10)
        ),
        "LASSO": make_pipeline(StandardScaler(), SelectFromModel(lasso)),
        "Regularised forest": RegularizedForestSelector(),
        "Regularised forest, ReliefF feedback": RegularizedForestSelector(importances=relieff),
        "RuleFit": RuleFitClassifier(),
    }


def load(folder, name):
    """Return a table's columns, shuffled so that their order gives nothing away, and its target."""
    path = next(folder.rglob(f"{name}.tsv.gz"), None)
    if path is None:
        raise SystemExit(f"There is no {name}.tsv.gz under {folder}.")
    X = pd.read_csv(path, sep="\t")
    y = X.pop("target").to_numpy()
    return X.to_numpy(dtype=float)[:, np.random.default_rng(0).permutation(X.shape[1])], y


def main():
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    parser.add_argument("--tables", nargs="+", choices=list(LEARNERS), default=list(LEARNERS))
    parser.add_argument("--methods", nargs="+", default=[""], help="parts of method names")
    parser.add_argument("--folds", type=int, default=3, help="folds that judge a selection")
    parser.add_argument("--inner-folds", type=int, default=2, help="folds inside a wrapper")
    options = parser.parse_args()
    print("| Table | Method | Size | Honest | Flattered | Seconds |\n" + "| --- " * 6 + "|")
    for table in options.tables:
        X, y = load(options.data, table)
        for name, selector in methods(LEARNERS[table], options.inner_folds).items():
            if not any(part in name for part in options.methods):
                continue
            start = time.process_time()
            result = evaluate_selection(selector, LEARNERS[table], X, y, cv=options.folds)
            seconds = (time.process_time() - start) / (options.folds + 1)
            print(
                f"| {table} | {name} | {len(result.selected)} "
                f"| {result.honest_score:.3f} ± {result.honest_std:.3f} "
                f"| {result.flattered_score:.3f} | {seconds:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
