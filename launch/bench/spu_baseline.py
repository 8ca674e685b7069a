"""SecretFlow SPU's comparisons, run by the interpreter of SPU's own environment."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

from protocol.errors import DisclosureError

SCRIPT = Path(__file__).with_name("spu_script.py")


def spu_comparisons(
    protocol: Literal["CHEETAH", "ABY3"], count: int
) -> tuple[float, int | None] | None:
    """Wall seconds and, if reported, bytes sent by all parties. None if SPU is not installed."""
    python = os.environ.get("DISCLOSE_SPU_PYTHON")
    if not python:
        if importlib.util.find_spec("spu") is None:
            return None
        python = sys.executable
    # -I keeps the script's folder off the path, where its modules could hide SPU's.
    command = [python, "-I", str(SCRIPT), protocol, str(count)]
    try:
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise DisclosureError(f"cannot run SPU's interpreter: {error}") from error
    tail = run.stderr[-2000:].strip()
    if run.returncode:
        raise DisclosureError(f"SPU failed with status {run.returncode}: {tail}")
    try:
        report = json.loads(run.stdout.splitlines()[-1])
        return report["seconds"], report["bytes"]
    except (LookupError, TypeError, ValueError) as error:
        raise DisclosureError(f"SPU printed no measurement: {tail}") from error
