"""Fit a form under any loss, and say how sure its constants are."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from ..data.task import Rows
from ..gp.operators import Array
from ..gp.simplify import rounded
from ..linear.likelihood import Likelihood
from ..losses import SquaredError
from ..losses.cox import Cox
from .form import Form, Levels, constant
from .least_squares import FormFit, fit_form
from .sample import Sample
from .starts import fit_globally

#: Reweighting stops after so many rounds, or when one gains this share of the loss.
_MOST_ROUNDS, _TOLERANCE = 60, 1e-12
#: A constant whose standard error moves the log odds by this much is on its way to infinity.
_LARGEST_REACH = 100.0
#: Residuals below this share of the target's variance are the computer's rounding.
_ROUNDING = 1e-24
#: Cox's likelihood has no intercept, but the least-squares problems that lead to it need one.
_BASELINE = constant("baseline hazard")


@dataclass(frozen=True, eq=False)
class Estimate:
    """A form at the minimum of a loss, as the least-squares problem that the loss is near there."""

    fit: FormFit
    #: In units of one useless constant's gain, and up to a constant.
    deviance: float
    #: None for least squares.
    likelihood: Likelihood | None = None
    groups: Array | None = None

    @property
    def form(self) -> Form:
        """The form with its fitted values."""
        return self.fit.form

    @cached_property
    def dispersion(self) -> float:
        """The variance of the weighted errors."""
        if self.likelihood is not None and not self.likelihood.loss.has_dispersion:
            return 1.0
        squares = max(self.fit.squares, _ROUNDING * self.fit.sample.total)
        return squares / self.fit.spare_rows if self.fit.spare_rows > 0 else math.nan

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the form's vector. With groups it allows for their dependence."""
        fit = self.fit
        inverse, scores = fit.inverse, (fit.jacobian * fit.held_out_residual).T
        if self.likelihood is not None and isinstance(loss := self.likelihood.loss, Cox):
            assert loss.risk_sets is not None
            scores, hessian = loss.risk_sets.derivatives(self._slopes.T, fit.fitted)
            inverse = np.linalg.pinv(hessian, hermitian=True, rcond=1e-14)
        classical = self.dispersion * inverse
        if self.groups is None:
            return classical
        sums = np.zeros((self.groups.max() + 1, len(inverse)))
        np.add.at(sums, self.groups, scores @ inverse)
        robust = sums.T @ sums * (self._freedom + 1) / self._freedom
        # A constant that one group decides fits that group, which hides its error.
        return np.asarray(robust + np.diag((classical - robust).diagonal().clip(min=0)))

    @property
    def _slopes(self) -> Array:
        return np.asarray(self.fit.jacobian / self.fit.sample.roots)

    @property
    def _freedom(self) -> float:
        if self.groups is not None:
            return max(min(len(np.unique(self.groups)) - 1, self.fit.spare_rows), 1)
        is_known = self.likelihood is not None and not self.likelihood.loss.has_dispersion
        return math.inf if is_known else max(self.fit.spare_rows, 1)

    @cached_property
    def undecided(self) -> Array:
        """Marks the values that the rows cannot tell apart, or that have no finite estimate."""
        fit, likelihood = self.fit, self.likelihood
        if likelihood is None or likelihood.loss.has_dispersion:
            return fit.confounded
        if isinstance(likelihood.loss, Cox):  # A shift of all rows changes nothing.
            fit = FormFit(fit.form.edited(fit.form.formula + _BASELINE, {_BASELINE: 0}), fit.sample)
        reach = np.sqrt(np.abs(self.covariance.diagonal())) * np.abs(self._slopes).mean(axis=1)
        return np.asarray(fit.confounded[: len(reach)] | ~(reach < _LARGEST_REACH))

    @property
    def errors(self) -> Array:
        """The standard errors, or NaN for a value that is undecided."""
        return np.where(self.undecided, np.nan, np.sqrt(np.abs(self.covariance.diagonal())))

    @property
    def multiplier(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        return float(stats.t.ppf(0.975, min(self._freedom, 1e9)))

    def rounded(self, share: float) -> Form:
        """Round each value to a share of its standard error, or finer if the curve needs that."""
        fit, vector = self.fit, np.array([rounded(value, 14) for value in self.form.vector])
        units = 2 * share * np.sqrt(self.dispersion * fit.inverse.diagonal())
        digits = -np.floor(np.log10(np.where(units > 0, units, 1e-300).clip(max=1e300)))
        for _ in range(8 * len(vector)):
            values = np.array(list(map(round, vector.tolist(), map(int, digits))))
            trial = FormFit(self.form.at(values), fit.sample)
            moved = np.square(trial.residual - fit.residual).sum()
            if moved < len(vector) * share**2 * self.dispersion:
                return trial.form
            # Constants that make up for each other need more digits than their errors show.
            digits[(np.abs(values - vector) * np.linalg.norm(fit.jacobian, axis=1)).argmax()] += 1
        return self.form.at(vector)


def estimate(
    form: Form, rows: Rows, *, classifies: bool, noise: str = "additive", rough: bool = False
) -> Estimate:
    """Fit a form to numbers, two classes or survival. Constants with no value get a start.

    A ``rough`` fit, from values that are nearly right, stops far within the standard errors.
    """
    weights, tolerance = rows.weights, 1e-3 / len(rows) if rough else _TOLERANCE
    if not classifies and rows.loss in (None, SquaredError()):
        y = rows.y if rows.offset is None else rows.y - rows.offset
        sample = Sample.of(rows.X, y, weights, noise)
        fit = fit_form(form, sample, 20, tolerance) if rough else fit_globally(form, sample)
        return Estimate(fit, deviance_of(sample, fit.squares), groups=rows.groups)
    if classifies:
        likelihood = Likelihood.of(rows.target, 2, weights)
    else:
        likelihood = Likelihood.under(rows.loss, rows.y, weights, rows.offset)
    return _Reweighting(likelihood, rows, tolerance).minimum(form)


def deviance_of(sample: Sample, squares: float) -> float:
    """Give minus twice the log likelihood of a least-squares fit, comparable between noises."""
    squares = max(squares, _ROUNDING * sample.total, 1e-300)
    jacobian = 2 * float(sample.target @ sample.weights) if sample.proportional else 0.0
    return len(sample) * math.log(squares) + jacobian


class _Reweighting:
    """Iteratively reweighted least squares, in which each round is a nonlinear fit."""

    def __init__(self, likelihood: Likelihood, rows: Rows, tolerance: float) -> None:
        self.likelihood, self.groups, self.tolerance = likelihood, rows.groups, tolerance
        self.sample = Sample.of(rows.X, np.zeros(len(rows)), None)

    def _standard(self, scores: Array) -> Array:
        return np.asarray((scores[None] - self.likelihood.origin) / self.likelihood.scale)

    def _total(self, scores: Array) -> float:
        total = self.likelihood.total(self._standard(scores))
        return total if np.isfinite(scores).all() and total < math.inf else math.inf

    def _near(self, standard: Array) -> Sample:
        """Give the least-squares problem that the loss is near some scores."""
        likelihood = self.likelihood
        weights = likelihood.curvature(standard)[0].clip(min=1e-12)
        response = standard[0] + likelihood.residual(standard)[0] / weights
        y = likelihood.origin + likelihood.scale * response
        return replace(self.sample, y=y, weights=weights / likelihood.scale**2)

    def _first_scores(self) -> Array:
        """Start near each row's own target, as a generalised linear model does."""
        likelihood, loss = self.likelihood, self.likelihood.loss
        if isinstance(loss, Cox):
            return likelihood.null_scores
        offset = 0.0 if likelihood.offset is None else likelihood.offset
        mean = loss.inverse_link(likelihood.null_scores + offset)
        share = 0.9 if loss.has_dispersion else 0.5
        return np.asarray(loss.link(share * likelihood.target + (1 - share) * mean) - offset)

    def minimum(self, form: Form) -> Estimate:
        formula = form.formula
        if isinstance(self.likelihood.loss, Cox):
            form = form.edited(formula + _BASELINE, {_BASELINE: 0.0})
        fit = FormFit(form, self.sample)
        if np.isnan(form.vector).any() or self._total(fit.fitted) == math.inf:
            fit = self._descended(fit_globally(form, self._near(self._first_scores())))
            if fit.squares < math.inf:  # The weights at a first minimum may show a better one.
                fit = min(fit, self._descended(fit_globally(form, fit.sample)), key=self._loss)
        else:
            fit = self._descended(fit)
        fit = FormFit(fit.form.edited(formula), fit.sample) if form.formula is not formula else fit
        if (total := self._loss(fit)) < math.inf:
            fit = FormFit(fit.form, self._near(self._standard(fit.fitted)))
            likelihood = self.likelihood
            if likelihood.loss.has_dispersion:
                likelihood = likelihood.calibrated(self._standard(fit.fitted))
            total = float(likelihood.deviance(total))
        return Estimate(fit, total, self.likelihood, self.groups)

    def _loss(self, fit: FormFit) -> float:
        return self._total(fit.fitted)

    def _descended(self, fit: FormFit) -> FormFit:
        total = self._loss(fit)
        for _ in range(_MOST_ROUNDS if total < math.inf else 0):
            sample = self._near(self._standard(fit.fitted))
            start, trial = fit.form.vector, fit_form(fit.form, sample, 10, self.tolerance)
            step = trial.form.vector - start
            for length in 0.5 ** np.arange(1, 12):
                if (lower := self._loss(trial)) <= total:
                    break
                trial = FormFit(fit.form.at(start + length * step), sample)
            else:
                break
            fit, gain, total = trial, total - lower, lower
            if gain <= self.tolerance * max(total, 1e-3):
                break
        return fit


def differing_by_level(
    found: Estimate, levels: Levels, rows: Rows, *, classifies: bool
) -> Estimate:
    """Let one constant after another differ by level, while that pays by Schwarz's criterion."""
    free = [leaf for leaf in found.form.constants if leaf not in found.form.levels]
    # Each constant is one more chance of a lucky split, so naming it has a price too.
    price = (len(levels.labels) - 1) * math.log(len(rows)) + 2 * math.log(len(free) or 1)
    noise = found.fit.sample.noise

    def cost(trial: Estimate) -> float:
        return trial.deviance + price * len(trial.form.levels)

    def is_sound(trial: Estimate) -> bool:
        return trial.deviance < math.inf and not trial.undecided.any()

    while True:
        # A first step may only have stood in for the later ones, so each can be undone.
        form = found.form
        forms = [form.by_level(leaf, None if leaf in form.levels else levels) for leaf in free]
        forms = [form for form in forms if len(form.vector) < len(rows)]
        trials = [estimate(form, rows, classifies=classifies, noise=noise) for form in forms]
        # Soundness takes a decomposition, so only the cheapest are asked.
        bar = cost(found) - 1e-3 if is_sound(found) else math.inf
        cheaper = sorted((trial for trial in trials if cost(trial) < bar), key=cost)
        if (best := next(filter(is_sound, cheaper), None)) is None:
            return found
        found = best
