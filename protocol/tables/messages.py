"""How a fault in a table is worded: its place, the cells that it shows, and the settings to try."""

from collections.abc import Collection
from itertools import islice

from protocol.errors import BadInput

_EDGE = "\0"  # no path or decoded text holds it, and `quoted` escapes it


def setting(name: str, value: object = None) -> str:
    """Mark a keyword argument, with a value if given, for use in a `MessageWithSettings`."""
    return _EDGE + (name if value is None else f"{name}={value!r}") + _EDGE


ID, TEXT, ENCODING = setting("id"), setting("text"), setting("encoding")
POSITIVE, POSITIVE_FROM = setting("positive"), setting("positive_from")
EXCLUDE, NO_HEADER = setting("exclude"), setting("header", False)
POINT, COMMA = setting("decimal", "."), setting("decimal", ",")


class MessageWithSettings(str):
    """Text that names settings as a Python caller writes them, such as `header=False`."""

    pieces: list[str]
    """Plain text and settings in turn, so that the command can spell each setting as a flag."""

    def __new__(cls, marked: str) -> "MessageWithSettings":
        """Take text in which `setting` has marked the settings."""
        message = super().__new__(cls, marked.replace(_EDGE, "`"))
        message.pieces = marked.split(_EDGE)
        return message


def fault(file: str, problem: str, line: int | None = None, column: str | None = None) -> BadInput:
    """Return the error to raise, which reads "file, line 3, column 'x': problem"."""
    place = file
    if line is not None:
        place += f", line {line}"
    if column is not None:
        place += f", column {quoted(column)}"
    return BadInput(MessageWithSettings(f"{place}: {problem}"))


def quoted(value: str) -> str:
    """Show a cell briefly, with control characters escaped so that a terminal ignores them."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def listed(values: Collection[str], most: int = 12) -> str:
    """Show the first `most` values as `quoted` does, and say how many more there are."""
    shown = ", ".join(map(quoted, islice(values, most)))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
