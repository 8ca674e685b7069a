"""A claim from an earlier matter holds its document, though the text is read otherwise now."""

import pytest

from launch.cli.options import Source
from launch.cli.source import load_source
from protocol.documents.cache import reading_of
from protocol.documents.collection import load_collection
from protocol.documents.extraction import carrying_text, extract
from protocol.documents.intake import DealtWith, take_in
from protocol.documents.privilege.holds import Holds, Protected
from protocol.documents.privilege.marks import cover, with_their_words
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.progress import silent
from protocol.sealing import Document

ADVICE = "Не признавайте дефект тормозного рычага до окончания переговоров с истцом."
MAIL = f"From: a@b.example\nSubject: Advice\n\n{ADVICE}".encode("cp1251")
# As release 845e138 stored them, having read the message as Windows-1252.
FINGERPRINT = bytes.fromhex("ddfc77184d769ecc2df644ebf65f7dc1f7a03b8ee97582db4b37d8d1fc7c86c7")
IDENTITY = bytes.fromhex("4613e6bfcbad21f8e48c5c15759f3c7ee8de1448cf3105a2f6d4b4a284af7dd3")


@pytest.fixture
def collected(make, save, tmp_path):
    save("advice.eml", MAIL)
    save("copy.eml", b"Received: by another host\n" + MAIL)
    save("forward.eml", make.mail(attach=[("a.eml", MAIL)]))
    save("lunch.txt", "Обед в полдень, приходите все".encode("cp1251"))
    save("quote.eml", make.mail(body=f"Agreed.\n\n> {ADVICE}"))
    return load_collection(tmp_path)


def marked(collected, claims):
    return cover(collected.documents, [], collected.readings, claims).marked


def test_a_bare_fingerprint_of_the_garbled_text_holds_it_and_its_words(collected):
    assert collected.texts[0].endswith(ADVICE)
    assert marked(collected, [Protected(FINGERPRINT)]) == [0, 1, 2]
    holds, absent = Holds(collected.documents, collected.readings), Protected(b"of another")
    still_bare, restored = with_their_words({Protected(FINGERPRINT), absent}, collected, holds)
    assert still_bare == absent
    assert marked(collected, [restored]) == [0, 1, 2, 4]


def test_a_later_wave_holds_them_and_leaves_no_bare_claim_to_ask_about(collected, tmp_path):
    earlier = DealtWith(privileged={Protected(FINGERPRINT)})
    corpus = load_source(tmp_path, Source(), silent, earlier=earlier).inputs.corpus()
    held = {corpus.document(position).id for position in corpus.privileged}
    assert held == {"advice.eml", "forward.eml", "quote.eml"}  # the copy is merged into the first
    assert all(claim.texts for claim in corpus.claimed_elsewhere)


def test_what_was_dealt_with_under_the_garbled_text_is_not_deposited_again(collected):
    assert take_in(collected, done={IDENTITY}).groups == [[2], [3], [4]]


@pytest.mark.parametrize("is_attached", [False, True])
def test_a_claim_holds_the_same_bytes_whatever_a_later_reader_makes_of_them(
    collected, make, is_attached
):
    content = make.mail("Other", "See this.", [("a.eml", MAIL)]) if is_attached else MAIL
    document = Document("1", content, "message")
    misread = carrying_text(document, extract(document, undeclared="koi8-r"))
    claim = Holds([misread]).protected(misread, PrivilegeClaim(), reading_of(misread))
    assert marked(collected, [claim]) == [0, 2]
