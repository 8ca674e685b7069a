"""Reading a production in a test, and altering one as a dishonest requester would."""

import csv
import hashlib
import json
from pathlib import Path

from launch.production.formats import MANIFEST, json_bytes, manifest_of
from protocol.messaging.record import Recorder

STORED = Path(__file__).with_name("stored")


def lines(path):
    """Each line of a CSV file, by column."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def swap(path, old, new):
    """Replace the first occurrence of some bytes, which must be there."""
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def edit(path, change):
    """Let `change` alter the parsed content of a JSON file."""
    change(parsed := json.loads(path.read_bytes()))
    path.write_text(json.dumps(parsed))


def sign_again(folder, key=None):
    """Write a manifest of the folder as it is now."""
    files = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and path.name != MANIFEST
    }
    (folder / MANIFEST).write_bytes(json_bytes(manifest_of(files, key)))


class EarlierRecorder(Recorder):
    """As before record 4, whose first step states its format."""

    def add(self, kind, format=None, **facts):
        super().add(kind, **facts)
