"""Recover a planted formula, and confirm its coefficient on rows that the search never saw."""

from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from few_deap import FEWRegressor
from few_deap.datasets import make_planted

X, y, (a, b, c) = make_planted("product", n_rows=1000, n_columns=6, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

before = LinearRegression().fit(X_train, y_train)
after = FEWRegressor(random_state=0).fit(X_train, y_train)

print(f"Planted: {a} * {b} * {c}, plus noise")
print(f"Test R2 before: {before.score(X_test, y_test):.3f}")
print(f"Test R2 after:  {after.score(X_test, y_test):.3f}")
print(after.summary())
print(f"\n{after.equation()}\n")
print(after.confirm(X_test, y_test))
