"""What every plot shares: its axes, and users' names as plain text."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ..tables.names import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:  # matplotlib is slow to import, and the command may draw nothing.
    Axes = Any

Plot = TypeVar("Plot", bound=Callable[..., Axes])

#: Keeps a `$` in a name from starting mathematics.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_AXES_DOC = """
ax : matplotlib Axes, optional
    Where to draw. By default, on a new figure.

Returns
-------
matplotlib Axes
    The plot."""


def takes_axes(plot: Plot) -> Plot:
    """End a plot's docstring with ``ax`` and the result, which are the same for all."""
    plot.__doc__ = inspect.cleandoc(plot.__doc__ or "") + _AXES_DOC
    return plot


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Give the caller's axes, or those of a new figure of this many inches."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def label(name: Any, length: int = 40) -> str:
    """Write a name for a plot. A long one loses its middle, since ends often tell names apart."""
    text, half = printable(name), length // 2
    return text if len(text) <= length else f"{text[:half]}…{text[1 - half :]}"


def labels(names: Iterable[Any], length: int = 40) -> list[str]:
    """Write several names for a plot."""
    return [label(name, length) for name in names]


def legend(
    ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str, loc: str | None = None
) -> None:
    """Add a legend that shows any name as it is. By default it stands beside the plot."""
    place: Any = {"loc": loc} if loc else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    # matplotlib hides an entry that starts with "_", so the names go in afterwards.
    box = ax.legend(handles, ["?"] * len(names), frameon=False, fontsize="small", **place)
    box.set_title(label(title, 24))
    box.get_title().set(**PLAIN_TEXT)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=label(name, 24), **PLAIN_TEXT)


def name_rows(ax: Axes, names: Iterable[Any], length: int) -> None:
    """Name a chart's horizontal bars, with the first on top."""
    texts = labels(names, length)
    ax.set_yticks(range(len(texts)), texts, **PLAIN_TEXT)
    ax.set_ylim(len(texts) - 0.4, -0.6)


def check_limit(max_features: int | None) -> int | None:
    """Require a positive number of features to show, or None."""
    if max_features is not None and max_features < 1:
        raise ValueError(f"max_features must be at least 1, or None; got {max_features!r}.")
    return max_features


def cut_note(shown: int, total: int) -> str:
    """Say in a title that only some features are shown."""
    return f" (top {shown} of {total} features)" if shown < total else ""
