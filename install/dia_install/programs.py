"""Finding another program, and asking it a question with a time limit."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress

_MOST_OUTPUT = 1 << 20


def search_folders(env: Mapping[str, str]) -> list[str]:
    """The PATH without the working folder and relative entries, where a repository's own files may lie."""
    found = []
    for folder in env.get("PATH", "").split(os.pathsep):
        with suppress(OSError):
            is_usable = os.path.isabs(folder) and os.path.isdir(folder) and os.access(folder, os.R_OK)
            if is_usable and not os.path.samefile(folder, "."):
                found.append(folder)
    return found


def is_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.+@-]*", name))


def find(name: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=os.pathsep.join(search_folders(env))) if is_name(name) else None


def output(command: Sequence[str], env: Mapping[str, str], seconds: float) -> str | None:
    """What it printed on either stream. None if it failed, or took too long."""
    # A pipe would stay open for as long as anything that the program left running.
    with tempfile.TemporaryFile() as printed:
        try:
            process = subprocess.Popen(
                command,
                env=env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
        except OSError, ValueError:
            return None
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        printed.seek(0)
        return None if code else printed.read(_MOST_OUTPUT).decode(errors="replace")


def version(program: str, env: Mapping[str, str], seconds: float) -> str | None:
    lines = (output([program, "--version"], env, seconds) or "").splitlines()
    told = (line for line in lines if not re.search("warning|deprecat", line, re.IGNORECASE))
    found = re.search(r"\d+\.\d+(?:[\w.+-]*\w)?", "\n".join(told))
    return found[0] if found else None
