"""A mailbox that is larger than memory should be, from the file to a verified production."""

import base64
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np

from launch.bench.corpora import synthetic_stories
from launch.bench.figure import Figure, require, timed
from protocol.documents.collection import read_documents
from protocol.documents.gathering import Gathering

_ATTACHMENT_BYTES = 76_000


def write_mailbox(path: Path, count: int) -> None:
    """A twentieth is responsive, by the header X-Review. A fifth has an attachment."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for at, (story, is_responsive) in enumerate(synthetic_stories(count)):
            file.write(
                f"From desk Mon Jan  1 00:00:00 2001\nFrom: desk{at % 97}@firm.example\n"
                f"To: desk{at % 89}@firm.example\nDate: 1 Jan 2001 10:{at % 60:02} +0000\n"
                f"Subject: {story[:30]}\nX-Review: {int(is_responsive)}\n"
                f"Content-Type: multipart/mixed; boundary=part\n\n--part\n\n{story}\n".encode()
            )
            if at % 5 == 0:
                file.write(b"--part\nContent-Type: application/octet-stream; name=drawing.dwg\n")
                file.write(b"Content-Transfer-Encoding: base64\n\n")
                file.write(base64.encodebytes(random.bytes(_ATTACHMENT_BYTES)))
            file.write(b"--part--\n\n")


def mailbox_to_production(quick: bool) -> Iterator[Figure]:
    few, many = (100, 200) if quick else (20_000, 200_000)
    with tempfile.TemporaryDirectory() as folder:
        write_mailbox(path := Path(folder, "mail.mbox"), few)
        yield _two_cores_against_one(path)
        small, _ = _matter(path, Path(folder, "small"))
        write_mailbox(path, many)
        large, memory = _matter(path, Path(folder, "large"))
        size = path.stat().st_size
    detail = f"{size / 1e9:.1f} GB in {large:.0f} s, against {small:.0f} s"
    yield Figure(f"{many:,} mails", large / small, f"times {few:,}", detail, at_most=12)
    yield Figure("The largest process", memory / 2**30, "GiB", "of every role", at_most=2)


def _two_cores_against_one(path: Path) -> Figure:
    documents = Gathering(path, ()).documents
    read_documents(documents[: len(documents) // 10])  # so that starting workers is not counted
    every = timed(lambda: read_documents(documents))[0]
    with joblib.parallel_config(backend="sequential"):
        one = timed(lambda: read_documents(documents))[0]
    detail = f"{len(documents):,} mails in {every:.1f} s, against {one:.1f} s"
    name = f"Extraction on {joblib.cpu_count()} cores"
    return Figure(name, one / every, "times as fast as on one", detail, at_least=1.6)


def _matter(path: Path, out: Path) -> tuple[float, int]:
    """Its seconds, and the peak memory of its largest process."""
    run = "run", path, "--label", "X-Review", "--no-cache", "--out", out
    return timed(lambda: max(_disclose(*run), _disclose("verify", out)))


def _disclose(*arguments: object) -> int:
    command = [sys.executable, "-P", "-m", "launch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)  # it covers the children that it waited for
    require(status == 0, f"disclose {arguments[0]} failed")
    return usage.ru_maxrss * 1024
