"""The words of a formula, and errors that point at one."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from .operators import KEYWORDS

_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
    | (?P<constant>\{\s*+[^\W\d](?:[^{}`]|`[^`]*+`)*+\})
    | (?P<quoted>`(?:[^`]|``)*+`)
    | (?P<string>"(?:[^"\\]|\\.)*+"|'[^']*+')
    | (?P<symbol>\*\*|[=<>]=|[-+*/<>(),])
    | (?P<word>[^\s`"'*=<>+/(),-]++)
    | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """One word, number, sign or quoted text."""

    kind: str
    text: str
    position: int


class Scanner:
    """A formula's tokens, with the next one last."""

    def __init__(self, formula: str) -> None:
        self.formula = formula
        self.tokens = [Token("end", "", len(formula)), *reversed(list(self._scan()))]

    def _scan(self) -> Iterator[Token]:
        for match in _TOKEN.finditer(self.formula.rstrip()):
            kind = str(match.lastgroup)
            token = Token(kind, match[kind], match.start(kind))
            if token[:2] == ("stray", "="):
                self.fail("unexpected '='; compare with ==", token)
            if kind == "stray":  # Scanning on from every later quote would take quadratic time.
                self.fail(f"the quote {token.text} is never closed", token)
            yield token

    def fail(self, cause: str, token: Token) -> NoReturn:
        """Refuse the formula."""
        shown = self.formula if len(self.formula) <= 120 else self.formula[:117] + "..."
        raise ValueError(
            f"Cannot read the formula {shown!r} at character {token.position + 1}: {cause}."
        )

    def accept(self, symbol: str) -> bool:
        """Take the next token if it is this sign."""
        found = self.tokens[-1][:2] == ("symbol", symbol)
        if found:
            self.tokens.pop()
        return found

    def expect(self, symbol: str) -> None:
        """Take the next token, which must be this sign."""
        if not self.accept(symbol):
            self.fail(f"expected {symbol!r}", self.tokens[-1])

    def name(self, token: Token) -> str:
        """Read a column's name."""
        if token.kind == "quoted":
            return self._unescape(token.text[1:-1].replace("``", "`").replace('"', '\\"'), token)
        if token.kind != "word" or token.text in KEYWORDS:
            found = repr(token.text) if token.text else "the end"
            self.fail(f"expected a column, a number or a function, but found {found}", token)
        return token.text

    def _unescape(self, text: str, token: Token) -> str:
        try:
            return str(json.loads(f'"{text}"', strict=False))
        except ValueError:
            self.fail("write a backslash as two backslashes", token)

    def string(self) -> str:
        """Take the next token, which must be text in quotes."""
        token = self.tokens.pop()
        if token.kind != "string":
            self.fail("expected text in quotes", token)
        return token.text[1:-1] if token.text[0] == "'" else self._unescape(token.text[1:-1], token)

    def accept_words(self, *spellings: str) -> bool:
        """Take the next words if, joined by spaces, they are one of these."""
        for spelling in spellings:
            words = spelling.split()
            ahead = self.tokens[: -len(words) - 1 : -1]
            if [token[:2] for token in ahead] == [("word", word) for word in words]:
                del self.tokens[-len(words) :]
                return True
        return False
