"""Find interactions that give the brood no gradient, by screening all pairs at once."""

import math
import random
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from ..gp.operators import Array
from .guide import Guide
from .leaves import centred, level_tests
from .space import Space, standard_rows
from .terms import Term
from .tiles import strongest_pairs

#: The multiplications that one generation may spend on one screen.
_BUDGET = 4e8
#: Rare values would let a row or two decide.
_CLIP = 3.0
_BLOCK = 256
_RATIO_COLUMNS = 200
_RATIOS = 10


def column_pairs(guide: Guide, width: int, n_jobs: int | None) -> list[tuple[Term, Term]]:
    """Rank pairs of columns, for an interaction of any smooth shape."""
    space = guide.space
    affordable = _affordable_units(guide)
    columns = list(range(space.n_columns))
    if space.n_columns > affordable:
        # The whole table is screened again only when the residual has shrunk by half.
        stage = round(
            math.log2(float(np.square(guide.screen.residual).sum()) / space.n_rows + 1e-3)
        )
        found = space.memo.get(("wide", stage, width), lambda: _wide_screen(guide, width, n_jobs))
        columns = list(dict.fromkeys([*found[: affordable // 3], *_by_main_effect(guide)]))
        columns = sorted(columns[: affordable // 2 + 2])
    count = min(max(affordable // len(columns), 2), 5)
    contrasts = (
        space.memo.get(("contrasts", count), lambda: _contrasts(space, columns, count))
        if len(columns) == space.n_columns
        else _contrasts(space, columns, count)
    )
    pairs = strongest_pairs(contrasts, *_residual_and_variance(guide), n_jobs)
    return [((columns[i],), (columns[j],)) for i, j in pairs]


def unit_pairs(
    guide: Guide, parents: Sequence[Term], rng: random.Random, n_jobs: int | None
) -> list[tuple[Term, Term]]:
    """Rank products of members, columns, levels, and random products of those.

    Pairs of random products reach interactions of up to six columns, such as parity.
    """
    space, room = guide.space, min(_affordable_units(guide), 400)
    columns = [(column,) for column in _by_main_effect(guide)[: room // 2]]
    tests = [
        test
        for column in columns
        if len(space.levels(column)) > 2
        for test in level_tests(column, space)
    ]
    units = [
        *guide.engineered,
        *parents[:10],
        *columns,
        *rng.sample(tests, min(len(tests), room // 4)),
    ]
    units = list(dict.fromkeys(unit for unit in units if type(unit) is tuple))
    outputs = space.outputs(units, keep=True).clip(-_CLIP, _CLIP).astype(np.float32)
    leaves = {*columns, *tests}
    simple = [i for i, unit in enumerate(units) if unit in leaves]
    groups: list[tuple[int, ...]] = [(i,) for i in range(len(units))]
    if len(simple) > 2:
        draws = (rng.sample(simple, rng.choice((2, 2, 3))) for _ in range(room - len(units)))
        groups += dict.fromkeys(tuple(sorted(draw)) for draw in draws)
    padded = np.vstack([outputs, np.ones_like(outputs[:1])])
    products = padded[[(*group, -1, -1)[:3] for group in groups]].prod(axis=1)
    pairs = strongest_pairs(products[:, None], *_residual_and_variance(guide), n_jobs)
    result = []
    for i, j in pairs:
        # A factor on both sides is a square, which for a bool is a constant.
        factors = [units[k] for k in sorted(set(groups[i]) ^ set(groups[j]))]
        if len(factors) > 1:
            result.append((_product(factors[:-1], space), factors[-1]))
    return list(dict.fromkeys(result))


def ratios(guide: Guide) -> list[Term]:
    """List the best ratios of positive columns. A ratio's log is linear, so one screen ranks all.

    Where all columns grow with a row's size, this finds what products of columns cannot.
    """
    space, screen = guide.space, guide.screen

    def positive() -> list[Term]:
        columns = [(column,) for column in _by_main_effect(guide)[:_RATIO_COLUMNS]]
        return [one for one in columns if space.value(one).min() > 0 and not space.levels(one)]

    columns = space.memo.get("positive columns", positive)[: _affordable_units(guide)]
    if len(columns) < 2:
        return []
    logs = np.log([space.value(column) for column in columns])
    products, slopes = screen.normal_equations(logs - logs.mean(axis=1, keepdims=True), None)
    squares = products.diagonal(axis1=1, axis2=2)
    lengths = squares[:, :, None] + squares[:, None] - 2 * products
    floor = 1e-6 * np.abs(squares).mean() + 1e-100
    gains = (np.square(slopes[:, :, None] - slopes[:, None]) / (np.abs(lengths) + floor)).sum(
        axis=0
    )
    result: list[Term] = []
    for _ in range(min(_RATIOS, len(columns) // 2)):
        i, j = np.unravel_index(gains.argmax(), gains.shape)
        gains[[i, j]] = gains[:, [i, j]] = -1
        result += [("div", columns[i], columns[j]), ("div", columns[j], columns[i])]
    return result


def _product(factors: Sequence[Term], space: Space) -> Term:
    """Write a product of centred factors as a formula. For bools that is parity."""
    first, *others = factors
    if not others:
        return first
    if space.has("xor") and all(len(level_tests(factor, space)) == 2 for factor in factors):
        name, links = "xor", [level_tests(factor, space)[0] for factor in factors]
    else:
        name, links = "mul", [centred(factor, space) for factor in factors]
    product = links[0]
    for link in links[1:]:
        product = (name, product, link)
    return product


def _affordable_units(guide: Guide) -> int:
    return max(int(math.sqrt(_BUDGET / max(int(np.count_nonzero(guide.screen.weights)), 500))), 40)


def _by_main_effect(guide: Guide) -> list[int]:
    space = guide.space

    def compute() -> list[int]:
        target = space.likelihood.target * space.likelihood.weights
        return np.argsort(-np.square(space.columns @ target.T).sum(axis=1), kind="stable").tolist()  # type: ignore[no-any-return]

    return space.memo.get("main effects", compute)  # type: ignore[no-any-return]


def _residual_and_variance(guide: Guide) -> tuple[Array, Array]:
    screen = guide.screen
    residual = screen.residual / math.sqrt(guide.fit.noise)
    residual = np.where((screen.weights > 0) | (np.abs(residual) > 0.01), residual, 0.0)
    return residual, (screen.weights + np.square(residual)) / 2


def _wide_screen(guide: Guide, width: int, n_jobs: int | None) -> list[int]:
    """List the columns of the best pairs."""
    space = guide.space
    columns = _by_main_effect(guide)
    if len(columns) > width:
        warnings.warn(
            f"The table has {len(columns):,} columns, so the pair screen covers {width:,}: half "
            "chosen by their own effect, and half at random. See pair_width of guided.varGuided.",
            UserWarning,
            stacklevel=2,
        )
        others = random.Random(space.seed).sample(columns[width // 2 :], width - width // 2)
        columns = columns[: width // 2] + others
    columns = sorted(columns)
    residual = _residual_and_variance(guide)[0]
    residual /= np.linalg.norm(residual, axis=1, keepdims=True) + 1e-300
    pairs = strongest_pairs(_contrasts(space, columns, 2), residual, None, n_jobs)
    return [columns[unit] for pair in pairs for unit in pair]


def _contrasts(space: Space, columns: list[int], count: int) -> Array:
    """Give orthogonal polynomials of each column. A column with few values has few."""
    contrasts = np.zeros((len(columns), count, space.n_rows), dtype=np.float32)
    for start in range(0, len(columns), _BLOCK):
        values = space.columns[columns[start : start + _BLOCK]]
        # Ranks tame heavy tails, but would cost a wide table more than its whole screen.
        values = rankdata(values, axis=1) if len(columns) <= _BLOCK else values.clip(-_CLIP, _CLIP)
        basis = [standard_rows(values)]
        for _ in range(1, count):
            higher = basis[-1] * basis[0]
            higher -= higher.mean(axis=1, keepdims=True)
            for lower in basis:
                higher -= lower * np.einsum("ij,ij->i", higher, lower)[:, None] / space.n_rows
            higher[np.einsum("ij,ij->i", higher, higher) < 1e-6] = 0.0
            basis.append(standard_rows(higher))
        for degree, polynomial in enumerate(basis):
            contrasts[start : start + _BLOCK, degree] = polynomial.clip(-_CLIP, _CLIP)
    used = max(int(contrasts.any(axis=(0, 2)).sum()), 1)
    return contrasts if used == count else np.ascontiguousarray(contrasts[:, :used])
