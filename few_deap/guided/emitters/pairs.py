"""Find interactions that have no main effects, by screening all pairs at once."""

import math
import random
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import chain
from ...linear.subsets import normal_equations
from ..front.linear_model import LinearModel
from ..front.rival import Rival
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space
from .atoms import centred, level_tests, matched, positive_columns, smooth_functions
from .base import Candidate, Emitter
from .interactions import product_forms
from .tiles import strongest_pairs

#: The multiplications that one generation may spend on one screen.
_BUDGET = 2e8
#: Rare values would let a row or two decide.
_CLIP = 3.0
_BLOCK, _RATIO_ROWS = 256, 3000


class Pairs(Emitter):
    """Screen all pairs of columns for an interaction of any shape, and combine the best.

    A second screen, on random products, reaches interactions of up to six columns, as in parity. A
    third, on the columns' logs, finds ratios where all columns grow with a row's size.

    Parameters
    ----------
    width : int, default=20_000
        The most columns whose pairs are all screened. A wider table is sampled, with a warning.
    n_jobs : int, optional
        Workers for the tiles of the screen.
    """

    rivals = ("best", "small", "learner")

    def __init__(self, width: int = 20_000, *, n_jobs: int | None = None) -> None:
        self.width, self.n_jobs = width, n_jobs

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        yield from map(Candidate, _ratios(rival.narrowed(_RATIO_ROWS, rng), self.budget(5, rng)))
        if rival.kind == "small":
            return
        # A member may have the right two columns in the wrong form.
        if paired := [one for one in rival.members if len(set(one.columns)) == 2]:
            member = rng.choice(paired)
            first, second = (space.columns[at] for at in sorted(set(member.columns)))
            for form in combinations(first, second, space, bent=False):
                yield Candidate(form, (member,))
        for pairs in (self._column_pairs(rival, rng), self._unit_pairs(rival, parents, rng)):
            # Some lower ranks too, or a stalled search would try the same pairs again.
            tried = pairs[:2] + rng.sample(pairs[2:10], min(self.budget(2, rng), len(pairs[2:10])))
            for rank, pair in enumerate(tried):
                for form in combinations(*pair, space, bent=rank == 0):
                    yield Candidate(form, pair)

    def _column_pairs(self, rival: Rival, rng: random.Random) -> list[tuple[Expr, Expr]]:
        space, affordable = rival.space, _affordable_units(rival)
        columns = list(range(space.n_columns))
        if space.n_columns > affordable:
            found = _first_wide_screen(space, self.width, self.n_jobs)
            if (
                rival.leader.engineered
                and rng.random() < (3 * affordable / space.n_columns) ** 2 / 9
            ):
                found = _wide_screen(rival, self.width, self.n_jobs)
            columns = list(dict.fromkeys([*found[: affordable // 3], *by_main_effect(space)]))
            columns = sorted(columns[: affordable // 2 + 2])
        count = min(max(affordable // len(columns), 2), 4)
        contrasts = space.arrays.get(
            ("contrasts", count, *columns), lambda: _contrasts(space, columns, count)
        )
        pairs = strongest_pairs(contrasts, *_residual_and_variance(rival), self.n_jobs)
        return [(space.columns[columns[i]], space.columns[columns[j]]) for i, j in pairs]

    def _unit_pairs(
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> list[tuple[Expr, Expr]]:
        """Rank products of members, flags, levels, and random products of the last two."""
        space, room = rival.space, min(_affordable_units(rival), 400)
        columns = [space.columns[at] for at in by_main_effect(space)[: room // 2]]
        tests = [
            t for one in columns if len(space.levels(one)) > 2 for t in level_tests(one, space)
        ]
        simple = [*columns, *rng.sample(tests, min(len(tests), room // 4))]
        if sum(map(space.is_flag, simple)) < 3:  # Other emitters build up products of numbers.
            room = min(room, 80)
        units = list(
            dict.fromkeys(
                [*simple, *rival.leader.engineered, *rng.sample(parents, min(len(parents), 10))]
            )
        )
        outputs = space.outputs(units, np.float32).clip(-_CLIP, _CLIP)
        groups: list[tuple[int, ...]] = [(i,) for i in range(len(units))]
        if len(simple) > 2:
            draws = (
                rng.sample(range(len(simple)), rng.choice((2, 2, 3)))
                for _ in range(room - len(units))
            )
            groups += dict.fromkeys(tuple(sorted(draw)) for draw in draws)
        padded = np.vstack([outputs, np.ones_like(outputs[:1])])
        a, b, c = np.array([(*group, -1, -1)[:3] for group in groups]).T
        products = padded[a] * padded[b] * padded[c]
        pairs = strongest_pairs(products[:, None], *_residual_and_variance(rival), self.n_jobs)
        result = []
        for i, j in pairs[:12]:
            # A factor on both sides is a square, which for a flag is a constant.
            factors = [units[k] for k in sorted(set(groups[i]) ^ set(groups[j]))]
            if len(factors) > 1:
                result.append((_product(factors[:-1], space), factors[-1]))
        return list(dict.fromkeys(result))


def _ratios(rival: Rival, count: int) -> Iterator[Expr]:
    """Rank all ratios of positive columns. A ratio's log is linear, so one screen does it."""
    space, columns = rival.space, positive_columns(rival.space)
    if len(columns) < 2:
        return
    (gram,), slopes = normal_equations(rival.tests, _centred_logs(space))
    squares = gram.diagonal()
    lengths = np.abs(squares[:, None] + squares - 2 * gram) + 1e-6 * squares.mean() + 1e-100
    gains = np.square(slopes.T - slopes) / lengths
    for _ in range(min(count, len(columns) // 2)):
        i, j = sorted(np.unravel_index(gains.argmax(), gains.shape))
        gains[[i, j]] = gains[:, [i, j]] = -1
        yield from (columns[i] / columns[j], columns[j] / columns[i])
        yield call("log", columns[i] / columns[j])


@memoised
def _centred_logs(space: Space) -> Array:
    logs = np.log(space.table[[column.index for column in positive_columns(space)]])
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def combinations(first: Expr, second: Expr, space: Space, *, bent: bool) -> list[Expr]:
    """Apply each operator to two formulas or their tests, and with ``bent`` a function on top."""
    forms = product_forms(first, second, space)
    if space.is_flag(first) and space.is_flag(second):
        return forms
    left, right = (_tests(one, space) for one in (first, second))
    forms += [call("xor", a, b) for a in left[:3] for b in right[:3]]
    forms += [call("and_", a, b) for a in left for b in right]
    if space.is_flag(first) or space.is_flag(second):
        return forms
    alike = matched(second, first, space)
    inner = [first * second, first / second, second / first, first + alike, first - alike]
    forms += [
        *inner[1:3],
        *(call(name, first, second) for name in ("gt", "max", "min") if alike is second),
    ]
    forms += [call("eq", first, second)] * bool(space.levels(first) and space.levels(second))
    own = [one for name, one in space.operators.items() if name not in space.names]
    forms += [
        call(one, *pair)
        for one in own
        if len(one.inputs) == 2
        for pair in ((first, second), (second, first))
    ]
    for one in inner if bent else ():
        forms += [smooth_functions(one, space)[-1], call("square", centred(one, space))]
        forms += [call("abs", centred(one, space)), call("gt", one, space.spread(one)[0])]
    return forms


def _tests(expr: Expr, space: Space) -> list[Expr]:
    tests = level_tests(expr, space)
    if 0 < len(tests) <= 3:
        return tests
    return [call(name, expr, space.spread(expr)[0]) for name in ("gt", "le")]


def _product(factors: Sequence[Expr], space: Space) -> Expr:
    """Write a product of centred factors as a formula. For flags that is parity."""
    if len(factors) == 1:
        return factors[0]
    if "xor" in space.names and all(map(space.is_flag, factors)):
        return chain("xor", [level_tests(factor, space)[0] for factor in factors])
    return chain("mul", [centred(factor, space) for factor in factors])


def _wide_screen(rival: Rival, width: int, n_jobs: int | None) -> list[int]:
    """List the columns of the best pairs in the whole table."""
    space = rival.space
    columns = by_main_effect(space)
    if len(columns) > width:
        warnings.warn(
            f"The table has {len(columns):,} columns, so the pair screen covers {width:,}: "
            "half chosen by their own effect, and half at random. See pair_width of "
            "guided.varGuided.",
            UserWarning,
            stacklevel=2,
        )
        others = random.Random(space.task.seed).sample(columns[width // 2 :], width - width // 2)
        columns = columns[: width // 2] + others
    columns = sorted(columns)
    residual = _residual_and_variance(rival)[0]
    residual /= np.linalg.norm(residual, axis=1, keepdims=True) + 1e-300
    pairs = strongest_pairs(_contrasts(space, columns, 2), residual, None, n_jobs)
    return [columns[unit] for pair in pairs for unit in pair]


@memoised
def _first_wide_screen(space: Space, width: int, n_jobs: int | None) -> list[int]:
    """Screen against a rival that depends only on the task, so that the result can be kept."""
    columns = [space.columns[at] for at in by_main_effect(space)[: min(10, space.n_rows // 20)]]
    return _wide_screen(Rival.of("best", LinearModel.of(space, columns)), width, n_jobs)


def _affordable_units(rival: Rival) -> int:
    cells = sum(len(test.roots) for test in rival.tests)
    return max(int(math.sqrt(_BUDGET / max(cells, 500))), 40)


def _residual_and_variance(rival: Rival) -> tuple[Array, Array]:
    residual, weights = rival.residual, np.zeros_like(rival.residual)
    for own, test in zip(weights, rival.tests, strict=True):
        own[test.rows] = test.weights
    if rival.space.likelihood.loss.has_dispersion:
        residual = residual * math.sqrt(weights.sum() / (np.square(residual).sum() + 1e-200))
    return residual.copy(), (weights + np.square(residual)) / 2


def _contrasts(space: Space, columns: list[int], count: int) -> Array:
    """Give orthogonal polynomials of each column. A column with few values has few."""
    contrasts = np.zeros((len(columns), count, space.n_rows), dtype=np.float32)
    for start in range(0, len(columns), _BLOCK):
        values = space.standard_columns[columns[start : start + _BLOCK]]
        # Ranks tame heavy tails, but would cost a wide table more than its whole screen.
        values = rankdata(values, axis=1) if len(columns) <= 32 else values.clip(-_CLIP, _CLIP)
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
