"""The columns that enter a score with no coefficient: an exposure, and an offset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..data.constraint_options import column_names
from ..gp.operators import Array
from ..losses import Loss
from ..losses.choice import link_name
from ..tables import TableEncoder
from ..tables.inputs import Table, column_at
from ..tables.names import list_names
from ..tables.readers import ColumnReader

#: The exponential of a larger offset, and its square, could overflow.
_MOST_LOG = 100


@dataclass(frozen=True)
class Offsets:
    """The columns' names, and the link on whose scale they are added."""

    exposure: str | None = None
    offset: str | None = None
    link: str | None = None

    @classmethod
    def of(cls, exposure: Any, offset: Any, loss: Loss, names: Sequence[str]) -> "Offsets":
        """Check an estimator's parameters against its loss and its table."""
        exposure, offset = (
            column_names(role, [name], names)[0] if isinstance(name, Integral) else name
            for role, name in (("exposure", exposure), ("offset", offset))
        )
        for role, name in (("exposure", exposure), ("offset", offset)):
            if name is not None and not (isinstance(name, str) and name in names):
                raise ValueError(
                    f"{role} must be the name of a column of X; got {name!r:.60}. The columns are "
                    f"{list_names(names, 10)}."
                )
        if exposure is None and offset is None:
            return cls()
        if exposure == offset:
            raise ValueError(f"Column {offset!r} cannot be both the exposure and the offset.")
        if exposure is not None and link_name(loss) != "log":
            raise ValueError(
                f"exposure needs a loss with a log link, such as 'poisson', not the {loss.name}."
            )
        return cls(exposure, offset, link_name(loss))

    @property
    def roles(self) -> dict[str, str]:
        """What each column is."""
        pairs = ((self.exposure, "exposure"), (self.offset, "offset"))
        return {name: role for name, role in pairs if name is not None}

    def read(self, table: Table, encoder: TableEncoder, *, fitting: bool = False) -> Array | None:
        """Give what each row adds to its score. Only a new row may have no exposure."""
        columns = (column_at(table, encoder.names_.index(name), name) for name in self.roles)
        return self.total(map(encoder.reader, columns), fitting=fitting)

    def total(self, readers: Iterable[ColumnReader], *, fitting: bool) -> Array | None:
        """Do the same with a reader for each of the roles."""
        total = None
        for reader, role in zip(readers, self.roles.values(), strict=True):
            reader.refuse(reader.missing, f"every row needs its {role}")
            values = reader.values("number")
            if role == "exposure":
                reader.refuse(values <= 0 if fitting else values < 0, "an exposure must be above 0")
                with np.errstate(divide="ignore"):
                    values = np.log(values)
            elif self.link == "log":
                advice = "an offset is a logarithm under this loss, so give it as the exposure"
                reader.refuse(np.abs(values) > _MOST_LOG, advice)
            total = values if total is None else total + values
        return total
