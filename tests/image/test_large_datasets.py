"""miniImageNet's pixels, and images that stay on disk."""

import pickle
import shutil
from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
from PIL import Image

import fsqs
from fsqs_image.datasets import columns, mini_imagenet
from fsqs_image.datasets.benchmarks import members
from fsqs_image.decoding import stretched
from fsqs_image.images import CorruptedImages, StoredImages
from tests.toy import png

CLASSES = sorted(members("miniimagenet")["test"])[:2]
PHOTOGRAPHS = np.random.default_rng(0).integers(0, 256, (6, 100, 300, 3), np.uint8)


def write_copy(root, layout, photographs=PHOTOGRAPHS):
    files, folder = [png(Image.fromarray(pixels)) for pixels in photographs], Path(root, "mini-imagenet")
    labels = [2 * index // len(files) for index in range(len(files))]
    if layout == "folders":
        for index, (file, label) in enumerate(zip(files, labels, strict=True)):
            (folder / CLASSES[label]).mkdir(parents=True, exist_ok=True)
            (folder / CLASSES[label] / f"{index}.png").write_bytes(file)
    else:
        features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=CLASSES))
        content = {"image": [{"bytes": file, "path": None} for file in files], "label": labels}
        datasets.Dataset.from_dict(content, features).to_parquet(folder / "data/train-0.parquet")


def mini(root):
    return fsqs.load_dataset("miniimagenet-c", data_dir=Path(root).absolute())


def all_of(images):
    return np.stack(images.load(np.arange(len(images.files))))


@pytest.mark.parametrize("shape", [(375, 500), (100, 600), (224, 224)])
def test_stretching_is_bilinear_without_smoothing(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    expected = torch.nn.functional.interpolate(torch.tensor(pixels).permute(2, 0, 1)[None] / 1, 224, mode="bilinear")
    np.testing.assert_allclose(stretched(pixels, 224), expected[0].permute(1, 2, 0), atol=1.02)


@pytest.mark.parametrize("layout", ["folders", "parquet"])
def test_photographs_are_stretched_and_stay_on_disk(layout):
    write_copy("data", layout)
    images = mini("data").inputs
    assert (all_of(images.clean) == [stretched(pixels, 224) for pixels in PHOTOGRAPHS]).all()
    assert len(pickle.dumps(images)) < PHOTOGRAPHS[0].nbytes / 10


def test_the_cropped_images_vectors_and_cells_are_not_reused():
    write_copy("data", "folders")
    images, rows = mini("data").inputs, np.arange(6 * 19)
    cropped = CorruptedImages(StoredImages(images.clean.files, images.clean.names, 224), images.domains, 0)
    assert not set(images.keys(rows)) & set(cropped.keys(rows))
    assert images.digest() != cropped.digest()


def test_unpacked_images_are_mended_and_cleared(cli):
    write_copy("data", "parquet")
    first = mini("data").inputs.clean.files[0]
    content = first.read_bytes()
    first.write_bytes(bytes(len(content)))
    assert mini("data").inputs.clean.files[0].read_bytes() == content
    cli("cache clear")
    assert not first.exists()


def test_a_users_parquet_is_unpacked_only_if_it_is_large(monkeypatch):
    write_copy("data", "parquet")
    held = fsqs.load_dataset("data/mini-imagenet")
    monkeypatch.setattr(columns, "MOST_BYTES_HELD", 3 * PHOTOGRAPHS[0].nbytes)
    unpacked = fsqs.load_dataset("data/mini-imagenet")
    assert all(isinstance(file, bytes) for file in held.inputs.files)
    assert all(isinstance(file, Path) for file in unpacked.inputs.files)
    assert unpacked.digest == held.digest
    assert (all_of(unpacked.inputs) == PHOTOGRAPHS).all()


def test_a_small_copy_travels_whole():
    write_copy("data", "folders")
    images = mini("data").inputs.clean
    expected, sent = all_of(images), pickle.dumps(images.portable())
    shutil.rmtree("data")
    assert (all_of(pickle.loads(sent)) == expected).all()


@pytest.mark.parametrize(("client", "worker"), [("folders", "parquet"), ("parquet", "folders")])
def test_a_worker_reads_a_large_copy_from_its_own_disk(monkeypatch, client, worker):
    monkeypatch.setattr(mini_imagenet, "MOST_BYTES_HELD", 1000)
    write_copy("client", client)
    pool = mini("client")
    expected, sent = pool.inputs.load(pool.rows[:8]), pickle.dumps(pool.inputs.portable())
    assert len(sent) < PHOTOGRAPHS[0].nbytes / 10
    for folder in ("client", "cache"):
        shutil.rmtree(folder, ignore_errors=True)
    write_copy("partial", worker, PHOTOGRAPHS[:4])
    monkeypatch.setenv("FSQS_DATA_DIR", "partial")
    with pytest.raises(fsqs.FsqsError, match="lacks 2 of the images.*same copy"):
        pickle.loads(sent).load(pool.rows[:8])
    write_copy("whole", worker, PHOTOGRAPHS[[2, 1, 0, 5, 4, 3]])
    monkeypatch.setenv("FSQS_DATA_DIR", "whole")
    np.testing.assert_array_equal(pickle.loads(sent).load(pool.rows[:8]), expected)


def test_another_image_at_the_same_path_is_refused():
    write_copy("data", "folders")
    images = mini("data").inputs.clean
    write_copy("data", "folders", 255 - PHOTOGRAPHS)
    with pytest.raises(fsqs.FsqsError, match="lacks 6 of the images"):
        all_of(images)
