"""The methods that take a model somewhere else."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .. import gp
from ..model.exports.equation import FORMS, equation
from ..model.exports.module import module_source
from ..model.files.saving import Settings, save
from ..model.fitted import Model, clip_of
from ..options import check_flag, look_up

ROUTED_METHODS = ("fit", "score")


class ExportMixin:
    """Formulas in other forms, and model files."""

    model_: Model

    def equation(self, form: str = "text") -> Any:
        """Write the whole linear model, with its coefficients and its link.

        It computes the prediction before ``clip``, on rows with no missing value.

        Parameters
        ----------
        form : {"text", "latex", "sympy"}, default="text"
            LaTeX is for math mode, and needs ``amsmath``.

        Returns
        -------
        str, sympy.Expr or list of sympy.Expr
            For a classifier, text and LaTeX have a line for each score, and one for the link.
            SymPy gives the prediction, or the probability of ``classes_[1]``, or for more classes
            a list of their probabilities. A learner without probabilities gives its scores.

        Raises
        ------
        ValueError
            If the learner is not linear.
        """
        check_is_fitted(self)
        look_up("form", form, FORMS)
        return equation(self.model_, form)

    def to_sympy(self, *, exact: bool = False) -> list[Any]:
        """Give the features as SymPy expressions. A column is the ``Symbol`` of its name.

        Parameters
        ----------
        exact : bool, default=False
            By default the expressions are for reading and algebra: ``/``, ``log`` and ``sqrt``
            stand for the protected operators. With True, protections, imputation and bounds are
            written out, so that ``lambdify`` on the raw columns computes :meth:`transform`.

        Returns
        -------
        list of sympy.Basic
            One for each row of ``features_``.
        """
        check_is_fitted(self)
        check_flag("exact", exact)
        if exact:
            from ..model.exports.sympy_columns import exact_expressions

            return exact_expressions(self.model_, clip_of(self))
        features = self.model_.chosen.features
        return [gp.to_sympy(tree, features.pset) for tree in features.trees]

    def to_latex(self) -> list[str]:
        """Write the features for LaTeX's math mode.

        Returns
        -------
        list of str
            One for each row of ``features_``, without dollar signs.
        """
        check_is_fitted(self)
        return [gp.to_latex(tree) for tree in self.model_.chosen.features.trees]

    def to_python(self) -> str:
        """Write a module that needs only NumPy and pandas.

        Returns
        -------
        str
            ASCII source code that defines ``transform(X)``. With a linear learner it also defines
            ``predict``, and ``decision_function`` and ``predict_proba`` where they apply.

        Raises
        ------
        ValueError
            If a formula uses an operator of yours whose source cannot be copied.
        """
        check_is_fitted(self)
        return module_source(self.model_, clip=clip_of(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which :func:`few_deap.load` opens. It holds no pickle.

        Parameters
        ----------
        path : str or path-like
            By convention it ends in ``.few``. An existing file is replaced only once the new one
            is complete.
        """
        check_is_fitted(self)
        save(self.model_, _settings(self), path)


def _settings(estimator: Any) -> Settings:
    routing = estimator.get_metadata_routing()
    asked = {method: getattr(routing, method).requests for method in ROUTED_METHODS}
    requests = {
        method: chosen
        for method, aliases in asked.items()
        if (chosen := {name: alias for name, alias in aliases.items() if alias is not None})
    }
    output = getattr(estimator, "_sklearn_output_config", {}).get("transform")
    return Settings(estimator.get_params(deep=False), output, requests)
