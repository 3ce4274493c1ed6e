"""What the suite `kinds` and `--queries all` claim, each beside a plain computation.

python -m benchmarks.kinds.checks cold       the whole command, over the time that it spends embedding
python -m benchmarks.kinds.checks warm       the command from a warm cache, over scikit-learn on the same draws
python -m benchmarks.kinds.checks mteb       Banking77 under MTEB's protocol
python -m benchmarks.kinds.checks coverage   how often the intervals hold the truth
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import fsqs
from fsqs.api import plan
from fsqs.data.joining import joined
from fsqs.data.vectors import vector_pool
from fsqs.report.rows import make_rows
from fsqs.system.locations import graph_dir

MTEB = 80.04, 0.26
"""MiniLM's accuracy on Banking77 in embeddings-benchmark/results (mteb 1.12.75), and its draws' standard error."""


def command(out: str, **environment: str) -> tuple[float, fsqs.Results]:
    began = time.perf_counter()
    arguments = [sys.executable, "-m", "fsqs", "run", "kinds", "--encoder", "minilm", "--out", out]
    arguments += ["--heads", ",".join(f"center+l2+logistic(C={C}, balanced=true)" for C in (1, 10))]
    subprocess.run(arguments, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - began, fsqs.Results.load(out)


def cold() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seconds, results = command(f"{scratch}/run", FSQS_CACHE_DIR=scratch, FSQS_GRAPH_DIR=str(graph_dir()))
    by_dataset = {cell.record.dataset: cell for cell in sorted(results.cells, key=lambda c: c.episode_set.rows_used)}
    embedding = sum(cell.record.embedding_seconds * cell.episode_set.rows_used for cell in by_dataset.values())
    print(f"The command: {seconds:.0f} s. Embedding: {embedding:.0f} s. Ratio: {seconds / embedding:.2f}.")


def warm() -> None:
    """The loop starts with its vectors in memory. The command's time includes starting, reading and writing.

    The loop has one thread, with which it is several times as fast as with two.
    """
    with tempfile.TemporaryDirectory() as scratch:
        seconds, results = command(f"{scratch}/run")
    pools = {job.pool.name: job.pool for job in plan("kinds").jobs}
    tables = {name: fsqs.embed(pool, "minilm") for name, pool in pools.items()}
    threadpool_limits(1)
    began, gaps = time.perf_counter(), []
    for cell in results.cells:
        rows, vectors, drawn = pools[cell.record.dataset].rows, tables[cell.record.dataset], cell.episodes
        model, scores = LogisticRegression(C=10 if "C=10" in cell.record.head else 1, class_weight="balanced"), []
        for episode in range(len(drawn)):
            support, query = (vectors[np.searchsorted(rows, side[episode])] for side in (drawn.support, drawn.query))
            model.fit(normalize(support - support.mean(0)), drawn.support_labels[episode])
            answers = model.predict(normalize(query - support.mean(0)))
            scores.append(100 * f1_score(drawn.query_labels[episode], answers, average="macro"))
        gaps.append(abs(np.mean(scores) - cell.f1.mean()))
    loop, heads = time.perf_counter() - began, sum(cell.record.seconds for cell in results.cells)
    print(f"The command: {seconds:.1f} s, {heads:.1f} s in the heads. scikit-learn: {loop:.1f} s.")
    print(f"Ratios: {seconds / loop:.2f} and {heads / loop:.2f}. Largest gap in a cell's F1: {max(gaps):.2f}.")


def mteb() -> None:
    for split in ("train", "train_10"):
        keys = {"datasets": "banking77", "support_split": split, "query_split": "test", "shots": 8, "queries": "all"}
        [job], results = plan(**keys).jobs, fsqs.run(**keys, heads="logistic(C=1)")
        [cell], vectors = results.cells, fsqs.embed(job.pool, "minilm")
        drawn, scores = cell.episodes, []
        for episode in range(len(drawn)):
            support, query = (vectors[np.searchsorted(job.pool.rows, s[episode])] for s in (drawn.support, drawn.query))
            model = LogisticRegression(max_iter=100).fit(support, drawn.support_labels[episode])
            scores.append(100 * model.score(query, drawn.query_labels[episode]))
        error, ours = np.std(scores, ddof=1) / len(scores) ** 0.5, results.summary().iloc[0]
        print(f"{split}: fsqs {ours.accuracy:.2f} ± {ours.accuracy_ci95:.2f}, scikit-learn {np.mean(scores):.2f}.")
        print(f"  The draws' standard error: {error:.2f}. MTEB: {MTEB[0]}, with {MTEB[1]}.")


def coverage(trials: int = 300) -> None:
    """Each trial has new rows of 3 Gaussian classes. The truth is the mean of all trials."""
    random = np.random.default_rng(0)

    def pool(count: int) -> fsqs.Pool:
        labels = np.arange(count) % 5 % 3
        return vector_pool("new", random.normal(size=(count, 8)) + 1.5 * np.eye(8)[labels], labels)

    for (examples, queries), episodes in product([(50, 300), (1000, 100), (300, 0)], (5, 30)):
        splits, found = {"support_split": "a", "query_split": "b"} if queries else {}, []
        for seed in range(trials):
            rows = joined(pool(examples), pool(queries)) if queries else pool(examples)
            keys = {"shots": 8, "queries": "all", "episodes": episodes, "seeds": seed, **splits}
            one, other = make_rows(fsqs.run(datasets=rows, heads="proto,knn", **keys).cells)
            found.append([mean.estimate for mean in (one.mean("accuracy"), one.mean("f1"), one.minus(other, "f1"))])
        means, widths = np.array(found).T
        held = (abs(means - means.mean(1, keepdims=True)) <= widths).mean(1)
        which = f"{examples} rows to draw from, {queries or 'the rest as'} queries, {episodes} draws"
        print(f"{which}: accuracy {held[0]:.1%}, F1 {held[1]:.1%}, a paired difference {held[2]:.1%}", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of unique classes")
    {"cold": cold, "warm": warm, "mteb": mteb, "coverage": coverage}[sys.argv[1]]()
