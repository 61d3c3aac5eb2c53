"""``--loss`` and the columns that go with it, and the task that they or ``--time`` imply."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from ..losses import Huber, Loss, Quantile, Tweedie
from ..losses.choice import NAMED, check_domain, choose_loss
from ..model.offsets import Offsets
from ..tables.readers import ColumnReader
from .dataset import Dataset

_WITH_NUMBER: dict[str, Callable[[float], Loss]] = {
    "quantile": Quantile,
    "tweedie": Tweedie,
    "huber": Huber,
}
_OPTIONS = ("loss", "exposure", "offset", "trials")


def with_implied_task(roles: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Let these options mean regression: a count with few values would pass for classes."""
    if roles["time"] is not None or roles["event"] is not None:
        if None in (roles["time"], roles["event"]):
            raise click.UsageError("--time and --event go together.")
        clashes = [name for name in ("target", "task") if roles[name] is not None]
        if clashes := clashes + [name for name in (*_OPTIONS, "clip", "noise") if name in given]:
            raise click.UsageError(f"--{clashes[0]} does not go with --time and --event.")
        if given.get("estimator", "linear") != "linear":
            raise click.UsageError("With --time and --event, --estimator can only be linear.")
        return {**roles, "target": roles["time"], "task": "regression"}
    if roles["target"] is None:
        raise click.MissingParameter(param_hint="'-t' / '--target'", param_type="option")
    if not (named := [name for name in (*_OPTIONS, "noise") if name in given]):
        return roles
    if roles["task"] == "classification":
        raise ValueError(f"--{named[0]} is for regression, but --task is classification.")
    return {**roles, "task": "regression"}


def loss_parameters(given: Mapping[str, Any], data: Dataset, model: Any) -> dict[str, Any]:
    """Read the options, and check all rows against them: the test rows too."""
    if not hasattr(model, "exposure"):
        return {}
    found: dict[str, Any] = {name: given.get(name, getattr(model, name)) for name in _OPTIONS}
    if "loss" in given:
        found["loss"] = _parsed(given["loss"])
    names = list(data.X.columns)
    for role in _OPTIONS[1:]:
        if isinstance(found[role], str):
            found[role] = data.spelled(found[role])
    loss = choose_loss(found["loss"])
    offsets = Offsets.of(found["exposure"], found["offset"], loss, names, found["trials"])
    readers = [ColumnReader(data.X[name]) for name in offsets.roles]
    offsets.total(readers, fitting=True)
    trials = offsets.checked_trials(data.y, readers[0]) if offsets.has_trials else 1
    check_domain(loss, data.y / trials)
    return found


def _parsed(text: str) -> str | Loss:
    name, _, number = text.lower().replace("-", "_", 1).partition(":")
    if name in NAMED and not number:
        return name
    try:
        kind, value = _WITH_NUMBER[name], float(number)
    except (KeyError, ValueError):
        raise ValueError(
            f"--loss must be one of {', '.join(NAMED)}, or such as quantile:0.9 or tweedie:1.5; "
            f"got {text!r}."
        ) from None
    return kind(value)
