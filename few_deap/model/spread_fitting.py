"""Learn the spread of a regressor from residuals on rows that its learner did not see."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..data.splits import Fold, sample_rows, shuffled_folds
from ..data.task import Rows, Task
from ..gp.operators import Array
from ..gp.pset import variables
from ..gp.trees import Tree, columns_read, is_raw, size
from ..learners.names import is_default
from ..learners.representation import apply_pipeline
from ..learners.validation import output_matrix, prediction_range, validate
from ..linear.likelihood import effective_weights
from ..losses import Binomial, Tweedie
from ..losses.choice import shifted
from ..tools.ensemble import Ensemble
from .fitted import Fit, Model
from .spread import Driver, Spread, Stabiliser, driver_values

#: With fewer validation rows than the first, all rows validate in turn. The second is plenty.
_FEW_ROWS, _MANY_ROWS = 500, 4000
#: In a wider table the noise follows only the prediction and the features.
_MOST_COLUMNS, _MOST_DRIVERS = 200, 3
#: The chi-square that the prediction needs to drive the noise. A column also pays for its choice.
_PREDICTION_PRICE, _COLUMN_PRICE = 2.5, 5.0
#: A residual counts for at most this many typical ones, so that an outlier does not set the trend.
_OUTLIER = 6.0
#: The rows' worth of squared error that the search takes off the residuals for each chosen node.
_NODE_OPTIMISM = 1.0
_N_QUANTILES = 41


#: Positions in a task's sample, and their predictions.
Predicted = tuple[Array, Array]


def validated(result: Ensemble, baseline: Ensemble) -> dict[Ensemble, Predicted]:
    """Predict held-out rows by a regression's baseline, and by its result if that is no curve."""
    if not result.task.predicts_numbers:
        return {}
    wanted = [result, baseline] if result.curve is None else [baseline]
    with np.errstate(all="ignore"):
        return {ensemble: _held_out(ensemble) for ensemble in wanted}


def learn_spread(
    ensemble: Ensemble, fit: Fit, known: Predicted | None, unsearched: Predicted, trials: Array
) -> Spread:
    """Learn one model's spread. ``known`` is what `validated` gave for it, if anything."""
    with np.errstate(all="ignore"):
        if ensemble.curve is not None:
            own = _fitted(ensemble.task, fit)
        else:
            own = known or _held_out(ensemble)
        return _learn(ensemble, fit, own, unsearched, trials)


def trials_of(rows: Rows, model: Model, table: Any, shares: Array) -> Array:
    """Look up each row's trials by its values, since a task reorders and merges its rows."""
    if not model.target.offsets.has_trials:
        return np.ones(len(rows))
    X, trials = model.encoder.transform(table), model.target.offsets.trials(table, model.encoder)
    given, wanted = (
        pd.util.hash_pandas_object(pd.DataFrame(np.column_stack(parts)), index=False).to_numpy()
        for parts in ([X, shares], [rows.X, rows.y])
    )
    return np.asarray(pd.Series(trials).groupby(given).median().round().clip(lower=1)[wanted])


def _held_out(ensemble: Ensemble) -> Predicted:
    """Give positions in the task's sample, and their predictions by fits on other rows."""
    task = ensemble.task
    rows = np.unique(np.concatenate([test for _, test in task.folds]))
    if len(task.folds) > 1 and ensemble.find_residual and len(task.search) == len(task.sample):
        return rows, task.sample.y[rows] - ensemble.residual[rows, 0]  # The search has these.
    folds = _folds(task, len(rows), is_default(ensemble.learner))
    results = validate(task, ensemble.members, ensemble.learner, None, folds=folds)
    rows, first = np.unique(np.concatenate([one.rows for one in results]), return_index=True)
    return rows, np.concatenate([one.predictions[:, 0] for one in results])[first]


def _fitted(task: Task, fit: Fit) -> Predicted:
    """Give the same for a curve, by its own fit: a learner on its terms would be another model."""
    rng = np.random.default_rng(task.seed)
    some = task.sample[rows := sample_rows(np.arange(len(task.sample)), _MANY_ROWS, None, rng)]
    predicted = apply_pipeline(fit.pipeline, "predict", fit.features.transform(some.X.T, len(rows)))
    return rows, shifted(predicted, some.offset, some.link)


def _folds(task: Task, n_validated: int, is_linear: bool) -> list[Fold]:
    groups, rng = task.sample.groups, np.random.default_rng(task.seed)
    n_units = len(task.sample) if groups is None else len(np.unique(groups))
    if n_validated < _FEW_ROWS and (task.rows_are_independent or groups is not None):
        return shuffled_folds(min(4, n_units), len(task.sample), None, groups, task.seed)
    most = _MANY_ROWS // len(task.folds) + 1
    return [
        (
            sample_rows(a, _MANY_ROWS if is_linear else len(a), None, rng),
            sample_rows(b, most, None, rng),
        )
        for a, b in task.folds
    ]


def _learn(
    ensemble: Ensemble, fit: Fit, own: Predicted, unsearched: Predicted, trials: Array
) -> Spread:
    task, curve, trees = ensemble.task, ensemble.curve, fit.features.trees
    y, weights = task.sample.y * trials, task.sample.weights
    stabiliser = Stabiliser(0.0) if fit.is_proportional else _stabiliser(task, y)
    rows, predicted = own
    weights = effective_weights(None if weights is None else (weights / trials)[rows], len(rows))

    def residuals_of(at: Array, predicted: Array) -> Array:
        seen, expected = (
            stabiliser.forward(x, trials[at]) for x in (y[at], predicted * trials[at])
        )
        return np.asarray(seen - expected)

    residuals, predicted = residuals_of(rows, predicted), predicted * trials[rows]
    numeric = [one for one in variables(task.pset) if one.column.kind in ("number", "flag")]
    numeric = numeric if len(numeric) <= _MOST_COLUMNS else []
    columns = {one.column.name: task.sample.X[rows, one.index] for one in numeric}
    typical = float(np.abs(predicted).mean()) or 1.0
    candidates = [
        *(Driver("magnitude", share * typical) for share in (0.02, 0.3)),
        Driver("prediction", None),
        Driver("trials", None),
        *(Driver("feature", at) for at in range(min(len(trees), _MOST_COLUMNS))),
        *(Driver("column", name) for name in columns),
    ]
    features = output_matrix(task, trees[:_MOST_COLUMNS])[:, rows].T
    values = [driver_values(one, predicted, trials[rows], features, columns) for one in candidates]
    drivers, intercept, sizes = _noise_model(
        np.abs(residuals), candidates, np.array(values), weights
    )

    # The search chose the formulas on these rows too. It cannot have gained more by luck than it
    # gained over the raw columns.
    is_given = curve is not None and curve.source == "form"
    optimism = 0.0 if is_given else _optimism(task, trees) / weights.sum()
    gain = np.abs(residuals_of(*unsearched)).mean() / (np.abs(residuals).mean() + 1e-300)
    factor = min(np.sqrt(1 + optimism), max(gain, 1.0)) * (1 + len(drivers) / weights.sum())
    if curve is not None:  # Each constant shrinks the residuals, and adds error to a new row.
        used = len(curve.form.vector)
        factor *= np.sqrt((weights.sum() + used) / max(weights.sum() - used, 1))
    quantiles, reach = _quantiles(residuals / sizes, weights)
    quantiles = quantiles + (quantiles - np.median(quantiles)) * (factor - 1)
    return Spread(stabiliser, drivers, intercept, np.sort(quantiles), reach, _limits(task))


def _stabiliser(task: Task, y: Array) -> Stabiliser:
    is_whole = bool(np.abs(y - y.round()).max() < 1e-9)
    if isinstance(task.loss, Binomial):
        return Stabiliser(None, is_whole or y.max() > 1)
    if isinstance(task.loss, Tweedie):
        return Stabiliser(max(1 - task.loss.power / 2, 0.0), is_whole and task.loss.power < 2)
    return Stabiliser()


def _limits(task: Task) -> tuple[float, float]:
    """Keep a target's sign, and a share or a percentage within its whole, as clipping does."""
    y = task.all_rows.y
    if isinstance(task.loss, Binomial | Tweedie):
        return 0.0, np.inf
    (low, high), is_share = prediction_range(y), y.min() >= 0 and y.max() in (1, 100)
    is_share = is_share and high == y.max()
    return 0.0 if low >= 0 else -np.inf, high if is_share else 0.0 if high <= 0 else np.inf


def _optimism(task: Task, trees: Sequence[Tree]) -> float:
    """Count the rows' worth of squared error that choosing these terms can take off by luck."""
    chosen = [tree for tree in trees if not task.requires(tree)]
    n_read = len({variable.index for tree in chosen for variable in columns_read(tree)})
    nodes = sum(size(tree) for tree in chosen if not is_raw(tree))
    choice = n_read * np.log(task.sample.X.shape[1] / max(n_read, 1))
    return float(_NODE_OPTIMISM * nodes + 4 * choice)


def _noise_model(
    sizes: Array, candidates: list[Driver], values: Array, weights: Array
) -> tuple[list[Driver], float, Array]:
    """Select drivers forwards by score tests, in a gamma regression of the residuals' sizes."""
    low, high = np.quantile(values, [0.02, 0.98], axis=1)
    values = ((values.T.clip(low, high) - low) / np.where(high > low, high - low, 1)).T
    is_column = np.array([one.kind in ("feature", "column") for one in candidates])
    prices = np.where(is_column, _COLUMN_PRICE + 2 * np.log(is_column.sum()), _PREDICTION_PRICE)
    unit = float(np.average(sizes, weights=weights)) or 1e-300
    sizes, coef, roots = sizes / unit, np.zeros(1), np.sqrt(weights)
    chosen: list[int] = []
    while True:
        design = np.vstack([np.ones(len(sizes)), values[chosen]])
        solver = np.linalg.pinv(design * roots)
        for _ in range(12):
            excess = (sizes / np.exp(coef @ design)).clip(max=_OUTLIER) - 1
            coef += (step := (excess * roots @ solver).clip(-1, 1))
            if np.abs(step).max() < 0.01:
                break
        rest = values * roots - values * roots @ solver @ (design * roots)
        variances = np.square(rest).sum(axis=1) * np.average(np.square(excess), weights=weights)
        gains = np.square(rest @ (excess * roots)) / (variances + 1e-6) - prices
        if gains.max() <= 0 or len(chosen) >= min(_MOST_DRIVERS, weights.sum() // 15):
            break
        chosen.append(best := int(gains.argmax()))
        # A second function of the prediction must earn its place as a column does.
        prices[:3] = prices[:3] if best > 2 else prices.max()
        coef = np.append(coef, 0.0)
    drivers = []
    for at, rise in zip(chosen, coef[1:].tolist(), strict=True):
        slope = rise / float(high[at] - low[at])
        # Noise that is relative stays so beyond the training rows. Any other trend ends there.
        is_open = candidates[at].kind in ("magnitude", "trials") and 0 < slope < 1.5
        top = np.inf if is_open else float(high[at])
        drivers.append(candidates[at]._replace(low=float(low[at]), high=top, slope=slope))
    return drivers, float(coef[0] + np.log(unit)), unit * np.exp(coef @ design)


def _quantiles(residuals: Array, weights: Array) -> tuple[Array, float]:
    """Give quantiles as conformal prediction does: n residuals cut the line into n + 1 parts."""
    order, n_rows = np.argsort(residuals), weights.sum()
    levels = (weights[order].cumsum() + (1 - weights[order]) / 2) / (n_rows + 1)
    reach = float(np.log(max(n_rows, 2)))
    wanted = expit(np.linspace(-reach, reach, _N_QUANTILES))
    return np.interp(wanted, levels, residuals[order]), reach
