"""One column of a file's cells to a typed pandas column."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..columns import are_codes, are_strays
from ..names import clean_text
from .layout import UNCOMPUTED, Cell
from .options import ReadOptions
from .spelled_dates import DATE_ORDERS, read_date
from .spelled_numbers import CURRENCY, read_number, read_plain_numbers

# These mean "no value" among numbers, dates and flags. In text, "NA" may be Namibia.
MISSING_MARKS = frozenset(
    ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."]
)
_MARK_NAMES = {".": "point", ",": "comma"}
_TRUTH = {"true": True, "false": False}


@dataclass
class CellColumn:
    """Reads the cells of one column. Each distinct cell is parsed once."""

    name: str
    cells: Sequence[Cell]
    row_numbers: Sequence[int]
    options: ReadOptions
    #: Returns the decimal marks that the rest of the file points to.
    file_marks: Callable[[], set[str]]
    notes: list[str]

    def read(self, kind: str | None) -> Any:
        """Return an array of the given kind, or else of the kind that the cells suggest."""
        if kind in (None, "number") and not self.options.missing:
            numbers = read_plain_numbers(self.cells, self.options.decimal)
            if numbers is not None:
                return numbers
        if UNCOMPUTED in self._distinct[1]:
            self._refuse(
                UNCOMPUTED, "a formula with no stored value. Recalculate and save the file"
            )
        if kind == "category":
            return self._categories()
        if not self._counts:
            return np.full(len(self.cells), np.nan)
        if kind is None and are_codes(self._counts):
            self.notes.append(
                f"Column {self.name!r} has leading zeros, so it is read as codes. "
                "If it holds amounts, use --numeric."
            )
            return self._categories()
        readers = {"flag": self._flags, "number": self._numbers, "date": self._dates}
        if kind is not None:
            return (readers | {"duration": self._durations})[kind](True)
        for reader in readers.values():
            if (array := reader(False)) is not None:
                return array
        return self._categories()

    @functools.cached_property
    def _distinct(self) -> tuple[Any, list[Cell]]:
        """Each row's position among the distinct cells, and those, with "" for a missing one."""
        codes, cells = pd.factorize(np.array(self.cells, dtype=object))
        cleaned = [clean_text(cell) if isinstance(cell, str) else cell for cell in cells]
        missing = set(map(clean_text, self.options.missing))
        return codes, ["" if str(cell) in missing else cell for cell in cleaned]

    @functools.cached_property
    def _counts(self) -> dict[Cell, int]:
        """How often each value occurs, in the order of the file, leaving out missing marks."""
        counts: dict[Cell, int] = {}
        codes, cells = self._distinct
        for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
            if cell != "" and str(cell).lower() not in MISSING_MARKS:
                counts[cell] = counts.get(cell, 0) + count
        return counts

    def _categories(self) -> pd.Categorical:
        codes, cells = self._distinct
        texts = np.array([str(cell) or None for cell in cells], dtype=object)
        merged, levels = pd.factorize(texts)
        return pd.Categorical.from_codes(merged[codes], levels)

    def _flags(self, required: bool) -> Any:
        truth = _TRUTH | {"1": True, "0": False, "1.0": True, "0.0": False} if required else _TRUTH
        parsed = [truth.get(str(value).lower()) for value in self._counts]
        # True, false and a third word are three categories.
        if (None in parsed and not required) or not self._fit(parsed, "true or false", required):
            return None
        return pd.array(self._spread(parsed), dtype="boolean")

    def _numbers(self, required: bool) -> Any:
        every = {mark: [read_number(value, mark) for value in self._counts] for mark in ".,"}
        parsed = self._choose(every, self.options.decimal, "a number", "--decimal", required)
        if parsed is None:
            return None
        used = {
            found[0].rstrip("."): cell
            for cell in self._counts
            if (found := CURRENCY.search(str(cell)))
        }
        if len(used) > 1:
            usual, odd, *_ = used
            self._refuse(used[odd], f"other rows are in {usual}. Convert them to one currency")
        if "-" in self._distinct[1] and (used or any("(" in str(cell) for cell in self._counts)):
            self.notes.append(
                f"Column {self.name!r} has '-', read as missing. If it is 0, write 0."
            )
        return self._spread(parsed).astype(np.float64)

    def _dates(self, required: bool) -> Any:
        given = self.options.date_order
        every = {
            order: [read_date(value, order, guessing=order != given) for value in self._counts]
            for order in DATE_ORDERS
        }
        parsed = self._choose(every, given, "a date", "--date-order", required)
        if parsed is None:
            return None
        if any(date.tzinfo for date in parsed):
            return self._spread(parsed)  # as objects, since rows may differ in their offset
        return self._spread(parsed).astype("datetime64[us]")

    def _durations(self, required: bool) -> Any:
        def read(value: Cell) -> Any:
            days = read_number(value, self.options.decimal or ".")
            try:
                return pd.Timedelta(value) if days is None else pd.Timedelta(days=days)
            except (ValueError, OverflowError):
                return None

        parsed = [read(value) for value in self._counts]
        self._fit(parsed, "a duration", required)
        return pd.to_timedelta(self._spread(parsed))

    def _choose(
        self, every: dict[str, list[Any]], given: str | None, noun: str, option: str, required: bool
    ) -> list[Any] | None:
        """Return the values under the convention that fits, or None for another kind of column."""
        merged = [
            next((read for read in row if read is not None), None)
            for row in zip(*every.values(), strict=True)
        ]
        if not self._fit(merged, noun, required):
            return None
        allowed = {given: every[given]} if given else every
        fitting = {key: parsed for key, parsed in allowed.items() if None not in parsed}
        if not fitting:
            closest = min(allowed.values(), key=lambda parsed: parsed.count(None))
            rule = f"{option} says" if given else "the other rows do"
            self._refuse(
                list(self._counts)[closest.index(None)],
                f"that does not write {noun} as {rule}. Correct it, or use --categorical",
            )
        rows = zip(self._counts, *fitting.values(), strict=True)
        doubtful = next((value for value, *parsed in rows if len(set(parsed)) > 1), None)
        likely = set(fitting) if doubtful is None else self.file_marks().intersection(fitting)
        if doubtful is not None and len(likely) != 1:
            choices = " or ".join(f"{option} {_MARK_NAMES.get(key, key)}" for key in fitting)
            self._refuse(doubtful, f"it can be read as {noun} in several ways. Use {choices}")
        return fitting[min(likely)]

    def _fit(self, parsed: list[Any], noun: str, required: bool) -> bool:
        """Tell whether every value was understood, and raise if the others must be mistakes."""
        others = [value for value, read in zip(self._counts, parsed, strict=True) if read is None]
        if not others:
            return True
        strays = {value: self._counts[value] for value in others}
        if required or are_strays(
            {x: n for x, n in self._counts.items() if x not in strays}, strays
        ):
            advice = "--missing, --skip-row or --categorical"
            advice = "--missing or --skip-row" if required else advice
            if noun == "a date" and read_number(others[0], ".") is not None:
                advice += ". If it is a spreadsheet's day number, format the column as dates"
            self._refuse(others[0], f"that is not {noun}. Correct it, or use {advice}")
        return False

    def _spread(self, parsed: list[Any]) -> Any:
        """Return each row's parsed value, or None."""
        codes, cells = self._distinct
        meaning = dict(zip(self._counts, parsed, strict=True))
        return np.array([meaning.get(cell) for cell in cells], dtype=object)[codes]

    def _refuse(self, value: Cell, reason: str) -> NoReturn:
        codes, cells = self._distinct
        number = self.row_numbers[int((codes == cells.index(value)).argmax())]
        raise ValueError(f"column {self.name!r} has {value!r:.60} in row {number}: {reason}.")
