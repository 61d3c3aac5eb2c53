"""Compare results and times with shapiq, mlxtend and skrebate, and measure ReliefF's memory.

Run it in an environment that has those three packages as well as this one:

    python benchmarks/feature_selection_peers.py DATA

DATA is a folder that holds sonar.tsv.gz and gametes_20.tsv.gz, at any depth. Times are CPU seconds.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import shapiq
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from skrebate import ReliefF

from few_deap.feature_selection import (
    SubsetScorer,
    SubsetSelector,
    interaction_strength,
    relieff,
    subset_importance,
)


def load(folder, name):
    """Return a table's columns and target as arrays."""
    path = next(folder.rglob(f"{name}.tsv.gz"), None)
    if path is None:
        raise SystemExit(f"There is no {name}.tsv.gz under {folder}.")
    table = pd.read_csv(path, sep="\t")
    return table.drop(columns="target").to_numpy(dtype=float), table["target"].to_numpy()


def timed(function, *args):
    """Return a call's result and its CPU seconds."""
    start = time.process_time()
    return function(*args), time.process_time() - start


def report(job, agreement, ours, theirs):
    """Print one row of the table."""
    print(f"| {job} | {agreement} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)


def compare_banzhaf(n=12):
    """Compare exact values and interactions on a table of random scores."""
    table = np.random.default_rng(0).random(2**n)

    def score(subset):
        return table[sum(1 << feature for feature in subset)]

    def peer(index, order):
        computer = shapiq.ExactComputer(
            game=lambda rows: table[rows @ 2 ** np.arange(n)], n_players=n
        )
        return computer(index, order=order)

    ours, our_time = timed(subset_importance, score, range(n))
    theirs, their_time = timed(peer, "BV", 1)
    gap = max(abs(ours["mean_gain"][i] - theirs[(i,)]) for i in range(n))
    report(f"shapiq, Banzhaf values of {n}", f"largest gap {gap:.0e}", our_time, their_time)

    ours, our_time = timed(interaction_strength, score, range(n))
    theirs, their_time = timed(peer, "BII", 2)
    gap = max(abs(ours.loc[i, j] - theirs[(i, j)]) for j in range(n) for i in range(j))
    report(f"shapiq, interactions of {n}", f"largest gap {gap:.0e}", our_time, their_time)


def compare_floating(X, y, size=8):
    """Compare floating searches on the same folds."""
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    selector = SubsetSelector(GaussianNB(), search="floating", n_features_to_select=size, cv=folds)
    # Ours goes one column past the size before it settles, so the peer is sent as far.
    peer = SequentialFeatureSelector(
        GaussianNB(), k_features=size + 1, floating=True, scoring="roc_auc", cv=folds
    )
    (_, our_time), (_, their_time) = timed(selector.fit, X, y), timed(peer.fit, X, y)
    same = sum(
        selector.path_["features"][k] == tuple(f"x{i}" for i in peer.subsets_[k]["feature_idx"])
        for k in range(1, size + 1)
    )
    scores = f"AUC {selector.score_:.4f} and {peer.subsets_[size]['avg_score']:.4f}"
    replayed = stricter_floating(SubsetScorer(GaussianNB(), X, y, cv=folds), size + 1)
    explained = sum(replayed[k] == set(peer.subsets_[k]["feature_idx"]) for k in range(1, size + 1))
    agreement = f"same subset at {same} of {size} sizes ({explained} under its rule); {scores}"
    report("mlxtend, floating search on `sonar`", agreement, our_time, their_time)


def stricter_floating(score, size):
    """Float by mlxtend's rule: a step back must also beat the larger subset that it leaves."""
    best, current = {}, frozenset()
    while len(current) < size:
        outside = [i for i in range(len(score.features)) if i not in current]
        added = max(outside, key=lambda i: score(current | {i}))
        current |= {added}
        best[len(current)] = max(best.get(len(current), current), current, key=score)
        while len(current) > 2:
            smaller = max((current - {i} for i in current - {added}), key=score)
            if score(smaller) <= max(score(current), score(best[len(smaller)])):
                break
            current = best[len(smaller)] = smaller
    return best


def compare_relieff(name, X, y):
    """Compare ReliefF scores with ten neighbours."""
    ours, our_time = timed(relieff, X, y)
    peer, their_time = timed(ReliefF(n_neighbors=10).fit, X, y)
    theirs = peer.feature_importances_
    agreement = (
        f"largest gap {np.abs(ours - theirs).max():.0e}; "
        f"correlation {np.corrcoef(ours, theirs)[0, 1]:.4f}"
    )
    report(f"skrebate, ReliefF on {name}", agreement, our_time, their_time)


def relieff_row_order(X, y):
    """Print how far each ReliefF moves when rows are reversed, which shows how it breaks ties."""
    scorers = {
        "ours": relieff,
        "skrebate": lambda X, y: ReliefF(n_neighbors=10).fit(X, y).feature_importances_,
    }
    for name, scorer in scorers.items():
        gap = np.abs(scorer(X, y) - scorer(X[::-1], y[::-1])).max()
        print(f"ReliefF on gametes_20 with its rows reversed: {name} moves by {gap:.0e}")


def relieff_memory():
    """Print the peak of allocated memory as the rows double."""
    for n_rows in (2000, 4000, 8000, 16000):
        X = np.random.default_rng(0).normal(size=(n_rows, 20))
        tracemalloc.start()
        relieff(X, X[:, 0] > 0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"ReliefF on {n_rows} rows by 20: peak {peak / 1e6:.1f} MB", flush=True)


def main():
    """Print the comparisons."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    folder = parser.parse_args().data
    sonar, gametes = load(folder, "sonar"), load(folder, "gametes_20")
    print("| Peer and job | Agreement | Ours (s) | Peer (s) | Ratio |\n" + "| --- " * 5 + "|")
    compare_banzhaf()
    compare_floating(*sonar)
    compare_relieff("`sonar`", *sonar)
    compare_relieff("`gametes_20`", *gametes)
    X = np.random.default_rng(0).normal(size=(1000, 20))
    compare_relieff("a generated XOR, 1,000 by 20", X, (X[:, 0] * X[:, 1] > 0).astype(int))
    relieff_row_order(*gametes)
    relieff_memory()


if __name__ == "__main__":
    main()
