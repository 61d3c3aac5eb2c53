"""Decide whether a guide takes all raw columns under one ridge, or only the few that matter."""

import numpy as np

from .guide import Guide
from .prices import Prices, raw_price
from .pruning import unearning
from .space import DENSE_COLUMNS
from .terms import Term, is_column


def first_guide(prices: Prices) -> Guide:
    """Fit the raw columns."""
    return with_better_raw_columns(Guide(prices, [], dense=True))


def likely_columns(guide: Guide, count: int) -> list[Term]:
    """List the columns that correlate most with the residual."""
    scores = np.square(guide.space.columns @ guide.screen.residual.T).sum(axis=1)
    return [(column,) for column in np.argsort(-scores, kind="stable")[:count].tolist()]


def with_better_raw_columns(guide: Guide) -> Guide:
    """Try the other treatment of the raw columns, and keep the better one."""
    if guide.dense:
        other = _with_few_columns(guide)
    else:
        other = Guide(guide.prices, guide.engineered, True, guide)
    winner, loser = sorted((guide, other), key=lambda one: one.objective)
    winner.safe_above = winner.objective - (loser.objective - winner.objective) / 4
    return winner


def _with_few_columns(dense: Guide) -> Guide:
    space = dense.space
    bare = Guide(dense.prices, dense.engineered, False, dense)
    if space.n_columns <= DENSE_COLUMNS:
        # The dense fit already holds every column, so elimination can start from it.
        full = dense.spelled_out()
    else:
        full = bare.changed(likely_columns(bare, min(64, max(space.n_rows // 16, 5))))
    if lone := list(filter(space.marks_one_row, full.members)):
        full = full.changed(drop=lone)  # They hide outliers, so the others would look too sure.
    raw = np.array([is_column(term) for term in full.members])
    dropped: list[Term] = []
    for _ in range(3):  # The price of a column depends on how many stay.
        price = raw_price(int(raw.sum()) - len(dropped), space) + space.likelihood.freedom + 1
        before, dropped = dropped, unearning(full, np.where(raw, price, -np.inf))
        if dropped == before:
            break
    return min(bare, full.changed(drop=dropped), key=lambda one: one.objective)
