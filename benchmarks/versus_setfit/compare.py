"""SetFit against a head of ours, on Banking77's fixed 5-shot split with MiniLM. Each side is a process on one thread.

    python -m venv ~/setfit && ~/setfit/bin/pip install torch setfit pandas pyarrow
    python benchmarks/versus_setfit/compare.py runs/setfit --setfit ~/setfit/bin/python

Without --setfit, only our side is measured again, and is shown beside the answers that the folder already has.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import fsqs

SPLIT = ["--dataset", "banking77", "--support-split", "train_5", "--query-split", "test", "--encoder", "minilm"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu_seconds(*command: object, **environment: str) -> float:
    """Run a process, and return its user and system time, from its start to its end."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    settings = os.environ | ONE_THREAD | {"TOKENIZERS_PARALLELISM": "false"} | environment
    subprocess.run(list(map(str, command)), env=settings, check=True, stdout=sys.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ours(head: str, out: Path) -> float:
    """Start from an empty cache and an empty run folder, so that every text is embedded."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "fsqs", "run", *SPLIT, "--heads", head, "--out", f"{scratch}/run"]
        seconds = cpu_seconds(*command, FSQS_CACHE_DIR=f"{scratch}/cache")
        fsqs.Results.load(f"{scratch}/run").save(out)
    return seconds


def setfit(python: Path, steps: int, out: Path) -> None:
    episodes, answers = out / "episodes.parquet", out / "setfit.csv"
    fsqs.export_episodes(out, episodes, overwrite=True)
    seconds = cpu_seconds(python, Path(__file__).with_name("answer_with_setfit.py"), episodes, answers, steps)
    fsqs.import_predictions(answers, out, "setfit", seconds=seconds, overwrite=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the run folder")
    parser.add_argument("--setfit", type=Path, help="the Python of SetFit's environment")
    parser.add_argument("--steps", type=int, default=280, help="SetFit's training steps, of 16 pairs each")
    parser.add_argument("--heads", nargs="+", default=["auto", "logistic"], help="ours, each timed alone")
    arguments = parser.parse_args()
    seconds = {head: ours(head, arguments.out) for head in arguments.heads}
    if arguments.setfit:
        setfit(arguments.setfit, arguments.steps, arguments.out)
    results = fsqs.Results.load(arguments.out).filter(head=[*seconds, "setfit"])
    print(results.report(metric="accuracy", baseline="setfit"))
    theirs = results.filter(head="setfit").summary().seconds[0]
    print(f"setfit: {theirs:.0f} s of CPU")
    for head, spent in seconds.items():
        print(f"{head}: {spent:.1f} s of CPU, {theirs / spent:.1f} times as fast")


if __name__ == "__main__":
    main()
