"""One run of a comparison: a variant on a problem, with one seed."""

import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import train_test_split

from ..data.checks import holds_classes
from ..estimators.base import BaseFEW
from ..estimators.supervised import FEWClassifier, FEWRegressor
from ..estimators.survival import FEWSurvival
from ..model.notices import held_back
from ..options import learner_kind
from ..seeding import seeded
from .journal import Record, as_stored

#: So many generations or stalled ones never end a run before its budget does.
_ENDLESS = 10**9


@dataclass(frozen=True)
class Protocol:
    """What all runs of a comparison share."""

    max_evaluations: int | None
    max_time: float | None
    scoring: Any
    test_size: float
    measure: Callable[[Any, Any, int], Mapping[str, Any]] | None

    def run(self, variant: Any, problem: Any, seed: int) -> Record:
        """Measure one run. A failure, and any warnings and notices, go in its record."""
        started = time.process_time()
        with warnings.catch_warnings(record=True) as caught, held_back() as notices:
            warnings.simplefilter("always")
            try:
                data = problem(seed) if callable(problem) else problem
                measure = self.measure or self._held_out
                record = dict(measure(self._prepared(variant, seed), data, seed))
            except Exception as error:
                record = {"error": f"{type(error).__name__}: {error}", "failed": True}
        work = _work_of(record.pop("model", None))
        messages = sorted({f"{one.category.__name__}: {one.message!s:.200}" for one in caught})
        messages += [f"Notice: {notice:.200}" for notice in dict.fromkeys(notices)]
        usual = {"seconds": time.process_time() - started, "warnings": messages}
        return as_stored(usual | work | record)

    def _prepared(self, variant: Any, seed: int) -> Any:
        """Seed an estimator, and give each search in it the budget and no progress bar."""
        if not hasattr(variant, "get_params"):
            return variant
        model, defaults = seeded(variant, seed), BaseFEW()
        budget = {"max_evaluations": self.max_evaluations, "max_time": self.max_time}
        if any(budget.values()):
            budget |= {"generations": self.max_evaluations or _ENDLESS, "patience": _ENDLESS}
        for search in _searches(model):
            search.verbose = 0
            for name, value in budget.items():
                if getattr(search, name) == getattr(defaults, name):
                    setattr(search, name, value)
        return model

    def _held_out(self, model: Any, data: Any, seed: int) -> Record:
        check_problem(data)
        if not hasattr(model, "get_params"):
            parameters = model if isinstance(model, Mapping) else {"configure": model}
            model = self._prepared(estimator_for(data[1], parameters)(**parameters), seed)
        if len(data) == 2:
            counts = np.unique(data[1], return_counts=True)[1] if is_classifier(model) else [0]
            strata = data[1] if min(counts) > 1 else None
            parts = train_test_split(
                *data, test_size=self.test_size, random_state=seed, stratify=strata
            )
            data = parts[::2] + parts[1::2]
        started = time.process_time()
        model.fit(data[0], data[1])
        seconds = time.process_time() - started
        score = check_scoring(model, self.scoring)(model, data[2], data[3])
        record = {"score": float(score), "seconds": seconds, "model": model}
        return record | ({"classifies": is_classifier(model)} if self.scoring is None else {})


def check_problem(data: Any) -> None:
    """Require a table and a target, with or without rows to test on."""
    sizes = [np.shape(part)[:1] for part in data] if isinstance(data, tuple | list) else []
    if len(sizes) not in (2, 4) or sizes[::2] != sizes[1::2]:
        raise ValueError(
            "a problem must be (X, y) or (X_train, y_train, X_test, y_test), with as many targets "
            "as rows, or a function of the seed that gives one of those."
        )


def estimator_for(y: Any, parameters: Mapping[str, Any]) -> Any:
    """Choose the task as ``make_toolbox`` does."""
    if np.asarray(y).dtype.names or np.shape(y)[1:] == (2,):
        return FEWSurvival
    if parameters.keys() - FEWClassifier().get_params().keys():  # Such as a loss.
        return FEWRegressor
    learner = parameters.get("estimator")
    kind = learner_kind(learner) if hasattr(learner, "fit") else None
    return FEWClassifier if (holds_classes(y) if kind is None else kind) else FEWRegressor


def _searches(model: Any) -> list[BaseFEW]:
    parts = [model, *model.get_params().values()] if hasattr(model, "get_params") else []
    return [part for part in parts if isinstance(part, BaseFEW)]


def _work_of(model: Any) -> Record:
    """Read what a fitted search spent and found, also inside a pipeline."""
    fitted = [one for one in _searches(model) if hasattr(one, "logbook_")]
    if len(fitted) != 1:
        return {}
    logbook, features = fitted[0].logbook_, fitted[0].features_
    history = {name: np.cumsum(logbook.select(name)) for name in ("evaluations", "fits", "seconds")}
    return {
        "generations": len(logbook) - 1,
        "evaluations": history["evaluations"][-1],
        "fits": history["fits"][-1],
        "terms": len(features),
        "nodes": features["size"].sum(),
        "formulas": features["formula"].tolist(),
        "history": history | {"best_score": logbook.select("best_score")},
    }
