"""Any text as LaTeX that compiles with ``amsmath`` alone, under pdfLaTeX too."""

import itertools
import re
import unicodedata
from collections.abc import Callable

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi "
    "Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_SIGNS = {
    **{"≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "±": "pm", "×": "times", "÷": "div"},
    **{"·": "cdot", "→": "rightarrow", "←": "leftarrow", "∞": "infty", "√": "surd"},
    **{"∂": "partial", "∆": "Delta", "µ": "mu", "\\": "backslash", "~": "sim"},
}
_SCRIPTS = "0123456789+-"
# Written for math mode, where LaTeX and MathJax agree on them.
_MATH = {
    **{char: "\\" + char for char in " _{}$%#&"},
    **{char: "{" + char + "}" for char in "<>|"},
    **{char: "{\\" + name + "}" for char, name in (_GREEK | _SIGNS).items()},
    **{"^": r"\hat{\ }", "°": r"{}^{\circ}", "−": "{-}"},
    **{char: "{}^{" + plain + "}" for char, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", _SCRIPTS, strict=True)},
    **{char: "{}_{" + plain + "}" for char, plain in zip("₀₁₂₃₄₅₆₇₈₉₊₋", _SCRIPTS, strict=True)},
}
#: What pdfLaTeX's default fonts have, besides ASCII and the accents below.
_IN_DEFAULT_FONTS = "ßæÆøØœŒłŁıșȘțȚ‘’“”–—…¡¿€£¥¢§©®™‰½¼¾ªº"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_IN_T1_FONTS = "ąĄęĘįĮųŲđĐðÐþÞŋŊ«»‹›„‚"
_LIGATURE = re.compile(r"(?<=[-`',!?])(?=[-`',])")


def escaped(text: str) -> str:
    """Write any text so that math mode shows it, and obeys none of it."""
    text = unicodedata.normalize("NFC", text)
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return "".join(write("".join(run)) for write, run in itertools.groupby(visible, _writer))


def _writer(char: str) -> Callable[[str], str]:
    if char in _MATH or (char.isascii() and char.isalnum()):
        return _as_math
    letter, *marks = list(unicodedata.normalize("NFD", char))
    accented = char < "\u0180" and letter.isascii() and all(mark in _ACCENTS for mark in marks)
    return _as_text if accented or char in _IN_DEFAULT_FONTS else _by_engine


def _as_math(run: str) -> str:
    return "".join(_MATH.get(char, char) for char in run)


def _as_text(run: str) -> str:
    # In one group, a pair such as -- would become one sign.
    return r"\text{" + _LIGATURE.sub(r"}\\text{", run) + "}"


def _by_engine(run: str) -> str:
    """Give a Unicode engine the characters, and pdfLaTeX another font or their code points."""
    fallback = "".join(
        rf"{{\fontencoding{{T1}}\selectfont {char}}}"
        if char in _IN_T1_FONTS
        else f"[U+{ord(char):04X}]"
        for char in run
    )
    return rf"\text{{\ifdefined\Umathchar {run}\else {fallback}\fi}}"
