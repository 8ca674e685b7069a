"""Telling that a file holds many documents, so that it never passes for one."""

import io
import re
import zipfile
from contextlib import suppress
from typing import IO

from protocol.documents.containers import archives, pst
from protocol.documents.containers.mbox import holds_several
from protocol.documents.kinds import HEAD_BYTES, suffix

SEVERAL_MESSAGES = "it is a mailbox that was not cut into its messages"

# What nothing here opens: its suffixes, and a pattern for its first bytes.
_SHUT = {
    "a mail store": (
        "pst ost olm nsf edb stm dbx tbb pmm olk14 olk15",
        re.escape(pst.SIGNATURE) + rb"|\x1a\0\0\x04\0\0|\xcf\xad\x12\xfe|.{4}\xef\xcd\xab\x89"
        rb"|JMF[69]|\x01{4}\r?\n|BABYL OPTIONS:|\*mbx\*\r\n",
    ),
    "an archive": (
        "cab arj lzh lha ace arc alz egg sit sitx xar cpio wim esd zst tzst lz lz4 lzma tlz z "
        "taz lzo br zoo zpaq bkf ab onepkg",
        rb"MSCF\0|ISc\(|..-l[hz].-|.{7}\*\*ACE\*\*|StuffIt |SIT!|xar!\0|07070[127][0-9A-Fa-f]{48}"
        rb"|MSWIM\0|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d|!<arch>\n|PK\x07\x08"
        rb"|ANDROID BACKUP\n",
    ),
    "a disk image": (
        "iso udf dmg img vhd vhdx vmdk vdi qcow2 e01 ex01 l01 lx01 ad1 aff aff4 dd ufdr",
        rb".{32769}(CD001|BEA01)|conectix|vhdxfile|KDMV|QFI\xfb|[EL]VF[\t2]|ADSEGMENTEDFILE",
    ),
    "an encrypted volume": ("hc tc", rb"LUKS\xba\xbe|encrcdsa|Salted__|.{3}-FVE-FS-"),
}
_VOLUME = re.compile(r"\.([rz]\d\d|(zip|7z|rar|tar|tgz|gz|bz2|xz|pst|mbox)\.(\d+|a[a-z]))$")
_ENCRYPTED = re.compile(r"\.(zip|7z|rar|tar|tgz|gz|bz2|xz|pst|mbox)\.(gpg|pgp|asc|enc|age|aes)$")
_NUMBERED = re.compile(r"\.0\d\d$")
_ARCHIVES = ("zip", "zipx", "7z", "rar", "tar", "tgz", "tbz", "tbz2", "txz", "gz", "bz2", "xz")
_MAILBOXES = ("mbox", "mbx")
_PAYLOAD = re.compile(rb"7z\xbc\xaf\x27\x1c\0|Rar!\x1a\x07[\0\x01]|PK\x05\x06\0{4}|MSCF\0{4}")
_OF_A_DOCUMENT = re.compile(r"\[Content_Types\]\.xml|mimetype|(word|xl|ppt|Index)/.*\.(xml|iwa)")
_DOCUMENTS = re.compile(r"(doc|dot|xls|ppt|pps)[xmb]|od[tsp]")


def why_shut(name: str, file: IO[bytes]) -> str | None:
    """The cause, if the file is a container of a kind that no reader here takes apart."""
    file.seek(0)
    head, ending = file.read(HEAD_BYTES), suffix(name)
    if not head:
        return None
    is_binary = b"\0" in head
    if _VOLUME.search(name.lower()) or (is_binary and _NUMBERED.search(name)):
        return archives.VOLUME
    if _ENCRYPTED.search(name.lower()):
        return "it is an encrypted archive or mailbox"
    for what, (endings, start) in _SHUT.items():
        if (is_binary and ending in endings.split()) or re.match(start, head, re.DOTALL):
            return f"it is {what} that is not opened here; export or unpack what it holds"
    if ending in _ARCHIVES and not archives.is_packed(head):
        return "it is named as an archive, and is damaged or of another kind"
    if ending in _MAILBOXES and is_binary:
        return "it is named as a mailbox, and is damaged or of another kind"
    is_zip = head.startswith(b"PK\x03\x04") and not _DOCUMENTS.fullmatch(ending)
    if is_zip and _zip_names(file) is None:
        return archives.CUT_SHORT
    if head.startswith(b"MZ") and _PAYLOAD.search(head + file.read(16 << 20)):
        return "it is a program that holds an archive; unpack it"
    return None


def why_not_one(name: str, file: IO[bytes]) -> str | None:
    """As `why_shut`, for a file that is about to become one document: then any archive counts."""
    if cause := why_shut(name, file):
        return cause
    file.seek(0)
    if is_plain_archive(file):
        return "it is an archive that was not taken apart; unpack it"
    file.seek(0)
    return SEVERAL_MESSAGES if holds_several(file) else None


def is_plain_archive(file: IO[bytes]) -> bool:
    """Whether it is an archive of files. An office document is a zip too, but is none."""
    head = file.read(HEAD_BYTES)
    if not head.startswith(b"PK"):
        return archives.is_packed(head)
    names = _zip_names(file)
    return names is not None and not any(map(_OF_A_DOCUMENT.fullmatch, names))


def _zip_names(file: IO[bytes]) -> list[str] | None:
    """None if it is damaged."""
    with suppress(*archives.DAMAGE), zipfile.ZipFile(file) as archive:
        return archive.namelist()
    return None


def is_named_as_one(name: str) -> bool:
    """Whether the name alone shows a container, for a file that is not there."""
    return suffix(name) in _ARCHIVES or bool(why_shut(name, io.BytesIO(b"\0")))
