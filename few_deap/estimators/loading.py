"""A model file to a fitted estimator."""

import os
from collections.abc import Iterable
from typing import Any

from sklearn import config_context

from .. import gp
from ..model.files.loading import read
from ..model.files.saving import Settings
from ..model.fitted import Model
from .base import adopt
from .exporting import ROUTED_METHODS
from .supervised import FEWClassifier, FEWRegressor
from .survival import FEWSurvival


def load(
    path: str | os.PathLike[str],
    *,
    trusted: Iterable[Any] = (),
    operators: Iterable[gp.Operator | str] = (),
) -> FEWClassifier | FEWRegressor | FEWSurvival:
    """Open a model file that ``save`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file.
    trusted : list of str, classes or functions, default=()
        What the file may import and use, beyond scikit-learn's learners and our own. The error
        for a learner that needs more lists the names. A callable parameter that is not trusted is
        left out, which matters only if you fit again.
    operators : list of few_deap.gp.Operator, or a DEAP primitive set, default=()
        Your own operators, of which the file holds only the names and types.

    Returns
    -------
    FEWClassifier, FEWRegressor or FEWSurvival
        The fitted model. If the installed scikit-learn cannot run its learner, ``transform`` and
        the formulas work, and ``predict`` raises an error that says why.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, too large, of another kind or of a newer format, or needs
        ``trusted`` or ``operators``. The message names the file and the cause.
    """
    return read(path, trusted, operators, _estimator)  # type: ignore[no-any-return]


def _estimator(model: Model, settings: Settings) -> Any:
    kinds = {"classification": FEWClassifier, "regression": FEWRegressor, "survival": FEWSurvival}
    estimator = kinds[model.target.task]()
    for name in estimator.get_params(deep=False).keys() & settings.parameters.keys():
        setattr(estimator, name, settings.parameters[name])
    estimator.set_output(transform=settings.output)
    with config_context(enable_metadata_routing=True):
        for method in settings.requests.keys() & ROUTED_METHODS:
            getattr(estimator, f"set_{method}_request")(**settings.requests[method])
    adopt(estimator, model)
    return estimator
