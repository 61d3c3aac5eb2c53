"""Run every variant on every problem and seed."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from ..estimators.supervised import FEWRegressor
from ..learners.validation import check_scoring
from ..options import check_count, check_jobs, check_real
from ..parallel import spread
from . import journal
from .journal import Record, fingerprint, key_of
from .result import Comparison
from .trial import Protocol, check_problem, estimator_for


def compare(
    variants: Mapping[str, Any],
    problems: Mapping[str, Any] | Iterable[Any],
    *,
    seeds: int | Iterable[int] = 5,
    max_evaluations: int | None = 3000,
    max_time: float | None = None,
    scoring: Any = None,
    test_size: float = 0.25,
    measure: Callable[[Any, Any, int], Mapping[str, Any]] | None = None,
    path: str | os.PathLike[str] | None = None,
    redo: Collection[str] = (),
    n_jobs: int | None = None,
    verbose: bool = True,
) -> Comparison:
    """Run named variants on problems and seeds, at equal budgets, and score them on test rows.

    For one problem and seed, all variants get the same rows, and the seed as their
    ``random_state`` unless they have one. Tests are by Wilcoxon's signed ranks, with Holm's
    correction.

    Parameters
    ----------
    variants : dict
        By name: a scikit-learn estimator, a dict of parameters for ours, or a function for its
        ``configure``. With the last two, the task is chosen as by :func:`make_toolbox`.
    problems : dict or list
        By name: ``(X, y)``, ``(X_train, y_train, X_test, y_test)``, or a function of the seed that
        gives one of those.
    seeds : int or list of int, default=5
        The seeds, or how many to count from 0.
    max_evaluations : int or None, default=3000
        The budget of each search, in formulas evaluated. A search ends after the generation that
        spends it, or once it is exact. It takes the place of the defaults of ``generations`` and
        ``patience``, but a limit that a variant sets itself stands.
    max_time : float, optional
        A budget in seconds. With neither budget, each search stops by its own rules.
    scoring : str or callable, optional
        A scikit-learn scorer for the test rows. By default the estimator's ``score``.
    test_size : float, default=0.25
        The share of ``(X, y)`` that is held out.
    measure : callable, optional
        ``measure(variant, problem, seed)`` takes the place of the split, the fit and the test, so
        variants and problems may be anything. An estimator arrives with its seed and budget. It
        returns a dict of columns for ``runs``, with a ``"score"`` to maximise. The work of a
        fitted estimator under ``"model"`` is recorded.
    path : str or path-like, optional
        Each finished run is appended to this file. Call again to resume: a run is repeated only if
        it failed, or if its parameters, its data or the source of its functions has changed.
    redo : list of str, default=()
        Variants to run again in any case, as after a change in code that they only call.
    n_jobs : int, optional
        joblib's workers for the runs, on any back end. Scores do not depend on it.
    verbose : bool, default=True
        Show a progress bar. The runs show none, and their notices go in ``warnings``.

    Returns
    -------
    Comparison
        ``runs`` is a DataFrame with a row for each run: ``problem``, ``variant``, ``seed``, the
        test ``score``, CPU ``seconds``, ``warnings`` and any ``error``. A search adds
        ``generations``, ``evaluations``, ``fits``, ``terms``, ``nodes``, ``formulas`` and
        ``history``. ``summary()`` gives each variant's mean score, rank and work, and a paired
        test against the first variant. ``tests()`` tests every pair. The pairs are problems if
        there are six or more, and otherwise single runs. ``plot(budget)`` draws the validation
        score against ``"evaluations"``, ``"fits"`` or ``"seconds"``, and returns the axes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from few_deap import compare
    >>> variants = {name: {"search": "paper", "survival": name} for name in ("crowding", "random")}
    >>> problems = {"iris": load_iris(return_X_y=True)}
    >>> result = compare(variants, problems, seeds=1, max_evaluations=100, verbose=False)
    >>> result.runs["evaluations"].tolist()
    [100, 100]
    """
    check_count("max_evaluations", max_evaluations, 1, optional=True)
    check_real("max_time", 1 if max_time is None else max_time, 1e-9)
    check_real("test_size", test_size, 1e-9, 1 - 1e-9)
    check_jobs(n_jobs)
    check_scoring(scoring)
    if not isinstance(problems, Mapping) and isinstance(problems, Iterable):
        problems = dict(enumerate(problems))
    variants, problems = _named("variants", variants), _named("problems", problems)
    if measure is None:
        _check_parts(variants, problems)
    redo = {redo} if isinstance(redo, str) else set(redo)
    if unknown := redo - variants.keys():
        raise ValueError(f"redo names {sorted(unknown)}, which are not among the variants.")
    protocol = Protocol(max_evaluations, max_time, scoring, test_size, measure)
    runs = _plan(variants, problems, _seeds(seeds), protocol)

    file = None if path is None else Path(path)
    known = {} if file is None else journal.read(file)
    if file is not None:  # A path that cannot be written fails now, and not after the first run.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.open("ab").close()
    done = {key for key, record in known.items() if not record.get("failed")}
    pending = [run for run in runs if key_of(run) not in done or run["variant"] in redo]
    bar = tqdm(total=len(runs), initial=len(runs) - len(pending), unit="run", disable=not verbose)

    def noted(records: Iterable[Record]) -> Iterator[Record]:
        for record, run in zip(records, pending, strict=True):
            known[key_of(run)] = run | record | run
            if file is not None:
                journal.append(file, known[key_of(run)])
            bar.update()
            yield record

    jobs = [(variants[run["variant"]], problems[run["problem"]], run["seed"]) for run in pending]
    with bar:
        spread(protocol.run, (), jobs, n_jobs, progress=noted)
    return Comparison(_table([known[key_of(run)] for run in runs]))


def _named(what: str, given: Any) -> dict[str, Any]:
    named = {str(name): item for name, item in given.items()} if isinstance(given, Mapping) else {}
    if not named or len(named) < len(given):
        raise ValueError(f"{what} must be a dict with distinct names, and not empty.")
    return named


def _check_parts(variants: Mapping[str, Any], problems: Mapping[str, Any]) -> None:
    for name, variant in variants.items():
        if isinstance(variant, Mapping):
            if unknown := variant.keys() - FEWRegressor().get_params().keys():
                raise ValueError(f"The variant {name!r} has unknown parameters: {list(unknown)}.")
        elif isinstance(variant, type) or not (callable(variant) or hasattr(variant, "get_params")):
            raise ValueError(
                f"The variant {name!r} must be an instance of an estimator, a dict of parameters "
                f"or a function of the toolbox; got {variant!r:.80}."
            )
    for name, problem in problems.items():
        try:
            if not callable(problem):
                check_problem(problem)
                for variant in (one for one in variants.values() if not hasattr(one, "get_params")):
                    estimator_for(problem[1], variant if isinstance(variant, Mapping) else {})
        except ValueError as error:
            raise ValueError(f"Cannot use the problem {name!r}: {error}") from None


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        check_count("seeds", seeds, 1)
        return list(range(seeds))
    for seed in (listed := list(seeds)):
        check_count("Each of seeds", seed, 0)
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must hold at least one seed, and none twice; got {listed}.")
    return [int(seed) for seed in listed]


def _plan(
    variants: Mapping[str, Any], problems: Mapping[str, Any], seeds: list[int], protocol: Protocol
) -> list[Record]:
    """List the runs. Variants take turns, so that a change in load falls on all alike."""
    methods = {name: fingerprint([variant, protocol]) for name, variant in variants.items()}
    data = {name: fingerprint(problem) for name, problem in problems.items()}
    return [
        {"problem": problem, "variant": name, "seed": seed, "setup": methods[name] + data[problem]}
        for seed, problem, name in product(seeds, problems, variants)
    ]


def _table(records: list[Record]) -> pd.DataFrame:
    if failed := [record for record in records if record.get("failed")]:
        first = failed[0]
        warnings.warn(
            f"{len(failed)} of {len(records)} runs failed, and runs['error'] says why. The first "
            f"was {first['variant']!r} on {first['problem']!r}: {first['error']}",
            UserWarning,
            stacklevel=3,
        )
    kinds = {(one["problem"], one["classifies"]) for one in records if "classifies" in one}
    if mixed := sorted(name for name, kind in kinds if kind and (name, False) in kinds):
        warnings.warn(
            f"On {mixed[0]!r} some variants classify and others do not, so their scores cannot be "
            "compared. Give them all as classifiers, or all as regressors.",
            UserWarning,
            stacklevel=3,
        )
    leading = dict.fromkeys(["problem", "variant", "seed", "score"])
    table = pd.DataFrame([leading | record | {"error": record.get("error")} for record in records])
    table = table.drop(columns=["setup", "failed", "classifies"], errors="ignore")
    return table.astype({"score": float})
