"""RIS, in which reference managers and literature databases export their records."""

import json
import re

from protocol.tables.messages import fault

_OTHER_NAMES = {
    "title": ("primary_title", "short_title"),
    "abstract": ("notes_abstract",),
}


def is_ris(file: str) -> bool:
    return bool(re.search(r"\.ris(\.gz)?$", file, re.IGNORECASE))


def ris_as_json_lines(data: bytes, file: str) -> bytes:
    """Its columns have rispy's names, such as `title`, `abstract` and `year`."""
    import rispy

    text = "\n".join(data.decode().replace("\ufeff", "").splitlines())
    try:
        records = rispy.loads(text)
    except (OSError, rispy.parser.ParseError) as error:
        raise fault(file, f"this is not sound RIS: {error}") from None
    if len(records) != len(re.findall(r"^TY  -", text, re.MULTILINE)):
        raise fault(file, "a reference does not end with a line 'ER  - '; export the file again")
    for record in records:
        for name, others in _OTHER_NAMES.items():
            record[name] = next(filter(None, map(record.get, (name, *others))), "")
    return "\n".join(map(json.dumps, records)).encode()
