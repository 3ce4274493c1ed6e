"""The CPU time and peak memory of tuning and of exporting, each as a whole process on one thread (Linux only).

OMP_NUM_THREADS=1 python -m benchmarks.speed.studies
"""

import os
import subprocess
import sys
import tempfile

HEADS = "logistic,tp,pt-map,tim,alpha-tim"


def measure(command: str) -> str:
    with subprocess.Popen([sys.executable, "-m", "fsqs", *command.split()], stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"fsqs {command} failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measure(f"run --dataset banking77 --heads proto --out {scratch}/plain")  # fills the cache
        for suffix in ("parquet", "csv"):
            print(f"export 1,000 episodes as {suffix}:", measure(f"export {scratch}/plain --out {scratch}/a.{suffix}"))
        print(f"tune {HEADS}:", measure(f"tune --dataset banking77 --heads {HEADS} --out {scratch}/tuned"))


if __name__ == "__main__":
    main()
