"""Files to DataFrames, and DataFrames to typed numeric columns."""

from few_deap.tables.columns import EncodedColumn as EncodedColumn
from few_deap.tables.encoder import TableEncoder as TableEncoder
from few_deap.tables.inputs import as_table as as_table

__all__: list[str] = []
