import csv
import json
from pathlib import Path

import pytest

from protocol.documents.collection import load_collection
from protocol.documents.labels import read_labels
from protocol.errors import BadInput

DEMO = Path(__file__).parents[2] / "launch/mailbox"


@pytest.fixture
def records(save):
    def records(*labels):
        lines = (json.dumps({"body": "rye", "label": label}) for label in labels)
        return load_collection(save("a.jsonl", "\n".join(lines)), text=["body"])

    return records


@pytest.fixture
def mail(make, save, tmp_path):
    save("mail/hot/a.eml", make.mail(Message_ID="<a@example.com>", X_Review="yes"))
    save("mail/hot/b.eml", make.mail(X_Review="no"))
    save("mail/rest/b.eml", make.mail("Other"))
    return load_collection(tmp_path / "mail")


@pytest.mark.parametrize(
    ("cells", "positive", "labels"),
    [
        ([True, 0, None, " ", "Responsive", float("nan"), "NULL"], None, [1, 0, -1, -1, 1, -1, -1]),
        (["hot", "cold", ""], "hot", [1, 0, -1]),
        ([["grain", "corn"], ["grains"], [], None], "grain", [1, 0, 0, -1]),
        ([None, None], "hot", [-1, -1]),
    ],
)
def test_a_column(records, cells, positive, labels):
    found = read_labels(records(*cells), "label", positive)
    assert (found.dtype, found.tolist()) == ("int8", labels)


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        (["", "yes", "yes", "maybe"], None, "line 4, column 'label': the label 'maybe'"),
        ([["a"]], None, "`positive`"),
        ([["a"]], "b", "never occurs"),
        (["hot", "cold; hot"], "hot", "line 2.*among others"),
    ],
)
def test_doubtful_labels_are_refused(records, cells, positive, message):
    with pytest.raises(BadInput, match=message):
        read_labels(records(*cells), "label", positive)


def test_text_is_no_label(records):
    with pytest.raises(BadInput, match="both text and labels"):
        read_labels(records(1), "body", "rye")


def test_folders_and_headers(mail):
    assert read_labels(mail, "folder", "hot").tolist() == [1, 1, 0]
    assert read_labels(mail, "x-review").tolist() == [1, 0, -1]
    with pytest.raises(BadInput, match="no message has the header"):
        read_labels(mail, "label")


@pytest.mark.parametrize(
    "key", ["hot/a.eml", "hot\\a.eml", "a.eml", "<a@example.com>", "a@example.com"]
)
def test_a_file(mail, save, key):
    file = save("labels.csv", f"file,label\nrest/b.eml,no\n{key},yes\n")
    assert read_labels(mail, "label", file=file).tolist() == [1, -1, 0]


@pytest.mark.parametrize(("id", "labels"), [("doc", [1, -1]), ("absent", [-1, 1]), (None, [-1, 1])])
def test_the_column_of_ids(records, save, id, labels):
    file = save("labels.csv", "label,doc,ID\nyes,1,2\n")
    assert read_labels(records(0, 0), "label", file=file, id=id).tolist() == labels


@pytest.mark.parametrize(
    ("key", "message"),
    [("c.eml", "no document"), ("b.eml", "fits"), ("a@example.com", "another label on line 2")],
)
def test_doubtful_ids_are_refused(mail, save, key, message):
    file = save("labels.csv", f"id,label\na.eml,yes\n{key},no\n")
    with pytest.raises(BadInput, match=f"labels.csv, line 3.*{message}"):
        read_labels(mail, "label", file=file)


@pytest.fixture(scope="module")
def demo():
    """The mailbox, its right labels, and the rows of its labels file, sorted by label."""
    mailbox = load_collection(DEMO / "mailbox.mbox")
    rows = list(csv.reader((DEMO / "labels.csv").read_text().splitlines()))[1:]
    right = read_labels(mailbox, "label", file=DEMO / "labels.csv").tolist()
    return mailbox, right, sorted((row[:2] for row in rows), key=lambda row: row[1])


def numbered(heading, rows, start=1):
    return "\n".join([heading, *(f"{n},{id},{label}" for n, (id, label) in enumerate(rows, start))])


@pytest.mark.parametrize("serial", ["No", "id"])
@pytest.mark.parametrize("last", [None, "", "lost@bicycles.example", "001@bicycles.example"])
def test_serial_numbers_that_disagree_with_message_ids_are_refused(demo, save, serial, last):
    mailbox, _, rows = demo
    rows = rows if last is None else [*rows[:-1], (last, "1")]
    file = save("labels.csv", numbered(f"{serial},Message-ID,label", rows))
    with pytest.raises(BadInput, match=rf"line \d+: the column '{serial}'.*'Message-ID'.*`id`"):
        read_labels(mailbox, "label", file=file)


@pytest.mark.parametrize(("start", "id"), [(1, "Message-ID"), (0, None), (1001, None)])
def test_the_column_that_names_the_messages_is_used(demo, save, start, id):
    mailbox, right, rows = demo
    file = save("labels.csv", numbered("No,Message-ID,label", rows, start))
    assert read_labels(mailbox, "label", file=file, id=id).tolist() == right


@pytest.mark.parametrize(
    "table",
    [
        "file,No,label\nrest/b.eml,1,no\na.eml,2,yes",
        "No,file,label\n1,rest/b.eml,no\n2,a.eml,yes",
        "label,file\nno,rest/b.eml\nyes,a.eml",
        "file,parent,label\nrest/b.eml,a.eml,no\na.eml,,yes",
        "file,Message-ID,label\nrest/b.eml,,no\na.eml,a@example.com,yes",
    ],
)
def test_other_columns_do_not_get_in_the_way(mail, save, table):
    assert read_labels(mail, "label", file=save("labels.csv", table)).tolist() == [1, -1, 0]


def test_two_columns_of_names_or_of_numbers_must_agree(mail, records, save):
    file = save("labels.csv", "file,Message-ID,label\nrest/b.eml,a@example.com,no")
    with pytest.raises(BadInput, match=r"'file' names.*'rest/b.eml'.*'Message-ID'.*'hot/a.eml'"):
        read_labels(mail, "label", file=file)
    for serial in ("No", "id"):
        file = save("labels.csv", f"{serial},row,label\n1,3,yes\n2,1,no")
        with pytest.raises(BadInput, match=f"'{serial}' names.*'1'.*'row' names '3'"):
            read_labels(records(0, 0, 0), "label", file=file)


def test_row_numbers_do_not_stand_in_for_the_ids_of_records(save):
    notes = load_collection(save("a.csv", "id,bates,body\n2,B,rye\n1,A,oats"), text=["body"])
    file = save("labels.csv", "bates,label\nA,yes\nB,no")
    assert read_labels(notes, "label", file=file).tolist() == [0, 1]
    for table in ("No,bates,label\n1,A,yes\n2,B,no", "id,label\n1,yes\n2,no"):
        with pytest.raises(BadInput, match="of both files names '2'; choose with `id`"):
            read_labels(notes, "label", file=save("labels.csv", table))


def test_headers_are_judged_as_cells_are_and_a_fault_names_the_message(make, save, tmp_path):
    for name, label in ("a", "Yes"), ("b", "0"), ("c", "0"):
        save(f"mail/{name}.eml", make.mail(X_Review=label))
    assert read_labels(load_collection(tmp_path / "mail"), "X-Review").tolist() == [1, 0, 0]
    save("mail/d.eml", make.mail(X_Review="yse"))
    with pytest.raises(BadInput, match=r"mail, 'd.eml': the label 'yse' is not known"):
        read_labels(load_collection(tmp_path / "mail"), "X-Review")
