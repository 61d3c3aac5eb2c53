"""One column of a file's cells to a typed pandas column."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..columns import are_codes, are_strays
from ..names import clean_text
from .layout import UNCOMPUTED, Cell
from .options import ReadOptions, Spelling
from .spelled_dates import DATE_ORDERS, clock_form, middle_year, read_date, read_duration
from .spelled_numbers import CURRENCY, read_measured, read_number, read_plain_numbers

# These mean "no value" among numbers, dates and flags. In text, "NA" may be Namibia.
MISSING_MARKS = frozenset(
    ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."]
)
_MARK_NAMES = {".": "point", ",": "comma"}
_TRUTH = {"true": True, "false": False}
#: Beside fewer different numbers than this, "<5" is more likely a category than a limit.
_LEAST_MEASURED = 5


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
    #: What a training file showed. Reading adds what these cells show.
    spelling: Spelling

    def read(self, kind: str | None) -> Any:
        """Return an array of the given kind, or else of the kind that the cells suggest."""
        if kind in (None, "number") and not self.spelling.missing:
            numbers = read_plain_numbers(self.cells, self.options.decimal)
            if numbers is not None and self.spelling.sign != "%":
                self._learn(decimal="." if any("." in str(x) for x in self.cells[:200]) else None)
                self._learn(sign="" if (np.abs(numbers) > 1).any() else None)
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
            self._note(
                "has leading zeros, so it is read as codes. If it holds amounts, use --numeric"
            )
            return self._categories()
        readers = {"flag": self._flags, "number": self._numbers, "date": self._dates}
        readers["duration"] = self._durations
        if kind is not None:
            return readers[kind](True)
        for reader in readers.values():
            if (array := reader(False)) is not None:
                return array
        return self._categories()

    @functools.cached_property
    def _distinct(self) -> tuple[Any, list[Cell]]:
        """Each row's position among the distinct cells, and those, with "" for a missing one."""
        codes, cells = pd.factorize(np.array(self.cells, dtype=object))
        cleaned = [clean_text(cell) if isinstance(cell, str) else cell for cell in cells]
        missing = set(map(clean_text, self.spelling.missing))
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
        flagged = [
            x for x, *read in zip(self._counts, *every.values(), strict=True) if read == [None] * 2
        ]
        if flagged and (required or len(self._counts) - len(flagged) >= _LEAST_MEASURED):
            every = {mark: [read_measured(value, mark) for value in self._counts] for mark in ".,"}
        mark = self._choose(every, self.options.decimal, "a number", "--decimal", required)
        if mark is None:
            return None
        if flagged:
            self._note(
                f"has values such as {flagged[0]!r:.60}. One below a limit is read as half of it, "
                "one above as the limit, and a flag is dropped. To make them gaps, use --missing"
            )
        self._learn(decimal=mark if every["."] != every[","] else None)
        sign = self._sign(dict(zip(self._counts, every[mark], strict=True)))
        if "-" in self._distinct[1] and (sign or any("(" in str(cell) for cell in self._counts)):
            self._note("has '-', read as missing. If it is 0, write 0")
        return self._spread(every[mark]).astype(np.float64)

    def _sign(self, numbers: dict[Cell, Any]) -> str | None:
        """Return the column's currency, if it and any percent sign agree with the fit's."""
        used: dict[str, Cell] = {}
        has_percent = any("%" in str(cell) for cell in numbers)
        for cell, number in numbers.items():
            if found := CURRENCY.search(str(cell)) or re.search("[%％]", str(cell)):
                used.setdefault(found[0].rstrip(".").replace("％", "%"), cell)
            elif abs(number) > 1 or (number and isinstance(cell, str) and has_percent):
                used.setdefault("", cell)
        if self.spelling.sign == "%" and not used:
            self._note("had percentages in the fit. Its numbers are read as shares: 0.5 is 50%")
        known = {} if self.spelling.sign is None else {self.spelling.sign: "the training rows"}
        for sign, cell in used.items():
            for other, rows in (dict.fromkeys(used, "other rows") | known).items():
                if (sign == "%") != (other == "%"):
                    lack = "have a percent sign" if other == "%" else "have no percent sign"
                    self._refuse(cell, f"{rows} {lack}. Write them all alike")
                # "$" may well be the training file's "USD".
                if sign and other not in (sign, "") and (other in used or len(other) == len(sign)):
                    self._refuse(cell, f"{rows} are in {other}. Convert them to one currency")
        self._learn(sign=max(used, default=None))
        return max(used.keys() - {"%"}, default=None)

    def _dates(self, required: bool) -> Any:
        given = self.options.date_order
        every: dict[str, list[Any]] = {
            order: [read_date(value, order, guessing=order != given) for value in self._counts]
            for order in DATE_ORDERS
        }
        if (order := self._choose(every, given, "a date", "--date-order", required)) is None:
            return None
        dates, short = every[order], [not re.search(r"\d{4}", str(x)) for x in self._counts]
        year = self.spelling.year or middle_year([date.year for date in dates], any(short))
        for at in np.flatnonzero(short):
            dates[at] = dates[at].replace(year=(dates[at].year - year + 49) % 100 + year - 49)
        if any(short):
            years = [date.year for date in dates]
            self._note(f"has years of two digits, read as from {min(years)} to {max(years)}")
        telling = any(None in parsed or parsed != every["ymd"] for parsed in every.values())
        self._learn(year=year, date_order=order if telling else None)
        if any(date.tzinfo for date in dates):
            return self._spread(dates)  # as objects, since rows may differ in their offset
        return self._spread(dates).astype("datetime64[us]")

    def _durations(self, required: bool) -> Any:
        known, form = self.spelling.clock, clock_form(self._counts)
        parsed = [read_duration(x, known if form == "h:m" else form) for x in self._counts]
        for at, cell in enumerate(self._counts):  # A workbook holds a duration as days.
            if required and parsed[at] is None and not (known and isinstance(cell, str)):
                days = read_number(cell, self.options.decimal or ".")
                parsed[at] = (
                    pd.Timedelta(days=days) if days is not None and abs(days) < 1e5 else None
                )
        if not self._fit(parsed, "a duration", required):
            return None
        if form == "h:m" and known == "h:m:s":
            self._refuse(next(iter(self._counts)), "write it as h:mm:ss, as the training rows are")
        if form == "h:m" and known is None:
            self._note("is read as hours and minutes. If it is not, use --categorical")
        self._learn(clock=form)
        return pd.to_timedelta(self._spread(parsed))

    def _choose(
        self, every: dict[str, list[Any]], given: str | None, noun: str, option: str, required: bool
    ) -> str | None:
        """Return the convention that fits, or None for another kind of column."""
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
        if doubtful is None:
            return min(fitting)
        likely = self._marks_for(str(doubtful)) if "." in fitting else {self.spelling.date_order}
        if len(found := [key for key in fitting if key in likely]) != 1:
            choices = " or ".join(f"{option} {_MARK_NAMES.get(key, key)}" for key in fitting)
            self._refuse(doubtful, f"it can be read as {noun} in several ways. Use {choices}")
        return found[0]

    def _marks_for(self, doubtful: str) -> set[Any]:
        """Return the likely decimal marks. Money seldom has three decimals."""
        if not CURRENCY.search(doubtful):
            return self.file_marks()
        grouping = {"," if re.search(r"\d\.\d", doubtful) else "."}
        if any(re.fullmatch(r"\D*[1-9]\d\d\D*", str(cell)) for cell in self._counts):
            return grouping
        return self.file_marks() & grouping

    def _learn(self, **shown: Any) -> None:
        unknown = {key: one for key, one in shown.items() if getattr(self.spelling, key) is None}
        self.spelling = replace(self.spelling, **unknown)

    def _note(self, text: str) -> None:
        self.notes.append(f"Column {self.name!r} {text}.")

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
