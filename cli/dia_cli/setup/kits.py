"""`dia kit`."""

from pathlib import Path
from typing import TypedDict, Unpack

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia_cli.setup.places import places_of, survey
from dia_cli.setup.planning import Approval, Report, Verdict, as_text, carry_out, output, verdicts_output
from dia_install import drift, hosts, kits, sources
from dia_install.plan import Plan


class Kit(TypedDict):
    id: str
    version: str
    skills: list[str]
    hosts: list[str]
    dir: str
    source: str
    commit: str | None
    hash: str


def add(call: Call, *, source: str, ref: str | None, **approval: Unpack[Approval]) -> Output[Report]:
    if source == kits.MESSAGING_KIT and ref is None:
        kit = kits.messaging_kit()
    else:
        kit = sources.fetch(places_of(call), sources.locate(source, ref, Path(call.cwd)), "kit")

    def draft(plan: Plan) -> None:
        kits.add(plan, kit, hosts.found(plan.places, plan.inventory), wanted_by=kits.USER)
        sources.ask_consent(plan, kit.origin)

    return output(carry_out(call, draft, approval))


def list_kits(call: Call) -> Output[list[Kit]]:
    plan = survey(call)
    found = [record(plan, id) for id in kits.installed(plan.inventory)]
    lines = [
        f"{kit['id']} {kit['version']}  skills: {', '.join(kit['skills'])}  from {kit['source']}"
        for kit in found
    ]
    return Output(found, lambda: as_text(lines) or "No kit is installed. To add one: dia kit add SOURCE")


def verify(call: Call, *, id: str | None) -> Output[list[Verdict]]:
    plan = survey(call)
    ids = [id] if id else kits.installed(plan.inventory)
    verdicts = [
        Verdict(id=each, drift=drift.find(plan, kits.receipts_of(plan.inventory, each))) for each in ids
    ]
    return verdicts_output(verdicts, "kit", "To restore a kit: dia kit add SOURCE --force")


def remove(call: Call, *, id: str, **approval: Unpack[Approval]) -> Output[Report]:
    return output(carry_out(call, lambda plan: kits.remove(plan, id), approval))


def record(plan: Plan, id: str) -> Kit:
    about = kits.installed(plan.inventory)[id].about
    return Kit(
        id=id,
        version=about["version"],
        skills=about["skills"],
        hosts=about["hosts"],
        dir=str(kits.folder_of(plan.places, id)),
        source=sources.shown(about["source"]),
        commit=about["commit"] or None,
        hash=about["hash"],
    )
