"""What every changing set-up command shares: showing its plan, getting consent, and applying it."""

import re
import sys
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.base.text import plural, printable
from dia_cli import process
from dia_cli.setup.places import places_of
from dia_install import apply, drift
from dia_install.drift import Drift
from dia_install.plan import Plan, Step, digest, refuse_conflicts

MOST_STEPS = 40


class Approval(TypedDict, total=False):
    dry_run: bool
    yes: bool
    consent: str | None
    force: bool


class Report(TypedDict):
    applied: bool
    digest: str
    needs_consent: bool
    steps: list[Step]
    runs: list[str]
    notes: list[str]
    skipped: list[str]


class Verdict(TypedDict):
    id: str
    drift: list[Drift]


class NoConsent(DiaError):
    """Nobody was there to ask."""


def carry_out(
    call: Call,
    draft: Callable[[Plan], object],
    approval: Approval,
    first: Callable[[], object] = lambda: None,
) -> Report:
    """Draft a plan and apply it. `first` runs once it is certain to be applied."""
    places = places_of(call)
    with apply.exclusive(places):
        plan = apply.start(places, force=approval.get("force", False))
        draft(plan)
        refuse_conflicts(plan)
        report = Report(
            applied=False,
            digest=digest(plan),
            needs_consent=plan.needs_consent,
            steps=plan.steps,
            runs=list(dict.fromkeys(plan.runs)) if plan.steps else [],
            notes=plan.notes,
            skipped=plan.skipped,
        )
        if not approval.get("dry_run"):
            _get_consent(report, approval)
            first()
            apply.apply(plan)
            report["applied"] = True
    return report


def output(report: Report, *, exit_code: int = 0) -> Output[Report]:
    return Output(report, lambda: describe(report), exit_code=1 if report["skipped"] else exit_code)


def describe(report: Report) -> str:
    lines = _describe_steps(report["steps"])
    lines.insert(0, ("Done:" if report["applied"] else "Plan:") if lines else "Nothing to change.")
    if report["runs"]:
        lines += ["Hosts will run:", *(f"  {command}" for command in report["runs"])]
    if not report["applied"]:
        lines.append(f"digest: {report['digest']}")
    return as_text([*lines, *report["notes"], *report["skipped"]])


def consent_hint(report: Report) -> str:
    return _hint("plan", report["digest"])


def _hint(noun: str, digest: str) -> str:
    return f"To apply this {noun}, add --yes, or --consent {digest}"


def verdicts_output(verdicts: list[Verdict], noun: str, cure: str) -> Output[list[Verdict]]:
    lines = [f"{each['id']}: {drift.describe(found)}" for each in verdicts for found in each["drift"]]
    clean = f"{plural(len(verdicts), noun)}, as installed."
    return Output(verdicts, lambda: as_text([*lines, cure] if lines else [clean]), exit_code=int(bool(lines)))


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(printable(line).replace("\n", " ") for line in lines)


def _describe_steps(steps: list[Step]) -> list[str]:
    """A collection of skills has thousands of files, which are counted by skill. JSON has them all."""

    def group(step: Step) -> tuple[str, str]:
        skill = re.match(r".*?/dia/kits/[^/]+/|.*?/skills/[^/]+/", step["path"])
        return step["action"], skill[0] if skill and len(steps) > MOST_STEPS else ""

    lines = []
    for (action, folder), members in groupby(steps, group):
        run = list(members)
        if folder and len(run) > 1:
            lines.append(f"  {action:<8}{folder} ({len(run)} files)")
        else:
            lines += map(_describe_step, run)
    return lines


def _describe_step(step: Step) -> str:
    sign = {"add": " += ", "remove": " -= "}.get(step["action"], " = ")
    change = sign.join(part for part in (".".join(step["key"]), step["value"]) if part)
    return f"  {step['action']:<8}{step['path']}{': ' + change if change else ''}"


def _get_consent(report: Report, approval: Approval) -> None:
    if approval.get("consent") is not None or report["needs_consent"]:
        get_consent("plan", describe(report), report["digest"], approval)


def get_consent(noun: str, shown: str, digest: str, approval: Approval) -> None:
    """Raises unless the person agrees to what is `shown`: by its digest, by --yes, or when asked."""
    if (given := approval.get("consent")) is not None:
        if given != digest:
            raise DiaError(
                "E_CONSENT",
                f"the {noun} no longer has that digest",
                "Nothing was changed. See it again with --dry-run.",
            )
    elif not approval.get("yes"):
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise NoConsent("E_CONSENT", f"this {noun} needs your consent", f"{shown}\n{_hint(noun, digest)}")
        process.end_ticker()
        print(f"{shown}\nApply this {noun}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise DiaError("E_CONSENT", f"the {noun} was declined", "Nothing was changed.")
