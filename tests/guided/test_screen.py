"""The screen's shortcuts, against refits and plain loops."""

from itertools import combinations

import numpy as np
import pytest

from few_deap.guided import tiles
from few_deap.guided.appraisal import Appraiser
from few_deap.guided.constants import Tuner
from few_deap.guided.guide import Guide
from few_deap.guided.prices import Prices

MEMBERS = ("x2", "x0 * x3", "x1")
CANDIDATES = ("x0 * x1", "log(x0)", "x1 / x3", "x3 > 2")


def guide_for(lab, members=MEMBERS):
    return Guide(Prices(lab.space), [lab.term(text) for text in members], dense=False)


def least_squares(lab, formulas):
    design = np.column_stack(
        [np.ones(len(lab.y)), *(lab.space.value(lab.term(f)) for f in formulas)]
    )
    return np.linalg.lstsq(design, lab.y)[1][0]


def test_gains_equal_those_of_least_squares_refits(lab):
    joining, swapping, _ = (appraiser := Appraiser(guide_for(lab))).glance(
        [lab.term(text) for text in CANDIDATES]
    )
    before = least_squares(lab, MEMBERS)
    for text, join, swap in zip(CANDIDATES, joining, swapping - appraiser.refunds[0], strict=True):
        joined, swapped = (least_squares(lab, [*kept, text]) for kept in (MEMBERS, ("x2", "x1")))
        assert join == pytest.approx(300 * np.log(before / joined), rel=0.03, abs=0.3)
        assert swap == pytest.approx(300 * np.log(before / swapped), rel=0.03, abs=0.3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_small_gain_in_log_loss_is_near_that_of_a_refit(make_lab, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    logits = np.column_stack([X[:, 2], 0.3 * X[:, 0] * X[:, 1], X[:, 3]])[:, :n_classes]
    lab = make_lab(X, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
    guide, term = guide_for(lab, ["x2", "x3"]), lab.term("x0 * x1")
    before, after = (
        lab.space.likelihood.losses(one.fit.scores).sum() for one in (guide, guide.changed([term]))
    )
    assert before - after > 20
    assert Appraiser(guide).glance([term])[0, 0] == pytest.approx(before - after, rel=0.15)


def test_leave_one_out_equals_leaving_each_row_out(lab):
    guide = guide_for(lab)
    design, target = np.vstack([np.ones(300), guide.design]).T, lab.space.likelihood.target[0]
    errors = []
    for row in range(300):
        rest = np.delete(design, row, axis=0)
        normal = rest.T @ rest + np.diag(guide.fit.penalty)
        coef = np.linalg.solve(normal, rest.T @ np.delete(target, row))
        errors.append(target[row] - np.clip(design[row] @ coef, target.min(), target.max()))
    expected = 300 * np.log(np.mean(np.square(errors)))
    assert guide.screen.leave_one_out() == pytest.approx(expected, abs=0.01)


def test_one_wild_row_earns_a_feature_nothing(make_lab):
    rng = np.random.default_rng(0)
    X, y = rng.uniform(1, 2, (200, 2)), rng.normal(size=200)
    X[0, 0], y[0] = 1e-6, 12.0
    lab = make_lab(X, y)
    appraiser, term = Appraiser(guide_for(lab, ["x1"])), lab.term("1 / x0")
    assert appraiser.glance([term])[0, 0] > 50
    assert appraiser([term])[0].profit < 0


def test_tiles_rank_pairs_as_a_loop_does(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_ROWS", 7)
    rng = np.random.default_rng(0)
    units, residual = rng.normal(size=(30, 1, 100)).astype(np.float32), rng.normal(size=(1, 100))
    expected = sorted(
        combinations(range(30), 2), key=lambda p: -abs((units[p[0]] * units[p[1]] * residual).sum())
    )
    assert tiles.strongest_pairs(units, residual, None, None)[:20] == expected[:20]


@pytest.mark.parametrize(
    ("start", "truth"),
    [
        ("sin(2.7 * x0 * x1)", "sin(3.1 * x0 * x1)"),
        ("x0 * exp(x1)", "x0 * exp(1.7 * x1)"),
        ("x2 > 70", "x2 > 41.5"),
    ],
)
def test_tuning_recovers_round_constants(make_lab, start, truth):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(0, 1.5, (1000, 2)), rng.integers(1000, size=1000) / 10 + 0.05])
    signal = (blank := make_lab(X, X[:, 0])).space.value(blank.term(truth))
    lab = make_lab(X, signal + 0.02 * signal.std() * rng.normal(size=1000))
    tuned = Tuner(lab.space, guide_for(lab, []).screen, None).tuned(lab.term(start))
    assert lab.text(tuned) == truth
