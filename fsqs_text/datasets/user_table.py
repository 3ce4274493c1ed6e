"""A user's table as a dataset."""

from collections.abc import Sequence

from fsqs.data.pool import Pool
from fsqs.data.tables import Table, read_table
from fsqs.errors import FsqsError
from fsqs.tracks import DataRequest
from fsqs_text.datasets.builtin import PER_CLASS
from fsqs_text.texts import Texts


def load_user_dataset(request: DataRequest) -> Pool:
    """Make a pool of the table's labelled rows."""
    table = read_table(
        request.source,
        text_column=request.text_column,
        label_column=request.label_column,
        domain_column=request.domain_column,
        split=request.split,
    )
    kept = labelled_rows(table)
    texts = Texts([table.texts[row] for row in kept])
    blank = len(table.rows) - len(kept)
    return Pool.build(
        table.name,
        texts,
        labels=[table.labels[row] for row in kept],
        domains=table.domains and [table.domains[row] for row in kept],
        identities=texts.identities(),
        split=request.split,
        per_class=PER_CLASS,
        notes=(f"Rows left out for having no label: {blank:,}.",) if blank else (),
    )


def labelled_rows(table: Table) -> list[int]:
    """Return the positions of the rows that have a label, each of which must have a text."""
    kept = [row for row, label in enumerate(table.labels) if label is not None]
    if not kept:
        raise FsqsError(f"No row of {table.name} has a label. Label a few rows of each class.")
    if empty := [row for row in kept if not table.texts[row]]:
        raise FsqsError(
            f"In {table.name}, {name_rows(table, empty)} a label but no text. Fill in the text or remove the label."
        )
    return kept


def name_rows(table: Table, rows: Sequence[int]) -> str:
    """Begin a sentence about rows, numbered as the user sees them: "rows 3, 8 have"."""
    numbers = ", ".join(str(table.row_numbers[row]) for row in rows[:5])
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row {numbers} has" if len(rows) == 1 else f"rows {numbers}{more} have"
