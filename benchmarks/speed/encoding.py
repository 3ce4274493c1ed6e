"""Our encoders against `SentenceTransformer.encode` in fp32, on Banking77's test split. Loading is not timed.

    python -m benchmarks.speed.encoding [ENCODER ...] [--part speed|backends|quality|start]

`speed` times each precision on short texts, and on texts of about 100 tokens that are joined from them.
`backends` adds sentence-transformers' ONNX and OpenVINO back ends, which need its `onnx` and `openvino` extras.
`quality` compares F1 at one shot on the same episodes. `start` labels a dozen new rows in a new process.
"""

import argparse
import csv
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

import fsqs
from benchmarks.speed.timing import begin, measure_process, race
from fsqs.system.hardware import cpu_has_bf16

PRECISIONS = ("fp32", "bf16", "int8") if cpu_has_bf16() else ("fp32", "int8")
Encode = Callable[[list[str]], np.ndarray]


def encode(encoder: fsqs.Encoder, texts: list[str]) -> np.ndarray:
    """Encode without the cache."""
    batches = list(encoder.encode(texts))
    order = np.concatenate([batch.positions for batch in batches]).argsort()
    return np.concatenate([batch.vectors for batch in batches])[order]


def shuffled_rows() -> list[tuple[str, str]]:
    pool = fsqs.load_dataset("banking77", split="test")
    order = np.random.default_rng(0).permutation(len(pool))
    return list(zip(pool.inputs.load(pool.rows[order]), np.array(pool.class_names)[pool.labels[order]], strict=True))


def other_backends(source: str, folder: str) -> dict[str, Encode]:
    """Return the library's exported back ends, with its int8 recipe for AVX2."""
    from sentence_transformers import export_dynamic_quantized_onnx_model

    onnx, openvino = (SentenceTransformer(source, device="cpu", backend=name) for name in ("onnx", "openvino"))
    onnx.save(folder)
    export_dynamic_quantized_onnx_model(onnx, "avx2", folder, file_suffix="int8")
    int8 = SentenceTransformer(folder, device="cpu", backend="onnx", model_kwargs={"file_name": "onnx/model_int8.onnx"})
    return {"its ONNX": onnx.encode, "its OpenVINO": openvino.encode, "its ONNX int8": int8.encode}


def speed(name: str, backends: bool = False) -> None:
    encoders = {precision: fsqs.load_encoder(name, device="cpu", precision=precision) for precision in PRECISIONS}
    peer = SentenceTransformer(encoders["fp32"].files.source, device="cpu")
    is_small = sum(weights.numel() for weights in peer.parameters()) < 5e7
    texts = [text for text, _ in shuffled_rows()]
    joined = [" ".join(texts[start : start + 8]) for start in range(0, len(texts), 8)]
    samples = (texts[:1024], joined[:192]) if is_small else (texts[:512], joined[:96])
    with tempfile.TemporaryDirectory() as folder:
        runners = {"encode": peer.encode} | {label: partial(encode, one) for label, one in encoders.items()}
        runners |= other_backends(encoders["fp32"].files.source, folder) if backends else {}
        for run in runners.values():
            run(texts[:32])
        for sample in samples:
            results = race(*(partial(run, sample) for run in runners.values()), repeats=2 if is_small else 1)
            tokens = np.mean([len(ids) for ids in peer.tokenizer(sample)["input_ids"]])
            peer_seconds, expected = results[0]
            print(f"{name}, {len(sample):,} texts of {tokens:.0f} tokens: encode takes {peer_seconds:.2f} s")
            for label, (seconds, vectors) in list(zip(runners, results, strict=True))[1:]:
                lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(expected, axis=1)
                cosine = ((vectors * expected).sum(1) / lengths).min()
                print(f"  {label}: {peer_seconds / seconds:.2f} times, least cosine {cosine:.5f}", flush=True)


def quality(name: str, per_class: int = 12) -> None:
    pool = fsqs.load_dataset("banking77", split="test", per_class=per_class)
    for precision in PRECISIONS:
        vectors = fsqs.embed(pool, fsqs.load_encoder(name, device="cpu", precision=precision))
        results = fsqs.evaluate(vectors, pool.labels, heads=["proto", "ce"], shots=1, queries=10, episodes=2000)
        print(f"{name} {precision}: F1 of proto and ce", results.summary().f1.round(2).tolist(), flush=True)


def start(name: str) -> None:
    examples = sorted(shuffled_rows(), key=lambda row: row[1])[:200:10]
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "rows.csv"), Path(folder, "out.csv")
        for backend in ("torch", "auto") * 3:
            with table.open("w", newline="", encoding="utf-8") as file:
                new = [(f"Where is my card? Ticket {uuid.uuid4().hex[:8]}", "") for _ in range(12)]
                csv.writer(file).writerows([("text", "label"), *examples, *new])
            words = ["label", str(table), "--out", str(out), "--overwrite", "--encoder", f"{name}(backend={backend})"]
            code = f"from fsqs.cli import main\ntry: main({words})\nexcept SystemExit as stop: assert not stop.code"
            print("{}, backend={}: {:.2f} s, {:.0f} MB".format(name, backend, *measure_process(code)), flush=True)


def main() -> None:
    parts = {"speed": speed, "backends": partial(speed, backends=True), "quality": quality, "start": start}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=["minilm", "mpnet", "roberta-base"])
    parser.add_argument("--part", choices=parts, default="speed")
    options = parser.parse_args()
    begin()
    for name in options.encoders:
        parts[options.part](name)


if __name__ == "__main__":
    main()
