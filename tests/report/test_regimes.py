"""The report of what transduction gains, by regime."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import fsqs
from fsqs.benchmark.cell import with_first_episodes
from fsqs.report.published import write_published
from fsqs_text.track import TextTrack
from tests.toy import blobs, csv_rows

HEADS = ["proto", "knn", "recenter+proto", "tp"]


def scored(dataset="one", seed=0, heads=HEADS, **protocol):
    vectors, labels = blobs(classes=5, rows=80, noise=3, seed=seed)
    domains = np.arange(len(labels)) % 2
    vectors = vectors + 6 * domains[:, None] * np.random.default_rng(seed).normal(size=vectors.shape[1])
    protocol = {"shots": 1, "queries": 5, "shift": True, "episodes": 40} | protocol
    return fsqs.evaluate(vectors, labels, domains, heads=heads, dataset=dataset, encoder="made", **protocol).cells


def f1(cells):
    return {cell.record.head: cell.f1 for cell in cells}


@pytest.mark.parametrize("control", ["proto", "knn"])
def test_a_gain_is_paired_with_the_best_inductive_head_and_split_in_two(control):
    cells = scored(heads=["proto", "knn", f"recenter+{control}", "tp"])
    scores = f1(cells)
    recentring = scores[f"recenter+{control}"] - scores[control]
    baseline = max(scores["proto"], scores["knn"], key=np.mean)
    found = fsqs.Results(cells).regimes().query("episodes == 'shifted' and head == 'tp'").iloc[0]
    expected = {
        "gain": scores["tp"] - baseline,
        "recentring": recentring,
        "rest": scores["tp"] - baseline - recentring,
    }
    for name, gaps in expected.items():
        low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
        assert (found[name], found[f"{name}_ci95"]) == pytest.approx((gaps.mean(), (high - low) / 2))
    assert found.recentring > found.recentring_ci95


def test_each_dataset_counts_once_and_the_worst_setting_is_named():
    runs = {
        "one, shifted": scored(),
        "one, skewed": scored(shift=False, imbalance=0.3),
        "two": scored("two", seed=1, shots=5, queries=10),
    }
    gains = {}
    for name, cells in runs.items():
        scores = f1(cells)
        gains[name] = scores["tp"].mean() - max(scores["proto"].mean(), scores["knn"].mean())
    table = fsqs.Results(cell for cells in runs.values() for cell in cells).regimes().query("head == 'tp'")
    lines = [("skewed", "1", "all"), ("shifted", "1", "all"), ("shifted", "5", "all")]
    lines += [("all", "all", "5"), ("all", "all", "10"), ("all", "all", "all")]
    assert list(zip(table.episodes, table.shots, table.queries, strict=True)) == lines
    overall = table.iloc[-1]
    assert overall.gain == pytest.approx(((gains["one, shifted"] + gains["one, skewed"]) / 2 + gains["two"]) / 2)
    assert overall.worst == pytest.approx(gains["one, skewed"])
    assert "Dirichlet(0.3)" in overall.worst_at


def test_a_head_that_missed_a_setting_has_no_mean_over_it():
    cells = [*scored(), *scored(shots=5, heads=["proto", "tim"])]
    table = fsqs.Results(cells).regimes()
    assert set(table.query("head in ['tp', 'tim']")[["head", "shots"]].itertuples(False)) == {("tp", "1"), ("tim", "5")}
    assert table.query("head == 'tim'").rest.isna().all()


def test_every_format_has_it(cli):
    fsqs.Results(scored()).save("run")
    rows = csv_rows(cli("report run --by regime --format csv").out)
    assert len(rows) == len(json.loads(cli("report run --by regime --format json").out))
    gain = next(f"{float(row['gain']):+.1f}" for row in rows if row["head"] == "tp")
    for format in ("table", "markdown", "latex", "latex-table", "html"):
        assert gain.lstrip("+") in cli(f"report run --by regime --format {format}").out
    assert cli("report run --by regime --format html").out.count("<img") == 1


def test_without_a_control_it_says_how_to_get_one_and_without_a_baseline_it_refuses():
    assert "behind recenter+" in fsqs.Results(scored(heads=["proto", "tp"])).report(by="regime")
    with pytest.raises(fsqs.FsqsError, match="needs an inductive head.*--batch-norm conventional"):
        fsqs.Results(scored(heads=["tim", "tp"])).regimes()


def test_a_users_head_joins_the_published_rows_of_its_own_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr(TextTrack, "published", tmp_path)
    others = [
        replace(cell, record=replace(cell.record, encoder="other", encoder_fingerprint={"model": "other"}))
        for cell in scored(heads=["knn", "pt-map"])
    ]
    write_published(tmp_path, [*scored(), *others])
    joined = fsqs.Results(scored(heads=["tim"])).regimes(published=True)
    whole = fsqs.Results(scored(heads=[*HEADS, "tim"])).regimes()
    assert list(joined["head"]) == list(whole["head"])
    np.testing.assert_allclose(joined[["gain", "rest"]], whole[["gain", "rest"]], atol=0.02)


def test_published_heads_can_be_chosen_renamed_compared_and_drawn(tmp_path, monkeypatch, cli):
    monkeypatch.setattr(TextTrack, "published", tmp_path / "published")
    write_published(TextTrack.published, theirs := scored())
    fsqs.Results(mine := scored(heads=["tim", "knn"])).save("run")
    rows = csv_rows(cli("report run --published --where head=proto,knn,tim --rename proto=P --format csv").out)
    assert [(row["encoder"], row["head"]) for row in rows] == [("made", "P"), ("made", "knn"), ("made", "tim")]
    assert float(rows[2]["difference"]) == pytest.approx((f1(mine)["tim"] - f1(theirs)["proto"]).mean(), abs=0.01)
    cli("plot run --published --figure gain --out gain.svg")
    assert (tmp_path / "gain.svg").exists()


def test_a_method_that_answered_the_first_episodes_changes_no_mean():
    cells = scored()
    first = cells[0].first(5)
    other = replace(
        first, record=replace(first.record, key="other", head="other", head_fingerprint={"imported": "other"})
    )
    whole, joined = fsqs.Results(cells), fsqs.Results(with_first_episodes([*cells, other]))
    assert joined.regimes().equals(whole.regimes())
    assert "only the first episodes: other." in joined.report(by="regime")
    means = [re.findall(r"(?m)^mean.*", one.report(overview=True))[0].split() for one in (whole, joined)]
    assert means[0] == means[1]


def test_a_papers_tables_have_its_decimals_and_tell_themselves_apart():
    text = fsqs.Results(scored()).report("latex-table", by="regime", caption="Ours.", decimals=3)
    assert len(set(re.findall(r"caption\{Ours\. (.+)", text))) == 3
    assert {len(digits) for digits in re.findall(r"[+-]\d+\.(\d+)", text)} == {3}


def test_an_encoder_need_not_suit_the_datasets_that_are_skipped(cli):
    assert "Cells: 20 to compute" in cli("run demo --encoder words --skip digits-c --dry-run").out


def test_the_demo_compares_both_modalities_with_no_dataset_to_fetch(cli, monkeypatch):
    monkeypatch.delenv("FSQS_DATA_DIR", raising=False)
    shown = cli("run demo --episodes 20 --out run").out
    assert shown.startswith("Gain in F1")
    table = fsqs.Results.load("run").regimes().set_index(["modality", "episodes", "head"]).sort_index()
    assert table.loc["image", "shifted", "tim"].recentring > 5
    assert table.loc["text", "balanced", "tim"].gain > 5 > table.loc["text", "skewed", "tim"].gain
