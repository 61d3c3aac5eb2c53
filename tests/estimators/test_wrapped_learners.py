import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, PoissonRegressor, RANSACRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from few_deap import FEWRegressor, load
from few_deap.losses import Poisson, SquaredError
from few_deap.losses.choice import choose_loss

QUICK = {"generations": 0, "population_size": 4, "max_engineered": 0, "random_state": 0}
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 2)), columns=["a", "b"])
Y = 7 + 2 * X.a + 3 * X.b
THROUGH_ZERO = LinearRegression(fit_intercept=False)


def test_ransac_has_the_equation_of_its_inliers(tmp_path):
    y = Y.mask(X.index < 4, 40.0)
    model = FEWRegressor(RANSACRegressor(), include=["a", "b"], **QUICK).fit(X, y)
    model.save(tmp_path / "model.few")
    for one in (model, load(tmp_path / "model.few")):
        slopes = dict(zip(one.get_feature_names_out(), one.coef_, strict=True))
        assert [one.intercept_, slopes["a"], slopes["b"]] == pytest.approx([7, 2, 3])
        assert "3 * b" in one.equation()
        np.testing.assert_allclose(one.predict(X), Y)


def test_ransac_has_the_loss_and_the_limits_of_what_it_wraps():
    assert choose_loss(None, RANSACRegressor(PoissonRegressor())) == Poisson()
    assert choose_loss(None, RANSACRegressor()) == SquaredError()
    model = FEWRegressor(RANSACRegressor(DecisionTreeRegressor()), interaction_cst="pairwise")
    with pytest.raises(ValueError, match="interaction_cst cannot be kept by DecisionTree"):
        model.fit(X, Y)


@pytest.mark.parametrize(
    "learner",
    [
        THROUGH_ZERO,
        make_pipeline(THROUGH_ZERO),
        GridSearchCV(Ridge(fit_intercept=False), {"alpha": [1, 2]}),
        KernelRidge(),
    ],
)
def test_a_learner_with_no_intercept_is_refused(learner):
    with pytest.raises(ValueError, match="has no intercept"):
        FEWRegressor(learner).fit(X, Y)


def test_an_earlier_step_may_supply_the_intercept():
    learner = make_pipeline(PolynomialFeatures(1), THROUGH_ZERO)
    assert FEWRegressor(learner, **QUICK).fit(X, Y).score(X, Y) == pytest.approx(1)
