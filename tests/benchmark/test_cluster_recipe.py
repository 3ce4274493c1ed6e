"""The manual's commands for Dask, run as they are written, on this machine alone."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

from tests.toy import wait_until

MANUAL = (Path(__file__).parents[2] / "docs").rglob("*.md")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
KILLER = """
import os, signal, time
def head(support, labels, query):
    os.kill({pid}, signal.SIGKILL)
    time.sleep(60)
"""


@pytest.fixture
def cluster(isolated):
    """Yield the address, the scheduler's process, and the worker's limits on threads and memory."""
    text = "".join(page.read_text(encoding="utf-8") for page in MANUAL)
    flags = re.search(r"^dask worker tcp://SCHEDULER:8786 ([^#\n]*)", text, re.MULTILINE)[1].split()
    settings = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", "s.json"], env=settings)
        for words in (["scheduler", "--port", "0"], ["worker", *flags])
    ]
    try:
        wait_until(Path("s.json").exists)
        with Client(scheduler_file="s.json", set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            address = client.scheduler.address
            limits = client.run(
                lambda dask_worker: (
                    __import__("os").getenv("OMP_NUM_THREADS"),
                    dask_worker.memory_manager.memory_limit,
                )
            )
        yield address, processes[0], list(limits.values())
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_has_its_whole_machine_and_a_lost_scheduler_gives_a_message(cli, npz, cluster):
    address, scheduler, limits = cluster
    assert limits == [(None, None)]
    Path("my.py").write_text(KILLER.format(pid=scheduler.pid))
    Path("s.toml").write_text('episodes = 2\nheads = ["my.py:head"]\ndatasets = "blobs.npz"\n')
    message = cli("run s.toml --out run --scheduler", address, status=1).err
    assert f"Error: Lost the Dask scheduler at {address}" in message
    assert scheduler.wait(60) == -9
    assert not list(Path("run").glob("gaps/*"))
