"""PACS as a listed dataset."""

from pathlib import Path

import datasets
import pytest

import fsqs
from fsqs.benchmark.suite import requests_of
from fsqs.episodes.protocol import Protocol
from tests.image.test_image_datasets import hub_like
from tests.toy import write_image_folders


def test_the_name_gives_what_the_folder_gives_and_says_that_it_is_a_subset(cli, data_dir):
    named, folder = fsqs.load_dataset("pacs", data_dir=data_dir), fsqs.load_dataset(data_dir / "pacs")
    assert (named.name, named.split, named.digest) == (folder.name, folder.split, folder.digest)
    assert Protocol.for_pool(named) == Protocol.for_pool(folder)
    assert named.domain_names == ("art_painting", "cartoon", "photo", "sketch")
    assert named.notes == ("This copy has 560 images, where the whole of PACS has 9,991.",)
    assert "pacs" in cli("list datasets").out


def test_without_a_folder_it_comes_from_the_hub(monkeypatch):
    asked, copy = [], hub_like([0, 1], ["dog", "horse"], domain=["photo", "sketch"])
    monkeypatch.setattr(
        datasets, "load_dataset", lambda name, config, revision: asked.append((name, revision[:7])) or {"train": copy}
    )
    pool = fsqs.load_dataset("pacs")
    assert (pool.name, pool.class_names, pool.domain_names) == ("pacs", ("dog", "horse"), ("photo", "sketch"))
    assert asked == [("flwrlabs/pacs", "3941130")]


@pytest.mark.parametrize("folder", [".", "study"])
def test_a_folder_here_or_beside_a_suite_comes_first(folder):
    write_image_folders(Path("data/pacs"), "ab", count=1)
    write_image_folders(Path(folder, "pacs"), "xy", count=1)
    Path(folder, "s.toml").write_text('datasets = "pacs"\nheads = "proto"')
    [request] = requests_of(Path(folder, "s.toml"), data_dir="data")
    assert fsqs.load_dataset(request.data.source, data_dir="data").class_names == ("x", "y")
