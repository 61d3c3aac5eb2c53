"""``few-deap rank``."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from ..feature_selection import SubsetScorer, evaluate_selection
from ..gp.printers.infix import quote_name
from ..report.ranking_report import Ranking, ranking_report
from ..tables.names import aligned, counted
from .console import show_results, tell, tell_notes, without_bars
from .dataset import Dataset, read_dataset
from .holdout import describe_split, split_rows, warn_of_missing_classes
from .learners import check_score_suits, check_shared, make_learner
from .output import check_files, write
from .ranker import ColumnRanker, Encoding

# A ranking takes hundreds of fits, so its ensembles are small.
_SMALL: dict[str, dict[str, Any]] = {
    "forest": {"n_estimators": 16, "max_features": 1.0, "min_samples_leaf": 5},
    "boosting": {"max_iter": 30, "learning_rate": 0.2, "max_leaf_nodes": 15},
}


def rank(
    data: Path,
    report: Path | None,
    roles: Mapping[str, Any],
    test_size: float,
    resamples: int | None,
    quiet: bool,
    reading: Mapping[str, Any],
    **settings: Any,
) -> None:
    """Rank the columns, and score the suggested subset on rows that the ranking never saw."""
    check_files({"--report": report}, data)
    check_shared(settings["scoring"], settings["n_jobs"])
    if not (test_size or resamples):
        raise ValueError("--test-size 0 leaves no rows for an honest score. Add --resamples 5.")
    dataset = read_dataset(data, roles, reading)
    split = split_rows(dataset, 0 if resamples else test_size, settings["random_state"] or 0)
    train, test = map(dataset.take, split)
    ranker = _ranker(train, settings)
    _check_sizes(ranker, train)
    check_score_suits(ranker.scoring, ranker.estimator, train)
    facts = [dataset.task_line, describe_split(train, test)]
    if len(train) > ranker.max_rows:
        facts.append(f"The ranking uses a sample of {ranker.max_rows:,} rows (--max-rows).")
    tell_notes(dataset.notes)

    if not quiet:
        for fact in [*facts, "Scoring subsets of the columns."]:
            tell(fact)
    facts += warn_of_missing_classes(train, test)
    with without_bars() if quiet else contextlib.nullcontext():
        ranking = _rank(ranker, dataset, split, resamples)
    dropped = [f"Column {name!r} is not ranked: {why}." for name, why in ranking.dropped.items()]
    tell_notes(dropped)
    if report is not None:
        about = [f"Data: {data.name}. Seed: {ranker.random_state}.", *facts]
        write(report, ranking_report(ranking, facts=about, notes=[*dataset.notes, *dropped]))
    show_results(dataset.task_line, _as_text(ranking), quiet=quiet)


def _ranker(dataset: Dataset, settings: Mapping[str, Any]) -> ColumnRanker:
    name = settings["estimator"] or "forest"
    learner = make_learner(name, dataset)
    learner.set_params(**_SMALL.get(name, {}))
    return ColumnRanker(
        learner,
        scoring=settings["scoring"],
        n_subsets=settings["subsets"],
        cv=settings["cv"] or 3,
        tol=0.005 if settings["tolerance"] is None else settings["tolerance"],
        max_rows=settings["max_rows"] or 5000,
        n_jobs=settings["n_jobs"],
        random_state=settings["random_state"] or 0,
    )


def _check_sizes(ranker: ColumnRanker, train: Dataset) -> None:
    n_columns = train.X.shape[1]
    least = min(2 * (n_columns + 2), 2**n_columns)
    if ranker.n_subsets is not None and ranker.n_subsets < least:
        raise ValueError(f"--subsets must be at least {least} for {counted(n_columns, 'column')}.")
    if len(train) < 2 * ranker.cv:
        raise ValueError(f"{counted(len(train), 'row')} are too few for {ranker.cv} folds (--cv).")


def _rank(ranker: ColumnRanker, data: Dataset, split: Any, resamples: int | None) -> Ranking:
    learner, y = make_pipeline(Encoding(), ranker.estimator), data.y.to_numpy()
    shared: dict[str, Any] = {
        "scoring": ranker.scoring,
        "sample_weight": data.weights,
        "groups": data.groups,
        "cv": resamples or [split],
        "random_state": ranker.random_state,
    }
    score = SubsetScorer(learner, data.X, y, **shared)
    every = score(score.features)
    if resamples:
        result = evaluate_selection(ranker, learner, data.X, y, **shared)
        ranker, honest, frequency = result.selector, result.honest_score, result.frequency
        basis = f"the mean of {resamples} folds, each with a ranking of its own"
    else:
        train = data.take(split[0])
        ranker.fit(train.X, y[split[0]], train.weights, train.groups)
        honest, frequency = score(ranker.selected_), pd.Series(dtype=float)
        basis = f"on {counted(len(split[1]), 'test row')} that the ranking never saw"
    return Ranking(
        target=str(data.y.name),
        score_name=ranker.scoring or ("ROC AUC" if data.classify else "R²"),
        importance=ranker.importance_,
        interactions=ranker.interactions(),
        path=ranker.path_,
        selected=ranker.selected_,
        frequency=frequency,
        honest_score=honest,
        score_of_all=every,
        basis=basis,
        dropped=ranker.dropped_,
    )


def _as_text(ranking: Ranking) -> list[str]:
    importance, pairs = ranking.importance_cells(quote_name), ranking.pair_cells(quote_name)
    blocks = [f"{ranking.importance_caption()}\n{aligned(importance, text=[0])}"]
    if len(pairs) > 1:
        blocks.append(f"{ranking.pair_caption()}\n{aligned(pairs, text=[0, 1])}")
    return [*blocks, "\n".join(ranking.suggestion(quote_name))]
