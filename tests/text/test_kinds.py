"""The datasets of many kinds, and their suite."""

from pathlib import Path

import pytest

import fsqs
from fsqs.benchmark.suite import requests_of, suite_path
from fsqs_text.datasets.catalogue import KINDS


@pytest.mark.parametrize(
    ("name", "rows", "classes", "domains"),
    [
        ("argument-stance", 5583, 2, 24),
        ("csabstruct", 14708, 5, 1),
        ("edos", 20000, 2, 1),
        ("edos(label_column=label_vector, split=dev)", 2000, 12, 1),
        ("medical-abstracts", 2888, 5, 1),
        ("patient-survey(label_column=subcategory)", 10334, 44, 3),
        ("poem-sentiment", 1101, 4, 1),
        ("screening", 1993, 2, 1),
        ("senti4sd", 4423, 3, 1),
        ("sib200", 10040, 7, 10),
        ("statutes-de", 601, 9, 1),
        ("tram", 5089, 50, 1),
    ],
)
def test_each_dataset_has_its_publishers_rows(data_dir, name, rows, classes, domains):
    pool = fsqs.load_dataset(name, data_dir=data_dir, per_class=0)
    assert (len(pool), len(pool.class_names), len(pool.domain_names)) == (rows, classes, domains)


def test_translations_are_one_item_and_one_language_can_be_kept(data_dir):
    assert len(set(fsqs.load_dataset("sib200", data_dir=data_dir, per_class=0).identities)) == 1004
    assert fsqs.load_dataset("sib200(domains=rus_Cyrl)", data_dir=data_dir).domain_names == ("rus_Cyrl",)


def test_each_group_of_the_suite_has_datasets_of_its_own():
    groups = {(request.data.source, request.group) for request in requests_of(suite_path("kinds"), encoders="words")}
    assert len(groups) == len(dict(groups)) == 16
    assert {name for name, group in groups if group == "development"} == {
        *("csabstruct", "poem-sentiment", "edos", "statutes-de"),
        *("tram", "medical-abstracts", "banking77", "goemotions"),
    }
    assert dict(groups).keys() <= KINDS.keys()


def test_an_unknown_suite_is_named(cli):
    assert "Unknown suite 'kind'" in cli("run kind --encoder words", status=1).err


def test_a_run_of_the_suite_reproduces_its_published_results(data_dir, cli):
    others = {request.data.source for request in requests_of(suite_path("kinds"))} - {"poem-sentiment", "senti4sd"}
    cli(f"run kinds --encoder words --skip {','.join(others)} --out run --data-dir", data_dir)
    results = fsqs.Results.load("run")
    board = results.leaderboard(published=True).set_index("encoder")
    assert len(board) >= 11
    assert board.gain["words"] == pytest.approx(board.transductive_f1["words"] - board.f1["words"])
    scores = results.filter(head=lambda head: "C=1," in head).leaderboard(published=True).set_index("encoder").f1
    assert scores["words"] == pytest.approx(scores["words (published)"], abs=0.1)


def test_a_run_with_several_labels_reproduces_its_published_results(data_dir, cli):
    cli("run multi-label --encoder words --heads auto --skip nlupp,xed,goemotions --out run --data-dir", data_dir)
    scores = fsqs.Results.load("run").leaderboard(published=True).set_index("encoder").micro_f1
    assert len(scores) == 5
    assert scores["words"] == pytest.approx(scores["words (published)"], abs=0.1)


def test_flags_replace_a_suites_keys(npz, cli):
    Path("mine.toml").write_text('datasets = "blobs.npz"\nheads = "tp"\nqueries = "all"\nlabelled = 20')
    cli("run mine.toml --heads proto --labelled none --shots 2 --out run")
    [line] = fsqs.Results.load("run").summary().to_dict("records")
    assert (line["head"], line["labelled"], line["shots"], line["queries"]) == ("proto", None, 2, 38)


def test_flags_replace_the_settings_in_a_suites_brackets(npz):
    Path("mine.toml").write_text('datasets = ["blobs.npz", "blobs.npz(per_class=9)"]\nheads = "tp"\nper_class = 7')
    assert [one.data.per_class for one in requests_of(Path("mine.toml"))] == [7, 9]
    assert [one.data.per_class for one in requests_of(Path("mine.toml"), per_class=8)] == [8, 8]


def test_brackets_beside_a_flag_make_an_exception_for_one_dataset(npz):
    requests = requests_of(None, datasets=["blobs.npz", "blobs.npz(per_class=9)"], per_class=8)
    assert [one.data.per_class for one in requests] == [8, 9]
    assert requests_of(None, datasets="blobs.npz(per_class=9)", per_class=9)[0].data.per_class == 9
