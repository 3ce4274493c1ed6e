"""From cells to the rows of a report: seeds pooled, and names made unambiguous."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from fsqs.benchmark.cell import Cell, CellRecord
from fsqs.benchmark.metrics import Scores
from fsqs.episodes.protocol import Protocol
from fsqs.heads.framework.catalogue import HEADS
from fsqs.report.display_names import OWN_NAME
from fsqs.report.same_rows import files_as_encoders
from fsqs.report.statistics import Mean
from fsqs.system.digests import digest
from fsqs.system.naming import split_outside_brackets
from fsqs.system.wording import printable

T = TypeVar("T")
UNPAIRED = Mean(0, 0, 0)


@dataclass(frozen=True)
class Setting:
    """A dataset and a protocol, whatever the seed. All rows of one setting share their episodes."""

    dataset: str
    split: str | None
    per_class: int | None
    protocol: Protocol
    class_split: str | None = None

    @classmethod
    def of(cls, record: CellRecord) -> Setting:
        """Return a cell's setting."""
        return cls(record.dataset, record.split, record.per_class, replace(record.protocol, seed=0), record.class_split)

    @property
    def details(self) -> list[str]:
        """All but the dataset's name, in words."""
        split = [f"{self.split} split"] if self.split else []
        cap = [f"up to {self.per_class} rows a class"] if self.per_class else []
        return [*self.protocol.details(), *split, *filter(None, [self.class_split]), *cap]

    @property
    def title(self) -> str:
        """All of it, in words."""
        return f"{self.dataset}: {', '.join(self.details)}"


@dataclass(frozen=True, eq=False)
class Row:
    """One encoder and head in one setting, with a cell per seed."""

    cells: tuple[Cell, ...]

    @property
    def record(self) -> CellRecord:
        """The first cell's record. The names and traits are the same in all."""
        return self.cells[0].record

    @property
    def setting(self) -> Setting:
        """The dataset and protocol."""
        return Setting.of(self.record)

    @property
    def usage(self) -> list[float]:
        """A language model's tokens of input and of output and their cost, in the mean over seeds. Others have none."""
        totals = [cell.answers.usage.sum(0) for cell in self.cells if cell.answers.usage is not None]
        return np.mean(totals, axis=0).tolist() if totals else []

    def scores(self, metric: str) -> Scores:
        """Every episode's score, over all seeds."""
        return self._pooled([getattr(cell, metric) for cell in self.cells])

    def _pooled(self, scores: Sequence[Scores]) -> Scores:
        """Each seed has episodes of its own, but the same queries of whole splits, which so count once."""
        if scores and self.record.protocol.whole_splits:
            return np.mean(scores, axis=0)
        return np.concatenate([np.empty(0), *scores])

    def seed_spread(self, metric: str) -> float | None:
        """The standard deviation of the seeds' means."""
        means = [getattr(cell, metric).mean() for cell in self.cells]
        return float(np.std(means, ddof=1)) if len(means) > 1 else None

    def mean(self, metric: str) -> Mean:
        """The mean score, with its variance."""
        return self._mean_of(self.cells, [_unit_scores(cell, metric) for cell in self.cells])

    def minus(self, other: Row, metric: str, less: tuple[Row, Row] | None = None) -> Mean:
        """The mean difference on the episodes that all the rows have. With none, it is 0 and has no interval.

        `less` may be two more rows, whose own difference is taken off it.
        """
        gaps = self._gaps(other, metric)
        if less:
            taken = less[0]._gaps(less[1], metric)
            gaps = {key: gap - taken[key] for key, gap in gaps.items() if key in taken}
        cells = other._by_episodes
        return self._mean_of([cells[key] for key in gaps], list(gaps.values())) if gaps else UNPAIRED

    @property
    def _by_episodes(self) -> dict[str, Cell]:
        return {cell.record.episodes_key: cell for cell in self.cells}

    def _gaps(self, other: Row, metric: str) -> dict[str, Scores]:
        ours, theirs = self._by_episodes, other._by_episodes
        return {
            key: _unit_scores(ours[key], metric) - _unit_scores(theirs[key], metric) for key in ours if key in theirs
        }

    def _mean_of(self, cells: Sequence[Cell], scores: Sequence[Scores]) -> Mean:
        if not self.record.protocol.all_queries:
            return Mean.of(self._pooled(scores))
        episodes = [cell.episodes for cell in cells]
        return Mean.of_shared_queries(
            [one for some in scores for one in some],
            np.concatenate([some.query.ravel() for some in episodes]),
            np.concatenate([some.support.ravel() for some in episodes]),
        )


def _unit_scores(cell: Cell, metric: str) -> Scores:
    return cell.by_query[metric] if cell.record.protocol.all_queries else getattr(cell, metric)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    """Group items, keeping their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def make_rows(cells: Sequence[Cell]) -> list[Row]:
    """Pool the cells that differ only in their seed."""
    groups = grouped(cells, lambda cell: (Setting.of(cell.record), cell.record.encoder, cell.record.head))
    return [Row(tuple(group)) for group in groups.values()]


def on_all_episodes(rows: Sequence[Row]) -> Sequence[Row]:
    """Leave out the rows of only the first episodes, which a mean over settings would count as one more."""
    return [row for row in rows if not row.record.first_of] or rows


def arranged(cells: Iterable[Cell], npz_as_encoders: bool = False) -> list[Cell]:
    """Drop repeats, sort, and tag with `@hash` any name that stands for two different things."""
    result = list({cell.record.key: _printable(cell) for cell in cells}.values())
    result = _tagged(result, "dataset", _sample_of, lambda r: r.data_digest)
    result = _tagged(result, "dataset", lambda r: (Setting.of(r), r.protocol), lambda r: r.episodes_key)
    result = _told_from_untuned(files_as_encoders(result, npz_as_encoders))
    result = _tagged(result, "encoder", Setting.of, _encoder_across_seeds)
    result = _tagged(result, "head", lambda r: (Setting.of(r), r.encoder), _head_version)
    result = _tagged(result, "encoder", lambda r: r.episodes_key, lambda r: r.vectors_key)
    result = _tagged(result, "head", lambda r: (r.episodes_key, r.encoder), lambda r: r.key)
    return sorted(result, key=lambda cell: _order(cell.record))


def _sample_of(record: CellRecord) -> Hashable:
    """What may differ between two pools of one dataset, without it being another version."""
    splits = record.split, record.protocol.support_split, record.protocol.query_split, record.class_split
    return splits, record.protocol.unknown_classes, record.per_class, record.protocol.seed


def _told_from_untuned(cells: list[Cell]) -> list[Cell]:
    untuned = {cell.record.head for cell in cells if "tuned" not in cell.record.head_fingerprint}
    return [
        replace(cell, record=replace(cell.record, head=f"{cell.record.head} (tuned)"))
        if "tuned" in cell.record.head_fingerprint and cell.record.head in untuned
        else cell
        for cell in cells
    ]


def _printable(cell: Cell) -> Cell:
    """Spell out the control characters in the names that tables and plots show."""
    names = {name: printable(getattr(cell.record, name)) for name in ("dataset", "encoder", "head")}
    record, episode_set = replace(cell.record, **names), cell.episode_set  # type: ignore[arg-type]
    if printable(joined := "".join(map(str, episode_set.domain_names))) != joined:
        episode_set = replace(episode_set, domain_names=tuple(printable(str(one)) for one in episode_set.domain_names))
    if record == cell.record and episode_set is cell.episode_set:
        return cell  # with the scores that it has cached
    return replace(cell, record=record, episode_set=episode_set)


def _encoder_across_seeds(record: CellRecord) -> str:
    """A suite's model has other weights for each seed, and is still one encoder."""
    varying = ("training", "revision") if "training" in record.encoder_fingerprint else ()
    return digest({key: value for key, value in record.encoder_fingerprint.items() if key not in varying})


def _head_version(record: CellRecord) -> str:
    """Hash what can differ between two heads of one name, other than the settings that tuning chose."""
    return digest([record.head_fingerprint.get(part) for part in ("code", "version", "constants")])


def _tagged(
    cells: list[Cell], name: str, context: Callable[[CellRecord], Hashable], version: Callable[[CellRecord], str]
) -> list[Cell]:
    result = []
    for group in grouped(cells, lambda cell: (getattr(cell.record, name), context(cell.record))).values():
        ambiguous = len({version(cell.record) for cell in group}) > 1
        for cell in group:
            tag: dict[str, Any] = {name: f"{getattr(cell.record, name)}@{version(cell.record)[:6]}"}
            result.append(replace(cell, record=replace(cell.record, **tag)) if ambiguous else cell)
    return result


def head_names(rows: Sequence[Row]) -> list[str]:
    """Name the rows' heads, once each, in the order that reports show them."""
    return list(dict.fromkeys(row.record.head for row in sorted(rows, key=lambda row: _head_order(row.record))))


def _head_order(record: CellRecord) -> tuple[bool, int, str]:
    """Inductive heads first, and within each kind as `fsqs list heads` has them."""
    own = record.head_fingerprint.get(OWN_NAME, record.head)
    name = split_outside_brackets(own, "+")[-1].split("(")[0].strip()
    return record.transductive, list(HEADS).index(name) if name in HEADS else len(HEADS), own


def _order(record: CellRecord) -> tuple[Any, ...]:
    protocol = record.protocol
    shape = protocol.shift, -(protocol.imbalance or np.inf), protocol.ways, protocol.shots, protocol.queries
    return record.dataset, shape, Setting.of(record).title, record.encoder, _head_order(record), protocol.seed
