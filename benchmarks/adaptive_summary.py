"""How one of our heads stands on the cells of suites/adaptive.toml, as Markdown.

python -m benchmarks.adaptive_summary RUN [HEAD]
"""

import sys
from collections import defaultdict

import pandas as pd
from scipy.stats import sem, t

import fsqs

OURS = ["adaptive", "auto"]


def markdown(frame: pd.DataFrame) -> str:
    rows = [["", *frame.columns], ["---", *["--:"] * len(frame.columns)]]
    rows += [[str(name), *(f"{value:.1f}" for value in row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + "\n"


def main(folder: str, head: str = "adaptive") -> None:
    results = fsqs.Results.load(folder)
    cells = results.summary().fillna({"imbalance": 0})
    keys = ["dataset", "encoder", "ways", "shots", "imbalance", "shift"]
    tables = {metric: cells.pivot(index=keys, columns="head", values=metric) for metric in ("f1", "accuracy")}
    means = cells.groupby("head")[["f1", "accuracy", "calibration_error"]].mean().sort_values("f1", ascending=False)
    print(f"{len(tables['f1'])} cells. Means over them:\n\n{markdown(means)}")

    rival = means.drop(OURS, errors="ignore").index[0]
    columns = {}
    for metric, table in tables.items():
        columns[f"{metric}: {head}"], columns[f"{metric}: {rival}"] = table[head], table[rival]
        columns[f"{metric}: best rival per cell"] = table.drop(columns=OURS, errors="ignore").max(axis=1)
    frame = pd.DataFrame(columns)
    parts = [
        frame.groupby(key).mean().rename(lambda value, key=key: f"{key} {value}") for key in keys if key != "encoder"
    ]
    print(markdown(pd.concat([frame.mean().to_frame("all").T, *parts]).rename({"imbalance 0.0": "balanced"})))

    print("Cells whose paired 95% interval lies wholly more than 1 point below the best inductive head:\n")
    families = defaultdict(list)
    for cell in results.cells:
        families[cell.record.episodes_key, cell.record.encoder].append(cell)
    for family in families.values():
        [ours] = (cell for cell in family if cell.record.head == head)
        for metric in tables:
            best = max((getattr(cell, metric) for cell in family if not cell.record.transductive), key=sum)
            differences, record = getattr(ours, metric) - best, ours.record
            mean, reach = differences.mean(), t.ppf(0.975, len(differences) - 1) * sem(differences)
            if mean + reach < -1:
                print(
                    f"- {record.dataset}, {record.encoder}, {record.protocol.describe()}: "
                    f"{metric} {mean:.1f} ± {reach:.1f}"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
