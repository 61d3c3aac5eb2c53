import pytest
from sklearn.linear_model import LogisticRegression


@pytest.fixture
def logistic():
    def make(C, **options):
        model = LogisticRegression(**options)  # From scikit-learn 1.10 on, it takes alpha for C.
        return model.set_params(**({"alpha": 1 / C} if "alpha" in model.get_params() else {"C": C}))

    return make
