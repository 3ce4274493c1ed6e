"""Run folders and vectors that were damaged, or that a file manager added to."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fsqs
from tests.toy import blobs


@pytest.fixture
def run(isolated):
    return fsqs.evaluate(*blobs(), heads="proto", episodes=2, queries=1, out="run")


def read_cell():
    answers = fsqs.Results.load("run").cells[0].answers
    return answers.predictions, answers.confidence


def check_each_changed_byte(path, read):
    whole, expected, messages = path.read_bytes(), read(), []
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            np.testing.assert_equal(read(), expected)
        except fsqs.FsqsError as error:
            messages.append(str(error))
    assert len(messages) > len(whole) / 2
    assert all(path.name in message for message in messages)


def test_a_changed_byte_in_a_cell_is_named_or_harmless(run):
    check_each_changed_byte(next(Path("run/cells").glob("*.npz")), read_cell)


def test_a_changed_byte_in_a_file_of_vectors_is_named_or_harmless():
    np.savez("v.npz", vectors=np.eye(2), labels=[0, 1])
    check_each_changed_byte(Path("v.npz"), lambda: fsqs.load_dataset("v.npz").digest)


def test_stray_copies_are_passed_over_with_a_notice(run, caplog):
    [record] = Path("run/cells").glob("*.json")
    Path("run/gaps").mkdir(exist_ok=True)
    for folder in ("cells", "gaps"):
        shutil.copy(record, f"run/{folder}/{record.stem} (1).json")
    assert fsqs.Results.load("run").report() == run.report()
    assert caplog.text.count(f"{record.stem} (1).json") == 2
