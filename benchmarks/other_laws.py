"""Thirty laws from many fields. Twenty may tune the search; the other ten only report."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp
from suites import Law


@dataclass(frozen=True)
class Derivative(Law):
    """One right-hand side of a system of ODEs, seen at 300 points of its trajectories."""

    #: Each variable's derivative. ``ranges`` bounds the starting points.
    system: tuple[str, ...] = ()
    duration: float = 10.0

    def columns(self, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        """Follow three trajectories."""
        symbols = {name: sympy.Symbol(name) for name in self.ranges}
        sides = [sympy.parse_expr(side, symbols) for side in self.system]
        slopes = sympy.lambdify([sympy.Dummy(), list(symbols.values())], sides)
        times = np.linspace(0, self.duration, 100)
        starts = rng.uniform(*np.transpose(list(self.ranges.values())), (3, len(symbols)))
        paths = [solve_ivp(slopes, times[[0, -1]], x, t_eval=times, rtol=1e-8).y for x in starts]
        return pd.DataFrame(np.hstack(paths).T, columns=list(symbols))


def _derivative(name: str, which: int, ranges: dict, *system: str, duration: float) -> Derivative:
    return Derivative(name, system[which], ranges, system=system, duration=duration)


TUNING = [
    Law("michaelis_menten", "4.7*E*S/(S + 0.83)", {"E": (0.5, 2), "S": (0.05, 8)}),
    Law("logistic_growth", "120/(1 + 14*exp(-0.37*t))", {"t": (0, 25)}),
    Law("first_order_decay", "C*exp(-0.231*t)", {"C": (5, 50), "t": (0, 12), "age": (20, 80)}),
    Law("hill_dose", "92*d**1.8/(d**1.8 + 27)", {"d": (0.2, 30)}),
    Law("cobb_douglas", "1.9*K**0.31*L**0.64", {"K": (10, 900), "L": (5, 200), "r": (1, 9)}),
    Law("arrhenius", "c*exp(-2450/T)*8100", {"c": (0.1, 2), "T": (280, 420)}),
    Law("damped_wave", "2.4*exp(-0.3*t)*sin(4.1*t)", {"t": (0, 9)}),
    Law("signed_saddle", "1.3*x*y - 0.7*z**2*x", {"x": (-3, 3), "y": (-2, 2), "z": (-2, 2)}),
    _derivative(
        "lotka_volterra",
        0,
        {"x": (5, 15), "y": (2, 8)},
        *("1.1*x - 0.4*x*y", "0.1*x*y - 0.4*y"),
        duration=20,
    ),
    _derivative(
        "van_der_pol", 1, {"x": (-2, 2), "v": (-2, 2)}, "v", "1.7*(1 - x**2)*v - x", duration=12
    ),
    Law(
        "competitive_inhibition",
        "6.2*S/(S + 1.4*(1 + C/0.5))",
        {"S": (0.1, 10), "C": (0, 3)},
    ),
    Law("gompertz", "85*exp(-3.2*exp(-0.41*t))", {"t": (0, 14)}),
    Law("two_compartments", "31*exp(-1.6*t) + 9*exp(-0.17*t)", {"t": (0, 15)}),
    Law("bertalanffy", "L*(1 - exp(-0.27*t))", {"L": (40, 110), "t": (0.3, 15)}),
    Law("body_surface", "0.0072*W**0.425*H**0.725", {"W": (10, 120), "H": (80, 200), "A": (2, 90)}),
    Law("ricker", "3.4*S*exp(-0.012*S)", {"S": (1, 300)}),
    Law("trade_gravity", "0.8*A*B**0.9/D**1.15", {"A": (1, 500), "B": (1, 500), "D": (50, 9000)}),
    Law("signed_saturation", "2.6*u/sqrt(1 + 0.4*w**2)", {"u": (-4, 4), "w": (-5, 5)}),
    _derivative(
        "lorenz",
        1,
        {"x": (-8, 8), "y": (-8, 8), "z": (15, 30)},
        *("10*(y - x)", "x*(28 - z) - y", "x*y - 2.667*z"),
        duration=5,
    ),
    _derivative(
        "driven_pendulum",
        1,
        {"a": (-3, 3), "w": (-2, 2)},
        *("w", "-0.23*w - 4.9*sin(a)"),
        duration=8,
    ),
]
HELD_OUT = [
    Law("substrate_inhibition", "7.3*S/(0.9 + S + S**2/14)", {"S": (0.1, 40)}),
    Law("freundlich", "2.3*m*C**0.62", {"m": (0.1, 5), "C": (0.5, 80), "pH": (4, 9)}),
    Law("weibull_survival", "exp(-0.04*t**1.7)", {"t": (0.1, 20)}),
    Law("oral_dose", "0.31*D*(exp(-0.12*t) - exp(-0.9*t))", {"D": (50, 400), "t": (0.1, 24)}),
    Law("antoine", "exp(16.4 - 3880/(T - 43))", {"T": (280, 400)}),
    Law("beddington", "1.8*N/(1 + 0.35*N + 0.6*P)", {"N": (0.5, 30), "P": (0.5, 10)}),
    Law("phillips", "e + 5.2/u - 0.8", {"e": (-2, 8), "u": (2, 12), "r": (0, 9)}),
    Law(
        "signed_relaxation", "a + (b - a)*exp(-0.14*t)", {"a": (-9, 9), "b": (-9, 9), "t": (0, 30)}
    ),
    _derivative(
        "brusselator",
        0,
        {"x": (0.5, 3), "y": (0.5, 4)},
        *("1.2 + x**2*y - 3.9*x", "2.9*x - x**2*y"),
        duration=15,
    ),
    _derivative(
        "fitzhugh_nagumo",
        0,
        {"v": (-2, 2), "w": (-1, 1.5)},
        *("v - v**3/3 - w + 0.5", "0.08*(v + 0.7 - 0.8*w)"),
        duration=40,
    ),
]
