"""Measure the error of sampled importance, beside the seed-subset method, at equal budgets.

    python benchmarks/feature_selection_sampling.py DATA

DATA is a folder that holds spambase.tsv.gz and sonar.tsv.gz, at any depth. The exact answer needs
every subset, so each table is cut to 14 evenly spaced columns. A generated score of 40 features,
whose answer is known by algebra, stands in for a wide table.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from few_deap.feature_selection import subset_importance

N_COLUMNS = 14
BUDGETS = (100, 200, 400)
REPEATS = 40


def naive_bayes_score(folder, name):
    """Return the 3-fold AUC of naive Bayes as a look-up function, and its exact gains."""
    path = next(folder.rglob(f"{name}.tsv.gz"), None)
    if path is None:
        raise SystemExit(f"There is no {name}.tsv.gz under {folder}.")
    X = pd.read_csv(path, sep="\t")
    y = X.pop("target").to_numpy() == 1
    X = X.to_numpy()[:, np.linspace(0, X.shape[1] - 1, N_COLUMNS).astype(int)]
    members = (np.arange(2**N_COLUMNS)[:, None] >> np.arange(N_COLUMNS)) & 1
    table = np.zeros(len(members))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        # Naive Bayes adds up one term per column, so one fit per column serves every subset.
        models = [GaussianNB().fit(X[train][:, [i]], y[train]) for i in range(N_COLUMNS)]
        terms = np.array(
            [m.predict_joint_log_proba(X[test][:, [i]]) @ [-1, 1] for i, m in enumerate(models)]
        )
        positives, negatives = y[test].sum(), (~y[test]).sum()
        for block in np.array_split(np.arange(len(members)), 16):
            ranks = rankdata(members[block] @ terms, axis=1)[:, y[test]].mean(axis=1)
            table[block] += (ranks - (positives + 1) / 2) / negatives / 3

    def score(subset):
        return table[sum(1 << feature for feature in subset)]

    return score, subset_importance(score, range(N_COLUMNS))["mean_gain"].to_numpy()


def saturating_score(n_features=40):
    """Return a score in which each feature closes a share of the gap to 1, and its exact gains."""
    shares = 0.4 * 0.85 ** np.arange(n_features)
    gains = 0.5 * shares * np.prod(1 - shares / 2) / (1 - shares / 2)
    return (lambda subset: 1 - 0.5 * np.prod(1 - shares[list(subset)])), gains


def seed_subset_gains(score, n_features, budget, seed):
    """Draw random subsets, and remove each member in turn. A repeated subset is free."""
    rng, seen = np.random.default_rng(seed), {}
    sums, counts = np.zeros(n_features), np.zeros(n_features)
    while len(seen) < budget:
        subset = frozenset(np.flatnonzero(rng.random(n_features) < 0.5).tolist())
        seen[subset] = score(subset)
        for feature in subset:
            seen[subset - {feature}] = score(subset - {feature})
            sums[feature] += seen[subset] - seen[subset - {feature}]
            counts[feature] += 1
    return sums / np.maximum(counts, 1)


def relative_error(estimates, exact):
    """Return the root mean square length of the error, over the length of the exact answer."""
    return np.sqrt(np.mean(np.sum((np.array(estimates) - exact) ** 2, axis=1) / (exact @ exact)))


def compare(name, score, exact):
    """Print a row per budget, with the budget at which seed subsets catch up."""
    n, seeds = len(exact), range(REPEATS)
    ladder = [b for b in 100 * 2 ** np.arange(8) if b < 2**n / 2]
    theirs = [
        relative_error([seed_subset_gains(score, n, budget, seed) for seed in seeds], exact)
        for budget in ladder
    ]
    for budget in BUDGETS:
        runs = [subset_importance(score, range(n), n_subsets=budget, random_state=s) for s in seeds]
        ours = relative_error([run["mean_gain"] for run in runs], exact)
        covered = np.mean([abs(run["mean_gain"] - exact) <= 2 * run["std_error"] for run in runs])
        needed = np.exp(np.interp(-np.log(ours), -np.log(theirs), np.log(ladder)))
        ratio = f"{'over ' if ours < theirs[-1] else ''}{needed / budget:.1f}"
        same = theirs[ladder.index(budget)]
        print(f"| {name} | {budget} | {ours:.3f} | {same:.3f} | {ratio} | {covered:.0%} |")


def main():
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    folder = parser.parse_args().data
    print("| Score | Budget | Error | Seed subsets | Fits to match | Within 2 SE |")
    print("| --- " * 6 + "|")
    for name in ("spambase", "sonar"):
        compare(f"`{name}`, {N_COLUMNS} columns", *naive_bayes_score(folder, name))
    compare("generated, 40 columns", *saturating_score())


if __name__ == "__main__":
    main()
