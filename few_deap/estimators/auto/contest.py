"""Let validation choose the learner, with and without the new features."""

import copy
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning
from tqdm.auto import tqdm

from ...data.splits import sample_rows
from ...gp.trees import is_raw, size
from ...learners.names import learner_name
from ...learners.validation import check_scoring
from ...tools import Ensemble
from .candidates import FAMILIES, LINEAR, Family, Setting, final_parameters
from .trials import Judge, Trial

#: The optimism of validation on searched rows, in rows' worth of loss for each chosen node.
_OPTIMISM_PER_NODE = 5.0
#: To beat the linear model takes a lead of this many standard errors, and this share of the
#: loss of a constant prediction.
_LEAD_ERRORS = 0.5
_LEAST_LEAD = 0.003
#: Settings are tuned on folds of at most this many rows, which validate about as many in all.
_TUNING_ROWS = 1500
#: Another setting must cut the smooth loss by this share.
_LEAST_STEP = 0.01


class Contest:
    """The learners' trials on the raw columns, on the found features, and on both.

    :meth:`result` is valid at any time, so an interrupt or a time limit keeps the best so far.
    """

    def __init__(
        self,
        baseline: Ensemble,
        found: Ensemble,
        *,
        scoring: Any,
        max_terms: int | None,
        n_jobs: int | None,
    ) -> None:
        self._baseline, self._found, task = baseline, found, found.task
        self._judge = Judge(task, task.folds, check_scoring(scoring), n_jobs)
        raw, kept = list(baseline.members), found.used() or list(found.members[:1])
        engineered = [tree for tree in kept if not is_raw(tree)]
        self._inputs = [raw]
        if engineered or len(kept) < len(raw):
            self._inputs.insert(0, kept)
        self._max_terms = math.inf if max_terms is None else max_terms
        if engineered and len(kept) < len(engineered) + len(raw) <= self._max_terms:
            self._inputs.append(engineered + raw)
        self._raw = raw
        validating = np.concatenate([rows for _, rows in task.folds])
        self._per_node = (
            _OPTIMISM_PER_NODE * np.mean(validating < len(task.search)) / len(task.search)
        )
        #: The winner so far, and the same kind of learner on the raw columns.
        self._standing: tuple[Trial, Trial] | None = None

    def run(self, deadline: float, verbose: bool) -> None:
        """Try each family in turn, until the deadline."""
        task, judge = self._judge.task, replace(self._judge, deadline=deadline)
        linear = best = self._trial(LINEAR, self._inputs[0])
        if judge.race([linear]) is None:
            return
        families = [family for family in (LINEAR, *FAMILIES) if family.suits(task)]
        for family in tqdm(families, desc="Learners", unit="learner", disable=not verbose):
            if judge.scorer is None and judge.loss(linear) <= _LEAST_LEAD:
                continue
            trials = self._entrants(family, judge)
            # Over the cap, the raw columns only give the baseline.
            allowed = [trial for trial in trials if len(trial.members) <= self._max_terms]
            winner = judge.race([best, *allowed]) or best
            if winner is not best and self._beats(winner, family, linear):
                best = winner
                self._judge.advance(trials[:1], len(task.folds))
                self._standing = best, trials[0]
                linear = best if family is LINEAR else linear
            if failed := [trial for trial in trials if trial.error is not None]:
                warnings.warn(
                    f"estimator='auto' skipped a trial of {learner_name(failed[0].learner)}, "
                    f"which failed: {type(failed[0].error).__name__}: {failed[0].error}",
                    FitFailedWarning,
                    stacklevel=2,
                )

    def result(self) -> tuple[Ensemble, Ensemble]:
        """Give the best ensemble, and its kind of learner on the raw columns."""
        if self._standing is None:
            return self._found, self._baseline
        judge, (winner, on_raw) = self._judge, self._standing
        task, learner = judge.task, copy.copy(winner.results[0].learner)
        # The fitted learner serves for permutation importance, and its clone for the last fit.
        learner.set_params(**final_parameters(learner, judge.sharpness(winner), len(task.all_rows)))
        ensemble = Ensemble(
            winner.members,
            learner,
            judge.score(winner),
            task=task,
            find_front=self._found.find_front,
        )
        if judge.scorer is None:
            loss = "squared error" if task.classes is None else "Brier score"
            loss = loss if task.loss is None else task.loss.name
            name = f"the validation {loss}, with a penalty on each term"
            ensemble = replace(ensemble, criterion=-judge.loss(winner), criterion_name=name)
        if not judge.finished(on_raw):
            return ensemble, self._baseline
        raw_learner = on_raw.results[0].learner
        return ensemble, Ensemble(on_raw.members, raw_learner, judge.score(on_raw), task=task)

    def _beats(self, trial: Trial, family: Family, linear: Trial) -> bool:
        judge = self._judge
        # Only a lead that was measured is worth giving up a readable model for.
        trial = replace(trial, optimism=trial.optimism + family.allowance)
        lead = judge.loss(linear) - judge.loss(trial)
        if judge.scorer is not None:
            return lead > 0
        return lead > _LEAST_LEAD and judge.trails(linear, trial, errors=_LEAD_ERRORS)

    def _trial(self, family: Family, members: Sequence[Any], setting: Setting = ()) -> Trial:
        chosen = members if len(members) < len(self._raw) else ()
        nodes = sum(size(tree) for tree in members if not is_raw(tree))
        learner = family.make(self._judge.task, len(members), *setting)
        optimism = float(self._per_node * (nodes + sum(map(is_raw, chosen)) / 2))
        return Trial(learner, members, optimism - family.allowance)

    def _entrants(self, family: Family, judge: Judge) -> list[Trial]:
        """Give a family's trials, with the raw columns first."""
        others = [members for members in self._inputs if members is not self._raw]
        if not family.grid:
            return [self._trial(family, members) for members in (self._raw, *others)]
        tuner = _thinned(judge)
        on_raw, setting = self._tuned(family, tuner, [self._raw], {(0,) * len(family.grid)})
        trials = [on_raw]
        if others:
            trials.append(self._tuned(family, tuner, others, {(0,) * len(setting), setting})[0])
        return trials if tuner is judge else [replace(one, results=[]) for one in trials]

    def _tuned(
        self, family: Family, judge: Judge, inputs: list[list[Any]], starts: set[Setting]
    ) -> tuple[Trial, Setting]:
        """Take the best start, and step to a better neighbouring setting while there is one."""
        tried = {self._trial(family, m, start): start for m in inputs for start in sorted(starts)}
        best, last = judge.race(list(tried)) or next(iter(tried)), None
        while best is not last:
            known = {setting for one, setting in tried.items() if one.members is best.members}
            steps = [step for step in family.neighbours(tried[best]) if step not in known]
            fresh = {self._trial(family, best.members, step): step for step in steps}
            tried |= fresh
            last, winner = best, judge.race([best, *fresh]) or best
            # Drifting along a flat ridge gains nothing, and a large C is slow.
            share = 1 - _LEAST_STEP * (judge.scorer is None)
            if not judge.finished(best) or judge.loss(winner) < share * judge.loss(best):
                best = winner
        return best, tried[best]


def _thinned(judge: Judge) -> Judge:
    """Give a judge with fewer and smaller folds, if the table is long."""
    task, rng = judge.task, np.random.default_rng(judge.task.seed)
    if len(task.sample) <= _TUNING_ROWS:
        return judge
    codes = None if task.classes is None else task.sample.target
    n_folds = math.ceil(_TUNING_ROWS / np.mean([len(rows) for _, rows in judge.folds]))
    folds = [
        (sample_rows(train, _TUNING_ROWS, codes, rng), sample_rows(test, _TUNING_ROWS, codes, rng))
        for train, test in judge.folds[-n_folds:]
    ]
    return replace(judge, folds=folds)
