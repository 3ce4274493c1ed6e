"""Providers' own fields, reported tokens and their price, and what a paper shows of an API."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import fsqs
from fsqs.report.display_names import without_addresses
from fsqs.report.published import write_published
from fsqs.system.naming import parse_name, with_settings
from tests.embedding_server import EmbeddingServer, Reply, embed, refusal

SMALL = {"datasets": "sample", "heads": "proto", "episodes": 3}
MANUAL = (Path(__file__).parents[2] / "docs" / "encoders.md").read_text(encoding="utf-8")
PROVIDERS = dict(re.findall(r"(?m)^\| ([\w.]+) \| `(openai:[^`]+)` \|", MANUAL))
FIELDS = {
    "OpenAI": {"dimensions", "user"},
    "Azure": {"dimensions", "user"},
    "Gemini": set(),
    "Cohere": set(),
    "Voyage": {"input_type", "truncation", "output_dtype", "output_dimension"},
    "Mistral": {"output_dimension", "output_dtype"},
    "Ollama": {"dimensions"},
    "vLLM": {"dimensions", "truncate_prompt_tokens", "add_special_tokens"},
    "TEI": {"dimensions", "user"},
    "llama.cpp": set(),
}
"""What each takes beside `model`, `input` and `encoding_format`."""


@pytest.fixture
def server():
    with EmbeddingServer(width=16) as server:
        yield server


@pytest.mark.parametrize("provider", FIELDS)
def test_the_manuals_settings_send_only_what_their_provider_takes(server, monkeypatch, provider):
    def strict(request, reply):
        unknown = request.body.keys() - {"model", "input", "encoding_format", *FIELDS[provider]}
        return refusal(400, "No.") if unknown or (provider == "TEI" and len(request.texts) > 32) else reply

    settings = parse_name(PROVIDERS[provider])[1]
    if variable := settings.get("api_key_env"):
        monkeypatch.setenv(variable, "made-up-key")
        server.key = "made-up-key"
    server.fault, texts = strict, [f"ticket {number}" for number in range(70)]
    assert "70 texts to send" in fsqs.load_encoder(PROVIDERS[provider]).describe_work(texts)
    vectors = fsqs.embed(texts, with_settings(PROVIDERS[provider], {"base_url": server.url}))
    np.testing.assert_array_equal(vectors, embed(texts, settings.get("dimensions", 16)))
    assert {request.status for request in server.requests} == {200}


def test_extra_fields_are_sent_and_key_the_cache_and_a_price_does_not(server):
    extra = {"task": "a, (b)+c=", "more": {"list": [1, 2]}}
    for settings in ({}, {"extra_body": extra}, {"extra_body": extra, "price": 1}, {"extra_body": {}}):
        fsqs.embed(["a text"], fsqs.load_encoder("openai:m", base_url=server.url, **settings))
    assert [request.body for request in server.requests] == [
        {"model": "m", "input": ["a text"], "encoding_format": "base64"},
        {"model": "m", "input": ["a text"], **extra},
    ]


@pytest.mark.parametrize("extra", ['{"input": "x"}', '{"encoding_format": "base64"}', "[1]", "{task: x}"])
def test_bad_extra_fields_are_refused(extra):
    with pytest.raises(fsqs.FsqsError, match="extra_body"):
        fsqs.load_encoder(f"openai:m(extra_body={extra})")


def test_a_saved_classifier_keeps_its_extra_fields(server, cli):
    Path("rows.csv").write_text("text,label\nmy card,a\nmy loan,b\nthe card,a\nthe loan,b\na card,\n")
    encoder = 'openai:m(extra_body={"task": "classification", "n": 1})'
    cli(f"label rows.csv --base-url {server.url} --out out.csv --save model.fsqs --encoder", encoder)
    fsqs.load_classifier("model.fsqs", base_url=server.url).predict(["one card"])
    assert server.texts[-1] == "one card"
    assert {request.body["task"] for request in server.requests} == {"classification"}


def test_a_dry_run_gives_tokens_and_money_for_a_thousand_rows():
    assert (
        fsqs.load_encoder("openai:m(price=0.02)")
        .describe_work(["x" * 80] * 5000)
        .endswith("about 20,000 tokens for 1,000 rows; at your price, about 0.002 in all, and 0.0004 for 1,000")
    )


@pytest.mark.parametrize("usage", [["prompt_tokens", "total_tokens"], ["total_tokens"], []])
def test_the_leaderboard_has_the_tokens_that_were_reported_even_from_the_cache(server, usage):
    server.fault = lambda _, reply: Reply(200, reply.body | {"usage": {k: reply.body["usage"][k] for k in usage}})
    name = f"openai:m(base_url={server.url}, price=2)"
    for _ in range(2):
        results = fsqs.run(encoders=[name, "words"], **SMALL)
    board = results.leaderboard().set_index("encoder")[["tokens_per_1000", "money_per_1000"]].astype(float)
    tokens = 1000 * np.mean([len(text.encode()) for text in server.texts]) if usage else np.nan
    np.testing.assert_allclose(board.loc[[name, "words"]], [[tokens, 2e-6 * tokens], [np.nan, np.nan]])
    assert ("| tokens | money |" in results.report("markdown", by="encoder")) == bool(usage)


def test_a_price_that_is_added_later_makes_no_second_encoder(server):
    plain, priced = (f"openai:m(base_url={server.url}{price})" for price in ("", ", price=2"))
    assert set(fsqs.run(encoders=[plain, priced, "words"], **SMALL).leaderboard().encoder) == {priced, "words"}


def test_no_address_reaches_a_paper_or_a_published_file(server):
    with EmbeddingServer(width=8) as other:
        names = [f"openai:m(base_url={one.url})" for one in (server, other)]
        results = fsqs.run(encoders=[*names, f"words+{names[0]}"], **SMALL)
    for options in ({}, {"by": "encoder"}, {"overview": True}, {"baseline_encoder": names[1]}):
        table = results.report("latex-table", **options)
        assert "127.0" not in table
        assert r"openai:m \#2" in table
    [legend] = results.figures("scores")["scores"].legends
    assert "127.0" not in "".join(text.get_text() for text in legend.get_texts())
    write_published(Path("published"), results.filter(encoder=f"words+{names[0]}").cells)
    [path] = Path("published").iterdir()
    assert json.loads(path.read_text())["encoder"] == "words+openai:m"
    assert "127.0" not in path.read_text()


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ('openai:m(base_url="https://h/x?api-version=v1", api_key_env=K)', "openai:m"),
        ("openai:m(base-url=http://h/v1, dimensions=8)+words", "openai:m(dimensions=8)+words"),
        ("llm(model=m, base_url=http://h, price=1)", "llm(model=m, price=1)"),
        ("mine()", "mine()"),
    ],
)
def test_a_name_loses_only_its_address(name, shown):
    assert without_addresses(name) == shown


def test_each_dataset_gets_its_own_prefix_in_one_row(server, caplog):
    for name in ("one", "two"):
        Path(f"{name}.csv").write_text("text,label\n" + "".join(f"{name} {n},{'ab'[n % 2]}\n" for n in range(8)))
    Path("prefixes.toml").write_text('"one.csv" = "Intent: "')
    name = f"openai:m(base_url={server.url}, prefixes=prefixes.toml)"
    results = fsqs.run(datasets=["one.csv", "two.csv"], encoders=name, shots=2, queries=2, episodes=2)
    assert {text[:-2] for text in server.texts} == {"Intent: one", "two"}
    assert list(results.leaderboard().encoder) == [name]
    assert "no prefix for two.csv" in caplog.text
    Path("prefixes.toml").write_text('one.csv = "Intent: "')
    with pytest.raises(fsqs.FsqsError, match="Quote a name"):
        fsqs.run(datasets="one.csv", encoders=name)
