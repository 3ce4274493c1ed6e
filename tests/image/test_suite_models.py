"""The numbers in a suite's `[models]`, as people type them."""

from pathlib import Path

import pytest

from fsqs import FsqsError
from fsqs.benchmark.suite import requests_of
from fsqs.system.settings import build
from fsqs_image.training.settings import TrainingSettings


def settings(lines):
    Path("s.toml").write_text(f'datasets = "femnist"\nencoders = "m"\nheads = "proto"\n[models.m]\n{lines}')
    return build(TrainingSettings, "m", requests_of(Path("s.toml"))[0].model)


def test_numbers_that_can_mean_one_thing_are_read():
    typed = settings("episodes = 4e4\nvalidate_every = 2_000\nimbalance = 2.000\nrate = 0.001\nshift = true")
    assert typed == TrainingSettings(episodes=40_000, validate_every=2000, imbalance=2, rate=0.001, shift=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("episodes = 40.000", "could be 40 or 40000"),
        ('episodes = "40.000"', "could be 40 or 40000"),
        ("rate = true", "must be a number, not true"),
    ],
)
def test_others_are_refused(line, message):
    with pytest.raises(FsqsError, match=f"models.m: .*{message}"):
        settings(line)
