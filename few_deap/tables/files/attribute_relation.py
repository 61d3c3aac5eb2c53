"""The lines of an ARFF file to a DataFrame."""

import re

import arff
import pandas as pd

# The library refuses dates and truncates integers, so these cells are left as text.
_SCALAR_TYPE = re.compile(
    r"""^(\s*@attribute\s+(?:'.*?'|".*?"|\S+))\s+(numeric|real|integer|date)\b.*""", re.IGNORECASE
)


def read_arff(lines: list[str]) -> pd.DataFrame:
    """Return the table, indexed by line number. A nominal attribute is a category."""
    try:
        content = arff.load(_SCALAR_TYPE.sub(r"\1 string", line).expandtabs(1) for line in lines)
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"this is not a readable ARFF file ({error}).") from None
    rows = [at for at, line in enumerate(lines, 1) if line.strip()[:1] not in "%@"]
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], rows, list(kinds), dtype=object)
    return frame.astype({name: "category" for name in kinds if kinds[name] != "STRING"})
