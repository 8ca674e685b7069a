"""Cells as labels. A doubtful cell is refused, since reading it as "no" could hide a document."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.tables.column import Column, name_key
from protocol.tables.messages import POSITIVE, fault, listed, quoted, setting

_YES = {"1", "yes", "y", "true", "t", "positive", "responsive", "relevant"}
_NO = {
    *("0", "-1", "no", "n", "false", "f", "negative"),
    *("non responsive", "nonresponsive", "not responsive", "unresponsive"),
    *("non relevant", "nonrelevant", "not relevant", "irrelevant"),
}
MEANINGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
"""Whether each standard label, by its `label_key`, means responsive."""
_MARKED = {
    *("x", "\u2713", "\u2714"),
    *("privileged", "privilege", "priv", "claimed", "claim", "withhold"),
}
_UNMARKED = {
    *("not privileged", "non privileged", "nonprivileged", "unprivileged", "not priv", "non priv"),
    *("no privilege", "released", "release"),
}
MARKS = {
    **dict.fromkeys([*_MARKED, "1", "yes", "y", "true", "t"], True),
    **dict.fromkeys([*_UNMARKED, "0", "no", "n", "false", "f"], False),
}
"""Whether each standard mark, by its `label_key`, claims privilege."""
_UNDECIDED = {"?", "na", "n/a", "nan", "null", "unknown", "unreviewed", "pending", "tbd", "maybe"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|.+[!?])")
_NUMERAL = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d{1,3})?")
_WORD_JOINT = re.compile(r"(?<=[^\W\d])\s*[-_\u2010-\u2014]\s*(?=[^\W\d])")


def label_key(value: str) -> str:
    """The form in which labels are compared: "+1.0" is "1", and "Non-Relevant" "non relevant"."""
    key = name_key(value).replace("\u2212", "-")
    if _NUMERAL.fullmatch(key):
        digits = f"{Decimal(key.replace(',', '.')):zf}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return _WORD_JOINT.sub(" ", key)


def _classes(column: Column) -> dict[str, str]:
    """Map each distinct label's key to its first spelling, in order of appearance."""
    spellings: dict[str, str] = {}
    for value in dict.fromkeys(column):
        spellings.setdefault(label_key(value), value)
    return spellings


def assumed_negative(column: Column, positive: str) -> list[str]:
    """Return the labels that count as "no" only because they are not `positive`."""
    wanted = label_key(positive)
    return [value for key, value in _classes(column).items() if key not in (wanted, "", *_NO)]


def read_labels(column: Column, positive: str | None, beside: Column | None) -> NDArray[np.bool_]:
    """Return which rows are responsive: those that say so, or else those equal to `positive`.

    `beside` is a second labelling of the same rows; if `positive` occurs there, it is no typo.
    Raises BadInput for a label that is blank, unknown or too like `positive`.
    """
    column.require_single_lines()
    found = _classes(column)
    if positive is not None and "" not in found:
        _check_occurs(column, found, positive, beside)
    _check_classes(column, found, positive)
    return _verdicts(column, positive)


def read_fixed_labels(column: Column, positive: str | None) -> NDArray[np.bool_]:
    """As `read_labels`, but each label is judged alone, so no row decides on another."""
    for key, value in _classes(column).items():
        _check_classes(column, {key: value}, positive)
    return _verdicts(column, positive)


def _check_classes(column: Column, found: dict[str, str], positive: str | None) -> None:
    if "" in found:
        raise _refusal(column, found[""], "is blank, which is never read as no; label the row")
    if positive is None:
        return _check_words(column, found)
    wanted = label_key(positive)
    for key, value in found.items():
        if key != wanted and (doubt := _doubt(key, wanted, found)):
            fix = f"write {quoted(positive)} if the row is responsive"
            otherwise = "and a clearly different label if it is not"
            raise _refusal(column, value, f"{doubt}; {fix}, {otherwise}")


def _verdicts(column: Column, positive: str | None) -> NDArray[np.bool_]:
    responsive = _YES if positive is None else {label_key(positive)}
    verdicts = {value: label_key(value) in responsive for value in set(column)}
    return np.fromiter(map(verdicts.__getitem__, column), np.bool_, len(column))


def _refusal(column: Column, value: str, problem: str) -> BadInput:
    row = next(row for row, cell in enumerate(column) if cell == value)
    return column.fault(row, f"the label {quoted(value)} {problem}")


def _check_words(column: Column, found: dict[str, str]) -> None:
    for key, value in found.items():
        if key not in MEANINGS:
            raise _refusal(
                column,
                value,
                "is not known; use 1/0, yes/no, true/false or responsive/non-responsive, or name "
                f"the responsive value with {POSITIVE} (the column holds {listed(found.values())})",
            )
    if "0" in found and "-1" in found:
        raise _refusal(
            column,
            found["-1"],
            "occurs beside 0, so either could mean unreviewed; use one of them, "
            f"or pass {setting('positive', '1')} if both mean non-responsive",
        )


def _check_occurs(
    column: Column, found: dict[str, str], positive: str, beside: Column | None
) -> None:
    """An absent value is taken for a typo, unless the column plainly says "none responsive"."""
    wanted = label_key(positive)
    if wanted in found or (wanted in _YES and found.keys() <= _NO):
        return
    if beside is not None and {wanted, *found} <= _classes(beside).keys():
        return
    raise fault(
        column.file,
        f"{POSITIVE} {quoted(positive)} never occurs; choose from {listed(found.values())}",
        column=column.name,
    )


def _doubt(key: str, wanted: str, keys: Collection[str]) -> str | None:
    """Why `key` may not be a class of its own beside `wanted`."""
    if key in _UNDECIDED or _SPREADSHEET_ERROR.fullmatch(key):
        return "leaves the row undecided"
    if _NUMERAL.fullmatch(key) and _NUMERAL.fullmatch(wanted):
        return None
    if len(key) == len(wanted) == 1 and (key + wanted).isalpha():
        return None  # classes named by letters may well include T, Y, F and N
    if wanted in MEANINGS and MEANINGS.get(key) == MEANINGS[wanted]:
        return f"means the same as the {POSITIVE} value"
    if len(keys) <= 2 or key in _NO:
        return None
    if _NUMERAL.fullmatch(wanted):
        return f"is not a number, unlike the {POSITIVE} value"
    if wanted in _YES and not _NO.isdisjoint(keys):
        return "is neither yes nor no"
    return f"is nearly the {POSITIVE} value" if _is_misspelling(key, wanted) else None


def _is_misspelling(key: str, wanted: str) -> bool:
    if _stem(key) == _stem(wanted) and _stem(key) not in (key, wanted):
        return False  # "class 1" and "class 2", or "type a" and "type b"
    key, wanted = _letters(key), _letters(wanted)
    if key in (prefix + wanted for prefix in ("no", "non", "not", "un")):
        return False
    return SequenceMatcher(None, key, wanted).ratio() >= 0.75


def _stem(key: str) -> str:
    return re.sub(r"\d|\b\w$", "", key)


def _letters(key: str) -> str:
    """Drop accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", key)))
