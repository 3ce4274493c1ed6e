"""Tune the rivals on a suite's development group, give them the names wherever `auto` has them, and print its lead.

    python -m benchmarks.fitting.fair_rivals kinds FOLDER [--encoder minilm] [--ours auto]
    python -m benchmarks.fitting.fair_rivals benchmarks/suites/real_jobs.toml FOLDER [--skip ENCODER ...]

It resumes, so after a change to `auto` only that head runs again. A score is the mean of accuracy and macro-F1.
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from fsqs.benchmark.head_list import head_specs
from fsqs.benchmark.request import Request
from fsqs.benchmark.study import Study
from fsqs.benchmark.suite import requests_of, suite_path
from fsqs.report.document import interval
from fsqs.report.rows import Row, grouped, make_rows
from fsqs.report.statistics import Mean
from fsqs.system.allocator import keep_freed_memory
from fsqs_text.datasets.catalogue import KINDS

CANDIDATES = {
    "inductive": [
        *(f"{prefix}logistic(C={c}, balanced=true)" for prefix in ("", "center+l2+") for c in (1, 10, 100)),
        *("logistic", "proto", "simpleshot", "knn"),
    ],
    "transductive": [
        *(
            "tim",
            "tim(weight=1, rate=0.1)",
            "alpha-tim(steps=100, temperature=5)",
            "alpha-tim(alpha=2, steps=100, temperature=5)",
            "self-training",
            "bd-cspn",
        ),
        *("paddle", "paddle(weight=1, rescale=false, rounds=2)", "oslo", "soft-kmeans(rounds=1)"),
    ],
}
TUNING_EPISODES = 3


def scored(requests: Sequence[Request], heads: Sequence[str], out: Path) -> dict[str, list[Row]]:
    """Return each head's rows, in the order of the requests."""
    specs = head_specs(heads, Path())
    asked = [replace(one, heads=specs) for one in requests]
    study = Study(asked, out, keep_going=True)
    study.run()
    rows = grouped(make_rows(study.state.cells), lambda row: row.record.head)
    return {head: rows[spec.name] for head, spec in zip(heads, specs, strict=True)}


def best(requests: Sequence[Request], heads: Sequence[str], out: Path) -> str:
    """Choose the head with the best mean on the first episodes of the development group."""
    trials = [
        replace(one, protocol={**one.protocol, "episodes": min(one.protocol["episodes"], TUNING_EPISODES)})
        for one in requests
        if one.group == "development"
    ]
    rows = scored(trials, heads, out)
    return max(heads, key=lambda head: mean(rows[head]).value)


def mean(rows: Sequence[Row], others: Sequence[Row] = ()) -> Mean:
    """The score over datasets, or its paired difference from the `others`."""
    return Mean.across(
        (row.record.dataset, row.minus(others[place], metric) if others else row.mean(metric))
        for place, row in enumerate(rows)
        for metric in ("accuracy", "f1")
    )


def regime(request: Request) -> str:
    """Name a job by the hardest thing about it."""
    given = request.protocol.get
    tests = {
        "unknown rows": given("unknown"),
        "one class against the rest": given("one_vs_rest"),
        "a rare class": given("rare"),
        "few classes present": given("present"),
        "wrong labels": given("label_noise"),
        "uneven examples": given("support_imbalance"),
        "40 or more examples a class": given("shots", math.inf) >= 40,
        "shift": given("shift"),
        "a long tail": given("zipf"),
    }
    return next((name for name, applies in tests.items() if applies), "balanced")


def show_regimes(requests: Sequence[Request], ours: str, rivals: Sequence[str], out: Path) -> None:
    """Choose a further rival for each regime, and compare with whichever of the three does best when held out."""
    print(f"## Without names, against each regime's best rival\n\n| held-out jobs | rival | `{ours}` | its lead |")
    print("|---|---|--:|--:|")
    for name, some in grouped(requests, regime).items():
        heads = dict.fromkeys([ours, *rivals, best(some, list(chain(*CANDIDATES.values())), out)])
        rows = scored([one for one in some if one.group == "held-out"], list(heads), out)
        own = rows.pop(ours)
        rival, theirs = max(rows.items(), key=lambda pair: mean(pair[1]).value)
        print(f"| {name} | `{rival}` | {mean(own).value:.1f} | {interval(mean(own, theirs).estimate, '+')} |")
    print()


def show(title: str, rows: dict[str, list[Row]]) -> None:
    (name, ours), *rivals = rows.items()
    places = range(len(ours))
    parts = {
        **grouped(places, lambda at: f"**{ours[at].record.group}**"),
        **dict(sorted(grouped(places, lambda at: KINDS.get(ours[at].record.dataset, "images")).items())),
    }
    print(f"## {title}\n\n| jobs | `{name}` | {' | '.join(f'lead over `{head}`' for head, _ in rivals)} |")
    print("|---|--:|" + "--:|" * len(rivals))
    for part, some in parts.items():
        own = [ours[at] for at in some]
        leads = (interval(mean(own, [theirs[at] for at in some]).estimate, "+") for _, theirs in rivals)
        print(f"| {part} | {mean(own).value:.1f} | {' | '.join(leads)} |")
    for head, theirs in rivals:
        leads = [mean([ours[at]], [theirs[at]]).value for at in places]
        print(f"\nThe worst job against `{head}`: {min(leads):+.1f}, on {ours[np.argmin(leads)].setting.title}.")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("out", type=Path, help="the run folder")
    parser.add_argument("--encoder", help="replaces the suite's encoders")
    parser.add_argument("--skip", nargs="+", default=(), help="datasets or encoders to leave out")
    parser.add_argument("--ours", default="auto")
    parser.add_argument("--episodes", type=int, help="replaces the suite's, after the tuning")
    given = parser.parse_args()
    keep_freed_memory()
    keys = {"names": [False, True]} if given.suite == "kinds" else {}
    keys |= {"encoders": given.encoder, "episodes": given.episodes, "skip": given.skip}
    requests = requests_of(suite_path(given.suite), **keys)
    requests = [one for one in requests if one.protocol.get("shots") != 0]
    plain, named = ([one for one in requests if bool(one.protocol.get("names")) == flag] for flag in (False, True))
    rivals = [best(plain, heads, given.out) for heads in CANDIDATES.values()]
    show("Without names", scored(plain, [given.ours, *rivals], given.out))
    if len(set(map(regime, plain))) > 1:
        show_regimes(plain, given.ours, rivals, given.out)
    rivals = [best(named, [head, f"names+{head}"], given.out) for head in rivals]
    show("With names", scored(named, [given.ours, *rivals], given.out))
    print(f"The rivals were chosen among: {'; '.join(map(', '.join, CANDIDATES.values()))}.")


if __name__ == "__main__":
    main()
