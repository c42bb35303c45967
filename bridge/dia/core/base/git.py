"""The one way to run git."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from dia.core.base.errors import DiaError

SECONDS = 30
# git sets these for its hooks. Inherited, they would point a command at another repository,
# or change what its arguments mean.
_NOT_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX", "NAMESPACE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "CONFIG"),
        *("GRAFT_FILE", "SHALLOW_FILE", "REPLACE_REF_BASE", "NO_REPLACE_OBJECTS", "EXTERNAL_DIFF"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)
# An agent may have written the repository's config. These keep git from starting the hooks, the file
# monitor and the transports named there; a partial clone starts a transport for any missing object.
_GUARD_SETTINGS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
_GUARD_VARIABLES = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class Done(NamedTuple):
    code: int
    out: bytes
    errors: bytes

    @property
    def text(self) -> str:
        """The output without its last line break."""
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.out).removesuffix("\0").split("\0") if self.out else []

    @property
    def reason(self) -> str:
        """git's own line on why it failed, if it gave one."""
        lines = self.errors.decode(errors="replace").strip().splitlines()
        causes = [line for line in lines if line.startswith(("fatal: ", "error: "))]
        return next(iter(causes or lines), "")


def run(
    folder: str,
    *arguments: str,
    allowed: Collection[int] = (0,),
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float | None = SECONDS,
    inherit: Collection[str] = (),
    base_env: Mapping[str, str] | None = None,
    trusted: bool = False,
    keep_open: Collection[int] = (),
) -> Done:
    """Raises E_GIT if git is missing, is too slow, or exits with a code that is not `allowed`.

    `env` is added to `base_env`, which is this process's unless given. `inherit` names variables to keep
    of those that are otherwise dropped. Only with `trusted` does git run hooks or reach a remote.
    Filters, merge drivers and diff programs are for the caller to avoid.
    """
    import subprocess

    dropped = _NOT_INHERITED.difference(inherit)
    outer = os.environ if base_env is None else base_env
    variables = {name: value for name, value in outer.items() if name not in dropped}
    settings, guards = ((), {}) if trusted else (_GUARD_SETTINGS, _GUARD_VARIABLES)
    try:
        ran = subprocess.run(
            ["git", "-C", folder, *settings, *arguments],
            env={**variables, "GIT_TERMINAL_PROMPT": "0", **guards, **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=seconds,
            pass_fds=tuple(keep_open),
        )
    except FileNotFoundError:
        raise DiaError("E_GIT", "git is not on the PATH", "Install git.") from None
    except subprocess.TimeoutExpired:
        raise DiaError("E_GIT", f"git took over {seconds:g} s") from None
    except (OSError, ValueError) as error:
        raise DiaError("E_GIT", f"git could not be started: {error}") from None
    done = Done(ran.returncode, ran.stdout, ran.stderr)
    if done.code not in allowed:
        raise DiaError("E_GIT", f"git failed: {done.reason or f'exit code {done.code}'}")
    return done
