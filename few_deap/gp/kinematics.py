"""Functions of four-vectors and of periodic columns.

Each vector is four arguments: pt, eta, phi and mass. ``to_python`` copies these functions, so each
uses nothing but NumPy.
"""

from typing import Any

import numpy as np


def mass(*parts: Any) -> Any:
    """Give the invariant mass of a sum."""
    pt, eta, phi, rest = (np.array(parts[at::4]) for at in range(4))
    energy = np.hypot(pt * np.cosh(eta), rest).sum(axis=0)
    momentum = np.array([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)]).sum(axis=1)
    return np.sqrt(np.maximum(energy**2 - (momentum**2).sum(axis=0), 0))


def mt(*parts: Any) -> Any:
    """Give the transverse mass: the mass that the sum would have if every eta were 0."""
    pt, _, phi, rest = (np.array(parts[at::4]) for at in range(4))
    momentum = np.hypot((pt * np.cos(phi)).sum(axis=0), (pt * np.sin(phi)).sum(axis=0))
    return np.sqrt(np.maximum(np.hypot(pt, rest).sum(axis=0) ** 2 - momentum**2, 0))


def pt(*parts: Any) -> Any:
    """Give the transverse momentum of a sum."""
    size, phi = np.array(parts[::4]), np.array(parts[2::4])
    return np.hypot((size * np.cos(phi)).sum(axis=0), (size * np.sin(phi)).sum(axis=0))


def delta_eta(*parts: Any) -> Any:
    """Give the distance in pseudorapidity."""
    return np.abs(parts[1] - parts[5])


def delta_phi(*parts: Any) -> Any:
    """Give the angle between two azimuths, from 0 to pi."""
    return np.abs((parts[2] - parts[6] + np.pi) % (2 * np.pi) - np.pi)


def delta_r(*parts: Any) -> Any:
    """Give the distance in pseudorapidity and azimuth."""
    return np.hypot(parts[1] - parts[5], (parts[2] - parts[6] + np.pi) % (2 * np.pi) - np.pi)


def delta(first: Any, second: Any, period: Any) -> Any:
    """Give the distance between two points of a cycle, the shorter way round."""
    return np.abs((first - second + period / 2) % period - period / 2)
