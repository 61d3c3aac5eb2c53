"""Bring the document of an earlier format up to the current one."""

from typing import Any

from ...tables.meanings import level_kinds
from ..building import score_name
from ..notices import checksums

#: Format 1 listed at most this many levels of a category, so a full list may lack some.
_MOST_LEVELS_1 = 32


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """Apply each step from the document's version on."""
    for step in _STEPS[document["version"] - 1 :]:
        document = step(document)
    return document


def _from_1(old: dict[str, Any]) -> dict[str, Any]:
    """Make the one model a front of one."""
    classifies, search = old["task"] == "classification", old["search"]
    name = score_name(old["parameters"].get("scoring"), classifies=classifies)
    levels: dict[str, list[str]] = {}
    for column in old["table"]["columns"]:
        if column["kind"] == "level":
            levels.setdefault(column["source"], []).append(column["level"])
    return old | {
        "learner_name": search["learner_name"],
        "default_learner": search["learner_name"] in ("ridge regression", "logistic regression"),
        "score": search["best_score"],
        "auc": None,
        "front": [],
        "search": search | {"score_name": name, "baseline_auc": None},
        "findings": {"n_repeats": 0, "warnings": []},
        "levels": {
            name: checksums(known) for name, known in levels.items() if len(known) < _MOST_LEVELS_1
        },
    }


def _from_2(old: dict[str, Any]) -> dict[str, Any]:
    """Work out what each category may hold. Time zones and the end of follow-up stay unknown."""
    levels: dict[str, list[str]] = {}
    for column in old["table"]["columns"]:
        if column.get("level") is not None:
            levels.setdefault(column["source"], []).append(column["level"])
    readings = {name: {"kinds": level_kinds(known)} for name, known in levels.items()}
    plain = {"holds": None, "constants": None, "proportional": False}
    return old | {
        **plain,
        "front": [fit | plain for fit in old["front"]],
        "table": old["table"] | {"readings": readings},
        "target": old["target"] | {"in_days": False, "follow_up": None},
        "spellings": {},
    }


_STEPS = (_from_1, _from_2)
