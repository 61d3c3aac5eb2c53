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
