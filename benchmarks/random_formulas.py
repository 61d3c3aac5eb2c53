"""Random formulas with no constants, as problems that no search was written for."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sympy

N_COLUMNS = 6
_BINARY = {"+": 3, "-": 2, "*": 4, "/": 3}
_UNARY = ("sin", "cos", "exp", "log", "sqrt", "square")
_SYMBOLS = sympy.symbols(f"x:{N_COLUMNS}", positive=True)


@dataclass(frozen=True)
class RandomFormula:
    """A formula of columns that are uniform from 1 to 3."""

    text: str
    nodes: int

    def rows(self, n_rows: int, seed: int, high: float = 3) -> tuple[pd.DataFrame, np.ndarray]:
        """Draw columns, and compute the formula."""
        X = np.random.default_rng(seed).uniform(1, high, (n_rows, N_COLUMNS))
        with np.errstate(all="ignore"):
            y = sympy.lambdify(_SYMBOLS, _parsed(self.text))(*X.T)
        return pd.DataFrame(X, columns=[symbol.name for symbol in _SYMBOLS]), y

    def is_recovered(self, predict: Callable, nodes: int) -> bool:
        """Tell whether a model is exact on fresh rows, and has at most twice the nodes.

        The rows reach up to 4, where a polynomial that only imitates the formula gives itself away.
        """
        X, y = self.rows(2000, seed=1, high=4)
        usable = np.abs(y) < 100 * np.nanmedian(np.abs(y))
        X, y = X[usable], y[usable]
        exact = np.mean(np.square(predict(X) - y)) < 1e-9 * y.var()
        return bool(exact and nodes <= 2 * self.nodes)


def random_formula(seed: int, least: int = 9, most: int = 15) -> RandomFormula:
    """Draw a formula whose number of nodes lies between the limits."""
    rng = random.Random(seed)
    nodes = rng.randint(least, most)
    while True:
        formula = RandomFormula(_grow(nodes, rng, inside=False), nodes)
        if _is_fair(formula):
            return formula


def _grow(nodes: int, rng: random.Random, *, inside: bool) -> str:
    """Grow a tree of an exact size. No function stands directly inside another."""
    if nodes == 1:
        return rng.choice(_SYMBOLS).name
    if nodes == 2 or (not inside and rng.random() < 0.25):
        name, argument = rng.choice(_UNARY), _grow(nodes - 1, rng, inside=True)
        return f"({argument})**2" if name == "square" else f"{name}({argument})"
    left = rng.randint(1, nodes - 2)
    (symbol,) = rng.choices(list(_BINARY), list(_BINARY.values()))
    first, second = (_grow(count, rng, inside=False) for count in (left, nodes - 1 - left))
    return f"({first} {symbol} {second})"


def _parsed(text: str) -> sympy.Expr:
    return sympy.parse_expr(text, {symbol.name: symbol for symbol in _SYMBOLS})


def _is_fair(formula: RandomFormula) -> bool:
    """Refuse formulas that cancel, have poles, or oscillate faster than rows can show."""
    expression = _parsed(formula.text)
    if len(expression.free_symbols) < 3 or sympy.count_ops(expression) < formula.nodes // 2:
        return False
    if expression.has(sympy.I, sympy.zoo, sympy.nan):
        return False
    X, y = formula.rows(20_000, seed=2)
    if not np.isfinite(y).all() or np.abs(y).max() > 1e6:
        return False
    for wave in expression.atoms(sympy.sin, sympy.cos):
        if np.ptp(sympy.lambdify(_SYMBOLS, wave.args[0])(*X.to_numpy().T)) > 20:
            return False
    return bool(np.abs(y - y.mean()).max() < 15 * y.std())
