"""Version 2 of extraction: Outlook, Office, archives and scans.

Mail and plain text are read here. Every other file goes to a library in a process of its own.
"""

from protocol.documents import version1
from protocol.documents.extracted import DocumentKind, Kinds
from protocol.documents.version2 import mail
from protocol.documents.version2.charsets import plain_text
from protocol.documents.version2.family import read_family, read_placeholder
from protocol.documents.version2.files import read_parsed
from protocol.documents.version2.markup import html_text

_OFFICE = "doc dot docx docm dotx xls xlsx xlsm xlsb ppt pps pptx pptm ppsx odt ods odp"
_PARSERS = ("pypdf", "kreuzberg", "python-calamine", "striprtf", "olefile", "tnefparse")
_OLE, _ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"


def _parsed(suffix: str, *more: str, signature: bytes = b"", media: str = "") -> DocumentKind:
    """The parser goes by the content, so the kind gives little more than the file's suffix."""
    named, types = (suffix, *more), tuple(media.split())
    return DocumentKind(f".{suffix}", None, read_parsed, named, signature, types)


KINDS: Kinds = {
    "fields": version1.KINDS["fields"],
    "message": version1.KINDS["message"]._replace(
        read_parts=mail.read_message, named=("eml", "mht", "mhtml")
    ),
    "emlx": DocumentKind(".emlx", read_parts=mail.read_emlx, named=("emlx",)),
    "text": DocumentKind(
        ".txt",
        plain_text,
        named=(*version1.KINDS["text"].named, "ics", "vcf", "ris", "xml", "json"),
        libraries=("webencodings",),
    ),
    "html": version1.KINDS["html"]._replace(read=html_text),
    "pdf": _parsed("pdf", signature=b"%PDF-", media="application/pdf"),
    "rtf": _parsed("rtf", signature=b"{\\rtf", media="application/rtf text/rtf"),
    **{suffix: _parsed(suffix) for suffix in _OFFICE.split()},
    "msg": _parsed("msg", "oft", media="application/vnd.ms-outlook"),
    "tnef": _parsed("tnef", signature=b"\x78\x9f\x3e\x22"),
    "smime": _parsed("p7m", media="application/pkcs7-mime application/x-pkcs7-mime"),
    "png": _parsed("png", signature=b"\x89PNG\r\n"),
    "jpeg": _parsed("jpg", "jpeg", signature=b"\xff\xd8\xff"),
    "tiff": _parsed("tif", "tiff")._replace(hints=(b"II*\0", b"MM\0*")),
    "gif": _parsed("gif"),
    "bmp": _parsed("bmp"),
    **{suffix: _parsed(suffix) for suffix in ("zip", "tar", "tgz", "gz", "bz2", "xz")},
    "7z": _parsed("7z", signature=b"7z\xbc\xaf\x27\x1c"),
    "rar": _parsed("rar", signature=b"Rar!\x1a\x07"),
    "unnamed": DocumentKind(
        ".bin",
        read_parts=read_parsed,
        libraries=(*_PARSERS, "compressed-rtf", "asn1crypto"),
        hints=(_OLE, _ZIP),
    ),
    "family": DocumentKind(".zip", read_parts=read_family),
    "oversized": DocumentKind(".txt", read_parts=read_placeholder),
}
