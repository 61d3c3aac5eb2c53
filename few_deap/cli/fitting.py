"""``few-deap fit``."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from sklearn.base import is_classifier

from ..estimators.loading import load
from ..estimators.supervised import FEWClassifier, FEWRegressor
from ..estimators.survival import FEWSurvival
from ..losses.choice import choose_loss
from .applying import known_spellings, role_kinds
from .column_flags import column_parameters
from .console import INTERRUPTED, tell, tell_notes
from .dataset import Dataset, read_dataset
from .holdout import describe_split, split_rows, warn_of_missing_classes
from .learners import check_score_suits, check_shared, make_learner
from .losses import loss_parameters, with_implied_task
from .options import TEST_SHARE
from .output import check_files
from .results import Results

#: A smaller table has no rows to spare for a test, and is quick to search again.
_SPARE_ROWS = 1000


def fit(
    data: Path,
    output: Path | None,
    report: Path | None,
    roles: Mapping[str, Any],
    test_size: float | None,
    stability: int | None,
    parameters: Mapping[str, Any],
    warm_start: Path | None,
    trust: Sequence[str],
    quiet: bool,
    reading: Mapping[str, Any],
) -> None:
    """Fit on the training rows, save, score on the test rows or on resamples, and report."""
    check_files({"--output": output, "--report": report}, data)
    check_files({"--report": report}, warm_start)
    given = {name: value for name, value in parameters.items() if value not in (None, ())}
    check_shared(given.get("scoring"), given.get("n_jobs"))
    roles = with_implied_task(roles, given)
    if warm_start is None:
        dataset = read_dataset(data, roles, reading)
        kind: Any = FEWClassifier if dataset.classify else FEWRegressor
        model = (kind if dataset.events is None else FEWSurvival)(random_state=0)
    else:
        model = load(warm_start, trusted=trust)
        dataset = _continue(model, data, roles, reading, given)
    given |= loss_parameters(given, dataset, model)
    seed = given.get(
        "random_state", model.random_state if isinstance(model.random_state, int) else 0
    )
    assessing = test_size is None and len(dataset) < _SPARE_ROWS
    share = 0 if assessing else TEST_SHARE if test_size is None else test_size
    train, test = map(dataset.take, split_rows(dataset, share, seed))
    model.set_params(**_as_parameters(given, train), verbose=int(not quiet))
    check_score_suits(model.scoring, model.estimator, train)
    facts = [dataset.task_line, describe_split(train, test)]
    if warm_start is not None and len(test):
        facts.append(
            "The search continues an earlier fit. The test is fair only if that had the same rows, "
            "--test-size and --group."
        )
    if assessing:
        facts.append("The search is tested by resampling instead. --test-size 0 skips that.")
    if warm_start is not None and assessing:
        facts.append("The resamples start afresh, so they test a shorter search than this one.")
    tell_notes([*dataset.notes, *["The model is not saved without -o."] * (output is None)])
    if not quiet:
        for fact in facts:
            tell(fact)
    facts += warn_of_missing_classes(train, test)

    if interrupted := _search(model, train):
        facts.append("The search was interrupted: this is the best model so far.")
        tell(facts[-1])
    model.set_params(verbose=0, warm_start=False)
    model.model_ = replace(model.model_, spellings=dataset.spellings)
    # Files come before stdout, so that a reader who stops early loses nothing.
    if output is not None:
        model.save(output)
        if not quiet:
            tell(f"Saved the model to {output}.")
    results = Results(model, train, test)
    if (assessing or stability is not None) and not interrupted:
        interrupted = not results.resample(stability, assessing=assessing, quiet=quiet)
    if report is not None:
        results.write_report(report, [f"Data: {data.name}. Seed: {seed}.", *facts], dataset.notes)
        if not quiet:
            tell(f"Wrote the report to {report}.")
    results.show(quiet=quiet)
    if interrupted:
        raise click.exceptions.Exit(INTERRUPTED)


def _search(model: Any, train: Dataset) -> bool:
    """Fit, and tell whether Ctrl-C cut the search short."""
    before = copy.copy(model)
    try:
        model.fit(train.X, train.target, train.weights, train.groups)
    except KeyboardInterrupt:
        if getattr(model, "features_", None) is getattr(before, "features_", None):
            raise
        return True
    return False


def _as_parameters(given: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Turn options into the estimator's parameters."""
    parameters = {name: value for name, value in given.items() if name != "target_unit"}
    if "clip" in given and dataset.classify:
        raise ValueError("--clip and --no-clip are for regression, but the task is classification.")
    if (name := given.get("estimator", "auto")) != "auto":
        learner = make_learner(name, dataset, choose_loss(given.get("loss")))
        parameters["estimator"] = None if name == "linear" else learner
    if "operators" in given:
        names = ",".join(given["operators"]).replace(",", " ").split()
        parameters["operators"] = "plain" if names == ["plain"] else names
    if "initial_features" in given:
        parameters["initial_features"] = list(given["initial_features"])
    return parameters | column_parameters(given, dataset)


def _continue(
    model: Any,
    data: Path,
    roles: Mapping[str, Any],
    reading: Mapping[str, Any],
    given: Mapping[str, Any],
) -> Dataset:
    """Read the table as an earlier model did, and let that model go on."""
    task = "classification" if is_classifier(model) else "regression"
    if isinstance(model, FEWSurvival) != (roles["event"] is not None):
        raise ValueError("With --warm-start, give --time and --event just if the model had them.")
    if roles["task"] not in (None, task):
        raise ValueError(f"--warm-start continues a {task}, but --task is {roles['task']}.")
    if given.get("random_state", model.random_state) != model.random_state:
        raise ValueError("--warm-start keeps the model's seed, and so its test rows. Drop --seed.")
    inputs = {name: model.encoder_.kinds_.get(name, "category") for name in model.encoder_.names_}
    inputs |= role_kinds(model)
    dataset = read_dataset(data, {**roles, "task": task}, reading, inputs, known_spellings(model))
    if dataset.y.name in inputs:
        raise ValueError(f"the target {dataset.y.name!r} is an input of the --warm-start model.")
    model.set_params(warm_start=True)
    return dataset
