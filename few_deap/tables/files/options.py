"""The choices that settle what a file leaves open."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. None means "work it out"; each field is an option of the command.

    Rows are numbered from 1, as an editor or a spreadsheet shows them.
    """

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    skip_row: tuple[int, ...] = ()
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How a file wrote a column. It settles what later files leave open. None is unknown."""

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    #: "%", a currency, or "" for bare numbers too large to be shares.
    sign: str | None = None
    #: A year of two digits is the nearest to this one.
    year: int | None = None
    #: "h:m" or "m:s" for what 1:23 means, or "h:m:s" if every duration had three parts.
    clock: str | None = None
