"""Turn proposed formulas into individuals, under the decorators of ``mate`` and ``mutate``.

DEAP puts limits and genealogy on those two as decorators. A child that passes through them obeys
``staticLimit`` and is known to ``History``, whichever emitter proposed it.
"""

import inspect
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from deap.base import Toolbox

from ...gp.trees import Node, tree_key
from ...gp.variation import cxSubtree, mutPoint
from ...tools.variation import ALIASES


def note_decorators(toolbox: Toolbox) -> None:
    """Let each alias list its decorators. On the instance, so that it stays of DEAP's own class."""
    toolbox.decorate = partial(_decorate, toolbox)


def _decorate(toolbox: Toolbox, alias: str, *decorators: Callable[[Any], Any]) -> None:
    plain = getattr(toolbox, alias)
    Toolbox.decorate(toolbox, alias, *decorators)
    decorated = getattr(toolbox, alias)
    decorated.decorators = (*getattr(plain, "decorators", ()), *decorators)
    decorated.undecorated = getattr(plain, "undecorated", plain.func)


def _undecorated(operator: Any) -> Any:
    return getattr(operator, "undecorated", getattr(operator, "func", operator))


def is_built_in(operator: Any) -> bool:
    """Tell whether an alias is our own crossover or mutation."""
    return inspect.unwrap(_undecorated(operator)) in (cxSubtree, mutPoint)


def make_child(nodes: list[Node], parents: Sequence[Any], model: Any, toolbox: Toolbox) -> Any:
    """Make an individual of the same class as ``model``, or None if a limit refuses it."""
    clones = [toolbox.clone(one) for one in parents[:2] or [model]]
    if not parents:
        vars(clones[0]).pop("history_index", None)
    alias = ALIASES[len(clones)]
    operator = getattr(toolbox, alias, None)
    if hasattr(_undecorated(operator), "__wrapped__"):
        warnings.warn(
            f"The emitters' children bypass the decorator of {alias}. To bind them too, apply it "
            "with toolbox.decorate, on a toolbox from make_toolbox.",
            UserWarning,
            stacklevel=2,
        )

    def propose(*individuals: Any, **_: Any) -> tuple[Any, ...]:
        for individual in individuals:
            individual.clear()
            individual.extend(nodes)
        return individuals

    function = propose
    for decorator in getattr(operator, "decorators", ()):
        function = decorator(function)
    child = function(*clones, **getattr(operator, "keywords", {}))[0]
    return child if tree_key(child) == tree_key(nodes) else None
