"""`dia doctor`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.sessions import git_folders
from dia_cli.agents import health
from dia_cli.setup.places import places_of
from dia_cli.setup.planning import as_text
from dia_install.doctor import examine, guarded
from dia_install.doctor.model import Check

Health = Literal["fine", "warning", "broken"]
BY_EXIT_CODE: tuple[Health, ...] = ("fine", "warning", "broken")


class Fault(TypedDict):
    problem: str
    cure: str
    broken: bool


class Result(TypedDict):
    name: str
    status: Health
    detail: str
    findings: list[Fault]


class Diagnosis(TypedDict):
    status: Health
    checks: list[Result]


def doctor(call: Call) -> Output[Diagnosis]:
    # `call.repo` would record the repository, and doctor changes nothing.
    worktree = git_folders.enclosing(os.path.realpath(call.cwd))
    root = Path(worktree.root if worktree else call.cwd)
    checks = examine(places_of(call), call.store, Path(sys.argv[0]), root)
    checks.append(guarded("agents", partial(health.check, call.store)))
    worst = max(map(_severity, checks))
    results = [
        Result(
            name=check.name,
            status=BY_EXIT_CODE[_severity(check)],
            detail=check.detail,
            findings=[
                Fault(problem=each.problem, cure=each.cure, broken=each.broken) for each in check.findings
            ],
        )
        for check in checks
    ]
    return Output(
        Diagnosis(status=BY_EXIT_CODE[worst], checks=results), lambda: _describe(results), exit_code=worst
    )


def _severity(check: Check) -> int:
    return max((1 + finding.broken for finding in check.findings), default=0)


def _describe(results: list[Result]) -> str:
    lines = []
    for result in results:
        lines.append(f"{result['status']:<9}{result['name']:<10}{result['detail']}".rstrip())
        for fault in result["findings"]:
            lines += [f"         {fault['problem']}", f"         Cure: {fault['cure']}"]
    return as_text(lines)
