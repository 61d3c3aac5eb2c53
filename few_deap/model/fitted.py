"""A fitted model as one value. It holds no training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from deap.tools import Logbook
from sklearn.pipeline import Pipeline

from ..algorithms import HEADER
from ..data.survival import has_durations
from ..gp.expr import Expr
from ..gp.nodes import Column
from ..gp.operators import Array
from ..gp.printers.text import to_text
from ..gp.trees import Feature, columns_read, is_raw, size
from ..learners.front import extent, front_table
from ..learners.holds import Holds
from ..learners.representation import Representation, apply_pipeline
from ..losses import SquaredError
from ..losses.choice import shifted
from ..losses.cox import Cox
from ..losses.robust import RobustLoss
from ..options import check_count
from ..tables import TableEncoder
from ..tables.files.options import Spelling
from ..tables.inputs import Table
from ..tables.names import counted
from .constants import Constants
from .notices import Notices
from .offsets import Offsets
from .spread import Spread

Clip = bool | Literal["auto"]


def clip_of(estimator: Any) -> Clip:
    """Give an estimator's ``clip``. Only a regressor has a choice."""
    clip: Clip = getattr(estimator, "clip", "auto")
    return clip


@dataclass(frozen=True, eq=False)
class Target:
    """What is predicted."""

    name: str | None
    #: The labels, or None for regression.
    classes: Array | None
    #: What clipping holds a regressor to, before any offset.
    bounds: tuple[float, float] | None
    #: As ``Task.loss``. A user's own, in a file that was opened without trust, is a stand-in.
    loss: Any = None
    offsets: Offsets = field(default_factory=Offsets)
    #: Whether the fit was given durations, so that its numbers are days.
    in_days: bool = False
    #: The last time at which any training row was seen. Survival after it is unknown.
    follow_up: float | None = None

    def check_kind(self, values: Any, name: str = "y") -> None:
        """Refuse durations if the fit had plain numbers, whose unit it cannot know."""
        if self.classes is None and not self.in_days and has_durations(values):
            raise ValueError(f"{name} holds durations, but the fit had numbers. Give it numbers.")

    @property
    def task(self) -> str:
        """The kind of task: "classification", "regression" or "survival"."""
        if isinstance(self.loss, Cox):
            return "survival"
        return "regression" if self.classes is None else "classification"


@dataclass(frozen=True, eq=False)
class Fit:
    """One row of the front: features, and a learner that was fitted on them."""

    features: Representation
    #: A scaler and the learner.
    pipeline: Pipeline
    learner_name: str
    default_learner: bool
    importances: Array
    #: A linear learner's coefficients and intercept, on the scale of the features.
    linear: tuple[Array, Any] | None
    score: float
    #: The validation ROC AUC, where a class is so rare that accuracy says little.
    auc: float | None = None
    #: Each feature's unit, if the user stated any.
    units: tuple[str | None, ...] | None = None
    #: What ``clip="auto"`` holds. The published search has none, nor have files before format 3.
    holds: Holds | None = None
    constants: Constants | None = None
    #: Whether it was fitted to the target's logarithm.
    is_proportional: bool = False
    #: What a regressor's prediction intervals are made from.
    spread: Spread | None = None

    @property
    def terms(self) -> int:
        """The number of features."""
        return len(self.features.trees)

    @property
    def leading_score(self) -> float:
        """The score to compare by."""
        return self.score if self.auc is None else self.auc

    @property
    def by_importance(self) -> list[int]:
        """The features' positions, the most important first."""
        return list(np.argsort(-self.importances, kind="stable").tolist())

    def formulas(self, clip: Clip = "auto") -> list[Expr]:
        """Give the features as they are computed: under "auto", with their guards."""
        terms = self.features.terms
        return terms if self.holds is None or clip != "auto" else self.holds.formulas(terms)

    def table(self) -> pd.DataFrame:
        """Make ``features_``."""
        trees = self.features.trees
        names = [[variable.column.name for variable in columns_read(tree)] for tree in trees]
        return pd.DataFrame(
            {
                "formula": pd.Series([to_text(tree) for tree in trees], dtype=object),
                "engineered": [not is_raw(tree) for tree in trees],
                "inputs": pd.Series([tuple(dict.fromkeys(read)) for read in names], dtype=object),
                "size": [size(tree) for tree in trees],
                "importance": np.asarray(self.importances, dtype=np.float64),
            }
            | ({} if self.units is None else {"unit": pd.Series(self.units, dtype=object)})
        )


@dataclass(frozen=True, eq=False)
class Search:
    """How a model was found."""

    seed: int
    score_name: str
    baseline_score: float
    baseline_auc: float | None
    #: What chose the result, where that was not the score.
    criterion: str | None
    logbook: Logbook
    population: list[Feature]


@dataclass(frozen=True)
class Findings:
    """What a reader should know about the training rows."""

    n_repeats: int = 0
    warnings: tuple[str, ...] = ()
    #: Which other loss suits the target.
    suggestion: str | None = None
    #: What the rows' weights were taken for: "counts" or "sampling weights".
    weights: str | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a fit has learned."""

    encoder: TableEncoder
    #: Whether the training table had column names.
    named: bool
    target: Target
    chosen: Fit
    #: The rest of the front.
    others: Sequence[Fit]
    search: Search
    findings: Findings
    notices: Notices = field(default_factory=Notices)
    #: How the command's training file spelled each column, by which it reads new files.
    spellings: Mapping[str, Spelling] = field(default_factory=dict)

    @property
    def front(self) -> list[Fit]:
        """Every fit, the smallest first."""
        return sorted([*self.others, self.chosen], key=lambda fit: extent(fit.features.trees))

    @property
    def leading_score_name(self) -> str:
        """What each fit's ``leading_score`` measures."""
        return self.search.score_name if self.chosen.auc is None else "ROC AUC"

    @property
    def inputs(self) -> list[str]:
        """The columns that the chosen features read, in the order of the table."""
        used = (self.encoder.columns_[at] for at in self.chosen.features.columns_used())
        return list(dict.fromkeys(column.source for column in used))

    def front_table(self) -> pd.DataFrame:
        """Make ``front_``."""
        chosen, *others = [(fit.features.trees, fit.score) for fit in (self.chosen, *self.others)]
        return front_table(chosen, others)

    def at(self, terms: int) -> "Model":
        """Choose the front's best fit of at most so many terms."""
        check_count("terms", terms, 1)
        front = [fit for fit in self.front if fit.default_learner]
        small = [fit for fit in front if fit.terms <= terms]
        if not small and self.chosen.terms > terms:
            raise ValueError(
                f"terms is {terms}, but the smallest model on the front has {self.front[0].terms}. "
                f"Fit again with max_terms={terms} (for the command, --max-terms)."
            )
        # The front holds only models that the search ranked above all smaller ones.
        best = max(small, key=lambda fit: (fit.terms, fit is self.chosen), default=self.chosen)
        search = self.search
        if best is not self.chosen:
            criterion = f"the best model of at most {counted(terms, 'term')} on the front"
            search = replace(search, criterion=criterion)
        others = [fit for fit in front if fit is not best]
        notices = Notices(self.notices.levels)
        return replace(self, chosen=best, others=others, search=search, notices=notices)

    def column_importances(self) -> Array:
        """Share each feature's importance equally among the input columns that it reads."""
        shares = dict.fromkeys(self.encoder.names_, 0.0)
        for tree, share in zip(self.chosen.features.trees, self.chosen.importances, strict=True):
            names = {variable.column.name for variable in columns_read(tree)}
            for name in names:
                shares[name] += share / len(names)
        return np.array(list(shares.values()))

    @property
    def noise(self) -> str | None:
        """How a regression takes its errors to grow with its target, if in one of the two ways."""
        loss = self.target.loss
        if self.chosen.is_proportional or getattr(loss, "power", None) == 2:
            return "proportional"
        is_plain = loss is None or isinstance(loss, SquaredError | RobustLoss)
        return "additive" if self.target.task == "regression" and is_plain else None

    def transform(self, table: Table, clip: Clip = "auto", *, predicting: bool = False) -> Array:
        """Compute the features. Columns are held only for a prediction."""
        watch = partial(self.notices.check_column, self.encoder)
        columns = self.encoder.columns(table, self.chosen.features.columns_used(), watch)
        return self.terms_from(columns, len(table), clip, predicting=predicting)

    def terms_from(
        self, columns: dict[int, Array], n_rows: int, clip: Clip = "auto", *, predicting: bool
    ) -> Array:
        """Do the same from the encoded columns that the features read."""
        fit = self.chosen
        if fit.holds is None or clip != "auto":
            return fit.features.transform(columns, n_rows)
        for index, values in columns.items() if predicting else ():
            column = fit.features.pset.variables[index].column
            if (limits := fit.holds.columns.get(column)) is not None:
                self.notices.check_range(column, values, *limits)
                columns[index] = values.clip(*limits)
        return fit.features.transform(columns, n_rows, fit.formulas())

    def apply(self, method: str, table: Table, clip: Clip = "auto") -> Array:
        """Call a method of the learner."""
        features = self.transform(table, clip, predicting=True)
        return apply_pipeline(self.chosen.pipeline, method, features)

    def predict_numbers(self, table: Table, *, clip: Clip) -> Array:
        """Give a regressor's predictions, each for its row's exposure and offset."""
        predicted, offsets = self.apply("predict", table, clip).reshape(-1), self.target.offsets
        predicted = self.clipped(predicted, clip)
        return shifted(predicted, offsets.read(table, self.encoder), offsets.link)

    def bounds(self, clip: Clip) -> tuple[float, float] | None:
        """Give what a regressor's predictions are held to, before any offset."""
        if not clip or self.target.bounds is None:
            return None
        holds = self.chosen.holds
        return self.target.bounds if holds is None or clip != "auto" else holds.bounds

    def clipped(self, predicted: Array, clip: Clip) -> Array:
        """Hold a regressor's predictions to its bounds."""
        if (bounds := self.bounds(clip)) is None:
            return predicted
        self.notices.check_bounds(predicted, *bounds)
        holds = self.chosen.holds if clip == "auto" else None
        return np.clip(predicted, *bounds) if holds is None else holds.predictions(predicted)


def formula_columns(encoder: TableEncoder) -> list[Column]:
    """List the encoded columns as formulas know them."""
    return [Column(one.source, kind=one.kind, level=one.level) for one in encoder.columns_]


def make_logbook(records: Sequence[dict[str, Any]] = ()) -> Logbook:
    """Make ``logbook_``."""
    logbook = Logbook()
    logbook.header = list(HEADER)
    logbook.extend(records)
    return logbook
