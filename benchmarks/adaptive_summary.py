"""How the adaptive head stands on its final cells, as Markdown.

python -m benchmarks.adaptive_summary RUN
"""

import sys

import pandas as pd

import fsqs
from fsqs.report.rows import grouped
from fsqs.report.statistics import estimate


def markdown(frame: pd.DataFrame) -> str:
    rows = [["", *frame.columns], ["---", *["--:"] * len(frame.columns)]]
    rows += [[str(name), *(f"{value:.1f}" for value in row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + "\n"


def main() -> None:
    results = fsqs.Results.load(sys.argv[1])
    cells = results.summary().fillna({"imbalance": 0})
    keys = ["dataset", "encoder", "ways", "shots", "imbalance", "shift"]
    tables = {metric: cells.pivot(index=keys, columns="head", values=metric) for metric in ("f1", "accuracy")}
    means = cells.groupby("head")[["f1", "accuracy", "calibration_error"]].mean().sort_values("f1", ascending=False)
    print(f"{len(tables['f1'])} cells. Means over them:\n\n{markdown(means)}")

    rival = means.drop("adaptive").index[0]
    columns = {}
    for metric, table in tables.items():
        columns[f"{metric}: adaptive"], columns[f"{metric}: {rival}"] = table["adaptive"], table[rival]
        columns[f"{metric}: best rival per cell"] = table.drop(columns="adaptive").max(axis=1)
    frame = pd.DataFrame(columns)
    parts = [
        frame.groupby(key).mean().rename(lambda value, key=key: f"{key} {value}") for key in keys if key != "encoder"
    ]
    print(markdown(pd.concat([frame.mean().to_frame("all").T, *parts]).rename({"imbalance 0.0": "balanced"})))

    print("Cells whose paired 95% interval lies wholly more than 1 point below the best inductive head:\n")
    for family in grouped(results.cells, lambda cell: (cell.record.exam_key, cell.record.encoder)).values():
        [ours] = (cell for cell in family if cell.record.head == "adaptive")
        for metric in tables:
            best = max((getattr(cell, metric) for cell in family if not cell.record.transductive), key=sum)
            gap, record = estimate(getattr(ours, metric) - best), ours.record
            if gap.mean + gap.ci95 < -1:
                print(
                    f"- {record.dataset}, {record.encoder}, {record.protocol.describe()}: "
                    f"{metric} {gap.mean:.1f} ± {gap.ci95:.1f}"
                )


if __name__ == "__main__":
    main()
