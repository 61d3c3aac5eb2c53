"""The columns that enter a score with no coefficient: an exposure or trials, and an offset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..data.constraint_options import column_names
from ..gp.operators import Array
from ..losses import Binomial, Loss
from ..losses.choice import link_name
from ..tables import TableEncoder
from ..tables.inputs import Table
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
    #: Whether the exposure counts trials. It multiplies a prediction too, but weighs in a fit.
    has_trials: bool = False

    @classmethod
    def of(
        cls, exposure: Any, offset: Any, loss: Loss, names: Sequence[str], trials: Any = None
    ) -> "Offsets":
        """Check an estimator's parameters against its loss and its table."""
        given = {
            role: column_names(role, [name], names)[0] if isinstance(name, Integral) else name
            for role, name in {"exposure": exposure, "offset": offset, "trials": trials}.items()
        }
        exposure, offset, trials = given.values()
        for role, name in given.items():
            if name is not None and not (isinstance(name, str) and name in names):
                raise ValueError(
                    f"{role} must be the name of a column of X; got {name!r:.60}. The columns are "
                    f"{list_names(names, 10)}."
                )
        if trials is not None and not isinstance(loss, Binomial):
            raise ValueError(f"trials needs the loss 'binomial', not the {loss.name}.")
        if exposure is None and offset is None:
            return cls() if trials is None else cls(trials, None, "log", has_trials=True)
        if link_name(loss) == "logit":
            raise ValueError(f"The {loss.name} takes no exposure or offset, but it takes trials.")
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
        pairs = (
            (self.exposure, "trials" if self.has_trials else "exposure"),
            (self.offset, "offset"),
        )
        return {name: role for name, role in pairs if name is not None}

    def read(self, table: Table, encoder: TableEncoder, *, fitting: bool = False) -> Array | None:
        """Give what each row adds to its score. Only a new row may have no exposure."""
        return self.total(self._readers(table, encoder), fitting=fitting)

    def for_fit(
        self, table: Table, encoder: TableEncoder, y: Array, weights: Array | None
    ) -> tuple[Array, Array | None, Array | None]:
        """Give the target, the weights and the offset that a loss is to see."""
        offset = self.read(table, encoder, fitting=True)
        if not self.has_trials:
            return y, weights, offset
        trials = self.checked_trials(y, self._readers(table, encoder)[0])
        # Whole weights could pass for copies of a share, which would leak between the folds.
        if np.ptp(trials):
            weights = trials / trials.max() * (1 if weights is None else weights / weights.max())
        return y / trials, weights, None

    def trials(self, table: Table, encoder: TableEncoder) -> Array | None:
        """Give each row's trials, if the model has any."""
        return self._readers(table, encoder)[0].values("number") if self.has_trials else None

    @staticmethod
    def checked_trials(successes: Any, reader: ColumnReader) -> Array:
        """Give the trials, if every row's successes lie between 0 and them."""
        trials = reader.values("number")
        rule = "the target counts successes, and must lie between 0 and these trials"
        reader.refuse(np.asarray((successes < 0) | (successes > trials)), rule)
        if not (successes % 1).any() or successes.max() > 1 or trials.max() <= 1:
            return trials
        raise ValueError(
            f"With trials, the target must count successes, but it looks like a share. Multiply "
            f"it by {reader.series.name!r}."
        )

    def _readers(self, table: Table, encoder: TableEncoder) -> list[ColumnReader]:
        return [encoder.reader(encoder.source(table, name)) for name in self.roles]

    def total(self, readers: Iterable[ColumnReader], *, fitting: bool) -> Array | None:
        """Do the same with a reader for each of the roles."""
        total = None
        for reader, role in zip(readers, self.roles.values(), strict=True):
            reader.refuse(reader.missing, f"every row needs its {role}")
            values = reader.values("number")
            if role != "offset":
                rule = f"{'trials' if self.has_trials else 'an exposure'} must be above 0"
                reader.refuse(values <= 0 if fitting else values < 0, rule)
                with np.errstate(divide="ignore"):
                    values = np.log(values)
            elif self.link == "log":
                advice = "an offset is a logarithm under this loss, so give it as the exposure"
                reader.refuse(np.abs(values) > _MOST_LOG, advice)
            total = values if total is None else total + values
        return total
