"""Published scores: a JSON file for each encoder, whose cells join a run of the same episodes.

A cell keeps a score for each episode. Where the intervals are over queries, that isn't enough to pair it with another,
and it keeps its answers instead, each as its distance from the true slot, which packs well.
"""

import bz2
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsqs.benchmark.answers import INVALID, Answers
from fsqs.benchmark.cell import Cell
from fsqs.errors import FsqsError, check_version, first_line
from fsqs.report.display_names import without_addresses
from fsqs.report.rows import grouped
from fsqs.system.atomic import write_json
from fsqs.system.digests import digest
from fsqs.tracks import tracks

VERSION = 1
MARK = " (published)"
_OF_A_METHOD = ("encoder_fingerprint", "head", "head_fingerprint", "transductive", "assumes_balance", "paper")


def published_cells(cells: Sequence[Cell]) -> list[Cell]:
    """Return the published cells that have the episodes of one of `cells`."""
    own, found = {cell.record.episodes_key: cell for cell in cells}, []
    meanings = {cell.record.head: cell.record.head_fingerprint.get("head") for cell in cells}
    for path in (path for track in tracks() if track.published for path in sorted(track.published.glob("*.json"))):
        try:
            for method, entry in _entries(path):
                if entry["episodes_key"] in own:
                    if meanings.get(method["head"]) not in (None, method["head_fingerprint"]["head"]):
                        method["head"] += MARK
                    found.append(_cell(method, entry, own[entry["episodes_key"]]))
        except (ValueError, LookupError, TypeError, OSError) as error:
            raise FsqsError(f"Cannot read the published scores {path} ({first_line(error)}). Restore it.") from error
    if not found:
        raise FsqsError(
            "No published results have this run's episodes. Make it with a built-in suite, as in `fsqs run kinds "
            "--encoder MODEL`, and with no flag that changes the rows, the protocol or the seed."
        )
    return found


def among_own_heads(cells: Sequence[Cell]) -> list[Cell]:
    """Put published heads under the run's encoder if that gave the same vectors. A head that was rerun stands once."""

    def vectors(cell: Cell) -> tuple[str, str]:
        return cell.record.episodes_key, cell.record.vectors_key

    found = [cell for cell in cells if not cell.record.published]
    own = grouped(found, vectors) if len(found) < len(cells) else {}
    for cell in (cell for cell in cells if cell.record.published):
        if not (alike := own.get(vectors(cell))):
            found.append(cell)
        elif all(one.record.head != cell.record.head for one in alike):
            found.append(replace(cell, record=replace(cell.record, encoder=alike[0].record.encoder)))
    return found


def write_published(folder: Path, cells: Sequence[Cell]) -> None:
    """Add cells to their encoders' files. Each replaces the one that has its head and its episodes."""
    if imported := [cell.record.head for cell in cells if cell.record.imported or cell.answers.usage is not None]:
        raise FsqsError(
            f"{imported[0]} is no head of an encoder: it was imported, or asks a model. Publish the other heads."
        )
    for encoder, own in grouped(cells, lambda cell: without_addresses(cell.record.encoder)).items():
        path = folder / (re.sub(r"[^\w+]+", "-", encoder).strip("-") + ".json")
        earlier = list(_entries(path)) if path.exists() else []
        if others := {method.pop("encoder") for method, _ in earlier} - {encoder}:
            raise FsqsError(f"{path} holds the scores of {others.pop()}. Give {encoder} another name.")
        new = [(_method(cell), _entry(cell)) for cell in own]
        latest = {(method["head"], entry["episodes_key"]): (method, entry) for method, entry in (*earlier, *new)}
        methods: dict[str, dict[str, Any]] = {}
        for method, entry in latest.values():
            methods.setdefault(digest(method), {**method, "cells": []})["cells"].append(entry)
        write_json(path, {"version": VERSION, "encoder": encoder, "methods": list(methods.values())})


def _entries(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each of a file's cells, after the fields of its record that say what answered."""
    content = json.loads(path.read_bytes())
    check_version(str(path), content["version"], VERSION)
    for method in content["methods"]:
        for entry in method["cells"]:
            yield {"encoder": content["encoder"], **{name: method[name] for name in _OF_A_METHOD}}, entry


def _method(cell: Cell) -> dict[str, Any]:
    """A server's address may be private, and is left out."""
    fields = json.dumps({name: getattr(cell.record, name) for name in _OF_A_METHOD})
    method = json.loads(fields, object_hook=lambda one: {k: v for k, v in one.items() if k != "endpoint"})
    return dict(method)


def _entry(cell: Cell) -> dict[str, Any]:
    """The names and the means are for people. Reports compute their own from what is packed."""
    record, protocol, scores = cell.record, cell.record.protocol, dict(cell.detection)
    entry: dict[str, Any] = {"dataset": record.title, "protocol": f"{protocol.describe()}, seed {protocol.seed}"}
    entry |= {"f1": round(cell.f1.mean(), 2), "accuracy": round(cell.accuracy.mean(), 2)}
    entry |= {"seconds_per_row": record.embedding_seconds, "episodes_key": record.episodes_key}
    if record.embedding_tokens:
        entry |= {"tokens_per_row": record.embedding_tokens, "money_per_row": record.embedding_money}
    if protocol.all_queries or protocol.whole_splits or cell.episodes.multi_label:
        entry["answers"] = _packed((cell.answers.predictions - cell.episodes.query_labels) % _choices(cell))
    else:
        scores |= {"f1": cell.f1, "accuracy": cell.accuracy}
    if scores:
        entry["scores"] = {name: _packed(np.round(100 * values)) for name, values in scores.items()}
    return entry


def _cell(method: dict[str, Any], entry: dict[str, Any], like: Cell) -> Cell:
    """Make a cell on the episodes of `like`."""
    fields: dict[str, Any] = method | {"encoder": method["encoder"] + MARK, "published": True}
    key = digest([entry["episodes_key"], fields])[:20]
    fields |= {f"embedding_{cost}": entry.get(f"{cost}_per_row") for cost in ("seconds", "tokens", "money")}
    record = replace(like.record, **fields, key=key)
    record = replace(record, head_settings={}, head_warning="", encoder_warning="", truncated=0, seconds=0.0)
    labels = like.episodes.query_labels
    predictions = np.full(labels.shape, INVALID)
    if "answers" in entry:
        predictions = (labels + _unpacked(entry["answers"]).reshape(labels.shape)) % _choices(like)
    answers = Answers(predictions.astype(np.int16), np.full(labels.shape, np.nan, np.float16))
    scores = {name: _unpacked(text).reshape(len(labels)) / 100 for name, text in entry.get("scores", {}).items()}
    return Cell(record, like.episode_set, answers, scores)


def _choices(cell: Cell) -> int:
    return 2 if cell.episodes.multi_label else cell.episodes.ways


def _packed(values: NDArray[Any]) -> str:
    return b64encode(bz2.compress(values.astype("<u2").tobytes())).decode()


def _unpacked(text: str) -> NDArray[np.int64]:
    return np.frombuffer(bz2.decompress(b64decode(text, validate=True)), "<u2").astype(np.int64)
