"""`dia wt adopt`: records a repository's check, and guards its main checkout."""

import re
import shlex
from pathlib import Path
from typing import Unpack

import orjson

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled
from dia.worktrees import health, repository, settings
from dia.worktrees.repository import Repository
from dia_cli.setup.planning import Approval, Report, carry_out, output
from dia_install import disk
from dia_install.disk import Blob
from dia_install.plan import Plan, write_file

_LINE = settings.GUARD_LINE.encode() + b"\n"
_OWN_HOOK = b"#!/bin/sh\n" + _LINE + b"# Made by `dia wt adopt --guard`.\n"
# A hook in another language moves aside. It stays in its folder, where it may look for its parts.
_ASIDE = "pre-commit.before-dia"
_CHAINING_HOOK = _OWN_HOOK + f'exec "$(dirname "$0")/{_ASIDE}" "$@"\n'.encode()
_SHELL_SCRIPT = rb"#![^\n]*[/ ](?:ba|da|k|z)?sh(?: [^\n]*)?\n"


def _guard_script(branch: str) -> bytes:
    return f"""# Made by `dia wt adopt --guard`, and run by the pre-commit hook.
[ ! -f "$(git rev-parse --git-dir)/commondir" ] || exit 0
[ "$(git symbolic-ref -q HEAD)" = {shlex.quote(f"refs/heads/{branch}")} ] || exit 0
echo 'dia: no commits on the default branch here. Work in a worktree (dia wt create NAME), and land it.' >&2
exit 1
""".encode(errors="surrogateescape")


def _add_guard(plan: Plan, found: Repository) -> None:
    write_file(
        plan, Path(found.common, settings.GUARD), Blob(_guard_script(found.need_default().name), disk.PLAIN)
    )
    hook = Path(health.hook_path(found))
    old = plan.read(hook)
    if old and _LINE in old.content:
        write_file(plan, hook, old._replace(mode=old.mode | 0o111))
    elif old is None:
        write_file(plan, hook, Blob(_OWN_HOOK, disk.EXECUTABLE))
    elif old.is_executable and not old.is_link and (first := re.match(_SHELL_SCRIPT, old.content)):
        # In place, since hook managers go by the script's own name.
        write_file(plan, hook, old._replace(content=first[0] + _LINE + old.content[first.end() :]))
    elif plan.read(hook.with_name(_ASIDE)) not in (None, old):
        raise DiaError(
            "E_CONFLICT", f"{hook.with_name(_ASIDE)} is in the way", "Remove it, if it is out of date."
        )
    else:
        write_file(plan, hook.with_name(_ASIDE), old)
        write_file(plan, hook, Blob(_CHAINING_HOOK if old.is_executable else _OWN_HOOK, disk.EXECUTABLE))
    if not hook.is_relative_to(found.common):
        plan.notes.append(f"core.hooksPath leads to {hook}. The added line does nothing in other clones.")


def _remove_guard(plan: Plan, found: Repository) -> None:
    write_file(plan, Path(found.common, settings.GUARD), None)
    hook = Path(health.hook_path(found))
    # The pre-commit framework moves a hook that it finds to `.legacy`.
    for path in dict.fromkeys((hook, Path(f"{hook}.legacy"), Path(found.common, "hooks/pre-commit"))):
        if (old := plan.read(path)) and old.content in (_OWN_HOOK, _CHAINING_HOOK):
            write_file(plan, path, plan.read(path.with_name(_ASIDE)))
            write_file(plan, path.with_name(_ASIDE), None)
        elif old and _LINE in old.content:
            write_file(plan, path, old._replace(content=old.content.replace(_LINE, b"")))


def adopt(
    call: Call, *, check: str | None, guard: bool, undo: bool, **approval: Unpack[Approval]
) -> Output[Report]:
    if undo == (check is not None or guard):
        raise DiaError(
            "E_USAGE",
            "give --check, --guard or both, or else --undo",
            "For example: dia wt adopt --check 'make test'",
        )
    found = repository.read(call.cwd)
    record = Path(settings.path(call.store, found.common))

    def draft(plan: Plan) -> None:
        if undo:
            write_file(plan, record, None)
            _remove_guard(plan, found)
        if check is not None:
            check_filled("check", check)
            data = settings.Settings(repository=encodable(found.common), check=check)
            write_file(
                plan, record, Blob(orjson.dumps(data, option=orjson.OPT_INDENT_2) + b"\n", disk.PRIVATE)
            )
            plan.notes.append(f"Each landing runs this on the merged result: {check}")
        if guard:
            _add_guard(plan, found)

    return output(carry_out(call, draft, approval))
