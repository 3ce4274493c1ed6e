"""Showing files that hold vectors of the same rows as encoders of one dataset."""

from collections.abc import Sequence
from dataclasses import replace

from fsqs.benchmark.cell import Cell
from fsqs.system.digests import content_key, digest


def files_as_encoders(cells: Sequence[Cell], npz_too: bool) -> list[Cell]:
    """Join the files that gave the very same episodes, as files with the same labels in the same order do.

    Files that are all .npz stay datasets unless `npz_too`, since programs read their names in that column.
    """
    of_files = [cell for cell in cells if _is_of_a_file(cell)]
    if len({cell.record.dataset for cell in of_files}) < 2:
        return list(cells)
    contents = {key: _content(cell) for key, cell in {cell.record.episodes_key: cell for cell in of_files}.items()}
    sharing: dict[str, set[str]] = {}
    for cell in of_files:
        sharing.setdefault(contents[cell.record.episodes_key], set()).add(cell.record.dataset)
    alike: dict[str, set[str]] = {}
    for names in sharing.values():
        joined = names.union(*(alike.get(name, ()) for name in names))
        alike |= dict.fromkeys(joined, joined)

    def shown(cell: Cell) -> Cell:
        names = sorted(alike[cell.record.dataset]) if _is_of_a_file(cell) else []
        if len(names) < 2 or (not npz_too and all(".npz" in name.lower() for name in names)):
            return cell
        dataset = f"rows of {names[0]}"
        record = replace(
            cell.record,
            dataset=dataset,
            encoder=cell.record.dataset,
            episodes_key=contents[cell.record.episodes_key],
        )
        note = f"{', '.join(names)} have the same labels in the same order, so they are taken for the same rows."
        return replace(
            cell, record=record, episode_set=replace(cell.episode_set, notes=(*cell.episode_set.notes, note))
        )

    return list(map(shown, cells))


def _is_of_a_file(cell: Cell) -> bool:
    record = cell.record
    return record.encoder == "none" and (bool(record.source) or ".npz" in record.dataset.lower())


def _content(cell: Cell) -> str:
    arrays = content_key(b"".join(array.tobytes() for array in cell.episodes.arrays().values())).hex()
    return digest([arrays, list(map(str, cell.episode_set.class_names)), cell.record.protocol.stored()])[:20]
