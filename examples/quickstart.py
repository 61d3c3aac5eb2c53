"""Find a formula in a real table, and then a pair of columns that matter only together."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split

from few_deap import FEWClassifier, FEWRegressor
from few_deap.datasets import make_epistasis


def compare(X, y, linear, few):
    """Print the test score of a linear model before and after FEW, and what FEW found."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    print(f"Test score before: {linear.fit(X_train, y_train).score(X_test, y_test):.3f}")
    print(f"Test score after:  {few.fit(X_train, y_train).score(X_test, y_test):.3f}")
    print(few.summary())
    print("\nThe equation of each model on the front:")
    for terms in few.front_["terms"]:
        print(few.at(terms=terms).equation())


print("== LDL cholesterol of 442 patients (Efron and others, 2004). Scores are R2.")
X, _ = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X = X.rename(columns={"s1": "total", "s2": "ldl", "s3": "hdl", "s5": "log_tg"})
compare(X.drop(columns="ldl"), X["ldl"], LinearRegression(), FEWRegressor(random_state=0))

X, y, pair = make_epistasis(n_rows=2000, n_columns=100, noise=0.1, random_state=0)
print(f"\n== Epistasis: only {pair[0]} and {pair[1]} matter, and 10% of the labels are flipped")
compare(X, y, LogisticRegression(), FEWClassifier(random_state=0))
