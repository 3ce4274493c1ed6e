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


def ours(head: str, precision: str, out: Path) -> tuple[float, float]:
    """Return the accuracy and the time. The cache and the run folder start empty, so every text is embedded."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = [*SPLIT, "--heads", head, "--precision", precision, "--out", f"{scratch}/run"]
        seconds = cpu_seconds(sys.executable, "-m", "fsqs", "run", *flags, FSQS_CACHE_DIR=f"{scratch}/cache")
        results = fsqs.Results.load(f"{scratch}/run")
    if precision == "fp32":
        results.save(out)
    return results.summary().accuracy[0], seconds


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
    parser.add_argument("--head", default="auto", help="ours")
    arguments = parser.parse_args()
    measured = {precision: ours(arguments.head, precision, arguments.out) for precision in ("fp32", "int8")}
    if arguments.setfit:
        setfit(arguments.setfit, arguments.steps, arguments.out)
    results = fsqs.Results.load(arguments.out).filter(head=[arguments.head, "setfit"])
    print(results.report(metric="accuracy", baseline="setfit"))
    theirs = results.filter(head="setfit").summary().seconds[0]
    print(f"setfit: {theirs:.0f} s of CPU")
    for precision, (accuracy, seconds) in measured.items():
        print(
            f"{arguments.head}, {precision}: {accuracy:.1f}%, {seconds:.1f} s of CPU, {theirs / seconds:.1f}× as fast"
        )


if __name__ == "__main__":
    main()
