"""Our encoding against `SentenceTransformer.encode`, on Banking77's test split. Loading is not timed.

python -m benchmarks.speed.encoding [ENCODER [ROWS_PER_CLASS]]
"""

import sys
from functools import partial

import numpy as np
from sentence_transformers import SentenceTransformer

import fsqs
from benchmarks.speed.timing import begin, race
from fsqs.data.datasets import open_dataset, parse_dataset
from fsqs.encoding.registry import open_encoder
from fsqs.system.hardware import Hardware, cpu_has_bf16
from fsqs_text.encoders.local import LocalEncoder


def encode(encoder: LocalEncoder, texts: list[str]) -> np.ndarray:
    batches = list(encoder.encode(texts))
    order = np.concatenate([batch.positions for batch in batches]).argsort()
    return np.concatenate([batch.vectors for batch in batches])[order]


def main(name: str = "minilm", per_class: str = "40") -> None:
    begin()
    pool = open_dataset(parse_dataset("banking77", None, 0, {"split": "test", "per_class": per_class}))
    texts = list(pool.inputs.load(pool.rows))
    for precision in ("fp32", "bf16") if cpu_has_bf16() else ("fp32",):
        encoder = open_encoder(name, "text", Hardware("cpu", precision))
        peer = SentenceTransformer(encoder.files.source, revision=encoder.files.revision, device="cpu")
        results = race(partial(encode, encoder, texts), partial(peer.encode, texts))
        (ours, _), (theirs, _) = results
        f1 = [fsqs.evaluate(vectors, pool.labels, heads="proto").summary().f1[0] for _, vectors in results]
        print(f"{name} {precision}: {ours:.1f} s against {theirs:.1f} s in fp32, {theirs / ours:.2f} times")
        print(f"  {len(texts):,} texts; F1 {f1[0]:.2f} against {f1[1]:.2f}")
    if not cpu_has_bf16():
        print("This CPU has no bfloat16 instructions, so bf16 was not timed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
