"""The columns of `--privileged`, `--basis` and `--description`."""

import pytest

from launch.cli.documents import Documents
from launch.cli.options import Source
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput


@pytest.fixture(params=["in the table", "in a file of labels"])
def read(request, tmp_path):
    def call(*rows, **options):
        lines = [f"d{at},words of note{at},{row}" for at, row in enumerate(rows)]
        (table := tmp_path / "all.csv").write_text("\n".join(["id,text,mark,why,what", *lines]))
        labels = table if request.param == "in a file of labels" else None
        source = Source(text=["text"], id_column="id", labels=labels, no_cache=True, **options)
        return Documents.read([table], source, None, None, lambda *_: None)

    return call


def test_the_usual_words_are_marks_and_no_labels(read):
    words = "Privileged", "Not privileged", "x", "", "X", "non-privileged", "1", "no", "✓"
    documents = read(*(f"{word},," for word in words))
    assert documents.marks("mark") == [0, 2, 4, 6, 8]
    with pytest.raises(BadInput, match="is not known"):
        documents.column("mark")


@pytest.mark.parametrize("word", ["maybe", "privileged?", "partly privileged", "-"])
def test_a_doubtful_mark_is_refused(read, word):
    with pytest.raises(BadInput, match=r"line 3.*the mark .* is not known"):
        read("x,,", f"{word},,").marks("mark")


@pytest.mark.parametrize("row", [",Advice,", ",,On a claim"])
@pytest.mark.parametrize("column", ["mark", None])
def test_a_basis_or_a_description_needs_a_mark(read, row, column):
    documents = read(",,", row, basis="why", description="what")
    with pytest.raises(BadInput, match="no mark of privilege, for 'd1'"):
        documents.marks(column)


def test_a_no_and_a_description_of_every_document_stand(read):
    documents = read("x,Advice,Memo", "no,n/a,Menu", ",,Rota", basis="why", description="what")
    assert documents.marks("mark") == [0]
    assert documents.claims([0]) == {0: PrivilegeClaim("Advice", "Memo")}
