"""The memory of `fsqs train` on a made-up miniImageNet of full size, with two loader processes. Linux only.

    python -m benchmarks.speed.training_memory [folders] [parquet]

The copy has 38,400 training and 9,600 validation images of 125 kB, and needs 6 GB in the temporary folder, or 12 GB
as Parquet. The training is ResNet-18 at 224 pixels, on episodes of 65 images, for two steps and one validation.
The figure is the peak of the proportional set size (PSS), summed over the trainer and its loaders and sampled up to
ten times a second. PSS divides each shared page among the processes that map it, so the sum counts it once.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from fsqs_image.datasets.benchmarks import members

CLASSES = sorted(members("miniimagenet")["train"] | members("miniimagenet")["val"])
TRAIN = "train --dataset miniimagenet-c --head tp --episodes 2 --validation-episodes 1 --workers 2 --device cpu"


def photographs() -> Iterator[list[bytes]]:
    """Yield each class's 600 files. They are one JPEG, each with other bytes after its end."""
    content = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (375, 500, 3), np.uint8)).save(
        content, "JPEG", quality=80
    )
    for name in CLASSES:
        yield [content.getvalue() + f"{name}{index}".encode() for index in range(600)]


def write_folders(root: Path) -> None:
    for name, files in zip(CLASSES, photographs(), strict=True):
        (root / name).mkdir(parents=True)
        for index, file in enumerate(files):
            (root / name / f"{index}.jpg").write_bytes(file)


def write_parquet(root: Path) -> None:
    """Write ten files of 600 MB, in row groups of 100."""
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": CLASSES}}
    columns = {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "label": pa.int64()}
    schema = pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
    (root / "data").mkdir(parents=True)
    classes = enumerate(photographs())
    for part in range(10):
        options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with parquet.ParquetWriter(root / f"data/train-{part}.parquet", schema, **options) as writer:
            for label, files in (next(classes) for _ in range(len(CLASSES) // 10)):
                rows = [{"image": {"bytes": file}, "label": label} for file in files]
                writer.write_table(pa.Table.from_pylist(rows, schema), 100)


def measure(folder: Path) -> str:
    command = [sys.executable, "-m", "fsqs", *TRAIN.split(), "--data-dir", folder, "--out", folder / "model"]
    peak, largest = [0], 0
    with psutil.Popen(command, env={**os.environ, "FSQS_CACHE_DIR": str(folder / "cache")}) as trainer:
        while trainer.poll() is None:
            with suppress(psutil.Error):
                sizes = [process.memory_full_info() for process in (trainer, *trainer.children(recursive=True))]
                peak, largest = max(peak, [size.pss for size in sizes], key=sum), max(largest, sizes[0].rss)
            time.sleep(0.1)
    if trainer.returncode:
        raise subprocess.CalledProcessError(trainer.returncode, command)
    shares = " + ".join(f"{size / 1e9:.2f}" for size in peak)
    return f"peak PSS {sum(peak) / 1e9:.2f} GB ({shares}); the trainer's peak RSS {largest / 1e9:.2f} GB"


def main() -> None:
    writers = {"folders": write_folders, "parquet": write_parquet}
    for layout in sys.argv[1:] or writers:
        with tempfile.TemporaryDirectory() as name:
            writers[layout](Path(name, "mini-imagenet"))
            size = sum(path.stat().st_size for path in Path(name).rglob("*.*"))
            print(f"{layout}, {size / 1e9:.1f} GB of files: {measure(Path(name))}", flush=True)


if __name__ == "__main__":
    main()
