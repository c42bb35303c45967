"""Runs dia on another machine, and says why that failed."""

import re
import shlex
import subprocess
from typing import Any

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, shorten
from dia.link import settings
from dia.link.settings import Ssh

PATIENCE_SECONDS = 60
# Nobody is there to answer a prompt, and the other machine gets nothing of this one but the pipe.
_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ControlMaster=no",
    "RemoteCommand=none",
)
# The PATH of a command over SSH seldom has dia. The launcher comes first, since it names the store.
_PLACES = (
    '"${XDG_DATA_HOME:-$HOME/.local/share}/dia/bin/dia"',
    '"$HOME/Library/Application Support/dia/bin/dia"',
    '"$(command -v dia)"',
    '"$HOME/.local/bin/dia"',
)
_NO_DIA = "found no dia"


class Denied(DiaError):
    """Trying again soon would not help, and may get this machine banned."""


def command(ssh: Ssh, *words: str) -> list[str]:
    places = '"$0"' if ssh["dia"] else " ".join(_PLACES)
    script = f'for dia in {places}; do [ -x "$dia" ] && exec "$dia" "$@"; done; echo {_NO_DIA} >&2; exit 127'
    options = [word for option in _OPTIONS for word in ("-o", option)]
    remote = shlex.join(["exec", "sh", "-c", script, ssh["dia"] or "sh", *words])
    return [ssh["program"], "-T", *options, "--", ssh["destination"], remote]


def failure(ssh: Ssh, stderr: bytes) -> DiaError:
    host, text = ssh["destination"], stderr.decode(errors="replace").strip()
    last_line = shorten(one_line(text.rpartition("\n")[2]), 300)
    if "Host key verification failed" in text:
        return Denied(
            "E_LINK", f"SSH does not trust the host key of {host}", f"Run `ssh {host}`, and check its key."
        )
    if "Permission denied (" in text or "Too many authentication failures" in text:
        hint = f"Make `ssh {host}` work with no prompt (ssh-copy-id, ssh-add). Then run: dia link sync"
        return Denied("E_LINK", f"{host} refused the SSH login: {last_line}", hint)
    if _NO_DIA in text:
        hint = f"Install dia on {host}, or name it: dia link add {host} --dia PATH"
        return Denied("E_LINK", f"there is no dia on {host}", hint)
    if refusal := re.search(r"(?m)^(E_[A-Z_]+): (.*)\n?(.*)", text):
        code, problem, hint = (shorten(one_line(part), 500) for part in refusal.groups())
        if code == "E_USAGE" and "is not a command" in problem:
            return Denied("E_LINK", f"the dia on {host} is too old for a link", f"Update dia on {host}.")
        return Denied("E_LINK", f"on {host}, {problem}", hint or f"Run `dia doctor` on {host}.")
    hint = f"Check the network, and that `ssh {host}` works. Mail stays queued."
    return DiaError("E_OFFLINE", f"{host} cannot be reached: {last_line or 'it gave no answer'}", hint)


def missing(ssh: Ssh) -> DiaError:
    hint = f"Install OpenSSH's client. Then run: dia link add {ssh['destination']}"
    return Denied("E_LINK", f"{ssh['program']} cannot be run", hint)


def run(ssh: Ssh, *words: str) -> Any:
    """What the command prints with `--json`."""
    try:
        done = subprocess.run(
            command(ssh, *words, "--json"),
            env=settings.ssh_environment(ssh),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired as late:
        raise failure(ssh, late.stderr or b"") from None
    except OSError:
        raise missing(ssh) from None
    # A login script may have printed something first.
    printed = re.search(rb'\{".*\}', done.stdout.strip().rpartition(b"\n")[2])
    if done.returncode or not printed:
        raise failure(ssh, done.stderr)
    return orjson.loads(printed[0])
