"""The record of a training that people read: a table and a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fsqs.system.atomic import atomic_path

History = Sequence[Mapping[str, float]]


def write_history(folder: Path, history: History) -> None:
    """Write `history.csv`, a row per validation."""
    lines = [f"{row['episodes']},{row['loss']:.5f},{row['accuracy']:.3f}\n" for row in history]
    with atomic_path(folder / "history.csv") as scratch:
        scratch.write_text("".join(["episodes,loss,validation_accuracy\n", *lines]))


def draw_curve(folder: Path, history: History) -> None:
    """Write `curve.png`: the training loss and the validation accuracy."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = {"loss": "training loss", "accuracy": "validation accuracy (%)"}
    for axes, (key, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.plot([row["episodes"] for row in history], [row[key] for row in history], marker=".")
        axes.set(xlabel="episodes", title=title)
    with atomic_path(folder / "curve.png") as scratch:
        figure.savefig(scratch, dpi=110)
