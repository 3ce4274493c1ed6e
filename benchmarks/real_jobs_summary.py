"""How the heads stand on one group of suites/real_jobs.toml, as Markdown. A score is the mean of accuracy and macro-F1.

python -m benchmarks.real_jobs_summary RUN [HEAD]
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import sem

import fsqs


def regime(cell: pd.Series) -> str:
    """Name a cell by the hardest thing about it."""
    tests = {
        "names alone": not cell.shots,
        "with names": cell.names,
        "unknown rows": cell.unknown,
        "one class against the rest": cell.one_vs_rest,
        "a rare class": cell.rare > 0,
        "few classes present": cell.present > 0,
        "wrong labels": cell.label_noise,
        "uneven examples": cell.support_imbalance > 0,
        "2,000 labels or more": cell.ways * cell.shots >= 2000,
        "shift": cell["shift"],
        "a long tail": cell.zipf,
    }
    return next((name for name, applies in tests.items() if applies), "balanced")


def show(title: str, table: pd.DataFrame) -> None:
    print(f"## {title}\n\n{table.to_markdown(floatfmt='.1f').replace(' nan ', '     ')}\n")


def main(folder: str, ours: str = "auto") -> None:
    results = fsqs.Results.load(folder)
    cells = results.summary().astype({"rare": float, "present": float, "support_imbalance": float})
    cells["scores"] = [(cell.f1 + cell.accuracy) / 2 for cell in results.cells]
    cells["score"], cells["regime"] = cells.scores.map(np.mean), cells.apply(regime, axis=1)
    cells["job"] = [f"{c.record.dataset}, {c.record.encoder}, {c.record.protocol.describe()}" for c in results.cells]
    cells["job"] = cells.job.str.replace(r"(support|queries) from [^,]*/[^,]*, ", "", regex=True)
    heads = list(cells.groupby("head").score.mean()[cells[cells.shots > 0]["head"].unique()].sort_values().index)
    plain = cells[~cells.names]

    def by_regime(frame: pd.DataFrame, column: str) -> pd.DataFrame:
        table = frame.pivot_table(column, "regime", "head").reindex(columns=heads)
        table.loc["all without names"] = plain.groupby("head")[column].mean()
        table.insert(0, "cells", frame[frame["head"] == ours].regime.value_counts())
        table.loc["all without names", "cells"] = (plain["head"] == ours).sum()
        return table.astype({"cells": int}).astype({"cells": str})

    show("Score", by_regime(cells[cells.shots > 0], "score"))
    show("Calibration error", by_regime(cells[cells.shots > 0], "calibration_error"))
    show(
        "AUROC of finding the unknown rows",
        cells[cells.unknown > 0].pivot_table("auroc", "job", "head", margins=True)[heads],
    )
    show(
        "Score from names alone",
        cells[cells.shots == 0].pivot_table("score", "job", "head", margins=True).drop(columns="All"),
    )

    scores = cells[cells.shots > 0].pivot(index="job", columns="head", values="scores")
    differences = scores[ours] - scores["logistic"]
    behind = pd.DataFrame(
        {
            "difference": differences.map(np.mean),
            "standard error": differences.map(lambda d: sem(d) if len(d) > 1 else np.nan),
        }
    )
    show(f"The five cells where {ours} is furthest behind logistic", behind.nsmallest(5, "difference"))
    mine = cells[(cells["head"] == ours) & (cells.shots > 0)].set_index("job").score
    named = mine[mine.index.str.contains(", with names")]
    gains = named - mine.reindex(named.index.str.replace(", with names", "")).to_numpy()
    show(f"What names add to {ours}", gains.to_frame("points"))
    if (fixed := cells[cells.whole_splits & (cells.shots > 0)]).size:
        show("Accuracy on whole splits", fixed.pivot_table("accuracy", "job", "head")[heads])
    show("Every cell's score", cells[cells.shots > 0].pivot_table("score", "job", "head")[heads])


if __name__ == "__main__":
    main(*sys.argv[1:])
