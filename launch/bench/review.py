"""The review page's server, with a large batch open."""

import contextlib
import http.client
import json
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from launch.bench.corpora import synthetic_stories
from launch.bench.figure import Figure, require, timed
from launch.matter.state import State
from launch.review.desk import Desk
from launch.review.server import serving
from protocol.sealing import Document

_IMMEDIATE_MS = 100
_TRIES = 20


def large_batch(quick: bool) -> Iterator[Figure]:
    few, many = (_TRIES, 50) if quick else (50, 5000)
    steps = zip(
        ("Deciding, and the next document", "A search"), _times(few), _times(many), strict=True
    )
    for name, small, large in steps:
        detail = f"{many:,} documents, over HTTP: {large / small:.1f} times as long as with {few}"
        yield Figure(name, 1000 * large, "ms", detail, at_most=_IMMEDIATE_MS)


def _times(count: int) -> list[float]:
    documents = [
        Document(str(at), f"From: desk@firm.example\nSubject: {at}\n\n{text}".encode(), "message")
        for at, (text, _) in enumerate(synthetic_stories(count))
    ]

    def leave_open() -> None:
        raise InterruptedError

    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(State(Path(folder)))
        with contextlib.suppress(InterruptedError):
            desk.ask("review", documents, request="w1001", waiting=leave_open)
        [batch] = desk.batches()
        with serving(desk) as address:
            url = urlsplit(address)

            def call(path: str, body: object = None) -> None:
                headers = {"Origin": f"http://{url.netloc}", "Content-Type": "application/json"}
                with contextlib.closing(http.client.HTTPConnection(url.netloc)) as link:
                    sent = ("POST", json.dumps(body)) if body else ("GET", None)
                    link.request(sent[0], f"{url.path}{batch.key}/{path}", sent[1], headers)
                    answer = link.getresponse()
                    require(answer.read() and answer.status == 200, f"{path}: {answer.status}")

            def decide(number: int) -> None:
                call(f"{number}", {"responsive": True})
                call(f"{number + 1}")
                call(f"list?near={number + 1}")

            def search(number: int) -> None:
                call(f"list?search=w{1000 + number}+w2")

            return [
                statistics.median(timed(partial(step, number))[0] for number in range(1, _TRIES))
                for step in (decide, search)
            ]
