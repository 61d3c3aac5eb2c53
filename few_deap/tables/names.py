"""Matching column names and text as people retype them, and laying them out."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence

_GAPS = re.compile(r"[\s_]+")


def clean_text(text: str) -> str:
    """Remove the differences that nobody sees: padding, no-break spaces, split accents."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "").strip()


def name_key(name: str) -> str:
    """Return what "Unit Price " and "unit_price" have in common."""
    return _GAPS.sub(" ", clean_text(name)).casefold()


def match_names(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    """Return the available name for each wanted one: itself, or else its only near spelling."""
    exact = set(available)
    taken = exact.intersection(wanted)
    spellings = defaultdict(list)
    for name in available:
        if name not in taken:
            spellings[name_key(name)].append(name)
    found = {}
    for name in dict.fromkeys(wanted):
        matches = [name] if name in exact else spellings.pop(name_key(name), [])
        if len(matches) > 1:
            raise ValueError(f"{name!r} could be any of the columns {list_names(matches)}.")
        found[name] = matches
    if absent := [name for name, matches in found.items() if not matches]:
        unclaimed = [name for name in available if name not in taken]
        close = difflib.get_close_matches(absent[0], unclaimed, n=1, cutoff=0.75)
        advice = f"Did you mean {close[0]!r}?" if close else f"It has {list_names(available)}."
        raise ValueError(f"there is no column {list_names(absent)}. {advice}")
    return [found[name][0] for name in wanted]


def printable(text: object) -> str:
    """Write text on one line, with escapes for what cannot be shown."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def counted(number: int, noun: str) -> str:
    """Write "1 row" or "1,000 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def list_names(names: Sequence[str], limit: int = 12) -> str:
    """Return the first few names, quoted, for a message."""
    shown = ", ".join(f"{name!r:.60}" for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def aligned(cells: Sequence[Sequence[str]], *, text: Collection[int] = ()) -> str:
    """Lay out a table. Its columns hold numbers, but for those at the positions in ``text``."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    left = {position % len(widths) for position in text}
    lines = [
        [x.ljust(widths[i]) if i in left else x.rjust(widths[i]) for i, x in enumerate(row)]
        for row in cells
    ]
    return "\n".join("  ".join(line).rstrip() for line in lines)
