"""What the first release made public still exists. The list was written from that release."""

import importlib
import inspect
import json
from pathlib import Path

import pytest

from few_deap import FEWClassifier, FEWRegressor
from few_deap.cli import main

RELEASE = json.loads((Path(__file__).parent / "release_76bd8e2.json").read_text(encoding="utf-8"))


def resolve(path):
    module, _, name = path.partition(":")
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


@pytest.mark.parametrize("module", RELEASE["names"])
def test_every_name_is_still_public(module):
    assert set(RELEASE["names"][module]) <= set(importlib.import_module(module).__all__)


@pytest.mark.parametrize("path", RELEASE["members"])
def test_every_call_is_still_accepted(path):
    member, old = resolve(path), RELEASE["members"][path]
    if old is None:  # Not callable.
        return
    now = inspect.signature(member).parameters
    positional = [name for name, one in now.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
    assert positional[: len(old["positional"])] == old["positional"]
    assert set(old["keyword"]) <= set(now)
    variadic = [one.kind.name for one in now.values() if one.kind.name.startswith("VAR")]
    assert set(old["variadic"]) <= set(variadic)
    required = {
        name
        for name, one in now.items()
        if one.default is one.empty and not one.kind.name.startswith("VAR")
    }
    assert required <= set(old["required"])


@pytest.mark.parametrize("kind", [FEWClassifier, FEWRegressor])
def test_every_fitted_attribute_is_still_set(kind):
    model = kind(generations=0, population_size=2, random_state=0)
    model.fit([[i, i % 3] for i in range(20)], [i // 10 for i in range(20)])
    assert [name for name in RELEASE["fitted"][kind.__name__] if not hasattr(model, name)] == []


@pytest.mark.parametrize("command", RELEASE["commands"])
def test_every_flag_and_choice_is_still_accepted(command):
    old, parameters = RELEASE["commands"][command], main.commands[command].params
    assert [one.name for one in parameters if one.param_type_name == "argument"] == old["arguments"]
    flags = {flag: one for one in parameters for flag in (*one.opts, *one.secondary_opts)}
    assert set(old["flags"]) <= set(flags)
    for flag, choices in old["flags"].items():
        assert set(choices) <= set(getattr(flags[flag].type, "choices", choices))
