"""One column of a file's cells to a typed pandas column."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..columns import are_codes, are_strays
from ..names import clean_text
from .layout import Cell
from .options import ReadOptions
from .spelled_dates import DATE_ORDERS, read_date
from .spelled_numbers import CURRENCIES, read_number, read_plain_numbers

# These mean "no value" among numbers, dates and flags. In text, "NA" may be Namibia.
MISSING_MARKS = frozenset(
    ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."]
)
_TRUTH = {"true": True, "false": False}


class CellColumn:
    """Reads the cells of one column. Each distinct cell is parsed once.

    `file_marks` returns the decimal marks that the rest of the file points to.
    """

    def __init__(
        self,
        name: str,
        cells: Sequence[Cell],
        row_numbers: Sequence[int],
        options: ReadOptions,
        file_marks: Callable[[], set[str]],
        notes: list[str],
    ) -> None:
        self.name, self.cells, self.row_numbers = name, cells, row_numbers
        self.options, self.file_marks, self.notes = options, file_marks, notes

    def read(self, kind: str | None) -> Any:
        """Return an array of the given kind, or else of the kind that the cells suggest."""
        if kind in (None, "number") and not self.options.missing:
            numbers = read_plain_numbers(self.cells, self.options.decimal)
            if numbers is not None:
                return numbers
        if kind == "category":
            return self._categories()
        if not self._values:
            return np.full(len(self.cells), np.nan)
        if kind is None and are_codes(self._values):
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
        codes, cells = self._distinct
        counts: dict[Cell, int] = {}
        for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
            if cell != "" and str(cell).lower() not in MISSING_MARKS:
                counts[cell] = counts.get(cell, 0) + count
        return counts

    @functools.cached_property
    def _values(self) -> list[Cell]:
        return list(self._counts)

    def _categories(self) -> pd.Categorical:
        codes, cells = self._distinct
        texts = np.array([str(cell) or None for cell in cells], dtype=object)
        merged, levels = pd.factorize(texts)
        return pd.Categorical.from_codes(merged[codes], levels)

    def _flags(self, required: bool) -> Any:
        truth = _TRUTH | {"1": True, "0": False, "1.0": True, "0.0": False} if required else _TRUTH
        parsed = [truth.get(str(value).lower()) for value in self._values]
        # True, false and a third word are three categories.
        if (None in parsed and not required) or not self._fit(parsed, "true or false", required):
            return None
        return pd.array(self._spread(parsed), dtype="boolean")

    def _numbers(self, required: bool) -> Any:
        every = {mark: [read_number(value, mark) for value in self._values] for mark in ".,"}
        readings = self._fitting(every, self.options.decimal, "a number", "--decimal", required)
        if not readings:
            return None
        parsed = next(iter(readings.values()))
        if (doubtful := self._first_difference(readings)) is not None:
            likely = self.file_marks()
            if len(likely) != 1:
                self._refuse(
                    doubtful, "its decimal mark is unclear. Use --decimal point or --decimal comma"
                )
            parsed = readings[next(iter(likely))]
        written = "".join(map(str, self._values))
        if len(used := [sign for sign in CURRENCIES if sign in written]) > 1:
            odd = next(value for value in self._values if used[1] in str(value))
            self._refuse(odd, f"other rows are in {used[0]}. Convert them to one currency")
        return self._spread(parsed).astype(np.float64)

    def _dates(self, required: bool) -> Any:
        given = self.options.date_order
        every = {
            order: [read_date(value, order, guessing=order != given) for value in self._values]
            for order in DATE_ORDERS
        }
        readings = self._fitting(every, given, "a date", "--date-order", required)
        if not readings:
            return None
        parsed = next(iter(readings.values()))
        if (doubtful := self._first_difference(readings)) is not None:
            choices = " or ".join(f"--date-order {order}" for order in readings)
            self._refuse(doubtful, f"the order of its parts is unclear. Use {choices}")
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

        parsed = [read(value) for value in self._values]
        self._fit(parsed, "a duration", required)
        return pd.to_timedelta(self._spread(parsed))

    def _fitting(
        self, every: dict[str, list[Any]], given: str | None, noun: str, option: str, required: bool
    ) -> dict[str, list[Any]]:
        """Return the conventions that read every value, or none if the column is something else."""
        merged = [
            next((read for read in row if read is not None), None)
            for row in zip(*every.values(), strict=True)
        ]
        if not self._fit(merged, noun, required):
            return {}
        allowed = {given: every[given]} if given else every
        fitting = {key: parsed for key, parsed in allowed.items() if None not in parsed}
        if not fitting:
            closest = min(allowed.values(), key=lambda parsed: parsed.count(None))
            rule = f"{option} says" if given else "the other rows do"
            self._refuse(
                self._values[closest.index(None)],
                f"that does not write {noun} as {rule}. Correct it, or use --categorical",
            )
        return fitting

    def _first_difference(self, readings: dict[str, list[Any]]) -> Cell | None:
        rows = zip(self._values, *readings.values(), strict=True)
        return next((value for value, *parsed in rows if len(set(parsed)) > 1), None)

    def _fit(self, parsed: list[Any], noun: str, required: bool) -> bool:
        """Tell whether every value was understood, and raise if the others must be mistakes."""
        others = [value for value, read in zip(self._values, parsed, strict=True) if read is None]
        if not others:
            return True
        n_others = sum(self._counts[value] for value in others)
        if required or are_strays(sum(self._counts.values()) - n_others, n_others, len(others)):
            advice = "--missing, --skip-row or --categorical"
            advice = "--missing or --skip-row" if required else advice
            if noun == "a date" and read_number(others[0], ".") is not None:
                advice += ". If it is a spreadsheet's day number, format the column as dates"
            self._refuse(others[0], f"that is not {noun}. Correct it, or use {advice}")
        return False

    def _spread(self, parsed: list[Any]) -> Any:
        """Return each row's parsed value, or None."""
        codes, cells = self._distinct
        meaning = dict(zip(self._values, parsed, strict=True))
        return np.array([meaning.get(cell) for cell in cells], dtype=object)[codes]

    def _refuse(self, value: Cell, reason: str) -> NoReturn:
        codes, cells = self._distinct
        number = self.row_numbers[int((codes == cells.index(value)).argmax())]
        raise ValueError(f"column {self.name!r} has {value!r:.60} in row {number}: {reason}.")
