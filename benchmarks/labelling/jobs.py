"""The datasets as a user's traffic: rows in their own class proportions, or skewed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import fsqs


@dataclass(frozen=True)
class Rows:
    vectors: np.ndarray
    labels: np.ndarray

    def __getitem__(self, index: object) -> "Rows":
        return Rows(self.vectors[index], self.labels[index])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(np.concatenate([self.vectors, other.vectors]), np.concatenate([self.labels, other.labels]))

    def __len__(self) -> int:
        return len(self.labels)

    def of(self, classes: object) -> "Rows":
        return self[np.isin(self.labels, classes)]


@dataclass(frozen=True)
class Job:
    name: str
    train: Rows
    """Where examples come from."""
    test: Rows
    """Where traffic comes from."""
    outside: Rows
    """CLINC150's out-of-scope rows."""
    names: dict[str, np.ndarray] | None
    skewed: bool = False

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.train.labels)

    def examples(self, shots: int, random: np.random.Generator) -> Rows:
        places = (np.flatnonzero(self.train.labels == name) for name in self.classes)
        return self.train[np.concatenate([random.permutation(rows)[:shots] for rows in places])]

    def traffic(self, most: int, random: np.random.Generator) -> Rows:
        """Draw shuffled rows. When skewed, the class of rank r keeps each of its rows with probability min(1, c / r).

        Here c is a tenth of the number of classes, and 1 at least.
        """
        rows = self.test[random.permutation(len(self.test))]
        if self.skewed:
            classes, codes = np.unique(rows.labels, return_inverse=True)
            ranks = 1 + random.permutation(len(classes))
            rows = rows[random.random(len(rows)) < max(1, len(classes) / 10) / ranks[codes]]
        return rows[:most]

    def with_unknown(self, random: np.random.Generator) -> tuple["Job", Rows]:
        """Return a job and rows that fit none of its classes: the out-of-scope ones, or three classes in ten."""
        if len(self.outside):
            return self, self.outside[random.permutation(len(self.outside))]
        hidden, known = np.split(random.permutation(self.classes), [round(0.3 * len(self.classes))])
        unknown = self.test.of(hidden)
        job = replace(self, train=self.train.of(known), test=self.test.of(known))
        return job, unknown[random.permutation(len(unknown))]

    def fit(self, examples: Rows, **settings: object) -> fsqs.FewShotClassifier:
        """Fit as `fsqs label` does without --classes: the examples' labels are the names."""
        names = self.names and {name: self.names[name] for name in np.unique(examples.labels).tolist()}
        return fsqs.FewShotClassifier(classes=names, **settings).fit(examples.vectors, examples.labels)


def mixed(known: Rows, unknown: Rows, share: float) -> Rows:
    """Mix as many rows as there are for `share` of them to be unknown."""
    total = min(len(known) / (1 - share), len(unknown) / share)
    return known[: int(total * (1 - share))] + unknown[: int(total * share)]


def draws(count: int) -> Iterator[np.random.Generator]:
    return map(np.random.default_rng, range(count))


def load_jobs(development: bool) -> list[Job]:
    jobs = [_text_job(name, development) for name in ("banking77", "clinc150", "massive")]
    pacs = rows_of(fsqs.load_dataset(Path(os.environ["FSQS_DATA_DIR"], "pacs")), "dinov2-small")
    is_train = np.random.default_rng(development).random(len(pacs)) < 0.2
    jobs.append(Job("pacs", pacs[is_train], pacs[~is_train], pacs[:0], None))
    return [one for job in jobs for one in (job, replace(job, name=f"{job.name}, skewed", skewed=True))]


def _text_job(name: str, development: bool) -> Job:
    train = rows_of(fsqs.load_dataset(name, split="train", per_class=0), "minilm")
    if development:
        is_test = np.random.default_rng(0).random(len(train)) < np.where(train.labels == "oos", 1, 0.3)
        train, test = train[~is_test], train[is_test]
        if name == "clinc150":  # its splits differ in wording, as a user's batches may
            test = test.of(["oos"]) + rows_of(fsqs.load_dataset(name, split="val", per_class=0), "minilm")
    else:
        test = rows_of(fsqs.load_dataset(name, split="test", per_class=0), "minilm")
    classes = sorted(set(train.labels.tolist()) - {"oos"})
    names = fsqs.embed([name.replace("_", " ") for name in classes], "minilm")
    return Job(name, train.of(classes), test.of(classes), test.of(["oos"]), dict(zip(classes, names, strict=True)))


def rows_of(pool: fsqs.Pool, encoder: str, domain: str = "en-US") -> Rows:
    if domain in pool.domain_names:
        pool = pool.select(pool.domains == pool.domain_names.index(domain))
    return Rows(fsqs.embed(pool, encoder), np.array(pool.class_names)[pool.labels])
