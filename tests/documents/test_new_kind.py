"""A new kind of document is one module and one line. This follows the recipe on a copy."""

import base64
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import protocol
from protocol.documents.collection import load_collection
from protocol.sealing import Document, seal, unseal

MODULE = """
import base64

from protocol.documents import sandbox
from protocol.documents.kinds import DocumentKind


def _parse(data: bytes) -> str:
    return base64.b64decode(data).decode()


MEMO = DocumentKind(".memo", lambda data, charset, job: sandbox.call(_parse, data), named=("memo",))
"""
USE = """
from pathlib import Path

from protocol.documents.collection import is_collection, load_collection
from protocol.documents.extraction import read_parts
from protocol.documents.parts import file_name
from protocol.sealing import seal, unseal

assert is_collection(Path("in/a.memo"))
found = load_collection(Path("in"), cache=Path("cache"))
memo = found.documents[0]
assert (memo.kind, found.texts[0]) == ("memo", "oats wheat")
assert found.texts[1].endswith("rye\\n\\noats wheat")
assert unseal(seal(memo, bytes(32)), bytes(32)) == memo
assert file_name(read_parts(memo)[0][0]._replace(name="A1")) == "A1.memo"
"""


def test_a_new_kind_is_detected_read_sealed_and_named(make, save, tmp_path):
    save("in/a.memo", memo := base64.b64encode(b"oats wheat"))
    save("in/b.eml", make.mail(body="rye", attach=[("c.memo", memo)]))
    # What was cached before there was a reader must not be used after.
    assert "oats" not in load_collection(tmp_path / "in", cache=tmp_path / "cache").texts[1]

    shutil.copytree(Path(protocol.__file__).parent, tmp_path / "protocol")
    save("protocol/documents/readers/memo.py", MODULE)
    table = tmp_path / "protocol/documents/readers/__init__.py"
    source = table.read_text().replace(" import built,", " import memo, built,")
    table.write_text(source.replace('    "fields":', '    "memo": memo.MEMO,\n    "fields":'))
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=variables, check=True)


@pytest.mark.parametrize("kind", ["", "../x", "pdf\n", "a" * 17])
def test_a_sealed_kind_is_a_short_word(kind):
    with pytest.raises(ValueError, match="no document"):
        unseal(seal(Document("1", b"", kind), bytes(32)), bytes(32))
