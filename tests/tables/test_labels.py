"""No cell that might mean "responsive" is read as "non-responsive"."""

import pytest

from protocol.errors import BadInput
from protocol.tables import labelled_rows, read_table


def read(labels, positive=None, truth=None):
    pairs = zip(labels.split("|"), (truth or labels).split("|"), strict=True)
    text = "x;label;truth\n" + "".join(f"0;{claim};{fact}\n" for claim, fact in pairs)
    table = read_table(text.encode(), "t.csv", expect=["label", "truth"])
    return labelled_rows(table, label="label", truth="truth", positive=positive)


@pytest.mark.parametrize(
    "labels",
    [
        *("1|0", "+1|-1", "1.0|0.0", "1,0|-0", "1.000e+00|\u22121", "Yes|NO", "y|N", "TRUE|false"),
        *("Responsive|Non-Responsive", "responsive|not  responsive", "RESPONSIVE|NON_RESPONSIVE"),
    ],
)
def test_label_words(labels):
    assert read(labels).labels.tolist() == [True, False]


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        ("g|h|G", "g", [1, 0, 1]),
        ("1.0|2|01", "1", [1, 0, 1]),
        ("10|1|100", "1e1", [1, 0, 0]),
        ("-1|0|1", "0", [0, 1, 0]),
        ("yes|no", "no", [0, 1]),
        ("0|0", "1", [0, 0]),
        ("T|Y|N", "Y", [0, 1, 0]),
        ("A+|A-|B+", "B+", [0, 0, 1]),
        ("class_1|class_2|class_10", "class_1", [1, 0, 0]),
        ("type a|type b|type c", "Type B", [0, 1, 0]),
        ("Iris-setosa|Iris-versicolor|Iris-virginica", "iris-virginica", [0, 0, 1]),
        ("privileged|not privileged|other", "privileged", [1, 0, 0]),
    ],
)
def test_positive_picks_one_class(labels, positive, expected):
    assert read(labels, positive).labels.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        ("1|", None, "line 3, column 'label': the label '' is blank"),
        ("g| ", "g", "line 3, column 'label': the label '' is blank"),
        ("yes|yse", None, "line 3, column 'label': the label 'yse' is not known"),
        ("1|2", None, "line 3.*`positive` .the column holds '1', '2'"),
        ("1|0|-1", None, "line 4.*beside 0"),
        ("spam|ham", "spma", "'spma' never occurs; choose from 'spam', 'ham'"),
        ("spam|ham", "", "never occurs"),
        ("yes|no", "1", "never occurs"),
        ("spam|N/A", "spam", "line 3.*undecided"),
        ("spam|#REF!", "spam", "line 3.*undecided"),
        ("yes|no|Y", "yes", "line 4.*means the same"),
        ("responsive|non-responsive|hot", "responsive", "line 4.*neither yes nor no"),
        ("1|0|l", "1", "line 4.*not a number"),
        ("spam|ham|spma", "spam", "line 4.*nearly"),
        ("spam|ham|spam?", "spam", "line 4.*nearly"),
        ("spam|ham|spam1", "spam", "line 4.*nearly"),
        ("sí|no|si", "sí", "line 4.*nearly"),
    ],
)
def test_doubtful_labels_are_refused(labels, positive, message):
    with pytest.raises(BadInput, match=message):
        read(labels, positive)


def test_two_stray_quotes_do_not_make_a_class():
    table = read_table(b'x,label\n1,spam\n2,"ham\n3,spam\n4,ham"\n', "t.csv")
    with pytest.raises(BadInput, match=r"line 3.*may have swallowed rows"):
        table.labels("label", "spam")


def test_the_producer_may_claim_that_nothing_is_responsive():
    rows = read("ham|ham", "spam", truth="spam|ham")
    assert (rows.labels.tolist(), rows.truth.tolist()) == ([False, False], [True, False])


def test_label_and_truth_must_share_the_positive_value():
    with pytest.raises(BadInput, match="column 'label': `positive` 'spam' never occurs"):
        read("1|0", "spam", truth="spam|ham")


def test_labels_assumed_to_mean_no_are_noted():
    assert read("1|0", "1").notes == ()
    assert "only '1' counts as responsive, not '11'" in read("1|0|11", "1").notes[0]
