"""Options that name columns: from the user's table to the columns that the search sees."""

from collections.abc import Mapping
from typing import Any

from ..tables import TableEncoder


def column_options(model: Any, encoder: TableEncoder) -> dict[str, Any]:
    """Give arguments for ``make_toolbox``, without the columns that the encoder left out."""
    units = model.units
    if isinstance(units, Mapping):
        # A column may be constant but for its gaps, and then only they are encoded.
        varying = {one.source for one in encoder.columns_ if one.kind != "missing"}
        idle = set(encoder.names_) - varying
        units = {name: unit for name, unit in units.items() if str(name) not in idle}
    return {"units": units, "target_unit": getattr(model, "target_unit", None)}
