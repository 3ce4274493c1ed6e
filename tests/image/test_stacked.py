"""Stacked corruptions."""

import numpy as np
import pytest
from scipy.stats import binom

import fsqs
from fsqs_image.corruptions import corrupt, families
from fsqs_image.images import StackedImages, given_images
from tests.toy import csv_rows, picture


def stacked(most, count=3000, seed=0):
    clean = given_images([picture("a", "", index, side=32) for index in range(count)])
    clean.side = 32
    return StackedImages(clean, families(32, "test"), most, seed)


@pytest.mark.parametrize("most", [1, 2, 4])
def test_each_chosen_family_strikes_half_of_the_images_with_any_of_its_members(most):
    members = stacked(most).stacks(np.arange(3000))[0]
    counts = np.bincount((members >= 0).sum(1)) / 3000
    np.testing.assert_allclose(counts, binom.pmf(range(most + 1), most, 0.5), atol=0.03)
    np.testing.assert_allclose((members >= 0).mean(0), most / 8, atol=0.03)
    assert set(members[:, 3]) == set(range(-1, len(families(32, "test")[3])))


def test_an_image_goes_through_its_corruptions_in_order_whatever_its_batch():
    images, rows = stacked(4, count=12), np.arange(12)
    for row, pixels, members, seeds in zip(rows, images.load(rows), *images.stacks(rows), strict=True):
        expected = np.stack(images.clean.load(rows[[row]]))
        for family, member, seed in zip(images.families, members, seeds, strict=True):
            expected = expected if member < 0 else corrupt(expected, *family[member], [int(seed)])
        assert np.abs(pixels.astype(int) - expected[0]).max() <= 1
    for other in (images.keys(rows, draw=1), stacked(4, 12, seed=1).keys(rows), stacked(3, 12).keys(rows)):
        assert not set(other) & set(images.keys(rows))


def test_no_training_corruption_is_tested():
    train, test = ({domain for family in families(32, split) for domain in family} for split in ("train", "test"))
    assert len(test) == 24
    assert not train & test


def test_draw_train_and_run_take_the_flag(cli, data_dir, monkeypatch):
    monkeypatch.setenv("FSQS_DATA_DIR", str(data_dir))
    given = "--dataset cifar100-c --corruptions 4"
    cli(f"draw {given} --out episode.png")
    cli(f"train {given} --episodes 2 --validation-episodes 1 --out model")
    cli(f"run {given} --encoder model --heads proto --episodes 2 --out run")
    assert csv_rows(cli("report run --format csv").out)[0]["dataset"] == "cifar100-c(corruptions=4)"
    again = fsqs.run(datasets="cifar100-c", corruptions=4, encoders="model", heads="proto", episodes=2)
    assert again.cells[0].record.key == fsqs.Results.load("run").cells[0].record.key


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("cifar100-c --corruptions 5", "from 1 to 4"),
        ("cifar-fs --corruptions 2", "doesn't apply to cifar-fs"),
        ("sample --corruptions 2", "doesn't apply to sample"),
        ("blobs.npz --corruptions 2", "doesn't apply to"),
    ],
)
def test_other_numbers_and_datasets_are_refused(cli, npz, given, message):
    assert message in cli(f"run --dataset {given}", status=1).err


@pytest.mark.parametrize(
    "command", ["run", "train --out model", "draw --out a.png", "embed --encoder pixels --out a.npz"]
)
def test_a_flag_that_the_brackets_contradict_is_refused(cli, command):
    error = cli(f"{command} --dataset cifar100-c(corruptions=2) --corruptions 4", status=1).err
    assert "--corruptions 4 is at odds with cifar100-c(corruptions=2)" in error
