"""`logistic` and `oslo` against loops over single episodes, and the memory that a large episode takes.

    python -m benchmarks.speed.rivals [episodes] [memory] [large]    # by default, the first two

Times are processor seconds on one thread. The episodes are 1,000 of Banking77 under MiniLM, with 5 ways, 5 shots and
15 queries, and both sides gather their vectors inside the timing. A loop runs the first episodes only, and its time
is scaled to 1,000. To show that the tolerances are alike, each side's error is its largest difference in any
probability from a solution in double precision, to a far tighter tolerance.
"""

import sys
from functools import partial
from time import process_time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import fsqs
from benchmarks.speed.heads import EmbeddedEpisodes, Peer, in_numpy
from benchmarks.speed.timing import begin, measure_process, race
from fsqs.heads.solvers.logistic import fit_logistic
from tests.heads import plain_heads

CPU = torch.device("cpu")
LARGE_EPISODE = """
import torch, fsqs
from fsqs.heads.framework.catalogue import HEADS
from fsqs.system.allocator import keep_freed_memory
keep_freed_memory()
torch.set_num_threads(1), torch.manual_seed(0), torch.set_grad_enabled(False)
names, labels = torch.randn(1, 150, 384), torch.arange(750 + 5500)[None] % 150
points = (names[:, labels[0]] + 2 * torch.randn(1, 750 + 5500, 384)) / 44
for name in HEADS:
    fsqs.head(name)(points[:, :750], labels[:, :750], points[:, 750:], names)
"""


def one_at_a_time(name: str) -> Peer:
    head = fsqs.head(name)
    return lambda support, labels, query: head(support[None], labels[None], query[None])[0]


def scikit_learn(tolerance: float) -> Peer:
    return in_numpy(partial(plain_heads.logistic, tol=tolerance))


def episodes() -> None:
    drawn = EmbeddedEpisodes("minilm")
    loops = [
        ("logistic", "scikit-learn at tol=1e-6", scikit_learn(1e-6), 100),
        ("logistic", "scikit-learn at its default tol=1e-4", scikit_learn(1e-4), 100),
        ("oslo", "a NumPy loop", in_numpy(plain_heads.PLAIN["oslo"]), 1000),
        ("oslo", "itself, called for each episode", one_at_a_time("oslo"), 1000),
    ]
    for name, label, peer, count in loops:
        (seconds, ours), (loop_seconds, theirs) = race(
            partial(drawn.ours, [name]), partial(drawn.theirs, peer, count), clock=process_time
        )
        loop_seconds *= 1000 / count
        print(
            f"{name}: {seconds:.2f} s; {label} {loop_seconds:.2f} s; {loop_seconds / seconds:.1f} times; "
            f"{(ours[:count] == theirs).mean():.2%} of predictions match",
            flush=True,
        )
    [(seconds, _)] = race(partial(drawn.ours, ["proto"]), clock=process_time)
    print(f"proto, which does little more than gather the vectors: {seconds:.2f} s")
    task = drawn.table.task(drawn.episodes[:50], CPU)
    singles = list(zip(task.support, task.labels, task.query, strict=True))
    exact = np.exp(
        [scikit_learn(1e-10)(support.double(), labels, query.double()) for support, labels, query in singles]
    )
    ours = fsqs.head("logistic").logits(task).softmax(2).numpy()
    print(f"logistic's error on 50 episodes: {abs(ours - exact).max():.4f}")
    for tolerance in (1e-4, 1e-6):
        theirs = np.exp([scikit_learn(tolerance)(*single) for single in singles])
        print(f"scikit-learn's at tol={tolerance}: {abs(theirs - exact).max():.4f}")


def large() -> None:
    """One job of CLINC150's training rows, of which every tenth is a query."""
    pool = fsqs.load_dataset("clinc150", split="train")
    vectors, labels = torch.tensor(fsqs.embed(pool, "minilm")), torch.tensor(pool.labels).long()
    asked = torch.arange(len(labels)) % 10 == 0
    job = vectors[~asked], labels[~asked], vectors[asked]
    task = fsqs.Task(job[0][None].double(), job[1][None], job[2][None].double(), int(labels.max()) + 1)
    exact = fit_logistic(task.support, task.one_hot, 100, 1e-5).logits(task.query)[0].T.softmax(1)
    solvers = {
        "logistic": one_at_a_time("logistic"),
        "scikit-learn at tol=1e-6": scikit_learn(1e-6),
        "scikit-learn at tol=1e-4": scikit_learn(1e-4),
    }
    for label, solver in solvers.items():
        [(seconds, logits)] = race(partial(solver, *job), repeats=1, clock=process_time)
        error = (torch.as_tensor(logits).softmax(1) - exact).abs().max()
        print(
            f"{task.n_support:,} labels of {task.ways} classes, {label}: {seconds:.1f} s, error {error:.4f}", flush=True
        )


def memory() -> None:
    megabytes = measure_process(LARGE_EPISODE)[1]
    print(f"every head in turn, on 150 ways, 5 shots and 5,500 queries: a peak of {megabytes:.0f} MB")


if __name__ == "__main__":
    torch.set_num_threads(1)
    threadpool_limits(1)
    begin()
    for part in sys.argv[1:] or ("episodes", "memory"):
        {"episodes": episodes, "large": large, "memory": memory}[part]()
