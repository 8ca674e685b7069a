"""A requester who edits the production and signs it again is found out from the record."""

import json
import shutil

import pytest
from productions import STORED, sign_again, swap

from launch import api
from launch.policy import AuditPolicy
from launch.production.verify import examine, verify
from launch.production.writing import write_production
from protocol.messaging import record


@pytest.fixture(scope="module")
def audited():
    texts = [f"fire alarm drill {n}x" if n < 10 else f"lunch menu soup {n}" for n in range(60)]
    truth = [n < 10 for n in range(62)]
    labels, marks = [None, *truth[1:]], [n == 1 for n in range(62)]
    policy = AuditPolicy(sample=10, depth=0.1, request="fire\r\nalarm")
    texts += ["", texts[2]]
    truth[-1] = labels[-1] = True
    with pytest.warns(UserWarning, match="NOT marked"):
        return api.run_documents(
            texts, labels, truth=truth, privileged=marks, policy=policy, engine="plaintext"
        )


@pytest.fixture(scope="module")
def written(audited, tmp_path_factory):
    write_production(audited, folder := tmp_path_factory.mktemp("audited"))
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "out")


def faults_after_a_new_manifest(folder):
    sign_again(folder)
    return verify(folder)


def test_the_headline_is_worked_out_again_and_printed(audited, folder, disclose):
    assert faults_after_a_new_manifest(folder) == []
    again = examine(folder).result
    assert (again.headline, again.audit) == (audited.headline, audited.audit)
    assert (again.audit.copies, again.audit.privileged, again.textless) == (1, 1, 1)
    assert "10 delivered and 1 withheld as privileged" in " ".join(
        disclose("verify", folder).out.split()
    )
    assert json.loads(disclose("verify", folder, "--json").out)["audit"] == vars(audited.audit)


def test_every_figure_of_the_report_is_checked(folder):
    path = folder / "report.json"
    report = json.loads(path.read_text())
    for part in (report, report["audit"], report["headline"], report["tolerance"]):
        for name in [*part.keys() - {"cost", "unneeded"}, "novel"]:
            before, part[name] = dict(part), 0.99
            path.write_text(json.dumps(report))
            (fault,) = faults_after_a_new_manifest(folder)
            assert fault.startswith("report.json: ")
            assert f"{name} is 0.99, but the record gives" in fault
            part.clear()
            part.update(before)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.json", b'"recall_at_least"', b'"recall_at_least": 0.99, "recall_at_least"'),
        ("privilege_log.csv", b"upheld", b"denied"),
        ("index.csv", b",1,,", b",0,,"),
        ("index.dat", b"DOC0000001", b"DOC0000009"),
        ("text/DOC0000001.txt", b"fire", b"soup"),
        ("privilege_log.csv", b",1,1,", b",1,0,"),
        ("privilege_log.csv", b",withheld,", b",claim denied,"),
        ("index.csv", b"FILETYPE", b"responsive"),
        ("index.dat", b"SHA256", b"SHA257"),
        ("index.dat", b"text file", b"text\nfile"),
        ("review.csv", b",0,0,0", b",0,0,1"),
        ("sealed/DOC0000001.bin", b"fire", b"\xff\xff\xff\xff"),
        ("record.json", b'"confidence": 0.95', b'"confidence": 0.5'),
        ("record.json", b'"policy"', b'"polity"'),
    ],
)
def test_what_follows_from_the_record_cannot_be_edited(folder, name, old, new):
    swap(folder / name, old, new)
    assert {fault.partition(": ")[0] for fault in faults_after_a_new_manifest(folder)} == {name}


def test_calling_the_record_format_1_skips_no_check(folder):
    swap(folder / "record.json", b'"format": %d' % record.FORMAT, b'"format": 1')
    swap(folder / "report.json", b'"copies": 1', b'"copies": 0')
    assert "audit.copies is 0" in faults_after_a_new_manifest(folder)[0]


@pytest.mark.parametrize("source", [None, "production-1-audit"])
@pytest.mark.parametrize("place", ["{}", "text/{}", "originals/old/{}", "originals/{}.bin"])
def test_an_original_that_was_moved(folder, source, place):
    if source:
        folder = shutil.copytree(STORED / source, folder.with_name("old"))
    first = min(folder.glob("originals/*"))
    old, new = f"originals/{first.name}", place.format(f"X{first.name}")
    (folder / new).parent.mkdir(exist_ok=True)
    first.rename(folder / new)
    for name in ("seals.json", "documents.csv"):
        swap(folder / name, old.encode(), new.encode())
    (fault, *_) = faults_after_a_new_manifest(folder)
    assert fault.startswith(f"{new}: moved")


def test_a_report_of_the_requesters_own_making(folder):
    (folder / "summary.html").write_text("Recall is 100%.")
    assert faults_after_a_new_manifest(folder) == [
        "summary.html: added: a production has no such file"
    ]


def test_wording_is_held_to_the_manifest_alone(folder):
    swap(folder / "report.html", b"</body>", b"<p>One more word.</p></body>")
    swap(folder / "index.dat", b"text file", b"plain text")
    for name, cell in [("index.dat", "\x14þxþ"), ("index.csv", ",x"), ("privilege_log.csv", ",x")]:
        data = (folder / name).read_bytes()
        (folder / name).write_bytes(data.replace(b"\r\n", cell.encode() + b"\r\n"))
    report = json.loads((folder / "report.json").read_text())
    (folder / "report.json").write_text(json.dumps(report | {"remark": "One more word."}))
    assert {fault.partition(": ")[2] for fault in verify(folder)} == {
        "altered: its SHA-256 is not the manifest's"
    }
    assert len(verify(folder)) == 5
    assert faults_after_a_new_manifest(folder) == []
    (folder / "report.html").unlink()
    assert faults_after_a_new_manifest(folder) == ["report.html: missing"]


def test_a_record_of_format_1_verifies_and_says_what_it_cannot_show(disclose):
    ended = disclose("verify", STORED / "production-1-audit")
    assert ended.status == 0
    assert "cannot show that the reports' figures" in " ".join(ended.out.split())
    assert "holds at least" not in ended.out


@pytest.mark.parametrize("name", ["production-2", "production-2-recall"])
def test_format_2_always_verifies(name):
    found = examine(STORED / name, STORED / name / "matter.toml")
    assert (found.faults, found.matter.format) == ([], 2)
    assert found.result.headline.withheld_as_privileged == 1
