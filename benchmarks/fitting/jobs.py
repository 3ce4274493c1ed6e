"""Random jobs for fitting the default head, drawn from the development rows of benchmarks/suites/real_jobs.toml."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

import fsqs

SUITE = Path(__file__).parents[1] / "suites" / "real_jobs.toml"


@dataclass(frozen=True)
class Source:
    """One dataset's development rows under one encoder."""

    pool: fsqs.Pool
    vectors: np.ndarray
    """By row number."""
    names: np.ndarray | None
    largest: int


@dataclass(frozen=True)
class Job:
    """A batch of episodes of one protocol. An unknown query's label is -1."""

    task: fsqs.Task
    truth: torch.Tensor


def development_sources() -> list[Source]:
    """Load and embed each pair of dataset and encoder that the suite's development group names."""
    found = {}
    for grid in tomllib.loads(SUITE.read_text())["grid"]:
        for encoder in np.atleast_1d(grid["encoders"]).tolist() if grid["group"] == "development" else ():
            if (grid["datasets"], encoder) not in found:
                pool = fsqs.load_dataset(grid["datasets"], per_class=0, exclude=grid.get("exclude"))
                if "support_domains" in grid:
                    pool = pool.select(np.isin(np.array(pool.domain_names)[pool.domains], grid["support_domains"]))
                vectors = fsqs.embed(pool, encoder)
                table = np.zeros((pool.rows.max() + 1, vectors.shape[1]), np.float32)
                table[pool.rows] = vectors
                texts = [pool.descriptions.get(name) for name in pool.class_names]
                names = fsqs.embed(texts, encoder) if all(texts) else None
                found[grid["datasets"], encoder] = _source(pool, table, names)
    return list(found.values())


def _source(pool: fsqs.Pool, vectors: np.ndarray, names: np.ndarray | None) -> Source:
    sizes = np.unique(pool.domains * len(pool.class_names) + pool.labels, return_counts=True)[1]
    return Source(pool, vectors, names, int(np.quantile(sizes, 0.8)))


def made_up_source(random: np.random.Generator, least_noise: float = 0.04) -> Source:
    """Gaussian classes of any dimension and overlap, so that the head also meets the easiest and the plainest data."""
    classes, dimensions = int(_between(random, 4, 80)), int(_between(random, 2, 400))
    centres, labels = random.normal(size=(classes, dimensions)), np.arange(150 * classes) % classes
    noise = (
        _between(random, least_noise, max(1.0, 6 * least_noise)) ** 0.6
        * dimensions**0.25
        * random.uniform(0.3, 1.2, size=dimensions)
    )
    vectors = centres[labels] + noise * random.normal(size=(len(labels), dimensions)) + random.choice([0, 2])
    rows = np.arange(len(labels))
    pool = fsqs.Pool("made up", None, rows, labels, 0 * rows, rows, tuple(range(classes)), drop_small_classes=True)
    names = centres + random.uniform(0, 1.5) * noise * random.normal(size=centres.shape)
    return _source(pool, vectors.astype(np.float32), names.astype(np.float32))


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _protocol(random: np.random.Generator, source: Source, rows: int) -> dict[str, Any]:
    """Choose sizes for about so many rows, and a regime."""
    classes, chance = len(source.pool.class_names), random.random
    if rows <= 200:
        ways, shots = random.choice([2, 3, 4, 5, 5, 5, 7, 10, 10]), random.choice([1, 1, 1, 2, 3, 5, 5, 5, 10])
        queries = random.choice([1, 3, 5, 8, 15, 15, 15, 15])
    else:
        ways = min(int(_between(random, 2 if chance() < 0.35 else rows / 40, max(160, rows / 6))), classes, rows // 10)
        shots = random.choice([1, 2, 3, 5, 5, 5, 8, 10, 20, int(_between(random, 10, 300))])
        shots = max(1, min(shots, int(0.75 * rows / ways), int(0.75 * source.largest)))
        queries = max(1, min(rows // ways - shots, source.largest - shots - 1))
    protocol = {"ways": int(min(ways, classes)), "shots": int(shots), "queries": int(queries)}
    regime = random.choice(
        ["balanced", "dirichlet", "zipf", "present", "rare", "rest", "few"],
        p=[0.32, 0.5, 0.04, 0.04, 0.02, 0.04, 0.04] if rows <= 200 else [0.32, 0.17, 0.24, 0.12, 0.03, 0.08, 0.04],
    )
    if regime == "dirichlet":
        protocol["imbalance"] = random.choice([0.5, 0.5, 2, 2, 8] if rows <= 200 else [0.5, 1, 2, 5, 15])
        protocol["queries"] = max(1, min(queries, (source.largest - shots) // (2 if rows <= 200 else 3)))
    elif regime == "zipf":
        protocol |= {"zipf": random.uniform(0.3, 1.4), "queries": max(1, min(3 * queries, source.largest - shots - 1))}
    elif regime == "present":
        protocol["present"] = int(_between(random, 1, protocol["ways"]))
    elif regime == "rare":
        protocol["rare"] = _between(random, 0.02, 0.3) * 2 / protocol["ways"]
    elif regime == "rest":
        protocol |= {"ways": 2, "one_vs_rest": True, "rare": _between(random, 0.01, 0.5), "queries": rows // 2}
    elif regime == "few":
        protocol |= {"present": int(_between(random, 1, protocol["ways"] + 1)), "queries": 1}
    if chance() < 0.18:
        protocol["unknown"] = random.uniform(0.1, 0.55)
        protocol["queries"] = max(1, round(protocol["queries"] * (1 - protocol["unknown"] / 2)))
        if "oos" in source.pool.class_names and chance() < 0.5:
            protocol["unknown_classes"] = ["oos"]
    if chance() < 0.2 and shots > 1:
        protocol["support_imbalance"] = random.choice([0.5, 1, 3])
    if chance() < 0.08 and shots > 2:
        protocol["label_noise"] = random.uniform(0.05, 0.3)
    protocol["shift"] = len(set(source.pool.domains)) > 1 and chance() < 0.5
    return protocol


def random_job(random: np.random.Generator, sources: list[Source], rows: int, episodes: int) -> Job:
    """Draw protocols until one fits its source."""
    weights = np.array([len(source.pool.class_names) ** min(rows / 2000, 0.6) for source in sources])
    source = sources[random.choice(len(sources), p=weights / weights.sum())]
    source = made_up_source(random) if random.random() < 0.08 else source
    while True:
        if job := _drawn_job(random, source, episodes=episodes, **_protocol(random, source, rows)):
            return job


def lopsided_job(random: np.random.Generator, sources: list[Source]) -> Job:
    """Few classes and few labels, with nearly all the queries in one class."""
    while True:
        source = made_up_source(random) if random.random() < 0.3 else sources[random.integers(len(sources))]
        shots, ways = int(random.choice([1, 1, 2, 3, 5, 8])), int(random.choice([2, 2, 2, 2, 3, 4]))
        queries = min(int(_between(random, 20, 150)), source.largest - shots - 1)
        skew = {"rare": _between(random, 0.02, 0.25)} if ways == 2 else {"zipf": random.uniform(1.5, 3)}
        shape = {"ways": ways, "shots": shots, "queries": queries, "shift": False, "episodes": 10}
        if job := _drawn_job(random, source, **shape, **skew):
            return job


def concentrated_job(random: np.random.Generator, sources: list[Source]) -> Job:
    """Many classes, of which a few have nearly all the queries."""
    while True:
        source = made_up_source(random, 0.35) if random.random() < 0.35 else sources[random.integers(len(sources))]
        shots, ways = (
            int(random.choice([1, 2, 3, 5, 5, 10])),
            min(int(_between(random, 5, 50)), len(source.pool.class_names)),
        )
        queries = min(int(_between(random, 20, 130)), source.largest - shots - 1)
        present = int(_between(random, 1, 1 + ways / 3)) if random.random() < 0.6 else None
        skew = {"present": present, "zipf": random.uniform(0.5, 1.2) if present else random.uniform(1.2, 2.2)}
        shape = {"ways": ways, "shots": shots, "queries": queries, "shift": False, "episodes": 2}
        if job := _drawn_job(random, source, **shape, **skew):
            return job


def _drawn_job(random: np.random.Generator, source: Source, **protocol: Any) -> Job | None:
    """Return a job of this protocol, or None if the source cannot supply it."""
    try:
        drawn = fsqs.draw_episodes(source.pool, **protocol, seed=int(random.integers(10, 2**31)))
    except fsqs.FsqsError:
        return None
    return _varied(random, source, drawn)


def _varied(random: np.random.Generator, source: Source, drawn: Any) -> Job:
    """Sometimes merge classes, add names that may mean nothing, or take a class's examples away."""
    support, query = (torch.from_numpy(source.vectors[rows]) for rows in (drawn.support, drawn.query))
    labels, truth = (torch.from_numpy(slots).long() for slots in (drawn.support_labels, drawn.query_labels))
    task, chance = fsqs.Task(support, labels, query, drawn.ways), random.random
    if drawn.ways >= 6 and chance() < 0.1:
        ways = int(random.integers(2, drawn.ways // 2 + 1))
        return Job(replace(task, labels=labels % ways, ways=ways), (truth % ways).where(truth >= 0, -1))
    if source.names is None or chance() < 0.55:
        return Job(task, truth)
    names = np.concatenate([source.names, source.names.mean(0, keepdims=True)])
    if meaningless := chance() < 0.25:
        names = names[random.permutation(len(names))]
        names = names.mean(0) + random.choice([0.3, 1]) * (names - names.mean(0))
    task = replace(task, names=torch.from_numpy(names[drawn.classes].astype(np.float32)))
    if not meaningless and chance() < (0.33 if query.shape[1] > 150 else 0.15):
        kept = labels < (0 if chance() < 0.7 else random.integers(1, drawn.ways))
        if len(kept.sum(1).unique()) == 1:
            shape = len(labels), int(kept[0].sum())
            task = replace(
                task, support=support[kept].reshape(*shape, support.shape[2]), labels=labels[kept].reshape(shape)
            )
    return Job(task, truth)
