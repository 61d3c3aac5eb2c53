"""Files to DataFrames, and DataFrames to typed numeric columns."""

from .columns import EncodedColumn as EncodedColumn
from .encoder import TableEncoder as TableEncoder
from .files.options import ReadOptions as ReadOptions
from .files.table_file import TableFile as TableFile
from .files.table_file import read_table as read_table
from .inputs import as_table as as_table

__all__: list[str] = []
