"""The applied tables and SRBench: how each is read, split and scored."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from problems import SUFFIX, Split, in_folder
from sklearn import metrics
from sklearn.model_selection import train_test_split

_NUMBER = re.compile(r"(?<![\w.\"])\d+\.?\d*(e[-+]?\d+)?")


@dataclass(frozen=True)
class AppliedTable:
    """A real table with real names. ``task`` is amount, class, count or survival."""

    path: Path
    name: str
    task: str
    target: str

    @property
    def exposure(self) -> str | None:
        """The column that a count is proportional to."""
        return self.target.partition("/")[2] or None

    @property
    def classification(self) -> bool:
        """Whether the target has classes."""
        return self.task == "class"

    def split(self, seed: int) -> Split:
        """Train on the first three quarters of a seeded order of the rows."""
        X = pd.read_csv(self.path, keep_default_na=False, na_values=[""])
        if "when" in X:
            X["when"] = pd.to_datetime(X["when"])
        if self.task == "survival":
            time, event = map(X.pop, self.target.split("+"))
            y = np.rec.fromarrays([event.astype(bool), time], names=["event", "time"])
        else:
            y = X.pop(self.target.partition("/")[0]).to_numpy()
        train, test = np.split(np.random.RandomState(seed).permutation(len(y)), [3 * len(y) // 4])
        rows = (X.iloc[train], y[train], X.iloc[test], y[test])
        return Split(*rows, self.classification, seed, self.task, self.exposure)

    def score(self, model, split: Split) -> float:
        """Give R², the explained log loss or Poisson deviance, or the concordance."""
        if self.task == "survival":
            return float(model.score(split.X_test, split.y_test))
        return score(split, predict(model, split))


def predict(model, split: Split) -> np.ndarray:
    """Give what `score` needs for the test rows."""
    return (model.predict_proba if split.task == "class" else model.predict)(split.X_test)


def score(split: Split, predicted: np.ndarray) -> float:
    """Give the task's score. With no task it is accuracy, or R²."""
    y = split.y_test
    if split.task == "class":
        return float(metrics.d2_log_loss_score(y, predicted))
    if split.task == "count":
        return float(metrics.d2_tweedie_score(y, np.maximum(predicted, y.mean() / 100), power=1))
    if split.classification:
        return float(metrics.accuracy_score(y, predicted))
    return max(float(metrics.r2_score(y, predicted)), 0 if split.task == "blackbox" else -np.inf)


def applied_tables(folder: Path, names: Sequence[str] = ()) -> list[AppliedTable]:
    """List the tables of a folder that has a tables.csv: those named, or all."""
    tables = {
        row.name: AppliedTable(folder / f"{row.name}.csv.gz", row.name, row.task, row.target)
        for row in pd.read_csv(folder / "tables.csv").itertuples()
    }
    if missing := [name for name in names if name not in tables]:
        raise SystemExit(f"{folder / 'tables.csv'} has no table {missing[0]}.")
    return [tables[name] for name in names or tables]


def agreement(first: Sequence[tuple[str, float]], second: Sequence[tuple[str, float]]) -> float:
    """Add up, over formulas with their constants left out, the smaller of two importances."""
    one, other = (
        pd.Series([share for _, share in fit], [_NUMBER.sub("c", text) for text, _ in fit])
        .groupby(level=0)
        .sum()
        for fit in (first, second)
    )
    return float(np.minimum(*one.align(other, fill_value=0)).sum())


def blackbox_split(path: Path) -> Split:
    """Split a table as SRBench does with its first seed."""
    X = pd.read_csv(path, sep="\t")
    y = X.pop("target").to_numpy()
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=23654)
    return Split(X_train[:10_000], y_train[:10_000], X_test, y_test, False, 0, "blackbox")


@dataclass(frozen=True)
class BlackboxTable:
    """One of SRBench's black-box tables. The seed changes the fit, and not the split."""

    path: Path
    name: str
    classification = False

    def split(self, seed: int) -> Split:
        """Give SRBench's first split."""
        return replace(blackbox_split(self.path), seed=seed)


def blackbox_tables(folder: Path, names: Sequence[str] = ()) -> list[BlackboxTable]:
    """List the tables of a folder: those named, or all."""
    found = in_folder(folder, names)
    return [BlackboxTable(folder / f"{one.name}{SUFFIX}", one.name) for one in found]


def whole_model(model) -> sympy.Expr:
    """Add up a linear model's features in SymPy."""
    terms = [
        term if isinstance(term, sympy.Expr) else sympy.Function("indicator")(term)
        for term in model.to_sympy()
    ]
    return sympy.Add(
        *(float(c) * term for c, term in zip(model.coef_, terms, strict=True))
    ) + float(model.intercept_)


def count_nodes(model) -> int:
    """Count SymPy's nodes in the whole model, as SRBench does."""
    return size(whole_model(model))


@dataclass(frozen=True)
class Law:
    """A known formula, with the range and perhaps the unit of each column."""

    name: str
    formula: str
    ranges: dict[str, Sequence[float]]
    units: dict[str, str] | None = None
    target_unit: str | None = None

    def expression(self) -> sympy.Expr:
        """Read the formula."""
        names = {"arcsin": sympy.asin, "arccos": sympy.acos, "ln": sympy.log}
        return sympy.parse_expr(self.formula, names | {x: sympy.Symbol(x) for x in self.ranges})

    def columns(self, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        """Draw rows uniformly."""
        return pd.DataFrame({x: rng.uniform(*span, n_rows) for x, span in self.ranges.items()})

    def rows(self, n_rows: int, seed: int, noise: float = 0.0) -> tuple[pd.DataFrame, np.ndarray]:
        """Draw rows, and compute the law. The noise is a share of the root mean square of y."""
        rng = np.random.default_rng(seed)
        X = self.columns(n_rows, rng)
        y = _computed(self.expression(), X)
        return X, y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))

    def is_recovered(self, model) -> bool:
        """Tell whether a model differs from the law by a constant or a factor, on fresh rows.

        Constants are rounded to three decimals, and the law's too if that makes them agree. A
        model of at most twice the law's size also counts if it agrees with no rounding.
        """
        if model.features_["size"].sum() > 100:
            return False
        X, _ = self.rows(500, seed=10_000)
        found, truth = whole_model(model), self.expression().evalf()
        forms = [(_rounded(found), truth), (_rounded(found), _rounded(truth))]
        forms += [(found, truth)] * bool(model.features_["size"].sum() <= 2 * size(truth))
        try:
            return any(_agree(_computed(one, X), _computed(other, X)) for one, other in forms)
        except (TypeError, NameError):  # The model has a condition in it.
            return False


def _agree(found: np.ndarray, truth: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        by_constant = np.std(found - truth) < 1e-6 * np.std(truth)
        by_factor = np.std(found / truth) < 1e-6 * abs(np.mean(found / truth))
    return bool(by_constant or by_factor)


def size(expression: sympy.Expr) -> int:
    """Count an expression's nodes."""
    return sum(1 for _ in sympy.preorder_traversal(expression))


def read_laws(path: Path) -> list[Law]:
    """Read one law from each line."""
    return [Law(**json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines()]


def _rounded(expression: sympy.Expr) -> sympy.Expr:
    numbers = expression.atoms(sympy.Float)
    return expression.xreplace({x: sympy.Float(round(float(x), 3)) for x in numbers})


def _computed(expression: sympy.Expr, X: pd.DataFrame) -> np.ndarray:
    function = sympy.lambdify([sympy.Symbol(name) for name in X], expression, dummify=True)
    with np.errstate(all="ignore"):
        return np.zeros(len(X)) + function(*X.to_numpy().T)
