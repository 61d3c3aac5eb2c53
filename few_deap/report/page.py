"""One HTML file that needs no other, and no network. Every text that enters it is escaped."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

from .._version import __version__
from ..tables.names import printable
from ._drawing import Axes

#: A table as text: its head, then its rows.
Cells = Sequence[Sequence[str]]

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2126; background: #fff; margin: 0 auto;
  max-width: 66rem; padding: 1.5rem 1.25rem 3rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem; line-height: 1.25; margin: .5rem 0 }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; border-bottom: 1px solid #d5dae0 }
p, ul { max-width: 48rem; margin: .6rem 0 }
.scroll { overflow-x: auto; margin: .8rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #e4e8ec; text-align: right;
  vertical-align: top; white-space: nowrap }
th { background: #f3f5f7 }
.text, .code { text-align: left; white-space: pre-wrap; min-width: 8rem }
td.code, p.code { font-family: ui-monospace, monospace; font-size: .9rem; min-width: 13rem }
.plots { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start }
.plots img { width: 32.5rem; max-width: 100% }
.plots img.wide { width: 46rem }
footer { margin-top: 3rem; color: #59636e; font-size: .85rem }
"""
# Text stays text in the pictures, so the browser finds a font for any script.
_DRAWING: Any = {"svg.fonttype": "none", "svg.hashsalt": "few-deap"}


def _escape(text: str) -> str:
    return html.escape(printable(text))


class Page:
    """A report, built from the top down."""

    def __init__(self, title: str) -> None:
        self._title = _escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{_escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{_escape(text)}</p>")

    def code(self, formulas: Sequence[Sequence[str]]) -> None:
        """Add formulas, each as its lines."""
        for lines in formulas:
            text = "\n".join(map(_escape, lines))
            self._parts.append(f'<p class="code">{text}</p>')

    def bullets(self, texts: Sequence[str]) -> None:
        """Add a list."""
        self._parts.append(f"<ul>{''.join(f'<li>{_escape(text)}</li>' for text in texts)}</ul>")

    def table(
        self, cells: Cells, *, text: Collection[int] = (), code: Collection[int] = ()
    ) -> None:
        """Add a table. Its columns hold numbers, but for those at the given positions."""
        kinds = dict.fromkeys(text, ' class="text"') | dict.fromkeys(code, ' class="code"')

        def line(tag: str, row: Sequence[str]) -> str:
            parts = (f"<{tag}{kinds.get(i, '')}>{_escape(x)}</{tag}>" for i, x in enumerate(row))
            return f"<tr>{''.join(parts)}</tr>"

        body = "\n".join(line("td", row) for row in cells[1:])
        self._parts.append(
            f'<div class="scroll"><table><thead>{line("th", cells[0])}</thead>\n'
            f"<tbody>{body}</tbody></table></div>"
        )

    def plots(self, *images: str) -> None:
        """Add results of :func:`picture`, side by side where there is room."""
        self._parts.append(f'<div class="plots">{"".join(images)}</div>')

    def render(self) -> str:
        """Give the whole file."""
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{self._title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
                *self._parts,
                f"<footer>Made by few-deap {__version__}.</footer>\n</body>\n</html>\n",
            ]
        )


def picture(draw: Callable[..., Axes], description: str, width: float, height: float) -> str:
    """Call ``draw(ax=...)`` on a figure of this many inches, and give it as an HTML image."""
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with style.context(["default", _DRAWING]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(ax=figure.subplots())
        figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    wide = ' class="wide"' if width > 7 else ""
    return f'<img{wide} alt="{_escape(description)}" src="{source}">'
