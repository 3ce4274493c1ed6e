"""What the speed scripts share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from fsqs.system.allocator import keep_freed_memory


def begin() -> None:
    """Set the process up as the `fsqs` command does, for us and the peers alike."""
    keep_freed_memory()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")


def race(
    *works: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[tuple[float, Any]]:
    """Run the works in turn, `repeats` times over. Return each one's shortest time, and its result."""
    best: list[tuple[float, Any]] = [(float("inf"), None)] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            start = clock()
            result = work()
            best[index] = min(clock() - start, best[index][0]), result
    return best


def measure_process(code: str) -> tuple[float, float]:
    """Run Python code in a new process. Return its seconds, and its peak memory in MB (Linux only)."""
    peak = "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", f"{code}\n{peak}"], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024
