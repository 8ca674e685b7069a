import tarfile

import pytest
from real_data import real

from protocol.documents.collection import load_collection
from protocol.documents.labels import read_labels


@pytest.mark.long
def test_every_raw_message_loads_byte_for_byte():
    path = real("documents/spamassassin-eml.tar.xz")
    with tarfile.open(path) as archive:
        originals = {entry.name: archive.extractfile(entry).read() for entry in archive}
    found = load_collection(path)
    assert len(found.documents) == 3250
    # Counted, so that a failure prints nobody's mail.
    assert sum(one.content == originals[one.id] for one in found.documents) == 3250
    assert {document.kind for document in found.documents} == {"message"}
    assert sum(map(bool, found.texts)) == 3250
    labels = read_labels(found, "folder", "spam-1")
    assert ((labels == 1).sum(), (labels == 0).sum()) == (500, 2750)


@pytest.mark.parametrize(
    ("name", "text", "id", "column", "positive", "counts"),
    [
        ("bannach-brown-2019.csv", "abstract", "record_id", "label_included", None, (280, 1713)),
        ("nagtegaal-2019.csv", "abstract", "record_id", "label_included", None, (101, 1918)),
        ("reuters21578-modapte.jsonl", "body", "id", "topics", "grain", (528, 9277)),
    ],
)
@pytest.mark.slow_but("bannach*")
def test_records(name, text, id, column, positive, counts):
    found = load_collection(real(f"documents/{name}.gz"), text=["title", text], id=id)
    labels = read_labels(found, column, positive)
    assert ((labels == 1).sum(), (labels == 0).sum()) == counts
    assert len(found.texts) == sum(counts)
