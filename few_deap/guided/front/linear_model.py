"""A linear model of some formulas on the search rows, and what it costs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import order
from ...linear.likelihood import EXACT
from ...linear.ridge import fit_ridge
from ...linear.rounding import digits
from ...linear.score_test import ScoreTest, held_out_scores, score_tests
from ..cost.cost import Cost
from ..space.constraints import required_terms
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space
from .background import Background, raw_columns

_MOST_EXACT_PARTS, _PLANE_COLUMNS = 5, 10


class LinearModel:
    """Some members, alone or beside a background, fitted to the target.

    It is fitted when first asked, and depends only on its formulas. Get it with :meth:`of`.
    """

    def __init__(
        self, space: Space, members: tuple[Expr, ...], background: Background | None
    ) -> None:
        self.space, self.members, self.background = space, members, background
        self.dense = background is not None
        self.engineered = tuple(member for member in members if member.args)
        self.n_terms = len(members) + self.dense * len(raw_columns(space))

    @classmethod
    def of(
        cls, space: Space, members: Sequence[Expr], background: Background | None = None
    ) -> "LinearModel":
        """Give the model of these members and the required terms."""
        if required := required_terms(space):
            members = list({*members, *required})
        if background == Background():  # Its own penalties let a column with a large effect escape.
            members = list(set(members) - set(raw_columns(space)))
        key = tuple(sorted(members, key=order))
        return space.models.get((key, background), lambda: cls(space, key, background))  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearModel) and other.__reduce__() == self.__reduce__()

    def __hash__(self) -> int:
        return hash((self.members, self.background))

    def __reduce__(self) -> tuple[object, ...]:
        return LinearModel, (self.space, self.members, self.background)

    @property
    def terms(self) -> list[Expr]:
        """The members, and the raw columns of a background."""
        return [*self.members, *(raw_columns(self.space) if self.dense else ())]

    @property
    def is_plain_ridge(self) -> bool:
        """Whether it has all raw columns, and no other block."""
        return self.background is not None and not (
            self.background.bends or self.background.products
        )

    def _design(self) -> Array:
        outputs = self.space.outputs(self.members)
        if self.background is None:
            return outputs
        return np.concatenate([self.background.design(self.space)[0], outputs])

    @cached_property
    def _fit(self) -> tuple[Array, Array, Array, Array]:
        """The scores, the ridge penalties, the coefficients and the held-out scores."""
        likelihood, design = self.space.likelihood, self._design()
        is_fixed = self.background is not None and self.background.linear is not None
        if likelihood.loss.is_quadratic and (is_fixed or not self.dense):
            ridge = (
                self._start()[1]
                if is_fixed
                else np.full(len(design) + 1, 1e-15 * likelihood.n_rows)
            )
            tests = score_tests(likelihood, design, 0 * likelihood.target, ridge)
            coef = tests[0].coef[None]
            scores = coef[:, 1:] @ design + coef[:, :1]
        else:
            fit = fit_ridge(design.T, likelihood, *self._start(), tune=not is_fixed)
            scores, ridge, coef = fit.scores, fit.penalty, fit.coef
            tests = score_tests(likelihood, design, scores, ridge)
        self.space.tests.get((self.members, self.background), lambda: tests)
        return scores, ridge, coef, held_out_scores(likelihood, tests, scores, self.space.folds)

    def _start(self) -> tuple[Array, ...]:
        """Give coefficients and penalties to start from, or nothing for a cold start."""
        space, likelihood, added = self.space, self.space.likelihood, (0, len(self.members))
        if self.background is None or (self.background.linear is None and not self.members):
            return ()
        if self.background.linear is None:
            bare = LinearModel(space, (), self.background)
            _, ridge, coef, _ = space.models.get(((), self.background), lambda: bare)._fit
            fresh = 0.01 if likelihood.loss.has_dispersion else 1.0
            return np.pad(coef, ((0, 0), added)), np.pad(ridge, added, constant_values=fresh)
        curvature = likelihood.curvature(likelihood.null_scores).sum(axis=1).mean()
        penalties = np.r_[1e-6, self.background.design(space)[1], np.full(added[1], 0.1)]
        coef = np.zeros((len(likelihood.target), len(penalties)))
        coef[:, 0] = likelihood.intercept
        return coef, penalties * curvature / likelihood.n_rows

    def tests(self) -> list[ScoreTest]:
        """Give a score test for each output. The members are its last columns."""
        scores, ridge = self._fit[:2]

        def make() -> list[ScoreTest]:
            likelihood = self.space.likelihood
            at = 0 * scores if likelihood.loss.is_quadratic else scores
            return score_tests(likelihood, self._design(), at, ridge)

        return self.space.tests.get((self.members, self.background), make)  # type: ignore[no-any-return]

    @property
    def scores(self) -> Array:
        """The fitted scores, with a row for each output."""
        return self._fit[0]

    @property
    def slopes(self) -> Array:
        """The members' standardised coefficients, with a row for each output."""
        coef = self._fit[2]
        return coef[:, coef.shape[1] - len(self.members) :]

    @cached_property
    def held_out_loss(self) -> float:
        """The total loss of fits that each miss a row, or a fold of the groups."""
        likelihood = self.space.likelihood
        return float(likelihood.held_out(self._fit[3]) @ likelihood.weights)

    @property
    def held_out_errors(self) -> Array:
        """Under least squares, each row's standardised error in a fit that misses it."""
        return np.asarray(self.space.likelihood.target[0] - self._fit[3][0])

    @cached_property
    def cost(self) -> Cost:
        """The cost function at this model's level of noise."""
        return Cost.at(self.space, self.held_out_loss)

    def design_effects(self, terms: Sequence[Expr], outputs: Array | None = None) -> Array:
        """Divide terms' robust variances by their classical ones, and give at least 1.

        The robust one is the jackknife's, over rows or groups. So a term that rests on the
        noisiest rows, or that only tells groups apart, has to gain that many times more.
        """
        space, likelihood = self.space, self.space.likelihood
        if not len(terms) or self.held_out_loss < 100 * EXACT * likelihood.null_loss:
            return np.ones(len(terms))
        outputs = space.outputs(terms) if outputs is None else outputs
        # What counts of a formula is where it departs from a plane in the columns.
        if any(term.args for term in terms):
            plane, shares = _plane(space), np.array([[0.99 * bool(term.args)] for term in terms])
            flat = (shares * (outputs @ plane.T)) @ plane
            outputs = np.subtract(outputs, flat, out=flat)
        residuals, variances = self._noise
        squares = np.square(outputs)
        sums = variances @ squares.T
        classical, robust = sums[0], sums[1:]
        for residual in residuals if space.groups is not None else ():
            parts = outputs * residual
            parts -= parts.mean(axis=1, keepdims=True)  # A true effect is in every group.
            robust[0] += np.square(parts @ space.group_rows).sum(axis=1) - squares @ residual**2
        return np.asarray(np.maximum(robust.max(axis=0) / (classical + 1e-300), 1.0))

    @cached_property
    def _noise(self) -> tuple[Array, Array]:
        """The held-out residuals, and each row's variance: expected, seen, and seen on the whole.

        A few noisy rows may agree by chance, which only the trend of the noise gives away.
        """
        likelihood = self.space.likelihood
        residuals = likelihood.residual(self._fit[3])
        expected, seen = (
            likelihood.curvature(self.scores).sum(axis=0),
            np.square(residuals).sum(axis=0),
        )
        if not likelihood.loss.has_dispersion:
            return residuals, np.array([expected, seen])
        expected *= seen.sum() / expected.sum()
        # Noise may grow with the prediction, or on both sides of zero with its size.
        lines = np.vstack([self.scores, np.abs(likelihood.origin / likelihood.scale + self.scores)])
        lines, sizes = standard_rows(lines), np.sqrt(seen / (expected + 1e-300))
        slopes = lines @ sizes / len(sizes)
        steepest = np.abs(slopes).argmax()
        trend = np.square(sizes.mean() + slopes[steepest] * lines[steepest]) * expected
        return residuals, np.array([expected, seen, trend * seen.sum() / (trend.sum() + 1e-300)])

    @cached_property
    def objective(self) -> float:
        """The whole cost: the held-out deviance, and the prices of the members and background."""
        space = self.space
        effects = self.design_effects(self.members)
        deviance = float(space.likelihood.deviance(self.held_out_loss))
        total = deviance + self.cost.model(self.members, effects) + self._background_cost()
        total += self.cancelling
        return float(np.fmin(total, np.inf))

    @property
    def cancelling(self) -> float:
        """The part of the cost that is for terms which cancel."""
        return self.cost.cancelling(self.members, self.slopes, self.scores)

    def _background_cost(self) -> float:
        """Give the code length of the ridge's coefficients, less what held-out rows charge."""
        if self.background is None:
            return 0.0
        tests, settings = self.tests(), self.space.settings
        shares = np.array([test.prior_shares for test in tests]).clip(1e-12, 1)
        shares = shares[:, 1 : shares.shape[1] - len(self.members)]
        occam = float((shares - 1 - np.log(shares)).sum()) / len(tests)
        return (
            settings.ridge_weight * occam
            + settings.block_penalty * self.background.n_departures(self.space)
        )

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
    def by_importance(self) -> list[Expr]:
        """The members, first the one whose removal would lose most."""
        first = len(self.tests()[0].coef) - len(self.members)
        losses = np.array([test.losses_without[first:] for test in self.tests()]).sum(axis=0)
        return [self.members[at] for at in np.argsort(-losses, kind="stable")]

    @cached_property
    def numeric_columns(self) -> list[Expr]:
        """The leading numeric columns: the members' by their worth, and then others."""
        space = self.space
        used = [index for member in self.by_importance for index in member.columns]
        ranked = (space.columns[at] for at in dict.fromkeys([*used, *by_main_effect(space)[:200]]))
        apart = space.task.constraints.adjusted if space.task.constraints else ()
        ranked = (one for one in ranked if one not in space.task.periods)
        return [one for one in ranked if not space.is_flag(one) and one.column.name not in apart]


@memoised
def _plane(space: Space) -> Array:
    """Give an orthonormal basis of the leading columns."""
    leading = by_main_effect(space)[: min(_PLANE_COLUMNS, space.n_rows // 5 + 1)]
    vectors, sizes, _ = np.linalg.svd(space.standard_columns[leading].T, full_matrices=False)
    return np.ascontiguousarray(vectors[:, sizes > 1e-6].T)
