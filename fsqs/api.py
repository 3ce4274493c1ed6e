"""Benchmarking heads on vectors from Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fsqs.benchmark.cell import Cell, CellRecord, EpisodeSet
from fsqs.benchmark.work import score
from fsqs.data.vectors import vector_pool
from fsqs.encoding.sources import VectorTable
from fsqs.episodes.protocol import Protocol
from fsqs.episodes.sampler import Sampler
from fsqs.errors import FsqsError
from fsqs.heads.framework.registry import as_head, expanded
from fsqs.report.results import Results
from fsqs.system.digests import content_key
from fsqs.system.hardware import Hardware
from fsqs.system.naming import split_outside_brackets


def evaluate(
    vectors: Any,
    labels: Any,
    domains: Any = None,
    *,
    heads: str | Sequence[Any] | Mapping[str, Any] = ("proto", "tp"),
    ways: int | None = None,
    shots: int = 5,
    queries: int = 15,
    episodes: int = 1000,
    seed: int = 0,
    imbalance: float | None = None,
    shift: bool | None = None,
    support_domains: Sequence[Any] = (),
    query_domains: Sequence[Any] = (),
    identities: Any = None,
    drop_small_classes: bool = False,
    device: str = "auto",
) -> Results:
    """Score heads on the same episodes of `vectors` [N, D].

    `labels`, `domains` and `identities` have one value per row, of any type. `heads` holds names, heads or
    functions of one episode; a mapping names them. `ways` defaults to 5, or all the classes if there are
    fewer, and `shift` to whether there are domains.
    """
    named = _named(heads)
    made = [as_head(head) for head in named.values()]
    pool = vector_pool("vectors", vectors, labels, domains, identities)
    pool = replace(pool, drop_small_classes=drop_small_classes)
    protocol = Protocol.for_pool(
        pool,
        ways=ways,
        shots=shots,
        queries=queries,
        episodes=episodes,
        seed=seed,
        imbalance=imbalance,
        shift=shift,
        support_domains=support_domains,
        query_domains=query_domains,
    )
    exam = EpisodeSet.draw(Sampler(pool, protocol))
    table = VectorTable(pool.rows, pool.inputs.vectors)  # type: ignore[attr-defined]
    records = [CellRecord.draft(pool, protocol, "none", {}, {"name": name}) for name in named]
    cells = []
    for outcome in score(table, exam.episodes, made, records, Hardware(device)):
        if isinstance(outcome, Exception):
            raise outcome
        record, answers = outcome
        # A live object has no source to hash, so its answers name the cell.
        key = content_key(record.key.encode() + answers.predictions.tobytes() + answers.confidence.tobytes())
        cells.append(Cell(replace(record, key=key.hex()[:20]), exam, answers))
    return Results(cells)


def _named(heads: Any) -> dict[str, Any]:
    if isinstance(heads, str):
        heads = expanded(split_outside_brackets(heads, ","))
    if isinstance(heads, Mapping) and heads:
        return dict(heads)
    named: dict[str, Any] = {}
    for head in heads if isinstance(heads, Iterable) else [heads]:
        name = head if isinstance(head, str) else getattr(head, "__name__", type(head).__name__)
        repeats = sum(other.split(" #")[0] == name for other in named)
        named[f"{name} #{repeats + 1}" if repeats else name] = head
    if not named:
        raise FsqsError("Name at least one head.")
    return named
