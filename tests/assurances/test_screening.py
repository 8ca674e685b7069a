"""A claim that is made in screening holds back other documents, in a whole matter."""

import pytest
from recall.test_committee import by_truth
from staging import producing, stage

from protocol.clients.reader import Court
from protocol.clients.requester import Requester
from protocol.clients.screening import Screening
from protocol.documents.collection import read_documents
from protocol.documents.extraction import read_parts
from protocol.documents.privilege.marks import cover
from protocol.documents.privilege.redaction import PrivilegeClaim, substitute
from protocol.features.corpus import text_corpus
from protocol.messaging.memory import Transient
from protocol.messaging.privilege import Ruling
from protocol.policies.audit import Audit
from protocol.sealing import Document

ADVICE = "Counsel thinks that the inspection report exposes us to punitive damages in Ohio."


def mail(number, body):
    head = f"From: a{number}@firm.example\nSubject: fire {number}"
    head += f"\nDate: 2 Jan 2001 10:{number:02} +0000"
    return Document(str(number), f"{head}\n\n{body}\n".encode(), "message")


BODIES = [
    f"Keep this about the smoke to yourself. {ADVICE}",
    f"Thanks, the smoke has cleared.\n\n> {ADVICE}",  # in the same batch
    *(f"The smoke alarm rang on floor n{at}." for at in range(2, 8)),
    f"Over lunch I heard this:\n{ADVICE.replace('report ', 'report' + chr(10))}",  # in the sample
    *(f"The lunch menu has soup n{at}." for at in range(9, 30)),
]
TRUTH = [at < 9 for at in range(30)]


@pytest.mark.parametrize("passages", [(), (ADVICE,)], ids=["whole", "a passage"])
def test_a_claim_holds_its_quotations_in_the_same_batch_and_in_later_ones(passages):
    read = read_documents([mail(*one) for one in enumerate(BODIES)])
    producer, asked = producing(text_corpus(read.documents, read.texts), TRUTH[:8] + [0] * 22), []
    claim = PrivilegeClaim("Advice", "On the fire", passages)

    def screen(documents, claims):
        asked.extend(one.id for one, held in zip(documents, claims, strict=True) if held)
        return [
            claim if one.id == "0" else held for one, held in zip(documents, claims, strict=True)
        ]

    producer.screener = screen
    court = Court(by_truth(TRUTH), lambda held: [Ruling(True, True)] * len(held))
    requester = Requester(by_truth(TRUTH))
    matter = stage(
        producer, TRUTH, "plaintext", requester, terms=Audit(sample=30, depth=0), court=court
    )
    assert matter.disclosed == set(range(30)) - {0, 1, 8}
    assert sorted(asked) == ["1", "8"]
    rests = [line.substitute for line in matter.result.privilege_log]
    assert list(map(bool, rests)) == [bool(passages)] * 3
    assert not any(
        "punitive" in part.body for one in filter(None, rests) for part in read_parts(one)[0]
    )


def test_a_partial_claim_also_cuts_its_own_document_s_excerpts():
    second = "We should settle well before the county inspector has filed her findings."
    [document] = read_documents([mail(0, f"{ADVICE} {second}\n\nAgain:\n> {second}")]).documents
    given = PrivilegeClaim("A", "B", (f"{ADVICE} {second}",))
    [rest] = read_parts(substitute(document, cover([document], [0], claims={0: given}).held[0]))[0]
    assert "Again" in rest.body
    assert "inspector" not in rest.body


def test_the_thread_of_a_new_claim_comes_before_the_producer():
    reply = mail(1, "Noted, with thanks.").content.replace(b": fire 1", b": Re: fire 0")
    others = (mail(at, BODIES[at]) for at in (9, 10))
    read = read_documents([mail(0, BODIES[0]), Document("1", reply, "message"), *others])
    screening, asked = Screening(text_corpus(read.documents, read.texts), Transient()), []

    def screen(documents, claims):
        asked.append([one.id for one in documents])
        return [PrivilegeClaim("A", "B") if one.id == "0" else None for one in documents]

    assert screening.screen([0, 1, 2, 3], screen) == [0]
    assert (asked[1:], screening.doubted) == ([["1"]], {"1"})
