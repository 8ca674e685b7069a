"""Telling what a file is, from its name and its first bytes.

Every version of extraction relies on these rules, so only the `kinds` that they get may differ.
"""

import codecs
import re

from protocol.documents.extracted import Kinds
from protocol.sealing import Kind

_HEADERS = re.compile(rb"(?:From [^\n]*\n)?((?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++)")
_MAIL_HEADER = re.compile(
    rb"^(from|to|subject|date|message-id|received|return-path|delivered-to|mime-version):",
    re.IGNORECASE | re.MULTILINE,
)
HEAD_BYTES = 1 << 16


def suffix(name: str) -> str:
    """In lower case. What follows the dot in a Maildir name or a hash is no suffix."""
    found = re.search(r"\.([a-z][a-z0-9]{0,4}|7z)$", name.lower())
    return found[1] if found else ""


def starts_as_mail(data: bytes) -> bool:
    block = _HEADERS.match(data[:HEAD_BYTES].removeprefix(codecs.BOM_UTF8))
    return block is not None and len(set(_MAIL_HEADER.findall(block[1].lower()))) >= 2


def kind_of(name: str, data: bytes, kinds: Kinds) -> Kind:
    for kind, known in kinds.items():
        if known.signature and data.startswith(known.signature):
            return kind
    ending = suffix(name)
    named = next((kind for kind, known in kinds.items() if ending in known.named), None)
    if named in (None, "text") and starts_as_mail(data):
        return "message"
    if named:
        return named
    if hinted := next(
        (kind for kind, known in kinds.items() if data.startswith(known.hints)), None
    ):
        return hinted
    return "other" if ending or b"\0" in data[:HEAD_BYTES] else "text"
