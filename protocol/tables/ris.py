"""RIS, in which reference managers and literature databases export their records."""

import json
import re

from protocol.tables.messages import fault

_RUN_ON = re.compile(r"^(ER  -) *(?=TY\s)", re.MULTILINE)
_LOOSE_TAG = re.compile(r"^[^\S\n]*(TY|ER|TI|T1|AB|N2)[^\S\n]+[-‐-―][^\S\n]*", re.MULTILINE)


def is_ris(file: str) -> bool:
    return bool(re.search(r"\.ris(\.gz)?$", file, re.IGNORECASE))


def ris_as_json_lines(data: bytes, file: str) -> bytes:
    """Its columns have rispy's names, such as `title`, `abstract` and `year`."""
    import rispy

    text = "\n".join(data.decode().replace("\ufeff", "").splitlines())
    text = _LOOSE_TAG.sub(r"\1  - ", _RUN_ON.sub("\\1\n", text))
    try:
        records = rispy.loads(text, list_tags=[*rispy.LIST_TYPE_TAGS, "TI", "AB", "N2"])
    except (OSError, KeyError, rispy.parser.ParseError) as error:
        raise fault(file, f"this is not sound RIS: {error}") from None
    if len(records) != len(re.findall(r"^TY  -", text, re.MULTILINE)):
        raise fault(file, "a reference does not end with a line 'ER  - '; export the file again")
    for record in records:
        title = " ".join(record.get("title", ()))
        record["title"] = title or record.get("primary_title") or record.get("short_title", "")
        notes = record.pop("notes_abstract", [])
        record["abstract"] = "\n".join(dict.fromkeys([*record.get("abstract", ()), *notes]))
    return "\n".join(map(json.dumps, records)).encode()
