"""A linear model of some formulas on the search rows, and what it is worth."""

import random
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..gp.expr import Expr
from ..gp.operators import Array
from ..gp.simplify import order
from ..linear.likelihood import EXACT
from ..linear.ridge import fit_ridge
from ..linear.rounding import digits
from ..linear.score_test import ScoreTest, leave_one_out, score_tests
from ..linear.signs import fit_signed
from .constraints import required_terms, signs_of
from .levels import rare_levels, reference_levels
from .penalty import model_choices, model_penalty, precision
from .ranking import by_main_effect
from .space import Space
from .support import member_support, unsupported

#: Past this many columns, a dense model sees the table through principal components.
_DENSE_COLUMNS = 256
_MOST_EXACT_PARTS = 5


class LinearModel:
    """Some members, alone or (``dense``) beside all raw columns under one ridge.

    It is fitted when first asked, and depends only on its formulas. Get it with :meth:`of`.
    """

    def __init__(self, space: Space, members: tuple[Expr, ...], dense: bool) -> None:
        self.space, self.members, self.dense = space, members, dense
        self.engineered = tuple(member for member in members if member.args)
        self.n_terms = len(members) + dense * len(raw_columns(space))
        self.n_nodes = self.n_terms + sum(member.size - 1 for member in members)

    @classmethod
    def of(cls, space: Space, members: Sequence[Expr], *, dense: bool = False) -> "LinearModel":
        """Give the model of these members and the required terms, less those of a wrong sign."""
        if required := required_terms(space):
            members = list({*members, *required} - set(raw_columns(space) if dense else ()))
        key = tuple(sorted(members, key=order))
        model: LinearModel = space.models.get((key, dense), lambda: cls(space, key, dense))
        if model._is_active is None:
            return model
        active = model._is_active[len(model._is_active) - len(key) :]
        kept = [one for one, acts in zip(key, active, strict=True) if acts or one in required]
        # A learner needs one input, even if its coefficient is 0.
        return cls.of(space, kept, dense=dense) if (not dense) <= len(kept) < len(key) else model

    def __reduce__(self) -> tuple[object, ...]:
        return LinearModel, (self.space, self.members, self.dense)

    @property
    def terms(self) -> list[Expr]:
        """The members, and the raw columns of a dense model."""
        return [*self.members, *(raw_columns(self.space) if self.dense else ())]

    @cached_property
    def _is_active(self) -> Array | None:
        """Mark the rows of the design that monotony does not hold at a coefficient of 0."""
        space = self.space
        raw = raw_columns(space) if self.dense else []
        if (signs := signs_of([*raw, *self.members], space)) is None:
            return None
        design = self._whole_design()
        if len(raw) > _DENSE_COLUMNS:  # Principal components have no sign.
            signs = np.r_[np.zeros(len(design) - len(self.members)), signs[len(raw) :]]
        return np.asarray(
            (fit_signed(design.T, space.likelihood, signs)[0, 1:] != 0) | (signs == 0)
        )

    def _design(self) -> Array:
        design = self._whole_design()
        return design if self._is_active is None else design * self._is_active[:, None]

    def _whole_design(self) -> Array:
        outputs = self.space.outputs(self.members)
        return np.concatenate([_background(self.space), outputs]) if self.dense else outputs

    @cached_property
    def _fit(self) -> tuple[Array, Array, Array, Array]:
        """The scores, the ridge penalties, the coefficients and the leave-one-out losses."""
        likelihood, design = self.space.likelihood, self._design()
        if likelihood.loss.is_quadratic and not self.dense:
            ridge = np.full(len(design) + 1, 1e-15 * likelihood.n_rows)
            tests = score_tests(likelihood, design, 0 * likelihood.target, ridge)
            coef = tests[0].coef[None]
            scores = coef[:, 1:] @ design + coef[:, :1]
        else:
            fit = fit_ridge(design.T, likelihood, *self._start())
            scores, ridge, coef = fit.scores, fit.penalty, fit.coef
            tests = score_tests(likelihood, design, scores, ridge)
        self.space.tests.get((self.members, self.dense), lambda: tests)
        return scores, ridge, coef, leave_one_out(likelihood, tests, scores)

    def _start(self) -> tuple[Array, ...]:
        if not (self.dense and self.members):
            return ()
        bare = self.space.models.get(((), True), lambda: LinearModel(self.space, (), True))
        _, ridge, coef, _ = bare._fit
        added = (0, len(self.members))
        fresh = 0.01 if self.space.likelihood.loss.has_dispersion else 1.0
        return np.pad(coef, ((0, 0), added)), np.pad(ridge, added, constant_values=fresh)

    @property
    def scores(self) -> Array:
        """The fitted scores, with a row for each output."""
        return self._fit[0]

    @property
    def held_out_losses(self) -> Array:
        """Each row's leave-one-out loss."""
        return self._fit[3]

    @cached_property
    def held_out_loss(self) -> float:
        """The weighted sum of the leave-one-out losses."""
        return float(self.held_out_losses @ self.space.likelihood.weights)

    @property
    def separates(self) -> bool:
        """Whether, with one output, so many rows are settled that they have no curvature left."""
        (test, *others), likelihood = self.tests(), self.space.likelihood
        if others or likelihood.loss.has_dispersion:
            return False
        return bool((test.weights < 0.05 * test.weights.mean()).sum() > 0.25 * len(test.weights))

    @cached_property
    def is_exact(self) -> bool:
        """Whether it leaves only rounding error, and not by dint of many terms or constants."""
        if self.held_out_loss > 10 * EXACT * self.space.likelihood.null_loss:
            return False
        parts = [part for member in self.members for _, part in member.parts()]
        fitted = sum(part.value is not None and digits(part.value) > 3 for part in parts)
        # A few powers of a column can imitate a smooth curve to eight digits, but not to eleven.
        is_close = self.held_out_loss < 1e-22 * self.space.likelihood.null_loss
        return fitted + len(self.engineered) <= (_MOST_EXACT_PARTS if is_close else 3)

    @property
    def is_precise(self) -> bool:
        """Whether it leaves so little that there may be a law."""
        likelihood = self.space.likelihood
        limit = self.space.settings.precise_share * likelihood.null_loss
        return likelihood.loss.has_dispersion and self.held_out_loss < limit

    @cached_property
    def precision(self) -> float:
        """The factor on the length of formulas."""
        return precision(self.space, self.held_out_loss)

    @cached_property
    def unsupported(self) -> Array:
        """For each member, the part of its gain that rests on too few rows."""
        likelihood, count = self.space.likelihood, len(self.members)
        total = likelihood.bounded_total(self.scores)
        lost = self._losses_without * likelihood.overlap
        gains = likelihood.deviance(total + lost) - likelihood.deviance(total)
        support = member_support(self.tests(), count, self.space.groups)
        return unsupported(self.members, gains, support, self.space)

    @cached_property
    def penalty(self) -> float:
        """The penalty on the formulas."""
        own = model_penalty(self.members, self.space, self.precision, dense=self.dense)
        return own + float(self.unsupported.sum()) + self._cancelling()

    def _cancelling(self) -> float:
        """Charge for terms that are large beside their sum, like x and log(x)."""
        read = {at for one in self.engineered if one not in self.space.given for at in one.columns}
        counted = [not read.isdisjoint(one.columns) for one in self.members]
        squares = np.square(self._fit[2]).sum(axis=0)[len(self._fit[2][0]) - len(counted) :]
        excess = max(squares[counted].sum() / self.score_variance - 0.7, 0)
        return float(
            self.space.settings.cancelling_share * np.log1p(excess) * self.space.likelihood.unit
        )

    @cached_property
    def score_variance(self) -> float:
        """The variance of the fitted scores, over all outputs."""
        return float(self.scores.var(axis=1).sum()) + 1e-9

    @cached_property
    def optimism(self) -> float:
        """By about how much leave-one-out overrates terms that were chosen on the same rows."""
        choices = model_choices(self.members, self.space)
        return self.space.settings.optimism * choices + float(self.unsupported.sum())

    @cached_property
    def objective(self) -> float:
        """What the search minimises: the leave-one-out deviance plus the penalty."""
        return float(self.space.likelihood.deviance(self.held_out_loss)) + self.penalty

    @cached_property
    def _losses_without(self) -> Array:
        first = len(self.tests()[0].coef) - len(self.members)
        return np.array([test.losses_without[first:] for test in self.tests()]).sum(axis=0)  # type: ignore[no-any-return]

    @cached_property
    def by_importance(self) -> list[Expr]:
        """The members, first the one whose removal would lose most."""
        return [self.members[at] for at in np.argsort(-self._losses_without, kind="stable")]

    @cached_property
    def numeric_columns(self) -> list[Expr]:
        """The leading numeric columns: the members' by their worth, and then others."""
        space = self.space
        used = [index for member in self.by_importance for index in member.columns]
        ranked = (space.columns[at] for at in dict.fromkeys([*used, *by_main_effect(space)[:200]]))
        apart = space.task.constraints.adjusted if space.task.constraints else ()
        return [one for one in ranked if not space.is_flag(one) and one.column.name not in apart]

    def slopes(self, rng: random.Random) -> tuple[list[Expr], Array]:
        """Give the terms, and their standardised coefficients in one output that is drawn."""
        coef = self._fit[2][rng.randrange(len(self._fit[2])), 1:]
        raw = raw_columns(self.space) if self.dense else []
        if len(raw) > _DENSE_COLUMNS:  # Those coefficients belong to principal components.
            return [*self.members, raw[0]], np.r_[coef[len(coef) - len(self.members) :], 0.0]
        return [*raw, *self.members], coef

    def tests(self) -> list[ScoreTest]:
        """Give a score test for each output. The members are its last columns."""
        scores, ridge = self._fit[:2]

        def make() -> list[ScoreTest]:
            likelihood = self.space.likelihood
            at = 0 * scores if likelihood.loss.is_quadratic and not self.dense else scores
            return score_tests(likelihood, self._design(), at, ridge)

        return self.space.tests.get((self.members, self.dense), make)  # type: ignore[no-any-return]


def raw_columns(space: Space) -> list[Expr]:
    """List the columns of a dense model: all but reference levels and rare ones."""

    def find() -> list[Expr]:
        columns = [one for one in space.columns if not one.column.is_derived]
        if (constraints := space.task.constraints) is not None:
            columns = list(constraints.plain_columns)
        references, rare = reference_levels(space), rare_levels(space)
        columns = [one for one in columns if one not in references]
        return [one for one in columns if one not in rare] or columns

    return space.memo.get("raw columns", find)  # type: ignore[no-any-return]


def _background(space: Space) -> Array:
    """Give rows that stand for all raw columns together."""

    def find() -> Array:
        columns = space.standard_columns
        if len(raw := raw_columns(space)) < len(columns):
            columns = columns[[one.index for one in raw]]
        if len(columns) <= _DENSE_COLUMNS:
            return columns
        count = min(_DENSE_COLUMNS // 2, max(space.n_rows // 3, 1))
        _, sizes, components = randomized_svd(
            columns.astype(np.float32), count, n_iter=1, random_state=0
        )
        return np.asarray(sizes[:, None] * components, dtype=np.float64)

    return space.memo.get("background", find)  # type: ignore[no-any-return]
