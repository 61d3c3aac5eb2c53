"""Files to DataFrames, and DataFrames to typed numeric columns."""

from few_deap.tables.columns import EncodedColumn as EncodedColumn
from few_deap.tables.encoder import TableEncoder as TableEncoder
from few_deap.tables.files import TableFile as TableFile
from few_deap.tables.files import read_table as read_table
from few_deap.tables.inputs import as_table as as_table
from few_deap.tables.options import ReadOptions as ReadOptions

__all__: list[str] = []
