"""Apply any fitted selector, FEW model or pipeline, and find which columns it uses."""

from typing import Any

import numpy as np
import pandas as pd

from ..learners.fitting import steps_of
from ..seeding import seeded
from ._inputs import Array, column_names, default_names, take
from ._learners import fit_learner


def _mask(step: Any) -> Array | None:
    """Return the mask of a step that only selects, and None for any other step."""
    if hasattr(step, "get_support"):
        return np.asarray(step.get_support())
    support = np.asarray(getattr(step, "support_", []))
    return support if support.dtype == bool else None


class Selection:
    """A selector fitted on some rows."""

    def __init__(
        self, selector: Any, X: Any, y: Array, weights: Array | None, groups: Any, seed: int
    ) -> None:
        self.selector = seeded(selector, seed)
        steps = steps_of(self.selector)
        if isinstance(X, pd.DataFrame):
            for step in steps[:-1]:  # so that later steps can name columns in keep and exclude
                if hasattr(step, "get_support") and hasattr(step, "set_output"):
                    step.set_output(transform="pandas")
        fit_learner(self.selector, X, y, weights, groups)
        self.only_selects = all(_mask(step) is not None for step in steps)

        # Follow each column that is passed on: its name, and the original columns behind it.
        flow = [(str(name), {column}) for column, name in enumerate(column_names(X))]
        for step in steps:
            flow = _follow(step, flow)
        self.columns = sorted(set().union(*(sources for _, sources in flow)))

    def transform(self, X: Any) -> Any:
        """Return the learner's input. Chosen columns keep their names and types."""
        if self.only_selects or not self.columns:
            return take(X, columns=self.columns)
        return self.selector.transform(X)


def _follow(step: Any, flow: list[tuple[str, set[int]]]) -> list[tuple[str, set[int]]]:
    if (mask := _mask(step)) is not None:
        return [flow[column] for column in np.flatnonzero(mask)]
    if not hasattr(step, "transform"):
        return flow
    seen = [str(name) for name in getattr(step, "feature_names_in_", default_names(len(flow)))]
    sources = {name: behind for name, (_, behind) in zip(seen, flow, strict=False)}
    features = getattr(step, "features_", None)
    if isinstance(features, pd.DataFrame) and "inputs" in features:
        sources = dict(flow) | sources
        return [
            (str(formula), set().union(*(sources[str(name)] for name in inputs)))
            for formula, inputs in zip(features["formula"], features["inputs"], strict=True)
        ]
    if not hasattr(step, "get_feature_names_out"):
        return flow
    return [(name, _sources_by_name(name, sources)) for name in step.get_feature_names_out(seen)]


def _sources_by_name(name: str, sources: dict[str, set[int]]) -> set[int]:
    """Trace names like "age", "scale__age" and "city_Oslo". Any other may depend on everything."""
    for stem in (name, name.partition("__")[2]):
        while stem:
            if stem in sources:
                return sources[stem]
            stem = stem.rpartition("_")[0]
    return set().union(*sources.values())
