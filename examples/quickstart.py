"""Learn features for a real table, then for a problem in which no single column tells anything."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from few_deap import FEWClassifier
from few_deap.datasets import make_epistasis


def compare(X, y):
    """Print the test accuracy of a logistic regression before and after FEW, and the formulas."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    before = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
    after = FEWClassifier(random_state=0).fit(X_train, y_train)
    print(f"Test accuracy before: {before.score(X_test, y_test):.3f} on {X.shape[1]} columns")
    print(f"Test accuracy after:  {after.score(X_test, y_test):.3f}")
    print(after.summary())


print("== Iris: a real table, on which a formula is kept only if it beats the raw columns")
compare(*load_iris(return_X_y=True, as_frame=True))

X, y, pair = make_epistasis(n_rows=2000, n_columns=100, noise=0.1, random_state=0)
print(f"\n== Epistasis: only {pair[0]} and {pair[1]} matter, and 10% of the labels are flipped")
compare(X, y)
