"""The methods that take a model somewhere else."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .. import gp
from ..learners.representation import Representation
from ..model.exports.module import module_source
from ..model.files.saving import save
from ..options import check_flag


class ExportMixin:
    """Formulas in other forms, and model files."""

    _representation: Representation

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

            return exact_expressions(self)
        return [gp.to_sympy(tree, self._representation.pset) for tree in self._representation.trees]

    def to_latex(self) -> list[str]:
        """Write the features for LaTeX's math mode.

        Returns
        -------
        list of str
            One for each row of ``features_``, without dollar signs.
        """
        check_is_fitted(self)
        return [gp.to_latex(tree) for tree in self._representation.trees]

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
        return module_source(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which :func:`few_deap.load` opens. It holds no pickle.

        Parameters
        ----------
        path : str or path-like
            By convention it ends in ``.few``. An existing file is replaced only once the new one
            is complete.
        """
        check_is_fitted(self)
        save(self, path)
