"""One fit of an estimator: from a table, through the toolbox and the loop, to a model."""

import copy
import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .. import gp
from ..algorithms import eaFEW
from ..data.checks import check_target, check_weights, in_days
from ..data.survival import check_survival, has_durations
from ..gp.operators import Array
from ..learners.names import learner_name
from ..learners.timing import least_seconds
from ..losses.choice import check_domain, choose_loss
from ..losses.cox import Cox
from ..model.building import build_model, completed, watching_levels
from ..model.fitted import Model, clip_of, formula_columns
from ..model.offsets import Offsets
from ..model.spread_fitting import trials_of, validated
from ..options import check_clip, check_count, check_flag, check_real, make_seed
from ..parallel import one_thread
from ..tables import TableEncoder
from ..tables.columns import EncodedColumn, learn_columns
from ..tables.inputs import column_at, column_names
from ..tables.meanings import PLAIN_CODES, missing_codes
from ..toolbox import make_toolbox, preset_pset
from ..tools import BestEnsemble, Ensemble
from ..tools.ensemble import refit
from .auto.contest import Contest
from .column_options import column_options, geometry_options, level_columns, required_columns
from .configuring import configured
from .given_form import check_form_options, form_ensemble
from .stopping import Monitor

_TOOLBOX_OPTIONS = (
    *("search", "max_depth", "fitness", "survival", "crossover_rate", "max_engineered"),
    *("max_terms", "initial_features", "scoring", "cv", "n_jobs"),
)


def check_parameters(model: Any) -> None:
    """Check the parameters that ``make_toolbox`` does not see."""
    if isinstance(getattr(model, "loss", None), Cox) and model.estimator is not None:
        raise ValueError(f"For survival, estimator must be None; got {model.estimator!r}.")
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
    check_count("max_evaluations", model.max_evaluations, 1, optional=True)
    if model.max_time is not None:
        check_real("max_time", model.max_time, 0)
    if not isinstance(model.verbose, bool | np.bool_):
        check_count("verbose", model.verbose, 0)
    if isinstance(model.initial_features, Iterator):  # A second fit would find it empty.
        raise ValueError("initial_features must be a list of formulas, not an iterator.")
    check_flag("warm_start", model.warm_start)
    check_clip(clip_of(model))
    if model.form is not None:
        check_form_options(model)


def _refuse_codes(y: Array, name: str | None) -> None:
    # A lone one is an outlier like any other, which the summary names.
    if codes := [
        code for code in missing_codes(y) if code in PLAIN_CODES and (y == code).sum() > 1
    ]:
        raise ValueError(
            f"{'y' if name is None else f'y ({name!r})'} has {codes[0]:g}, which looks like a code "
            "for a missing value. Drop those rows (for the command, use --missing and "
            "--skip-unlabelled)."
        )


def _with_levels(encoder: TableEncoder, table: Any, weights: Any, required: Any) -> TableEncoder:
    """Learn again the levels that a model file left out, for a search that goes on."""
    columns: dict[tuple[Any, ...], EncodedColumn] = {}
    for position, name in enumerate(encoder.names_):
        if encoder.kinds_.get(name) == "category":
            reader = encoder.reader(column_at(table, position, name))
            found = learn_columns(reader, position, "category", weights, name in required)[0]
            columns |= {(name, one.kind, one.level): one for one in found}
    columns |= {(one.source, one.kind, one.level): one for one in encoder.columns_}
    twin = copy.copy(encoder)
    twin.columns_ = sorted(columns.values(), key=lambda one: one.position)
    return twin


class Run:
    """A search for one estimator. It reads the estimator, and never changes it."""

    def __init__(self, model: Any, table: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self.model, self.table, self.started = model, table, time.monotonic()
        self.target_name = None if getattr(y, "name", None) is None else str(y.name)
        self.warm = bool(model.warm_start) and hasattr(model, "model_")
        self.auto = isinstance(model.estimator, str)
        given, names, loss = y, column_names(table), getattr(model, "loss", None)
        if isinstance(loss, Cox):
            y = check_survival(y, len(table))
        else:
            y = check_target(y, len(table), is_classifier(model))
        self.in_days = not is_classifier(model) and has_durations(given)
        if self.warm:
            model.model_.target.check_kind(given)
        self.offsets = Offsets()
        if hasattr(model, "exposure"):
            followed = choose_loss(loss, model.estimator)
            if model.trials is None:
                check_domain(followed, in_days(given))
            _refuse_codes(y, self.target_name)
            self.offsets = Offsets.of(model.exposure, model.offset, followed, names, model.trials)
        roles = self.offsets.roles
        if self.warm and roles != model.model_.target.offsets.roles:
            raise ValueError("warm_start needs the exposure and the offset of the last fit.")
        signed = check_weights(sample_weight, len(table), signed=True)
        weights = None if signed is None else np.abs(signed)
        required = [*required_columns(model, names), *level_columns(model, names)]
        if self.warm:
            self.encoder = _with_levels(model.encoder_, table, weights, required)
            self.seed = model.model_.search.seed  # The same splits, so that scores stay comparable.
        else:
            self.encoder = TableEncoder().fit(table, weights, roles, required)
            self.seed = make_seed(model.random_state)
        y, signed, offset = self.offsets.for_fit(table, self.encoder, y, signed)
        self.y, self.unweighted = y, sample_weight is None
        has_seeds = model.initial_features is not None or model.warm_start
        columns = formula_columns(self.encoder)
        self.toolbox = make_toolbox(
            self.encoder.transform(table),
            y,
            None if self.auto else model.estimator,
            classification=is_classifier(model),
            loss=loss,
            noise=getattr(model, "noise", "auto"),
            offset=offset,
            pset=preset_pset(model.search, columns, model.output_type, model.operators, has_seeds),
            sample_weight=signed,
            groups=groups,
            random_state=self.seed,
            **geometry_options(model, self.encoder, table),
            **column_options(model, self.encoder, self.in_days),
            **{name: getattr(model, name) for name in _TOOLBOX_OPTIONS},
        )
        self.best = BestEnsemble()
        self.monitor: Monitor | None = None
        self.contest: Contest | None = None

    def search(self) -> None:
        """Run the loop, and then choose the learner if that was asked for."""
        model, toolbox = self.model, self.toolbox
        limit = math.inf if model.max_time is None else model.max_time
        with one_thread(), configured(toolbox, model.configure, self.seed):
            if model.form is not None:
                self.best.update(form_ensemble(model, toolbox))
                return
            self._check_time(limit)
            self.best.update(toolbox.baseline())
            population = self._first_population()
            with Monitor(
                self.best,
                model.generations,
                patience=model.patience,
                deadline=self.started + (limit / 2 if self.auto else limit),
                verbose=bool(model.verbose),
            ) as self.monitor:
                stops = {"callback": self.monitor, "max_evaluations": model.max_evaluations}
                eaFEW(population, toolbox, model.generations, best=self.best, **stops)
            if self.auto:
                self.contest = Contest(
                    toolbox.baseline(),
                    self._leader(),
                    scoring=model.scoring,
                    max_terms=model.max_terms,
                    n_jobs=model.n_jobs,
                )
                self.contest.run(self.started + limit, bool(model.verbose))

    def fitted(self, *, named: bool) -> Model:
        """Refit the best ensemble on all rows, and describe it."""
        result, baseline = self._leader(), self.toolbox.baseline()
        if self.contest is not None:
            result, baseline = self.contest.result()
        with one_thread():
            held_out = {} if self.model._only_predicts else validated(result, baseline)
            model = build_model(
                result,
                refit(result),
                baseline,
                self.encoder,
                named=named,
                target_name=self.target_name,
                scoring=self.model.scoring,
                seed=self.seed,
                offsets=self.offsets,
                records=self._records(),
                population=self.monitor.population if self.monitor else [],
                holding=self.model.search == "guided",
            )
            model = replace(model, target=replace(model.target, in_days=self.in_days))
            if self.model._only_predicts:
                return model
            trials = trials_of(result.task.sample, model, self.table, self.y)
            model = completed(model, result, baseline, held_out, trials)
        if self.offsets.has_trials and self.unweighted:  # The task's weights are the trials.
            model = replace(model, findings=replace(model.findings, weights=None))
        return watching_levels(model, self.table)

    def _check_time(self, limit: float) -> None:
        """Warn if the user's learner alone will take far longer than the limit."""
        if self.auto or self.model.estimator is None or limit == math.inf:
            return
        needed = least_seconds(self.toolbox.task, self.model.estimator)
        if needed > max(1.5 * limit, limit + 1):
            warnings.warn(
                f"max_time is {limit:g} s, but {learner_name(self.model.estimator)} alone needs "
                f"{needed:,.0f} s or more on these rows. Use a faster learner, or fewer rows.",
                UserWarning,
                stacklevel=4,
            )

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
        features = self._carried_over(self.model.model_.chosen.features.trees)
        for feature in features:
            feature.importance, feature.fitness.values = 1.0, self.toolbox.evaluate(feature)
        self.best.update(self.toolbox.evaluate_ensemble(features))
        leaders = [one for one in features if self.model.search == "guided" and len(one) > 1]
        last = self._carried_over(self.model.population_)
        return [*leaders, *fresh[:n_given], *last, *fresh][: len(fresh)]

    def _carried_over(self, trees: list[Any]) -> list[gp.Feature]:
        try:
            return [gp.parse(gp.to_text(tree), self.toolbox.pset) for tree in trees]
        except ValueError as error:
            raise ValueError(f"warm_start needs the operators of the last fit. {error}") from error

    def _records(self) -> list[dict[str, Any]]:
        earlier = list(self.model.logbook_) if self.warm else []
        first = earlier[-1]["gen"] if earlier else 0
        records = list(self.monitor.logbook) if self.monitor else []
        # A warm generation 0 only repeats the last one.
        return earlier + [{**one, "gen": first + one["gen"]} for one in records[bool(earlier) :]]
