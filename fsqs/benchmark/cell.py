"""A cell: one head's answers on one dataset, encoder and protocol."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsqs.benchmark import metrics
from fsqs.benchmark.answers import Answers
from fsqs.data.pool import Pool
from fsqs.data.target import Target
from fsqs.episodes.protocol import Protocol
from fsqs.episodes.sampler import Episodes, Sampler
from fsqs.legacy.records import cell_record
from fsqs.system.digests import digest

_MANY_REFUSED = 0.1


@dataclass(frozen=True)
class EpisodeSet:
    """The episodes that cells share, and what a reader should know about them."""

    episodes: Episodes
    class_names: tuple[Any, ...]
    domain_names: tuple[Any, ...]
    notes: tuple[str, ...]

    @classmethod
    def draw(cls, sampler: Sampler) -> EpisodeSet:
        """Draw a protocol's episodes."""
        pool = sampler.pool
        return cls(sampler.draw(), sampler.class_names, sampler.domain_names, (*pool.notes, *sampler.notes()))

    def named(self, labels: NDArray[Any]) -> NDArray[Any]:
        """[E, n]: each row's class, or a list of its classes, from labels or predictions. A negative one is None."""
        names = np.fromiter(self.class_names, object)[self.episodes.classes]
        if labels.ndim == 2:
            return np.where(labels < 0, np.array(None), np.take_along_axis(names, labels.clip(0), 1))
        rows = ((own, marks) for own, some in zip(names, labels, strict=True) for marks in some)
        sets = (None if marks.min() < 0 else sorted(own[marks > 0]) for own, marks in rows)
        return np.fromiter(sets, object).reshape(labels.shape[:2])

    @cached_property
    def rows_used(self) -> int:
        """How many distinct rows the episodes hold."""
        return len(self.episodes.rows())

    @cached_property
    def redrawn(self) -> float:
        """The share of the skewed draws that wanted more rows than a class has."""
        refused = int(self.episodes.refused.sum())
        return refused / (refused + len(self.episodes))

    @cached_property
    def largest_share(self) -> float:
        """The realised skew: the mean percentage of an episode's queries that are in its largest class."""
        if self.episodes.multi_label:
            return float(100 * self.episodes.query_labels.mean(1).max(1).mean())
        counts = metrics.class_counts(self.episodes.query_labels, self.episodes.ways)
        return float(100 * (counts.max(1) / counts.sum(1)).mean())


@dataclass(frozen=True)
class CellRecord:
    """What a cell is, and what made it. It is stored as JSON."""

    key: str
    """A hash of all that decides the answers."""
    episodes_key: str
    dataset: str
    modality: str
    split: str | None
    per_class: int | None
    data_digest: str
    protocol: Protocol
    encoder: str
    encoder_fingerprint: dict[str, Any]
    head: str
    head_fingerprint: dict[str, Any]
    head_settings: dict[str, Any] = field(default_factory=dict)
    transductive: bool = False
    assumes_balance: bool = False
    paper: str = ""
    request_key: str = ""
    """The key under which this cell was recorded while it was missing."""
    truncated: int = 0
    """How many of the rows were cut to fit the encoder."""
    seconds: float = 0.0
    environment: dict[str, str] = field(default_factory=dict)
    head_warning: str = ""
    encoder_warning: str = ""
    class_split: str | None = None
    source: dict[str, Any] = field(default_factory=dict)
    """The dataset's name or path and its settings, with which to read its texts or images again."""
    inputs_digest: str = ""
    group: str = ""
    """The part of its suite, such as `development`."""
    embedding_seconds: float | None = None
    """The mean time that one of its rows took to embed, whenever that was."""
    embedding_tokens: float | None = None
    """The mean tokens that a server reported for one of its rows."""
    embedding_money: float | None = None
    """What those cost, at the user's price."""
    inputs: list[str] = field(default_factory=list)
    """The files and folders that it was made from, which no report may replace."""
    first_of: str = ""
    """If its episodes are only the first of a run's, the key of them all."""
    published: bool = False
    """Whether it comes from a file of published scores, and so from no run of the user's."""

    @classmethod
    def draft(
        cls, pool: Pool, protocol: Protocol, encoder: str, vectors: dict[str, Any], name: str, head: dict[str, Any]
    ) -> CellRecord:
        """Name a cell before it is computed, given the fingerprints of its encoder and its head."""
        episodes_key = _episodes_key(pool.name, pool.split, pool.per_class, pool.digest, protocol)
        return cls(
            key=digest([episodes_key, encoder, vectors, head])[:20],
            episodes_key=episodes_key,
            dataset=pool.name,
            modality=pool.inputs.modality,
            split=pool.split,
            per_class=pool.per_class,
            class_split=pool.class_split,
            data_digest=pool.digest,
            protocol=protocol,
            encoder=encoder,
            encoder_fingerprint=vectors,
            head=name,
            head_fingerprint=head,
        )

    @property
    def title(self) -> str:
        """The dataset's name, with the half of its classes if it is one."""
        return f"{self.dataset} ({self.class_split})" if self.class_split else self.dataset

    @property
    def vectors_key(self) -> str:
        """A hash that encoders share if they give the same vectors, whatever they were called."""
        return digest(self.encoder_fingerprint)

    @property
    def imported(self) -> bool:
        """Whether the answers were made outside fsqs."""
        return "imported" in self.head_fingerprint

    def to_json(self) -> dict[str, Any]:
        """Return the fields as plain values."""
        return asdict(self) | {"protocol": self.protocol.stored()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> CellRecord:
        """Undo `to_json`. Fields that this release doesn't have are passed over."""
        known = {key: value for key, value in cell_record(content).items() if key in cls.__dataclass_fields__}
        return cls(**{**known, "protocol": Protocol(**content["protocol"])})


@dataclass(frozen=True)
class Cell:
    """A record with its episodes and answers. Scores are in percent: per episode or, for whole splits, per query."""

    record: CellRecord
    episode_set: EpisodeSet
    answers: Answers
    published_scores: Mapping[str, metrics.Scores] = field(default_factory=dict)
    """By metric, the scores that a published cell has in place of the answers that gave them."""

    @property
    def has_answers(self) -> bool:
        """Whether each query's answer is known."""
        return "f1" not in self.published_scores

    @property
    def episodes(self) -> Episodes:
        """The rows and labels."""
        return self.episode_set.episodes

    def first(self, count: int) -> Cell:
        """Return the cell of the first `count` episodes, which are those that a run of so many draws."""
        if count >= len(self.episodes):
            return self
        whole, part = self.record, slice(count)
        protocol, seconds = replace(whole.protocol, episodes=count), whole.seconds * count / len(self.episodes)
        key = _episodes_key(whole.dataset, whole.split, whole.per_class, whole.data_digest, protocol)
        record = replace(whole, key=digest([key, whole.key])[:20], episodes_key=key, first_of=whole.episodes_key)
        answers = Answers(**{name: values[part] for name, values in self.answers.arrays().items()}, seconds=seconds)
        episode_set = replace(self.episode_set, episodes=self.episodes[part])
        return Cell(replace(record, protocol=protocol, seconds=seconds), episode_set, answers)

    @property
    def warnings(self) -> list[str]:
        """Where the episodes aren't quite what the protocol says."""
        if self.episode_set.redrawn <= _MANY_REFUSED:
            return []
        return [
            f"Warning: {self.episode_set.redrawn:.0%} of the skewed draws wanted more rows than a class has and were "
            f"redrawn, so the queries are less skewed than Dirichlet({self.record.protocol.imbalance:g})."
        ]

    @cached_property
    def f1(self) -> metrics.Scores:
        """Macro-F1."""
        if not self.has_answers:
            return self.published_scores["f1"]
        if self.episodes.multi_label:
            return self._from_queries("f1")
        if self.record.protocol.whole_splits:
            return metrics.macro_f1_by_query(*self._known_queries(), self.episodes.ways)
        return metrics.macro_f1(self.episodes.query_labels, self.answers.predictions, self.episodes.ways)

    @cached_property
    def accuracy(self) -> metrics.Scores:
        """Accuracy. Where rows have several labels, it is the share that get exactly theirs."""
        if not self.has_answers:
            return self.published_scores["accuracy"]
        if self.episodes.multi_label:
            return self._from_queries("accuracy")
        if self.record.protocol.whole_splits:
            return 100.0 * np.equal(*self._known_queries())
        return metrics.accuracy(self.episodes.query_labels, self.answers.predictions)

    @property
    def micro_f1(self) -> metrics.Scores:
        """F1 over all labels together. With one label a row, that is the accuracy."""
        return self._from_queries("micro_f1") if self.episodes.multi_label else self.accuracy

    @cached_property
    def by_query(self) -> dict[str, metrics.Scores]:
        """For each metric, [E, Q]: an episode's score, plus each query's influence on it."""
        labels, ways = self.episodes.query_labels, self.episodes.ways
        if self.episodes.multi_label:
            found = list(map(metrics.multi_label_by_query, labels, self.answers.predictions))
            return {metric: np.stack([one[metric] for one in found]) for metric in found[0]}
        f1, accuracy = np.zeros((2, *labels.shape))
        for episode, (known, answers) in enumerate(zip(labels >= 0, self.answers.predictions, strict=True)):
            truth, given = labels[episode, known], answers[known]
            for scores, values in (
                (f1, metrics.macro_f1_by_query(truth, given, ways)),
                (accuracy, 100 * (truth == given)),
            ):
                scores[episode] = values.mean()
                scores[episode, known] += (values - values.mean()) / known.mean()
        return {"f1": f1, "accuracy": accuracy, "micro_f1": accuracy}

    @cached_property
    def calibration_error(self) -> float | None:
        """The expected calibration error over all the known queries. Imported answers may have no confidences."""
        if np.isnan(self.answers.confidence).any():
            return None
        truth = self.episodes.query_labels
        correct = truth == self.answers.predictions
        return metrics.calibration_error(correct[truth >= 0], self.answers.confidence[truth >= 0])

    @cached_property
    def mean_error(self) -> float | None:
        """The mean absolute error, if the classes are numbers whose order the mistakes bear out."""
        classes, named = self.episode_set.class_names, self.episode_set.named
        if self.episodes.multi_label or not self.has_answers or Target().positions(classes) is None:
            return None
        return Target().mean_error(
            classes, named(self.answers.predictions).flat, named(self.episodes.query_labels).flat
        )

    @cached_property
    def detection(self) -> dict[str, metrics.Scores]:
        """How well the unknown queries are found, if there are any: `auroc`, `aupr` and `precision_at_90`."""
        unknown, scores = self.episodes.query_labels < 0, self.answers.unknown_scores
        if not unknown.any():
            return {}
        if self.published_scores:
            return {name: self.published_scores[name] for name in metrics.DETECTION}
        return metrics.detection(unknown, -self.answers.confidence.astype(np.float32) if scores is None else scores)

    def _from_queries(self, metric: str) -> metrics.Scores:
        scores = self.by_query[metric]
        return scores[0, np.argsort(self.episodes.query[0])] if self.record.protocol.whole_splits else scores.mean(1)

    def _known_queries(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The labels and predictions of the one episode, in the order of the rows, which every seed shares."""
        order = np.argsort(self.episodes.query[0])
        order = order[self.episodes.query_labels[0, order] >= 0]
        return self.episodes.query_labels[0, order], self.answers.predictions[0, order]


def _episodes_key(dataset: str, split: str | None, per_class: int | None, data: str, protocol: Protocol) -> str:
    return digest([dataset, split, per_class, data, protocol.stored()])[:20]


def with_first_episodes(cells: Sequence[Cell]) -> list[Cell]:
    """Where a method answered only the first episodes, add the other cells' answers to those, to pair it with."""
    counts = {(cell.record.first_of, len(cell.episodes)): None for cell in cells if cell.record.first_of}
    there = {(cell.record.episodes_key, cell.record.encoder, cell.record.head) for cell in cells}
    cut = []
    for key, count in counts:
        cut += [cell.first(count) for cell in cells if cell.record.episodes_key == key]
    return [
        *cells,
        *(one for one in cut if (one.record.episodes_key, one.record.encoder, one.record.head) not in there),
    ]


def inputs_of_cells(cells: Iterable[Cell]) -> list[Any]:
    """Return what the cells were made from, as `protect_inputs` takes it."""
    return list({str(one): one for cell in cells for one in (cell.record.source, *cell.record.inputs)}.values())


@dataclass(frozen=True)
class MissingCell:
    """A cell that has no result."""

    key: str
    """A hash of what was asked for, as there may have been no data to hash."""
    dataset: str
    encoder: str
    head: str
    failed: bool
    """True if it went wrong; False if its data, model or key was missing."""
    reason: str
