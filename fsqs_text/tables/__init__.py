"""Users' tables of texts: reading them as they were saved, and writing them back with added columns."""

from fsqs_text.tables.formats import SUFFIXES
from fsqs_text.tables.reading import read_table
from fsqs_text.tables.table import Table
from fsqs_text.tables.writing import check_cells, check_output, write_table

__all__ = ["SUFFIXES", "Table", "check_cells", "check_output", "read_table", "write_table"]
