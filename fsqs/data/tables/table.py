"""A table as a file holds it, and as the rest of fsqs sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fsqs.data.tables.cells import Cell
from fsqs.data.tables.limits import check_shape
from fsqs.errors import FsqsError


@dataclass(frozen=True)
class Table:
    """A user's table. `rows`, `texts`, `labels`, `domains` and `row_numbers` have one entry per row."""

    name: str
    columns: list[Cell]  # the header's cells, as given
    rows: list[list[Cell]]  # the cells, as given; each row is as long as the header
    texts: list[str]  # "" where blank
    labels: list[str | None]  # None where blank
    domains: list[str] | None  # None without a domain column
    row_numbers: list[int]  # as a spreadsheet shows them; lines in JSON Lines; else positions from 1
    used: dict[str, str] = field(default_factory=dict)  # "text", "label", "domain" -> the column taken
    source: str = ""
    delimiter: str | None = None  # if the source is delimited text
    title: str | None = None  # if the source is a workbook: the sheet's

    def labelled_rows(self) -> list[int]:
        """Return the positions of the rows that have a label, each of which must have a text."""
        kept = [row for row, label in enumerate(self.labels) if label is not None]
        if not kept:
            raise FsqsError(f"No row of {self.name} has a label. Label a few rows of each class.")
        if empty := [row for row in kept if not self.texts[row]]:
            raise FsqsError(
                f"In {self.name}, {self.name_rows(empty)} a label but no text. Fill in the text or remove the label."
            )
        return kept

    def name_rows(self, rows: Sequence[int]) -> str:
        """Begin a sentence about rows, numbered as the user sees them: "rows 3, 8 have"."""
        numbers = ", ".join(str(self.row_numbers[row]) for row in rows[:5])
        more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
        return f"row {numbers} has" if len(rows) == 1 else f"rows {numbers}{more} have"


@dataclass(frozen=True)
class Sheet:
    """A header and the rows under it, before any column has a meaning. Rows may be empty or ragged."""

    name: str
    columns: list[Cell]
    rows: list[list[Cell]]
    row_numbers: Sequence[int]
    delimiter: str | None = None
    above: Sequence[Sequence[Cell]] = ()  # the rows before the header
    title: str | None = None


def sheet_of_records(
    name: str, records: Sequence[Mapping[str, Cell]], row_numbers: Sequence[int] | None = None
) -> Sheet:
    """Lay out mappings as rows, with columns in order of first appearance and None for a missing key."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    check_shape(name, len(records), len(columns))
    rows = [[record.get(column) for column in columns] for record in records]
    return Sheet(name, columns, rows, row_numbers or range(1, len(rows) + 1))
