"""Hand an estimator's toolbox to the user's ``configure``."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from deap.base import Toolbox

from ..gp.pset import variables


@contextmanager
def configured(toolbox: Toolbox, configure: Any, seed: int) -> Iterator[None]:
    """Call ``configure``. DEAP's operators draw from global generators, so seed those meanwhile."""
    if configure is None:
        yield
        return
    if not callable(configure):
        raise ValueError(f"configure must be None or a function of the toolbox; got {configure!r}.")
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed + 1)  # The toolbox's own generator has the seed itself.
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        before = _fixed_parts(toolbox)
        if isinstance(result := configure(toolbox), Toolbox) and result is not toolbox:
            raise ValueError("configure must change the toolbox that it gets, not return another.")
        if _fixed_parts(toolbox) != before:
            raise ValueError(
                "configure may add to toolbox.pset, but may not replace it or toolbox.task, nor "
                "rename its arguments: they stand for the columns of X."
            )
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def _fixed_parts(toolbox: Toolbox) -> list[Any]:
    return [toolbox.task, toolbox.pset, *(one.column for one in variables(toolbox.pset))]
