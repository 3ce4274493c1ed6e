"""The default head's time beside `tim`'s, and how its time and memory grow with a file. Each file is a new process.

python -m benchmarks.speed.auto
"""

import numpy as np

import fsqs
from benchmarks.speed.timing import measure_process

FILE = """
import numpy as np, fsqs
random = np.random.default_rng(0)
labels = np.arange({labels} + {rows}) % 77
vectors = random.standard_normal((len(labels), 384), np.float32)
vectors += 0.25 * random.standard_normal((77, 384), np.float32)[labels]
fsqs.FewShotClassifier("auto").fit(vectors[:{labels}], labels[:{labels}]).predict(vectors[{labels}:])
"""


def main() -> None:
    pool = fsqs.load_dataset("banking77", split="train")
    vectors, seconds = fsqs.embed(pool, "minilm"), {"auto": [], "tim": []}
    for head in [*seconds] * 3:
        seconds[head].append(fsqs.evaluate(vectors, pool.labels, heads=head).summary().seconds[0])
    auto, tim = map(np.min, seconds.values())
    print(f"1,000 episodes: auto {auto:.2f} s, tim {tim:.2f} s, a ratio of {auto / tim:.2f}")
    for labels, rows in ((400, 50_000), (400, 100_000), (50_000, 100_000)):
        taken, megabytes = measure_process(FILE.format(labels=labels, rows=rows))
        print(f"{rows:,} rows of 77 classes, {labels:,} labels: {taken:.0f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
