"""One fit of an estimator: from a table, through the toolbox and the loop, to fitted attributes."""

import math
import time
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from deap.gp import PrimitiveSetTyped
from deap.tools import Logbook
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from .. import gp
from ..algorithms import eaFEW
from ..data.checks import check_target, check_weights
from ..gp.pset import operators_for
from ..model.attributes import coefficients, feature_table, importance_shares
from ..options import check_count, check_flag, check_real, look_up, make_seed
from ..parallel import one_thread
from ..tables import TableEncoder
from ..toolbox import OUTPUT_TYPES, make_toolbox
from ..tools import BestEnsemble, Ensemble
from ..tools.ensemble import refit
from .auto.candidates import learner_name
from .auto.contest import Contest
from .stopping import Monitor

GUIDED_PATIENCE = 5
#: What a fit hands to the estimator, all at once, so that a failed fit changes nothing.
Fitted = dict[str, Any]
_TOOLBOX_OPTIONS = (
    *("search", "max_depth", "fitness", "survival", "crossover_rate", "max_engineered"),
    *("initial_features", "scoring", "cv", "n_jobs"),
)


def check_parameters(model: Any) -> None:
    """Check the parameters that ``make_toolbox`` does not see."""
    if isinstance(model.estimator, str) and model.estimator != "auto":
        raise ValueError(
            f"estimator must be None, 'auto' or a scikit-learn learner; got {model.estimator!r}."
        )
    if isinstance(model.population_size, float | np.floating):
        check_real("population_size", model.population_size, 1e-9, 1e6)
    else:
        check_count("population_size", model.population_size, 1)
    check_count("generations", model.generations, 0)
    check_count("patience", model.patience, 1, optional=True)
    if model.max_time is not None:
        check_real("max_time", model.max_time, 0)
    if not isinstance(model.verbose, bool | np.bool_):
        check_count("verbose", model.verbose, 0)
    if isinstance(model.initial_features, Iterator):  # A second fit would find it empty.
        raise ValueError("initial_features must be a list of formulas, not an iterator.")
    check_flag("warm_start", model.warm_start)
    check_flag("clip", getattr(model, "clip", True))


def make_pset(model: Any, encoder: TableEncoder) -> PrimitiveSetTyped:
    """Build the primitive set over a table's encoded columns."""
    preset_type = look_up("search", model.search, OUTPUT_TYPES)
    output_type = preset_type if model.output_type is None else model.output_type
    return gp.make_pset(
        [gp.Column(one.source, kind=one.kind, level=one.level) for one in encoder.columns_],
        output_type=output_type,
        operators=operators_for(model.search, output_type, model.operators),
    )


class Run:
    """A search for one estimator. It reads the estimator, and never changes it."""

    def __init__(self, model: Any, table: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self.model, self.started = model, time.monotonic()
        self.warm = bool(model.warm_start) and hasattr(model, "features_")
        self.auto = isinstance(model.estimator, str)
        y = check_target(y, len(table), is_classifier(model))
        weights = check_weights(sample_weight, len(table))
        self.encoder = model.encoder_ if self.warm else TableEncoder().fit(table, weights)
        if self.warm:
            self.seed = model._seed  # The same splits, so that scores stay comparable.
        else:
            unseeded = model.random_state is None
            self.seed = make_seed(check_random_state(None) if unseeded else model.random_state)
        self.toolbox = make_toolbox(
            self.encoder.transform(table),
            y,
            None if self.auto else model.estimator,
            classification=is_classifier(model),
            pset=make_pset(model, self.encoder),
            sample_weight=weights,
            groups=groups,
            random_state=self.seed,
            **{name: getattr(model, name) for name in _TOOLBOX_OPTIONS},
        )
        self.best = BestEnsemble()
        self.monitor: Monitor | None = None
        self.contest: Contest | None = None

    def search(self) -> None:
        """Run the loop, and then choose the learner if that was asked for."""
        model, toolbox = self.model, self.toolbox
        limit = math.inf if model.max_time is None else model.max_time
        by_default = GUIDED_PATIENCE if model.search == "guided" else None
        with one_thread():
            self.best.update(toolbox.baseline())
            population = self._first_population()
            with Monitor(
                self.best,
                model.generations,
                patience=by_default if model.patience is None else model.patience,
                deadline=self.started + (limit / 2 if self.auto else limit),
                verbose=bool(model.verbose),
            ) as self.monitor:
                eaFEW(population, toolbox, model.generations, best=self.best, callback=self.monitor)
            if self.auto:
                self.contest = Contest(
                    toolbox.baseline(), self._leader(), scoring=model.scoring, n_jobs=model.n_jobs
                )
                self.contest.run(self.started + limit, bool(model.verbose))

    def fitted(self) -> Fitted:
        """Refit the best ensemble on all rows, and describe it."""
        task, ensemble = self.toolbox.task, self._leader()
        baseline_score = self.toolbox.baseline().score
        if self.contest is not None:
            ensemble, baseline_score = self.contest.result()
        with one_thread():
            representation, pipeline = refit(ensemble)
            trees = representation.trees
            importances = importance_shares(pipeline[-1], len(trees), ensemble)
        population = self.monitor.population if self.monitor else []
        state: Fitted = {
            "encoder_": self.encoder,
            "estimator_": pipeline,
            "features_": feature_table(trees, importances),
            "baseline_score_": baseline_score,
            "best_score_": ensemble.score,
            "logbook_": self._logbook(),
            "population_": [_detached(individual) for individual in population],
            "_representation": representation,
            "_seed": self.seed,
            "_criterion": ensemble.criterion_name,
            "_learner_name": learner_name(pipeline[-1]),
        }
        if (linear := coefficients(pipeline, task.classes is not None)) is not None:
            state["coef_"], state["intercept_"] = linear
        return state

    def _leader(self) -> Ensemble:
        assert self.best.ensemble is not None
        return self.best.ensemble

    def _first_population(self) -> list[Any]:
        size = self.model.population_size
        if not isinstance(size, Integral):
            size = max(round(size * len(self.encoder.kinds_)), 2)
        given = self.model.initial_features
        n_given = 0 if given is None else len(given)
        fresh = self.toolbox.population(n=max(int(size), n_given))
        if not self.warm:
            return list(fresh)
        features = self._carried_over(self.model._representation.trees)
        for feature in features:
            feature.importance, feature.fitness.values = 1.0, self.toolbox.evaluate(feature)
        self.best.update(self.toolbox.evaluate_ensemble(features))
        # The guided evaluator has left its state on these, so they lead the population.
        leaders = [one for one in features if self.model.search == "guided" and len(one) > 1]
        last = self._carried_over(self.model.population_)
        return [*leaders, *fresh[:n_given], *last, *fresh][: len(fresh)]

    def _carried_over(self, trees: list[Any]) -> list[gp.Feature]:
        try:
            return [gp.parse(gp.to_text(tree), self.toolbox.pset) for tree in trees]
        except ValueError as error:
            raise ValueError(f"warm_start needs the operators of the last fit. {error}") from error

    def _logbook(self) -> Logbook:
        logbook = Logbook()
        logbook.header = ["gen", "nevals", "score", "best_score"]
        logbook.extend(self.model.logbook_ if self.warm else [])
        first = logbook[-1]["gen"] if logbook else 0
        records = list(self.monitor.logbook) if self.monitor else []
        # A warm generation 0 only repeats the last one.
        logbook.extend({**one, "gen": first + one["gen"]} for one in records[bool(logbook) :])
        return logbook


def _detached(individual: Any) -> gp.Feature:
    """Copy an individual without the search's state, which holds training rows."""
    twin = gp.Feature(individual)
    twin.fitness.wvalues, twin.importance = individual.fitness.wvalues, individual.importance
    return twin
