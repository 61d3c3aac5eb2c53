"""Keep results that depend only on a space and their arguments."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

#: A full memo starts afresh. To track what was used last would cost more than most results do.
_CAPACITY = 100_000
_UNKNOWN = object()


def memoised(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep results in the ``memo`` of the argument named ``space``, or else in the first one's.

    They then go when the fit does. All arguments must be hashable, and given by position.
    """
    names = list(signature(function).parameters)
    at = names.index("space") if "space" in names else 0

    @wraps(function)
    def look_up(*arguments):  # type: ignore[no-untyped-def]
        memo, key = arguments[at].memo, (function, arguments)
        if (result := memo.get(key, _UNKNOWN)) is _UNKNOWN:
            if len(memo) > _CAPACITY:
                memo.clear()
            result = memo[key] = function(*arguments)  # type: ignore[call-arg]
        return result

    return look_up  # type: ignore[return-value]
