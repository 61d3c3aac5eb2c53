"""How the command talks: results to stdout, the rest to stderr, and a mistake as one line."""

import contextlib
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn, TextIO

import click

from .interrupts import second_interrupt_ends

INTERRUPTED, PIPE_CLOSED = 130, 141
# The library's messages start with the name of its parameter.
_PARAMETER = re.compile(
    r"^(initial_features|operators|output_type|fitness|scoring|cv|groups|terms|max_time"
    r"|units|include|adjust_for|monotonic_cst|interaction_cst)\b"
)
_OPTIONS = {"initial_features": "initial-feature", "groups": "group", "units": "unit"}


def tell(text: str) -> None:
    """Write one line of progress or advice."""
    line = " ".join(part.strip() for part in text.splitlines())
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    print(shown, file=sys.stderr, flush=True)


def tell_notes(notes: Iterable[str]) -> None:
    """Say what was assumed about a file."""
    for note in dict.fromkeys(notes):
        tell(f"Note: {note}")


def show(text: str) -> None:
    """Write a result for people, in whatever characters their terminal has."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def show_results(told: str, blocks: Sequence[str], *, quiet: bool) -> None:
    """Write results under a line of the progress, unless the reader has just seen that line."""
    try:
        seen = not quiet and os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        seen = False
    show(("" if seen else f"{told}\n") + "\n" + "\n\n".join(blocks))


@contextlib.contextmanager
def without_bars() -> Iterator[None]:
    """Hide progress bars that show only on a terminal, and pass on whatever else is said."""
    held = io.StringIO()
    try:
        with contextlib.redirect_stderr(held):
            yield
    finally:
        sys.stderr.write(held.getvalue())


class Program(click.Group):
    """A group of commands that ends every mistake with one line and no traceback."""

    def main(self, *args: Any, **options: Any) -> Any:
        """Run a command, and exit with its status."""
        with (
            contextlib.redirect_stderr(_Forgiving(sys.stderr)),
            warnings.catch_warnings(),
            _notes(),
            second_interrupt_ends(tell, INTERRUPTED),
        ):
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = _Warnings()
            try:
                # On Windows click would take an operator's * for a pattern of file names.
                options |= {"standalone_mode": False, "windows_expand_args": False}
                sys.exit(super().main(*args, **options) or 0)
            except click.exceptions.NoArgsIsHelpError as error:
                error.show()
                sys.exit(error.exit_code)
            except click.ClickException as error:
                _fail(error.format_message(), error.exit_code)
            except click.Abort:
                tell("Interrupted.")
                sys.exit(INTERRUPTED)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the chosen command."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _silence(sys.stdout)
            ctx.exit(PIPE_CLOSED)
        except OSError as error:
            named = f"{error.filename}: " if error.filename else ""
            _fail(f"{named}{error.strerror or error}")
        except MemoryError:
            _fail("there is not enough memory. Use fewer rows or columns.")
        except ImportError as error:  # An extra is not installed.
            _fail(str(error))
        except (ValueError, TypeError) as error:
            # Only a column of lists or the like is a TypeError of the user's making.
            if isinstance(error, TypeError) and not str(error).startswith("Column "):
                raise
            _fail(_PARAMETER.sub(_as_option, str(error)))


def _as_option(parameter: re.Match[str]) -> str:
    return "--" + _OPTIONS.get(parameter[0], parameter[0]).replace("_", "-")


def _fail(message: str, status: int = 1) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(status)


def _silence(stream: TextIO) -> None:
    """Send what a stream still holds to nowhere, or Python's last flush would complain."""
    with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell_notes([record.getMessage()])


@contextlib.contextmanager
def _notes() -> Iterator[None]:
    """Show what the library logs."""
    logger, handler = logging.getLogger("few_deap"), _NoteHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Warnings:
    """Shows each warning once, without its source line."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def __call__(self, message: Any, *_: Any, **__: Any) -> None:
        if (text := str(message)) not in self._seen:
            self._seen.add(text)
            tell(f"Warning: {_PARAMETER.sub(_as_option, text)}")


class _Forgiving:
    """A stream for progress. A fit must not be lost because nobody reads it any more."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _silence(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")
