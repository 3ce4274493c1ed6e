"""The examples in the README and the manual run, and their links lead somewhere."""

import csv
import re
import shlex
from pathlib import Path

import pytest
import typer

from fsqs.cli import make_app
from fsqs.tracks import DataRequest
from fsqs_text.datasets.readers import sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BUDGET = {"run": ["--episodes", "4"], "train": ["--episodes", "2", "--validation-episodes", "1"]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(code):
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words[:1] == ["fsqs"]]


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if {"bash", "python"} & dict(blocks(page)).keys()], ids=lambda page: page.name
)
def test_examples_run(page, cli, request, monkeypatch, shared_cache):
    monkeypatch.setenv("FSQS_CACHE_DIR", str(shared_cache))
    if any("femnist" in code for _, code in blocks(page)):
        monkeypatch.setenv("FSQS_DATA_DIR", str(request.getfixturevalue("data_dir")))
    records = list(sample(DataRequest("sample"), "all"))
    for name, every in (("tickets.csv", 11), ("tomorrow.csv", 999)):
        with Path(name).open("w", newline="") as file:
            rows = ((record.text, "" if (i + 1) % every else record.label) for i, record in enumerate(records))
            csv.writer(file).writerows([("text", "label"), *rows])
    for language, code in blocks(page):
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language == "bash":
            for words in commands(code):
                cli("", *words, *BUDGET.get(words[0], []))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_and_links_exist(page):
    group = typer.main.get_command(make_app())
    for words in (words for language, code in blocks(page) if language == "shell" for words in commands(code)):
        known = {flag for option in group.commands[words[0]].params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
