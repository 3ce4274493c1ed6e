"""Fixtures for all tests. Real data is found only through FSQS_DATA_DIR."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from fsqs.cli import main
from tests.toy import blobs, write_tiny_text_model

DATA_DIR = os.environ.get("FSQS_DATA_DIR")
DATA_DIR = Path(DATA_DIR).resolve() if DATA_DIR else None


@pytest.fixture(scope="session")
def data_dir():
    if DATA_DIR is None:
        reason = "needs the real datasets: set FSQS_DATA_DIR"
        pytest.fail(reason) if os.environ.get("FSQS_REQUIRE_DATA") else pytest.skip(reason)
    return DATA_DIR


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Every test has its own cache and working folder, and sees no data folder or key unless it asks."""
    monkeypatch.setenv("FSQS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("FSQS_GRAPH_DIR", str(tmp_path_factory.getbasetemp() / "graphs"))  # each is exported once
    for name in ("FSQS_DATA_DIR", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `fsqs` in this process. A string is split at its spaces; further arguments are passed whole."""

    def run(command, *more, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), *map(str, more)])
        finished = Finished(stop.value.code, *capsys.readouterr())
        assert finished.status == status, finished.err
        return finished

    return run


@pytest.fixture
def npz(tmp_path):
    """blobs.npz in the working folder: 8 classes of 40 rows."""
    vectors, labels = blobs()
    np.savez(tmp_path / "blobs.npz", vectors=vectors, labels=labels)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return write_tiny_text_model(tmp_path_factory.mktemp("tiny-model"))
