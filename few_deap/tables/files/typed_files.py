"""The bytes of a Parquet, Stata, SPSS or SAS file to a DataFrame, whose rows count from 1."""

import io
import re
from pathlib import Path

import pandas as pd

from ..readers import level_text

#: How a file starts, for each of pyreadstat's readers.
_STARTS = {
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "read_sav": rb"\$FL[23]@",
    "read_sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}


def read_typed(data: bytes, path: Path, encoding: str | None) -> pd.DataFrame | None:
    """Return the table, or None for a file of another format."""
    reader = next((name for name, start in _STARTS.items() if re.match(start, data)), None)
    if reader is not None:
        frame = _read_labelled(data, reader, path.with_suffix(".sas7bcat"), encoding)
    elif data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
        frame = _read_parquet(data)
    else:
        return None
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_labelled(data: bytes, reader: str, catalog: Path, encoding: str | None) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise ValueError(
            "Stata, SPSS and SAS files need pyreadstat: pip install pyreadstat"
        ) from None
    try:
        frame, about = getattr(pyreadstat, reader)(io.BytesIO(data), encoding=encoding)
        if catalog.exists():  # SAS keeps its value labels in a file of their own.
            about.value_labels = pyreadstat.read_sas7bcat(catalog)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ValueError(f"this is not a readable Stata, SPSS or SAS file ({error}).") from None
    for name, label_set in about.variable_to_label.items():
        labels, values = about.value_labels.get(label_set, {}), set(frame[name].dropna())
        # Labels for only the ends of a scale, or for a code among amounts, leave it a number.
        if labels and 2 * len(values.intersection(labels)) > len(values):
            texts = {value: labels.get(value, level_text(value)) for value in values}
            frame[name] = frame[name].map(texts).astype("category")
    return frame


def _read_parquet(data: bytes) -> pd.DataFrame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow") from None
    # The defaults turn integers with a null into floats, and wrap INT96 dates after 2262.
    exact = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        frame = file.read().to_pandas(types_mapper=exact.get)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"this is not a readable Parquet file ({error}).") from None
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame
