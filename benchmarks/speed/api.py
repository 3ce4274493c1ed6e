"""Time `ApiEncoder` against the same batches sent one after another with the plain `openai` client.

    python -m benchmarks.speed.api

The server is the test suite's, on loopback in a process of its own. The target is a quarter of the time.
"""

import argparse
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import openai
from numpy.typing import NDArray

from fsqs_text.encoders.api import ApiEncoder
from fsqs_text.encoders.api.batches import prepare, take_batch

TARGET = 0.25


@contextmanager
def serve(latency: float, width: int) -> Iterator[str]:
    command = [sys.executable, "-m", "tests.embedding_server", f"--latency={latency}", f"--width={width}"]
    root = Path(__file__).resolve().parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def sequential(encoder: ApiEncoder, texts: list[str]) -> NDArray[np.float32]:
    waiting = deque(prepare(texts, encoder.prefix, encoder.max_bytes))
    parts = []
    direct = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=encoder.base_url, api_key="none", http_client=direct) as client:
        while waiting:
            batch = [item.text for item in take_batch(waiting, encoder.batch_size)]
            reply = client.embeddings.create(model=encoder.model, input=batch)
            parts.append(np.array([item.embedding for item in reply.data], dtype=np.float32))
    return np.concatenate(parts)


def concurrent(encoder: ApiEncoder, texts: list[str]) -> NDArray[np.float32]:
    parts = sorted(encoder.encode(texts), key=lambda part: part.positions[0])
    return np.concatenate([part.vectors for part in parts])


def main() -> None:
    parser = argparse.ArgumentParser(description="Time concurrent embedding requests against sequential ones.")
    parser.add_argument("--texts", type=int, default=10_000)
    parser.add_argument("--latency", type=float, default=0.1, help="seconds a request")
    parser.add_argument("--width", type=int, default=1536, help="the default is text-embedding-3-small's")
    options = parser.parse_args()
    texts = [f"Ticket {number}: my new card hasn't arrived, where is it?" for number in range(options.texts)]

    seconds, vectors = [], []
    with serve(options.latency, options.width) as url:
        encoder = ApiEncoder("hashed-words", base_url=url)
        print(encoder.describe_work(texts))
        for method in (sequential, concurrent):
            method(encoder, texts[:1])  # leaves imports out of the timing
            start = time.perf_counter()
            vectors.append(method(encoder, texts))
            seconds.append(time.perf_counter() - start)
    np.testing.assert_array_equal(*vectors)

    print(f"latency {options.latency * 1000:.0f} ms, width {options.width}")
    print(f"openai client, one request at a time: {seconds[0]:.2f} s")
    print(f"ApiEncoder, {encoder.concurrency} requests at a time: {seconds[1]:.2f} s")
    print(f"ratio: {seconds[1] / seconds[0]:.3f} (target: at most {TARGET})")


if __name__ == "__main__":
    main()
