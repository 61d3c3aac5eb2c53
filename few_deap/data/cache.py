"""A cache with a bound."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class BoundedCache(Generic[Value]):
    """Keep the most recently used values. A pickled cache is empty."""

    def __init__(self, capacity: int) -> None:
        self.capacity = max(capacity, 1)
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value for ``key``, computing it if it is not held."""
        # Popping and putting back stays correct when threads share the cache.
        value = self._values.pop(key, None)
        if value is None:
            value = compute()
        self._values[key] = value
        if len(self._values) > self.capacity:
            self._values.popitem(last=False)
        return value

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedCache, (self.capacity,)
