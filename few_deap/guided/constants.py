"""Tune the constants of a formula against the guide's residual, and round them."""

import numpy as np

from ..gp.operators import Array
from .prices import CONSTANT, OPERATOR
from .screen import Removal, Screen
from .space import Space, standard_rows
from .terms import COMPARISONS, Path, Term, at, is_operator, replaced, rounded, shifted, subterms

_STEPS = 6
_DAMPINGS = np.array([1e-6, 1e-2, 0.3, 3.0])
_NEW_CONSTANTS = 3
_GRID = 14
_TAKE_OFFSET = ("mul", "div", "sin", "cos", "log", "sqrt", "square", "cube")
_TAKE_SCALE = ("sin", "cos", "exp")


class Tuner:
    """Tunes terms that would join the guide after a removal."""

    def __init__(self, space: Space, screen: Screen, removal: Removal | None) -> None:
        self.space, self.screen, self.removal = space, screen, removal

    def tuned(self, term: Term) -> Term:
        """Move a term's cut points, fit its other constants, and add those that pay."""
        self.space.value(term, keep=True)
        for path, part in list(subterms(term)):
            if is_operator(part) and part[0] in COMPARISONS and type(part[2]) is float:
                term = self._with_best_cut(term, path)
        return self._fitted(term) if self.space.has("add") and self.space.has("mul") else term

    def gains(self, template: Term, settings: Array) -> Array:
        """Give the gain of each row of settings for a template's slots."""
        projection = self.screen.project(standard_rows(self._values(template, settings)))
        return np.asarray(self.screen.deviance(projection.explained(self.removal)))

    def _values(self, template: Term, settings: Array) -> Array:
        return np.array(self.space.value(template, slots=settings.T[:, :, None]), ndmin=2)

    def _with_best_cut(self, term: Term, path: Path) -> Term:
        _, operand, old = at(term, path)
        values = np.sort(np.atleast_1d(self.space.value(operand, keep=True)))
        if not np.isfinite(values).all() or values[0] == values[-1]:
            return term
        template = replaced(term, (*path, 2), "0")
        knots = [p for p, part in subterms(template) if part == shifted(operand, -old) and old]
        for knot in knots:  # A hinge bends where it is cut.
            template = replaced(template, knot, ("sub", operand, "0"))
        cuts, low, high = np.array([old]), 0, len(values) - 1
        for _ in range(4):
            grid = values[np.linspace(low, high, _GRID).astype(int)]
            cuts = np.unique([*grid, *cuts[:1]])
            gains = self.gains(template, cuts[:, None])
            best = int(gains.argmax())
            low = int(values.searchsorted(cuts[max(best - 1, 0)], side="right"))
            high = int(values.searchsorted(cuts[min(best + 1, len(cuts) - 1)])) - 1
            cuts = cuts[best:]
            if low > high or values[low] == values[high]:
                break
        # Every cut up to the next value splits the rows alike, and the middle is the safest.
        if at(term, path)[0] in ("gt", "le"):
            beyond = values[min(values.searchsorted(cuts[0], side="right"), len(values) - 1)]
        else:
            beyond = values[max(values.searchsorted(cuts[0]) - 1, 0)]
        whole = cuts[0] == round(cuts[0]) and abs(beyond - cuts[0]) <= 1
        return self._rounded(template, cuts[:1] if whole else (cuts[:1] + beyond) / 2, {})

    def _fitted(self, term: Term) -> Term:
        slots = _Slots(self.space)
        template = slots.opened(term, None, 0)
        if not slots.values:
            return term
        theta, steps = np.array(slots.values), np.array(slots.steps)
        matrix, right = self._linearised(template, theta, steps)
        active = self._worth_fitting(matrix, right, slots.optional)
        if not active:
            return term
        gain = self.gains(template, theta[None])[0]
        template = _filled(
            template,
            {str(i): float(v) for i, v in enumerate(theta)}
            | {str(slot): str(i) for i, slot in enumerate(active)},
        )
        neutral = {i: theta[slot] for i, slot in enumerate(active) if slot in slots.optional}
        theta, steps, matrix, right = (
            theta[active],
            steps[active],
            matrix[np.ix_(active, active)],
            right[active],
        )
        for _ in range(_STEPS):  # Levenberg-Marquardt, with several dampings tried at once.
            damped = matrix + _DAMPINGS[:, None, None] * np.diag(matrix.diagonal() + 1e-12)
            trials = theta + steps * np.linalg.solve(damped, right[:, None])[:, :, 0]
            gains = self.gains(template, trials)
            progress = gains.max() - gain
            if progress > 0:
                theta, gain = trials[gains.argmax()], gains.max()
            if not progress > 0.5:
                break
            matrix, right = self._linearised(template, theta, steps)
        return self._rounded(template, theta, neutral)

    def _linearised(self, template: Term, theta: Array, steps: Array) -> tuple[Array, Array]:
        """Give the Gauss-Newton system, with the feature's own coefficients projected out."""
        values = self._values(template, theta + 1e-5 * np.vstack([0 * steps, np.diag(steps)]))
        with np.errstate(all="ignore"):
            values[1:] = (values[1:] - values[0]) * 1e5
            values -= values.mean(axis=1, keepdims=True)
            values /= values[0].std()
        values[~(np.abs(values).max(axis=1) < 1e50)] = 0.0
        products, slopes = self.screen.normal_equations(values, self.removal)
        own, cross = products[:, 0, 0].clip(min=0) + self.screen.ridge, products[:, 0, 1:]
        coef = slopes[:, 0] / own
        partial = products[:, 1:, 1:] - cross[:, :, None] * cross[:, None] / own[:, None, None]
        matrix = np.einsum("k,kij->ij", coef**2, partial)
        # Keeps the system solvable where a constant changes nothing.
        floor = 1e-9 * np.abs(np.einsum("k,kii->i", coef**2, products[:, 1:, 1:])) + 1e-12
        np.fill_diagonal(matrix, matrix.diagonal().clip(min=0) + floor)
        return matrix, coef @ (slopes[:, 1:] - cross * coef[:, None])

    def _worth_fitting(self, matrix: Array, right: Array, optional: set[int]) -> list[int]:
        def explained(slots: list[int]) -> float:
            return float(right[slots] @ np.linalg.solve(matrix[np.ix_(slots, slots)], right[slots]))

        active = [slot for slot in range(len(right)) if slot not in optional]
        for _ in range(min(_NEW_CONSTANTS, len(optional))):
            before = explained(active)
            gains = {slot: explained([*active, slot]) for slot in sorted(optional - set(active))}
            best = max(gains, key=gains.__getitem__)
            if not (gains[best] - before) / self.screen.fit.noise > CONSTANT:
                break
            active.append(best)
        return active

    def _rounded(self, template: Term, theta: Array, neutral: dict[int, float]) -> Term:
        """Give each constant as few digits as the gain allows, or none if it does not pay."""
        theta = theta.copy()
        for slot in reversed(range(len(theta))):
            options = [neutral.get(slot, 0.0), 1.0, -1.0]
            options += [rounded(theta[slot], digits) for digits in (1, 2, 3, 4, 6, 9, 15)]
            charges = np.array([0, 0, 0, *(CONSTANT / 2 + 0.7 * np.arange(7))])
            charges[0] -= OPERATOR * (slot in neutral)
            trials = np.tile(theta, (len(options), 1))
            trials[:, slot] = options
            theta = trials[(self.gains(template, trials) - charges).argmax()]
        return _filled(template, {str(slot): float(value) for slot, value in enumerate(theta)})


class _Slots:
    """Opens a slot for each constant that has a gradient, and for each that could be added."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.values: list[float] = []
        self.steps: list[float] = []
        self.optional: set[int] = set()

    def opened(self, term: Term, parent: Term | None, position: int) -> Term:
        if type(term) is float:
            additive = parent is not None and parent[0] in ("add", "sub")
            step = self.space.spread(parent)[1] if additive else abs(term) or 1.0
            return self._slot(term, step, optional=False)
        if self.space.is_bool(term):
            return term
        result = term
        if is_operator(term):
            result = (term[0], *(self.opened(term[i], term, i) for i in range(1, len(term))))
        if parent is None or any(type(part) is float for part in parent[1:]):
            return result
        with_constant = is_operator(term) and any(type(part) is float for part in term[1:])
        name, own = parent[0], term[0] if with_constant else None
        summand = name in ("add", "sub") and position == 2
        if (name in _TAKE_SCALE or summand) and own != "mul" and not (own and name in _TAKE_SCALE):
            result = ("mul", self._slot(1.0, 1.0, optional=True), result)
        if name in _TAKE_OFFSET and own not in ("add", "sub") and (own or term[0] != name):
            result = ("add", result, self._slot(0.0, self.space.spread(term)[1], optional=True))
        return result

    def _slot(self, value: float, step: float, *, optional: bool) -> str:
        if optional:
            self.optional.add(len(self.values))
        self.values.append(value)
        self.steps.append(step)
        return str(len(self.values) - 1)


def _filled(template: Term, values: dict[str, float | str]) -> Term:
    """Fill slots, and take out the operators that then do nothing."""
    if not is_operator(template):
        return values[template] if type(template) is str else template
    term = (template[0], *(_filled(part, values) for part in template[1:]))
    if term[0] == "add" and term[2] == 0.0:
        return term[1]
    return term[2] if term[0] == "mul" and term[1] == 1.0 else term
