"""Learn readable features from tables: FEW on DEAP, for any scikit-learn learner."""

import importlib
from typing import TYPE_CHECKING

from ._version import __version__

if TYPE_CHECKING:
    from . import datasets, feature_selection, gp, guided, losses, report, tools
    from .algorithms import eaFEW
    from .comparison.running import compare
    from .estimators.assessment.assessing import assess, stability
    from .estimators.loading import load
    from .estimators.supervised import FEWClassifier, FEWRegressor
    from .estimators.survival import FEWSurvival
    from .estimators.toolbox_result import to_estimator
    from .toolbox import make_toolbox

__all__ = [
    "FEWClassifier",
    "FEWRegressor",
    "FEWSurvival",
    "__version__",
    "assess",
    "compare",
    "datasets",
    "eaFEW",
    "feature_selection",
    "gp",
    "guided",
    "load",
    "losses",
    "make_toolbox",
    "report",
    "stability",
    "to_estimator",
    "tools",
]

# Names are imported on first use: scikit-learn takes seconds, and `few-deap --help` needs none.
_HOMES = {
    "FEWClassifier": "estimators.supervised",
    "FEWRegressor": "estimators.supervised",
    "FEWSurvival": "estimators.survival",
    "assess": "estimators.assessment.assessing",
    "compare": "comparison.running",
    "eaFEW": "algorithms",
    "load": "estimators.loading",
    "make_toolbox": "toolbox",
    "stability": "estimators.assessment.assessing",
    "to_estimator": "estimators.toolbox_result",
}

if not TYPE_CHECKING:  # Type checkers must still see a misspelt name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(f".{_HOMES.get(name, name)}", __name__)
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
