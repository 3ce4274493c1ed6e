"""Ranking encoders, and joining the published results."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fsqs
from fsqs.report.published import write_published
from fsqs_text.track import TextTrack
from tests.toy import blobs, csv_rows


def scored(dataset, group, encoder, noise, heads=("proto",), seed=0):
    vectors, labels = blobs(classes=4, rows=80, noise=noise, seed=seed)
    names = {"dataset": dataset, "encoder": encoder, "identities": np.arange(320)}
    cells = fsqs.evaluate(vectors, labels, heads=heads, shots=8, queries="all", episodes=10, **names).cells
    return [replace(cell, record=replace(cell.record, group=group, embedding_seconds=0.01 / noise)) for cell in cells]


@pytest.fixture
def results():
    noises = {"sharp": 2.0, "twin <b>": 2.01, "blurred": 5.0}
    groups = {"one": "development", "two": "held-out", "three": "held-out"}
    return fsqs.Results(
        cell
        for seed, (dataset, group) in enumerate(groups.items())
        for encoder, noise in noises.items()
        for cell in scored(dataset, group, encoder, noise, seed=seed)
    )


def test_encoders_are_ranked_on_the_held_out_datasets_with_ties_as_ties(results, cli):
    results.save("run")
    board = {row["encoder"]: row for row in csv_rows(cli("report run --by encoder --format csv").out)}
    assert {name: row["rank"] for name, row in board.items()} == {"sharp": "1", "twin <b>": "1", "blurred": "3"}
    means = results.summary().query("dataset != 'one'").groupby("encoder").f1.mean()
    assert float(board["blurred"]["f1"]) == pytest.approx(means["blurred"], abs=1e-3)
    assert float(board["blurred"]["difference"]) == pytest.approx(means["blurred"] - means.max(), abs=1e-3)
    assert float(board["blurred"]["seconds_per_1000"]) == 2
    assert cli("report run --by encoder").out.count("1=") == 2
    assert len(json.loads(results.report("json", by="encoder"))) == 3
    assert all("blurred" in results.report(format, by="encoder") for format in ("markdown", "latex", "latex-table"))


def test_the_head_is_chosen_on_the_development_group_alone():
    def worst(support, labels, query):
        return 0 * query[..., :4]

    cells = scored("one", "development", "e", 2, {"a": "proto", "b": worst})
    for dataset in ("two", "three"):
        cells += scored(dataset, "held-out", "e", 2, {"a": worst, "b": "proto"})
    [line] = fsqs.Results(cells).leaderboard().to_dict("records")
    assert (line["head"], line["f1"]) == ("a", pytest.approx(10))
    ungrouped = fsqs.Results(replace(cell, record=replace(cell.record, group="")) for cell in cells)
    assert ungrouped.leaderboard()["head"][0] == "b"
    assert "flatters" in ungrouped.report(by="encoder")


def test_the_page_has_a_table_and_a_plot_for_each_kind_and_keeps_names_as_text(results):
    page = results.report("html", by="encoder")
    assert page.count('<section class="ranking"') == page.count("<option>") == page.count("<img") == 4
    assert "twin &lt;b&gt;" in page
    assert "<b>" not in page


@pytest.fixture
def published(monkeypatch):
    monkeypatch.setattr(TextTrack, "published", Path("published"))
    return TextTrack.published


def test_published_answers_join_a_run_of_the_same_episodes(results, published):
    write_published(published, results.cells)
    joined = results.filter(encoder="blurred").leaderboard(published=True).set_index("encoder")
    original = results.leaderboard().set_index("encoder")
    columns = ["rank", "f1", "f1_ci95", "seconds_per_1000"]
    for name in original.index:
        np.testing.assert_allclose(
            *(one.astype(float) for one in (joined[columns].loc[f"{name} (published)"], original[columns].loc[name]))
        )
    with pytest.raises(fsqs.FsqsError, match="No published results"):
        fsqs.Results(scored("other", "", "e", 2)).report(published=True)


@pytest.mark.parametrize("regime", [{}, {"unknown": 0.2, "imbalance": 2}])
def test_published_scores_of_each_head_are_paired_with_a_users_own(published, regime):
    vectors, labels = blobs(noise=4)
    keys = {"dataset": "blobs", "episodes": 300, "identities": np.arange(len(labels)), **regime}
    theirs = fsqs.evaluate(vectors, labels, heads="proto,knn", encoder="wide", **keys)
    for cell in (*theirs.cells, theirs.cells[0]):
        write_published(published, [cell])
    [path] = published.iterdir()
    assert [len(method["cells"]) for method in json.loads(path.read_text())["methods"]] == [1, 1]
    assert path.stat().st_size < 12_000
    mine = fsqs.evaluate(vectors[:, :8], labels, heads="proto", encoder="narrow", **keys)
    columns = ["f1", "accuracy_ci95", "difference", "difference_ci95", *(["auroc"] if regime else [])]
    joined, whole = mine.with_published(), fsqs.Results([*mine.cells, *theirs.cells])
    found, expected = (one.summary(baseline_encoder="narrow")[columns].astype(float) for one in (joined, whole))
    np.testing.assert_allclose(found, expected, atol=0.005)
    assert all("(published)" in joined.report(format) for format in ("table", "json", "html", "latex-table"))
    assert set(joined.confusions().encoder) == {"narrow"}
    joined.save("run")
    assert len(fsqs.Results.load("run").cells) == 1


def test_a_lower_score_never_has_a_better_rank():
    def with_scores(name, f1):
        [cell] = fsqs.evaluate(*blobs(), heads="proto", episodes=10, encoder=name).cells
        scores = np.resize(f1, len(cell.episodes)).astype(float)
        return replace(cell, published_scores={"f1": scores, "accuracy": scores})

    cells = with_scores("best", [60, 61]), with_scores("steady", [56, 56]), with_scores("erratic", [10, 100])
    assert list(fsqs.Results(cells).leaderboard()["rank"]) == [1, 2, 2]


def test_a_damaged_file_of_published_scores_is_named(results, published):
    write_published(published, results.cells)
    path = published / "sharp.json"
    path.write_text(path.read_text().replace('"answers": "', '"answers": "AAAA'))
    with pytest.raises(fsqs.FsqsError, match="Cannot read the published scores .*sharp.json"):
        results.with_published()


def test_two_encoders_never_share_a_file(published):
    write_published(published, scored("one", "", "org/model", 2))
    with pytest.raises(fsqs.FsqsError, match="holds the scores of org/model"):
        write_published(published, scored("one", "", "org-model", 2))


def board_of(cells, **options):
    return fsqs.Results(cells).leaderboard(**options).set_index("encoder")


def test_encoders_are_ranked_again_with_auto_and_the_gain_is_paired():
    heads = ("knn", "proto", "tp", "auto")
    results = fsqs.Results([*scored("one", "", "sharp", 3, heads), *scored("one", "", "blurred", 6, heads)])
    board, cells = board_of(results.cells), results.summary(baseline="proto").set_index(["head", "encoder"])
    assert list(board["head"]) == ["proto", "proto"]
    assert list(board.transductive_head) == ["auto", "auto"]
    assert list(board.transductive_rank) == [1, 2]
    expected = cells.loc["auto"].loc[board.index, ["f1", "difference", "difference_ci95"]]
    np.testing.assert_allclose(board[["transductive_f1", "gain", "gain_ci95"]], expected)
    assert "| with auto | its rank | gain |" in results.report("markdown", by="encoder")


@pytest.mark.parametrize(
    ("mine", "theirs", "ranked", "ranked_again"),
    [
        (["proto", "knn"], ["knn"], {"mine": "knn", "theirs (published)": "knn"}, None),
        (["proto"], ["knn"], {"mine": "proto"}, None),
        (["auto"], ["knn"], {"theirs (published)": "knn"}, {"mine": "auto"}),
        (["auto"], ["knn", "auto"], {"mine": "auto", "theirs (published)": "auto"}, None),
        (["knn", "auto"], ["knn"], {"mine": "knn", "theirs (published)": "knn"}, {"mine": "auto"}),
    ],
)
def test_a_heads_gain_is_never_credited_to_the_encoder(published, mine, theirs, ranked, ranked_again):
    write_published(published, scored("one", "", "theirs", 5, theirs))
    results = fsqs.Results(scored("one", "", "mine", 5, mine))
    board = board_of(results.cells, published=True)
    assert board["head"].dropna().to_dict() == ranked
    assert (board.transductive_head.dropna().to_dict() if "gain" in board else None) == ranked_again
    assert board.difference.dropna().abs().sum() == 0
    for format in ("table", "html", "csv", "json", "latex-table"):
        assert "mine" in results.report(format, by="encoder", published=True)


def test_scores_of_another_version_of_a_head_are_set_aside(published):
    [cell] = scored("one", "", "theirs", 5, ["auto"])
    write_published(published, [replace(cell, record=replace(cell.record, head_fingerprint={"head": "auto"}))])
    results = fsqs.Results(scored("one", "", "mine", 5, ["auto"]))
    assert list(results.leaderboard(published=True).encoder) == ["mine"]
    assert "Not ranked" in results.report(by="encoder", published=True)
    results.with_published().save("run")
    assert len(fsqs.Results.load("run").cells) == 1
