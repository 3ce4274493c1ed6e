"""One text through a saved classifier, and `fsqs suggest` on a large file."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import fsqs

_STAND_IN = """
import numpy as np

VECTORS = np.load("vectors.npy")

def encode(texts):
    rows = [int(text.split()[-1]) for text in texts]
    noise = np.random.default_rng(rows[0]).normal(0, 0.02, (len(rows), VECTORS.shape[1]))
    return VECTORS[np.mod(rows, len(VECTORS))] + noise
"""


def latency() -> dict[str, float]:
    """The median CPU time for one new text, of 200, on one thread: a saved Banking77 classifier with a label for rows
    that fit no class, and a resident `SentenceTransformer.encode`, in turns."""
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    pool = fsqs.load_dataset("banking77", split="train", per_class=5)
    model = fsqs.FewShotClassifier(encoder="minilm", device="cpu", none_label="other")
    model.fit(pool.inputs.load(pool.rows), np.array(pool.class_names)[pool.labels])
    test = fsqs.load_dataset("banking77", split="test", per_class=3)
    texts = test.inputs.load(test.rows)
    with TemporaryDirectory() as folder:
        model.freeze(texts).save(Path(folder, "tags.fsqs"))
        saved = fsqs.load_classifier(Path(folder, "tags.fsqs"), device="cpu")
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    seconds = np.zeros((210, 2))
    for row, text in enumerate(texts[:210]):
        for column, answer in enumerate((saved.predict, peer.encode)):
            start = time.process_time()
            answer([f"{text} Thanks."])
            seconds[row, column] = time.process_time() - start
    ours, theirs = 1000 * np.median(seconds[10:], axis=0)
    return {"saved classifier, ms": ours, "encode alone, ms": theirs, "ratio": ours / theirs}


def scale() -> dict[str, float]:
    """`fsqs suggest --count 200` on 100,000 distinct rows from a warm cache, as a whole process, without and with 385
    examples. A stand-in encoder fills the cache with Banking77's vectors plus noise."""
    pool = fsqs.load_dataset("banking77", split="train", per_class=0)
    texts, labels = pool.inputs.load(pool.rows), np.array(pool.class_names)[pool.labels]
    lines = [" ".join(texts[row % len(texts)].split()) + f" {row}" for row in range(100_000 + len(texts))]
    known = [row for name in pool.class_names for row in np.flatnonzero(labels == name)[:5]]
    figures = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "vectors.npy", fsqs.embed(pool, "minilm"))
        (folder / "stand_in.py").write_text(_STAND_IN)
        (folder / "rows.tsv").write_text("\n".join(["text", *lines[len(texts) :]]).replace('"', ""), "utf-8")
        examples = ["text\tlabel", *(f"{lines[row]}\t{labels[row]}" for row in known)]
        (folder / "examples.tsv").write_text("\n".join(examples).replace('"', ""), "utf-8")
        command = "suggest rows.tsv --encoder stand_in.py:encode --count 200 --out next.csv --overwrite"
        _measure(f"{command} --examples examples.tsv", folder)
        for title, more in (("no examples", ""), ("examples", "--examples examples.tsv")):
            figures[f"{title}, CPU s"], figures[f"{title}, GB"] = _measure(f"{command} {more}", folder)
    return figures


def _measure(command: str, folder: Path) -> tuple[float, float]:
    """Return the CPU time and the peak memory of a command, on Linux."""
    environment = os.environ | {"FSQS_CACHE_DIR": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
    arguments = [sys.executable, "-m", "fsqs", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"fsqs {command} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
