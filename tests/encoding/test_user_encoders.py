"""Encoders from a user's file, and the warning about inputs that an encoder can't read."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import fsqs
from fsqs.encoding.embedding import embed
from fsqs_text.texts import Texts

SOURCE = """
from dataclasses import dataclass
import numpy as np
import fsqs

def letters(texts, scale=1):
    return [[scale * text.lower().count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts]

@dataclass
class Letters(fsqs.Encoder):
    scale: int = 1

    def fingerprint(self):
        return {}

    def encode(self, inputs):
        yield fsqs.Encoded(range(len(inputs)), np.array(letters(inputs, self.scale)))

made = Letters(3)
not_one = 7

def flat(texts):
    return [1.0] * len(texts)

def broken(texts):
    return 1 / 0
"""


@pytest.fixture(autouse=True)
def mine(isolated):
    Path("mine.py").write_text(SOURCE)


def test_a_class_an_object_and_a_function_all_encode():
    names = {"Letters": 1, "Letters(scale=2)": 2, "made": 3, "letters(scale=4)": 4}
    for name, scale in names.items():
        assert fsqs.embed(["abba"], f"mine.py:{name}")[0, :3].tolist() == [2 * scale, 2 * scale, 0]


def test_an_edit_is_not_answered_from_the_cache_and_a_pickle_needs_no_file():
    before = fsqs.load_encoder("mine.py:Letters")
    assert fsqs.embed(["a"], before)[0, 0] == 1
    stored = pickle.dumps(before)
    Path("mine.py").write_text(SOURCE.replace("scale: int = 1", "scale: int = 5"))
    assert fsqs.embed(["a"], "mine.py:Letters")[0, 0] == 5
    Path("mine.py").unlink()
    assert fsqs.embed(["aa"], pickle.loads(stored))[0, 0] == 2


def test_a_benchmark_takes_it(cli):
    assert "proto" in cli("run --dataset sample --episodes 5 --encoder mine.py:Letters").out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.py", "Say which encoder"),
        ("other.py:Letters", "Cannot read the file"),
        ("mine.py:Leters", "Did you mean .*'Letters'"),
        ("mine.py:Letters(size=2)", "Unknown setting"),
        ("mine.py:made(scale=2)", "takes no settings"),
        ("mine.py:not_one", "must be an fsqs.Encoder"),
        ("mine.py:flat", r"shape \(1,\) for 1 inputs"),
        ("mine.py:broken", r"ZeroDivisionError.*mine.py, line \d+"),
    ],
)
def test_a_mistake_is_named(name, message):
    with pytest.raises(fsqs.FsqsError, match=message):
        fsqs.embed(["a"], name)


@pytest.mark.parametrize(
    ("texts", "unreadable"),
    [
        (["a ไป", "a มา", "b", "c"], [True, True, False, False]),
        (["Lost card", "lost  card", "lost card", "lost card", "b"], [False] * 5),
    ],
)
def test_distinct_texts_with_one_vector_get_a_warning(texts, unreadable, caplog):
    found = embed(fsqs.load_encoder("mine.py:letters"), Texts(texts), np.arange(len(texts)))
    assert found.unreadable.tolist() == unreadable
    assert ("can't read 2 of 4" in caplog.text) == any(unreadable)
