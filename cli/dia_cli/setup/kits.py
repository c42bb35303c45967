"""`dia kit`."""

from pathlib import Path
from typing import TypedDict, Unpack

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.text import plural
from dia_cli.setup.places import places_of, survey
from dia_cli.setup.planning import Approval, Report, Verdict, as_text, carry_out, output, verdicts_output
from dia_install import drift, hosts, kits, published, sources
from dia_install.plan import Plan
from dia_install.published import Choice

EVERY_SKILL = "*"


class Kit(TypedDict):
    id: str
    version: str
    skills: list[str]
    hosts: list[str]
    dir: str
    source: str
    commit: str | None
    hash: str


def add(
    call: Call,
    *,
    source: str,
    ref: str | None,
    id: str | None,
    skill: list[str],
    **approval: Unpack[Approval],
) -> Output[Report]:
    chosen: list[str] = []
    if source == kits.MESSAGING_KIT and not (ref or id or skill):
        kit = kits.messaging_kit()
    else:
        origin, inventory = sources.locate(source, ref, Path(call.cwd)), survey(call).inventory
        earlier_id = kits.from_source(inventory, origin)
        earlier = (
            kits.installed(inventory)[earlier_id].about if earlier_id and id in (None, earlier_id) else {}
        )
        kept = [] if EVERY_SKILL in skill else earlier.get("chosen", [])
        # A source that was added whole stays whole, unless `--skill` now narrows it.
        choice = Choice(id, earlier_id, [] if EVERY_SKILL in skill else skill, kept)
        kit = sources.fetch(places_of(call), origin, "kit", choice)
        if choice.skills or kept:
            chosen = [Path(each).name for each in kit.manifest.skills]

    def draft(plan: Plan) -> None:
        known = kits.installed(plan.inventory).get(kit.manifest.id)
        if known and id is None and not plan.force:
            published.refuse_namesake(kit, [known.about])
        kits.add(plan, kit, hosts.found(plan.places, plan.inventory), kits.USER, chosen)
        plan.notes.append(f"The kit {kit.manifest.id} has {plural(len(kit.manifest.skills), 'skill')}.")
        if chosen:
            plan.notes.append(f"You chose {', '.join(chosen)}. For all of the source's: --skill '*'")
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
