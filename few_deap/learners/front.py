"""The models of a front: their table, and their last fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ..data.splits import sample_rows
from ..data.task import Rows, Task
from ..gp.operators import Array
from ..gp.printers.text import to_text
from ..gp.trees import Tree, size, tree_key
from .constraints import signed
from .representation import Representation, fit_pipeline, standardised_outputs

#: Models that were not chosen are fitted on at most this many rows, which fix a few coefficients.
FRONT_ROWS = 50_000
#: A model's features, and its validation score.
Entry = tuple[Sequence[Tree], float]


def front_table(chosen: Entry, others: Sequence[Entry]) -> pd.DataFrame:
    """Make ``front_``."""
    entries = sorted([*others, chosen], key=lambda entry: extent(entry[0]))
    return pd.DataFrame(
        {
            "terms": [len(trees) for trees, _ in entries],
            "nodes": [sum(map(size, trees)) for trees, _ in entries],
            "score": [float(score) for _, score in entries],
            "formulas": [list(map(to_text, trees)) for trees, _ in entries],
            "chosen": [entry is chosen for entry in entries],
        }
    )


def extent(trees: Sequence[Tree]) -> tuple[int, int]:
    """Give what a front is ordered by: the terms, and then the nodes."""
    return len(trees), sum(map(size, trees))


def last_rows(task: Task, reference: Array | None) -> Rows:
    """Give the rows of a last fit. A reference is followed only if it has seen them as they are."""
    if reference is None or len(task.search) < len(task.all_rows) or task.search.signs is not None:
        return task.all_rows
    return replace(task.search, reference=reference)


def fit_front(
    task: Task, models: Sequence[tuple[Sequence[Tree], Any]], reference: Array | None
) -> list[tuple[Representation, Pipeline]]:
    """Fit each learner on its features. A formula that several share is computed once."""
    if not models:
        return []
    rows = last_rows(task, reference)
    if len(rows) > FRONT_ROWS:
        codes, rng = None if task.classes is None else rows.target, np.random.default_rng(task.seed)
        rows = rows[sample_rows(np.arange(len(rows)), FRONT_ROWS, codes, rng)]
    distinct = {tree_key(tree): tree for trees, _ in models for tree in trees}
    position = {key: index for index, key in enumerate(distinct)}
    features, outputs, mean, scale = standardised_outputs(list(distinct.values()), task.pset, rows)
    fits = []
    for trees, learner in models:
        own = [position[tree_key(tree)] for tree in trees]
        learner = signed(learner, trees, task)
        fitted = fit_pipeline(learner, outputs[:, own], mean[own], scale[own], rows)
        fits.append((features.take(own), fitted))
    return fits
