"""A warm run of part of the text study, as a whole process, beside another checkout of fsqs.

    git worktree add ../before COMMIT
    python -m benchmarks.speed.text_study ../before

The heads have their defaults, with which both checkouts give the same answers. Each has the best of two runs.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.speed.timing import race

SUITE = """
datasets = ["banking77", "goemotions"]
encoders = "roberta-base"
heads = ["proto", "ce", "logistic", "tp", "self-training", "tim", "fisher-rao"]
ways = [5, 10]
shots = [5, 10]
per_class = 60
episodes = 500
"""


def study(checkout: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text(SUITE)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [checkout, checkout / "image"]))}
        command = [sys.executable, "-m", "fsqs", "run", "study.toml", "--out", "run"]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


if __name__ == "__main__":
    checkouts = Path(__file__).parents[2], Path(sys.argv[1]).resolve()
    (ours, _), (theirs, _) = race(*(partial(study, checkout) for checkout in checkouts), repeats=2)
    print(f"This checkout: {ours:.1f} s. The other: {theirs:.1f} s, which is {theirs / ours:.2f} times as long.")
