"""Use FEW as a step of a Pipeline, and tune it together with the model that follows."""

from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from few_deap import FEWClassifier
from few_deap.datasets import make_epistasis

X, y, pair = make_epistasis(n_rows=800, n_columns=8, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

pipeline = Pipeline(
    [
        ("few", FEWClassifier(generations=2, random_state=0)),
        ("ridge", RidgeClassifier()),
    ]
)
# Each fold runs a search of its own, so the folds' scores are honest.
grid = {"few__max_engineered": [0, 2], "ridge__alpha": [1, 100]}
search = GridSearchCV(pipeline, grid, cv=2).fit(X_train, y_train)

print("True pair:", *pair)
print("Best settings:", search.best_params_)
print("Features:", *search.best_estimator_["few"].get_feature_names_out(), sep="\n  ")
print(f"Test accuracy: {search.score(X_test, y_test):.3f}")
