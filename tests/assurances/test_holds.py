"""Whatever holds claimed words or files is held, and boilerplate holds nothing."""

import csv
import gzip
import os
import subprocess
import sys
import textwrap
from collections import Counter
from email.message import EmailMessage
from functools import cache
from hashlib import sha256

import msgspec
import pytest
from real_data import real

from protocol.documents.cache import reading_of
from protocol.documents.extraction import read_parts
from protocol.documents.parts import own_text
from protocol.documents.privilege.holds import Holds, Protected
from protocol.documents.privilege.marks import NEAR_COPY, cover
from protocol.documents.privilege.redaction import PrivilegeClaim, substitute
from protocol.sealing import Document
from protocol.shelf import Lazy

FIRST = "Our exposure on the brake lever is far greater than the board has been told."
SECOND = "I advise settling with the Harlow family before their expert inspects the weld."
LAST = "A recall announced in spring would weaken our defence in the Ohio action."
ADVICE = f"{FIRST} {SECOND} Shred nothing this winter.\n\n{LAST}"
MEMO = b"Memorandum of law. The statute of repose probably bars the older warranty claims."
SIGNATURE = "Lee Okafor\nAssociate General Counsel\nVelo Works, 12 Foundry Road\n(555) 010-2030"
DISCLAIMER = (
    "This message is meant for the intended recipient and may be protected by law. Velo Works "
    "accepts no liability for viruses, and nothing here forms a binding contract."
)
MOTTO = "Velo Works baut seit hundert Jahren Fahrräder für Stadt, Land und Gebirge."
LOGO = b"GIF89a" + bytes(40)
WHOLE = PrivilegeClaim("Attorney-client", "Advice on a claim")


@cache
def mail(subject, body, day=10, sender="bob", **files):
    message = EmailMessage()
    message["From"], message["Subject"] = f"{sender}@velo.example", subject
    if day:
        message["Date"] = f"{day} Mar 2015 10:00 +0000"
    message.set_content(body)
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return Document(subject, message.as_bytes(), "message")


def quoted(text):
    return textwrap.indent(textwrap.fill(text, 31), "> > ")


def chatter(n):
    return f"Shipment {n} of saddle{n} frames leaves dock{n} on truck{n} with driver{n}."


cached_reading = cache(reading_of)


def held(source, others, claim=WHOLE):
    documents = [source, *others]
    holds = Holds(documents, list(map(cached_reading, documents)))
    holds.protect(0, claim)
    return [holds.claim_for(at) for at in range(1, len(others) + 1)]


def left_of(document, claim):
    return " ".join(own_text(part) for part in read_parts(substitute(document, claim))[0])


SOURCE = mail("Harlow", f"Bob,\n\n{ADVICE}\n\n{SIGNATURE}\n\n{DISCLAIMER}", 5, "lee", memo_txt=MEMO)
HOLDERS = {
    "reply": mail("Re: Harlow", f"Thanks.\n\nOn Monday, Lee wrote:\n{quoted(ADVICE)}"),
    "forward": mail("FW: it", f"See.\n\n-----Original Message-----\nFrom: Lee\n\n{ADVICE}"),
    "renamed memo": mail("Reading", "For the train.", notes_txt=MEMO),
    "loose memo": Document("saved.txt", MEMO, "text"),
    "pasted memo": mail("Law", MEMO.decode()),
    "sentence": mail("Lunch", f"Soup at noon? Lee says: {SECOND} Odd."),
    "last sentence": mail("Lunch", f"Soup at noon?\n\n{LAST}"),
    "short sentence": mail("Lunch", "Lee told us: shred nothing this winter!"),
    "subject": mail(SECOND, "See above."),
    "attachment": mail("Minutes", "Here.", minutes_html=f"<p>Item 4. <b>{SECOND}</b>".encode()),
    "typography": mail("Print", SECOND.upper().replace("SETTLING", "SET-\nTLI\u200bNG")),
    "earlier draft": mail("Draft", SECOND, 1, "lee"),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_holder_gets_the_claim(name):
    assert held(SOURCE, [HOLDERS[name], mail("Docks", chatter(1))]) == [WHOLE, None]


@pytest.mark.parametrize(
    "sentence",
    [
        "律师建议我们在专家检查焊缝之前与家属和解。",
        "専門家が溶接を調べる前に和解すべきです。",
        "전문가가 용접부를 검사하기 전에 합의해야 합니다.",
        "Советую договориться с семьёй до осмотра сварного шва.",
        "ننصح بالتسوية مع العائلة قبل أن يفحص الخبير اللحام.",
        "ทนายแนะนำให้ยอมความกับครอบครัวก่อนที่ผู้เชี่ยวชาญจะตรวจรอยเชื่อม",
        "विशेषज्ञ की जाँच से पहले परिवार से समझौता कर लें।",
    ],
)
def test_an_excerpt_in_any_script(sentence):
    source = mail("Harlow", f"{FIRST}\n\n{sentence}\n\n{LAST}")
    holder = mail("Other", f"Soup?\n{quoted(sentence)}\nBread.")
    assert held(source, [holder, mail("Docks", sentence[::-1])]) == [WHOLE, None]
    [claim] = held(source, [holder], PrivilegeClaim(passages=(sentence,)))
    assert left_of(holder, claim).split("\n\n")[1].split() == [
        *("Soup?", ">", ">", "[REDACTED]", "Bread.")
    ]


def test_a_partial_claim_spreads_only_what_it_claims():
    claim = PrivilegeClaim("Advice", "On it", (SECOND,), (sha256(MEMO).hexdigest(),))
    found = dict(zip(HOLDERS, held(SOURCE, HOLDERS.values(), claim), strict=True))
    assert {name for name in found if not found[name]} == {"last sentence", "short sentence"}
    assert found.pop("loose memo") == PrivilegeClaim("Advice", "On it")
    assert found["renamed memo"] == PrivilegeClaim("Advice", "On it", (), claim.attachments)
    for name in filter(found.get, found):
        assert (found[name].basis, found[name].description) == ("Advice", "On it")
        rest = left_of(HOLDERS[name], found[name]).lower()
        assert not any(word in rest for word in ("advise", "weld", "repose", "warranty")), name
    assert f"{FIRST} [REDACTED] Shred" in left_of(HOLDERS["forward"], found["forward"])


def test_an_edited_passage_is_cut_to_the_end_of_its_sentence():
    holder = mail("Hm", f"Soup? {SECOND.replace('inspects', 'ever sees')} Bread.")
    [claim] = held(SOURCE, [holder], PrivilegeClaim(passages=(SECOND,)))
    assert left_of(holder, claim).endswith("Soup? [REDACTED] Bread.")


def test_a_short_passage_spreads_alone_if_it_is_rare_and_else_with_its_context():
    body = "Between us, the reserve for this claim stands at $4.2 million, says Jo today."
    others = [mail("Re: x", quoted(body)), mail("y", "It is $4.2 million."), mail("z", "Hi Jo.")]
    rare = held(mail("x", body), others, PrivilegeClaim(passages=("$4.2 million",)))
    assert [bool(one) for one in rare] == [True, True, False]
    brief = held(mail("x", body), others, PrivilegeClaim(passages=("Jo",)))
    assert brief == [PrivilegeClaim(passages=("Jo",)), None, None]


def test_a_mail_of_two_words_is_held_where_it_is_quoted():
    others = [mail("Re: x", "Why?\n> Settle now."), mail("Docks", chatter(1))]
    assert held(mail("x", "Settle now."), others) == [WHOLE, None]


@pytest.mark.parametrize("day", [1, 20, None], ids=["earlier", "later", "undated"])
@pytest.mark.parametrize("body", [ADVICE, "Call me."], ids=["advice", "nothing"])
@pytest.mark.parametrize("footer", [f"{SIGNATURE}\n\n{DISCLAIMER}", DISCLAIMER, SIGNATURE, MOTTO])
def test_boilerplate_holds_nothing(footer, body, day):
    source = mail("Harlow", f"{body}\n\n{footer}", day and 5, "lee", logo_gif=LOGO)
    others = [
        mail(f"Dock {n}", f"{chatter(n)}\n\n{footer}", day, ("lee", "bob")[n % 2], logo_gif=LOGO)
        for n in range(12)
    ]
    assert held(source, [source, *others]) == [WHOLE, *[None] * 12]


def test_one_other_use_shows_a_signature_and_a_disclaimer():
    other = mail("Dock", f"{chatter(1)}\n\n{SIGNATURE}\n\n{DISCLAIMER}", 20, "lee")
    assert held(SOURCE, [other]) == [None]


@pytest.mark.parametrize("day", [20, None], ids=["later", "undated"])
@pytest.mark.parametrize(
    "spread",
    [
        lambda n: ("Re: Harlow", f"{chatter(n)}\n\n{ADVICE}"),
        lambda n: (f"Dock {n}", f"{chatter(n)}\n\n{quoted(ADVICE)}"),
        lambda n: (f"Dock {n}", f"{chatter(n)}\n\n{ADVICE}\n\n{SIGNATURE}\n\n{DISCLAIMER}"),
        lambda n: (f"Dock {n}", f"{chatter(n)}\n\n{SECOND}"),
        lambda n: (f"Dock {n}", f"{chatter(n)}\n\n{LAST}"),
    ],
    ids=["thread", "quoted", "pasted", "sentence", "last paragraph"],
)
def test_advice_that_went_to_many_is_no_boilerplate(spread, day):
    others = [mail(*spread(n), day) for n in range(30)]
    others += [mail(f"Memo {n}", chatter(n), day, memo_txt=MEMO) for n in range(5)]
    assert held(SOURCE, others) == [WHOLE] * 35


def test_what_is_merely_quoted_from_an_earlier_message_does_not_spread():
    news = f"{chatter(1)} {chatter(2)}"
    others = [mail("Docks", news, 1), mail("Re: Docks", f"Good.\n{quoted(news)}", 2, "cy")]
    source = mail("Re: Docks", f"{ADVICE}\n\n{quoted(news)}", 5, "lee")
    assert held(source, others) == [None, None]
    assert {kind for _, kind, _ in cover([source, *others], [0]).notices} == {NEAR_COPY}
    # In doubt: the message is missing or undated, or the claimed one says nothing else.
    assert held(source, others[1:]) == [WHOLE]
    assert held(source, [mail("Docks", news, None)]) == [WHOLE]
    assert held(mail("Fwd: Docks", f"FYI\n\n{quoted(news)}", 5), others) == [WHOLE, WHOLE]


def test_a_holder_of_two_claims_loses_both_passages():
    documents = [mail("a", FIRST), mail("b", f"Hi. {LAST}"), HOLDERS["forward"]]
    claims = {0: PrivilegeClaim("A", passages=(FIRST,)), 1: PrivilegeClaim("B", passages=(LAST,))}
    covered = cover(documents, [0, 1], claims=claims)
    assert covered.held == claims | {2: PrivilegeClaim("A", passages=(FIRST, LAST))}


def test_a_later_wave_in_another_process_is_held_by_hashes_alone(tmp_path):
    claim = PrivilegeClaim("Advice", passages=(SECOND,))
    stored = msgspec.msgpack.encode(Holds([SOURCE]).protect(0, claim))
    assert not any(word.encode() in stored for word in SECOND.split() if len(word) > 3)
    program = """if True:
        import sys, msgspec
        from protocol.documents.privilege.marks import Document, Protected, cover
        one, mail = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[Protected, Document])
        print(cover([mail], [], elsewhere=[one]).held[0].passages)"""
    sent = msgspec.msgpack.encode([msgspec.Raw(stored), HOLDERS["forward"]])
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    said = subprocess.check_output([sys.executable, "-c", program], input=sent, env=environment)
    assert said.decode().strip() == str((SECOND,))


def test_stored_hashes_keep_their_meaning():
    holds = Holds([HOLDERS["sentence"], HOLDERS["last sentence"]])
    holds.add(Protected(b"", texts=(bytes.fromhex("3e64826d214cbab7"),)))
    assert [holds.claim_for(0), holds.claim_for(1)] == [PrivilegeClaim(), None]


def test_a_document_outside_the_collection_and_a_bare_fingerprint():
    holds = Holds([HOLDERS["reply"], SOURCE])
    protected = holds.protected(SOURCE, WHOLE)
    holds.add(Protected(protected.fingerprint))
    assert [holds.claim_for(0), holds.claim_for(1)] == [None, PrivilegeClaim()]
    holds.add(protected)
    assert [holds.claim_for(0), holds.claim_for(1)] == [WHOLE, WHOLE]


def test_nothing_is_read_before_the_first_claim():
    assert Holds(Lazy(5, lambda at: pytest.fail("read"))).claim_for(3) is None


def test_a_subject_spreads_only_if_it_says_something():
    def reply(subject):
        return mail(f"RE: {subject}", "Noted.")

    topic = "Harlow brake lever claim"
    assert held(mail(topic, ADVICE), [reply(topic)]) == [None]
    assert held(mail(topic, ""), [reply(topic)]) == [WHOLE]
    assert held(mail(SECOND, chatter(1)), [reply(SECOND)]) == [WHOLE]
    assert held(mail(f"Re: {chatter(1)}", ADVICE), [mail(chatter(1), "Hello.", 1)]) == [None]


def test_prose_is_not_taken_for_the_heading_of_a_quotation():
    sentence = "On balance the weld was known to be weak by the engineer who wrote it up."
    assert held(mail("x", f"{FIRST} {sentence}"), [mail("y", sentence)]) == [WHOLE]


@pytest.mark.parametrize("body", ["See attached.", "Thanks!", "Please call me."])
def test_a_mail_of_stock_words_holds_only_its_copies(body):
    assert held(mail("x", body, 1), [mail("x", body), mail("y", f"{chatter(1)} {body}")]) == [
        WHOLE,
        None,
    ]


@pytest.mark.long
def test_no_enron_mail_holds_much_of_the_collection():
    with gzip.open(real("documents/enron-energy-bids.csv.gz"), "rt") as file:
        csv.field_size_limit(1 << 24)
        mails = [Document(row["id"], row["text"].encode(), "text") for row in csv.DictReader(file)]
    holds = Holds(mails, list(map(reading_of, mails)))
    for at in range(len(mails)):
        holds.protect(at, WHOLE)
    counts = Counter(source for at in range(len(mails)) for source in holds.judged(at)[1])
    assert (len(counts), counts.total(), max(counts.values())) == (161, 390, 11)
