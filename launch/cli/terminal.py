"""Printing. Users' text is shown as text, never obeyed as markup or as a terminal escape."""

import contextlib
import json
import sys
from collections.abc import Iterator

from protocol.errors import BadInput
from protocol.progress import Lines, Progress

_UNLIKE_THEIR_SETTING = {"header=False": "--no-header", "exclude": "--ignore", "file": "--labels"}


def say(text: str = "") -> None:
    """Print to standard output, with control characters escaped."""
    print(_inert(text))


def say_json(value: object) -> None:
    """Print one line of JSON."""
    print(json.dumps(value, allow_nan=False))


def warn(*parts: str | Exception) -> None:
    """Pass an error or a note as a part of its own, so that its settings become flags."""
    print(*(_inert(with_flags(part)) for part in parts), file=sys.stderr)


def with_flags(message: str | Exception) -> str:
    """The text, with a flag for each setting if it is a `protocol.tables.messages.Message`."""
    text = message.args[0] if isinstance(message, BadInput) else message
    pieces = getattr(text, "pieces", [str(message)])
    return "".join(_flag(piece) if at % 2 else piece for at, piece in enumerate(pieces))


def _flag(setting: str) -> str:
    name, _, value = setting.partition("=")
    words = "--" + name.replace("_", "-"), value.strip("'")
    return _UNLIKE_THEIR_SETTING.get(setting) or " ".join(words).strip()


@contextlib.contextmanager
def progress_display() -> Iterator[Progress]:
    """On standard error: a bar on a terminal, and otherwise a line every few seconds."""
    if not sys.stderr.isatty():
        yield Lines()
        return
    import rich.progress
    from rich.console import Console

    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.TextColumn("left"))
    console = Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=None)
            # A step of one piece gets a pulsing bar.
            known = total if total > 1 or done else None
            bars.update(tasks[step], completed=done, total=known, visible=done < total)

        yield show


def _inert(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
