"""The built-in text datasets, and their download."""

import io
import json
import tarfile
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from fsqs import FsqsError
from fsqs.data.datasets import open_dataset, parse_dataset
from fsqs.system.progress import displayed_by
from fsqs_text.datasets import files


def load(name, folder=None, **settings):
    return open_dataset(parse_dataset(name, folder, 0, {"per_class": 0, **settings}))


@pytest.mark.parametrize(
    ("name", "rows", "classes", "domains"),
    [
        ("banking77", 13_083, 77, 1),
        ("clinc150", 23_850, 151, 1),
        ("goemotions", 45_446, 28, 1),
        ("tweeteval", 100_000, 20, 1),
        ("tweeteval-emotion", 5_052, 4, 1),
        ("tweeteval-stance", 4_163, 3, 5),
        ("massive", 26_535, 60, 3),
    ],
)
def test_published_counts(data_dir, name, rows, classes, domains):
    pool = load(name, data_dir)
    assert (len(pool), len(pool.class_names), len(pool.domain_names)) == (rows, classes, domains)
    assert name != "tweeteval" or not any("\ufe0f" in text for text in pool.inputs.texts)


def test_the_checksums_are_the_real_files(data_dir):
    for name, (checksum, _) in files.registry().items():
        assert name.startswith("massive") or sha256((data_dir / name).read_bytes()).hexdigest() == checksum


def test_translations_share_an_identity(data_dir):
    pool = load("massive", data_dir, split="test")
    assert all(len(set(pool.domains[pool.identities == item])) == 3 for item in set(pool.identities))


def test_the_sample_fills_the_default_protocol_and_says_what_it_is():
    pool = load("sample")
    assert np.bincount(pool.groups[pool.distinct_rows()]).tolist() == [25] * 20
    assert "model-written" in pool.notes[0]


def test_amazon_reads_whichever_files_are_there(tmp_path):
    (tmp_path / "amazon").mkdir()
    for language, split in (("en", "dev"), ("en", "test"), ("de", "test")):
        rows = [
            {"review_body": f"{language} {split}\u2028{i}", "review_title": "Five Stars", "stars": str(i % 5 + 1)}
            | {"product_category": "toy" if i else f"rare-{language}"}
            for i in range(10)
        ]
        content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        (tmp_path / f"amazon/dataset_{language}_{split}.json").write_text(content, encoding="utf-8")
    assert load("amazon-en", tmp_path).inputs.texts[::10] == ["en dev\u20280", "en test\u20280"]
    assert load("amazon", tmp_path).domain_names == ("de", "en")
    assert load("amazon-de(label_column=stars)", tmp_path).class_names == tuple("12345")
    with pytest.raises(FsqsError, match="never download unasked"):
        load("amazon-fr", tmp_path)
    (tmp_path / "amazon/dataset_en_train.json").write_text('{"review_body": null, "product_category": "toy"}')
    assert load("amazon-en", tmp_path).notes == ("Rows left out for having no text: 1.",)
    (tmp_path / "amazon/dataset_fr_dev.json").write_text("<html>")
    with pytest.raises(FsqsError, match="dev files of amazon-fr"):
        load("amazon-fr", tmp_path)


@pytest.fixture
def serve(monkeypatch):
    """Point a file's address at a loopback server that sends `sent`, while the checksum is `content`'s."""
    reply, requests = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(reply["status"])
            self.send_header("Content-Length", str(reply["length"]))
            self.end_headers()
            self.wfile.write(reply["body"])

    def configure(name, content, sent=None, status=200, length=None):
        reply.update(body=sent or content, status=status, length=length or len(sent or content))
        entry = sha256(content).hexdigest(), f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr(files, "registry", lambda: {name: entry})
        return requests

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield configure
        server.shutdown()


CSV = b'text,category\r\n"two\nlines",a\r\nplain,b\r\n'


def test_a_download_shows_progress_and_happens_once(serve):
    from contextlib import nullcontext

    requests, amounts = serve("banking77/test.csv", CSV), []
    with displayed_by(lambda description, total: nullcontext(amounts.append)):
        for _ in range(2):
            assert load("banking77", split="test").inputs.texts == ["two\nlines", "plain"]
    assert len(requests) == len(amounts) == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"sent": b"<html>Sign in</html>"}, "failed its checksum"),
        ({"sent": CSV[:20]}, "failed its checksum"),
        ({"sent": CSV[:20], "length": len(CSV)}, "Cannot download"),
        ({"status": 404}, "404"),
    ],
)
def test_a_bad_download_leaves_nothing(serve, tmp_path, fault, message):
    serve("banking77/test.csv", CSV, **fault)
    with pytest.raises(FsqsError, match=message):
        load("banking77", split="test")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_massive_is_read_from_its_archive(serve):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for locale in ("en-US", "de-DE"):
            line = json.dumps({"id": "1", "locale": locale, "partition": "test", "intent": "x", "utt": locale}).encode()
            member = tarfile.TarInfo(f"1.1/data/{locale}.jsonl")
            member.size = len(line)
            archive.addfile(member, io.BytesIO(line))
    serve("massive/amazon-massive-dataset-1.1.tar.gz", content.getvalue())
    pool = load("massive")
    assert (pool.inputs.texts, pool.identities.tolist()) == (["de-DE", "en-US"], [0, 0])
