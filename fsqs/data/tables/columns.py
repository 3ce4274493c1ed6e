"""Finding the header, and which of its columns hold the text or the file, the label and the domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from fsqs.data.spelling import fold
from fsqs.data.tables.cells import Cell, as_name, count_filled, quoted
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError

SYNONYMS = {
    "text": (
        "texts", "message", "utterance", "body", "ticket", "description", "sentence", "content", "comment",
        "review", "query", "question", "tweet", "feedback", "document", "ticket text", "message text",
        "review text",
    ),
    "label": (
        "labels", "category", "intent", "class", "topic", "tag", "sentiment", "target", "label text",
        "label name", "class name", "category name",
    ),
    "domain": ("language", "locale", "lang"),
    "file": ("file name", "filename", "image file name", "path", "image"),
}  # fmt: skip


@dataclass(frozen=True)
class Wanted:
    """The roles to seek, each with the user's choice of column if there is one, and those that must exist."""

    choices: dict[str, str | None]
    required: tuple[str, ...]

    def named_in(self, row: Sequence[Cell]) -> int:
        """Count the roles that `row` would name if it were the header."""
        keys = set(map(_key, row))
        return sum(
            not keys.isdisjoint((role, *synonyms, _key(self.choices.get(role) or role)))
            for role, synonyms in SYNONYMS.items()
            if role != "file" or role in self.choices
        )


def find_header(rows: Sequence[Sequence[Cell]], wanted: Wanted) -> int:
    """Return the index of the header, which may lie under a title. Some row must be filled."""
    top = list(islice(((index, count) for index, row in enumerate(rows) if (count := count_filled(row))), 50))
    best, best_named, widest_above = None, 0.0, 0
    for index, count in top:
        named: float = wanted.named_in(rows[index])
        if count == 1 and "text" not in map(_key, rows[index]):
            named /= 2  # a lone word such as "Feedback" may be the title
        # A data row can hold a word such as "topic" too, so one name needs the layout to agree.
        set_apart = count > widest_above or not count_filled(rows[index - 1])
        if named > best_named and (named > 1 or set_apart):
            best, best_named = index, named
        widest_above = max(widest_above, count)
    return best if best is not None else next((index for index, count in top if count > 1), top[0][0])


def sheet_of_grid(name: str, grid: list[list[Cell]], wanted: Wanted) -> Sheet:
    """Divide rows of cells, of which some must be filled, at their header."""
    start = find_header(grid, wanted) + 1
    return Sheet(name, grid[start - 1], grid[start:], range(start + 1, len(grid) + 1), above=grid[: start - 1])


def find_columns(sheet: Sheet, wanted: Wanted) -> dict[str, int]:
    """Map each role that the sheet has to its column's index."""
    found: dict[str, int] = {}
    for role, choice in sorted(wanted.choices.items(), key=lambda item: item[1] is None):
        if choice is None:
            matches = _guessed(sheet, role, taken=list(found.values()))
        else:
            matches = _chosen(sheet, choice)
            if not matches and (_key(choice) != "none" or role in wanted.required):
                raise _refusal(sheet, role, f"has no column {choice!r}")
        if matches:
            found[role] = _only(sheet, role, matches)
    if not found and len(sheet.columns) == 1:
        found["text"] = 0
    for role in wanted.required:
        if role not in found:
            raise _refusal(sheet, role, f"has no column that is clearly the {role}")
        if list(found.values()).count(found[role]) > 1:
            raise _refusal(sheet, role, f"can't use {quoted([sheet.columns[found[role]]])} for two purposes")
    return found


def _key(heading: Cell) -> str:
    return fold(as_name(heading).replace("_", " ").replace("-", " ")).strip(" :*#")


def _chosen(sheet: Sheet, choice: str) -> list[int]:
    """Match by exact name, then loosely, then by position, which serves unnamed and repeated headings."""
    columns = list(enumerate(sheet.columns))
    return (
        [index for index, name in columns if as_name(name) == choice]
        or [index for index, name in columns if _key(name) == _key(choice)]
        or [index for index, _ in columns if str(index + 1) == choice]
    )


def _guessed(sheet: Sheet, role: str, taken: list[int]) -> list[int]:
    free = [(index, _key(name)) for index, name in enumerate(sheet.columns) if index not in taken]
    exact = [index for index, key in free if key == role]
    return exact or [index for index, key in free if key in SYNONYMS[role]]


def _only(sheet: Sheet, role: str, matches: list[int]) -> int:
    """Settle on one column. Copies of a column leave nothing to choose."""
    first, *others = matches
    if all(row[other : other + 1] == row[first : first + 1] for other in others for row in sheet.rows):
        return first
    rivals = " or ".join(f"{quoted([sheet.columns[index]])} (column {index + 1})" for index in matches[:10])
    raise _refusal(sheet, role, f"could have its {role} in {rivals}")


def _refusal(sheet: Sheet, role: str, cause: str) -> FsqsError:
    off = ", or pass --domain-column none" if role == "domain" else ""
    flag = f"Give the {role} column's name or number with --{role}-column{off}"
    remedy = "Call the column of files file_name" if role == "file" else flag
    return FsqsError(f"{sheet.name} {cause}. Its columns are {quoted(sheet.columns)}. {remedy}.")
