"""Round numbers, and what a constant costs to write down."""

import math
from functools import lru_cache

from ..gp.simplify import count_digits, rounded

_NAMED = [
    *(top / 3 for top in (1, 2, 4, 5)),
    *(math.pi * times for times in (0.25, 0.5, 1, 2, 4)),
    *(times / math.pi for times in (0.25, 0.5, 1, 2)),
]
#: Thirds and multiples of pi. They count as simple only where two digits would not do.
_NAMED_DIGITS = dict.fromkeys(map(rounded, _NAMED), 2.2)


def roundest(low: float, high: float) -> float:
    """Give the roundest number from ``low`` up to ``high``, which is left out."""
    if low <= 0 < high or not high - low < 1e300 or max(-low, high) > 1e300:
        return 0.0
    if not low < high:
        return low
    middle, power = (low + high) / 2, math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(power, max(power - 15, -300), -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            if low <= (value := rounded(round(middle / step) * step, 15)) < high:
                return value
    return low


@lru_cache(maxsize=2**12)
def digits(value: float) -> float:
    """Count a constant's digits. A last 5 counts half."""
    if named := _NAMED_DIGITS.get(rounded(abs(value))):
        return named
    count = count_digits(value)
    ends_in_five = f"{abs(value):.11e}".partition("e")[0].rstrip("0").endswith("5")
    return count - 0.5 * (count > 1 and ends_in_five)


def roundings(value: float, tolerance: float) -> list[float]:
    """List simple numbers near a value, down to the digit that the tolerance makes pointless."""
    if not value or not math.isfinite(value):
        return [0.0]
    reach = 4 * tolerance if tolerance < 0.005 * abs(value) else 0.0
    options = [math.copysign(one, value) for one in _NAMED_DIGITS if abs(one - abs(value)) < reach]
    for count in range(1, 13):
        options += [rounded(value, count), rounded(rounded(2 * value, count) / 2)]
        if abs(options[-2] - value) < 0.3 * tolerance:
            break
    return options
