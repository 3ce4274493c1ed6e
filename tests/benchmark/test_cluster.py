"""Dask, with a real scheduler and two worker processes that share no folder with the client."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from tests.toy import csv_rows, write_image_folders

SUITE = """
episodes = 8
heads = ["proto", "tim", "my.py:mine"]
shots = [1, 2]
queries = 2
[models.net]
episodes = 4
validation_episodes = 2
image_size = 16
[[grid]]
datasets = "blobs.npz"
[[grid]]
datasets = "sample"
encoders = "model"
[[grid]]
datasets = "pictures"
encoders = ["net", "net(batch_norm=transductive)"]
shots = 1
"""
# The first worker to run this head dies on the spot.
HEAD = """
import os, signal, torch
def mine(support, labels, query):
    if "DEATH_CERTIFICATE" in os.environ:
        try:
            os.mkdir(os.environ["DEATH_CERTIFICATE"])
            os.kill(os.getpid(), signal.SIGKILL)
        except FileExistsError:
            pass
    return -torch.cdist(query, torch.stack([support[labels == k].mean(0) for k in labels.unique()]))
"""


@pytest.fixture
def cluster(tmp_path):
    """Yield the scheduler's address and the workers, each in its own folder with its own cache."""
    with LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as local:
        workers = []
        for name in ("one", "two"):
            (tmp_path / name).mkdir()
            command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--host", "127.0.0.1"]
            command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
            settings = {"FSQS_CACHE_DIR": str(tmp_path / name), "DEATH_CERTIFICATE": str(tmp_path / "died")}
            workers.append(
                subprocess.Popen(command, cwd=tmp_path / name, env={**os.environ, **settings, "OMP_NUM_THREADS": "1"})
            )
        try:
            with Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture
def one_thread():
    """Training sums in another order on another number of threads."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_a_cluster_gives_the_local_scores_though_a_worker_dies(cli, npz, tiny_model, cluster, one_thread, monkeypatch):
    import shutil

    from fsqs.benchmark import cluster as module

    address, workers = cluster
    shutil.copytree(tiny_model, "model")
    write_image_folders(Path("pictures/train"), "abcde")
    write_image_folders(Path("pictures/test"), "vwxyz")
    Path("my.py").write_text(HEAD)
    Path("s.toml").write_text(SUITE)
    cli("run s.toml --out local")

    ship = module._ship

    def without_paths(client, value):
        """Nothing that is sent may lean on the client's files."""
        files = getattr(getattr(getattr(value, "pool", value), "inputs", None), "files", [])
        assert all(isinstance(file, bytes) for file in files)
        assert not hasattr(value, "pooling") or value.files.carried
        return ship(client, value)

    monkeypatch.setattr(module, "_ship", without_paths)
    cli("run s.toml --out remote --scheduler", address)
    local, remote = (csv_rows(cli(f"report {folder} --format csv").out) for folder in ("local", "remote"))
    assert len(local) == 18
    assert [row["f1"] for row in remote] == [row["f1"] for row in local]
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    assert len(list(Path("remote/models").glob("*/model.safetensors"))) == 1
