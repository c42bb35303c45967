"""`dia kit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict, Unpack

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia_cli.setup.places import places_of, survey
from dia_cli.setup.planning import Approval, Report, Verdict, as_text, carry_out, output, verdicts_output
from dia_install import drift, hosts, kits, published, sources
from dia_install.bundles import Bundle
from dia_install.plan import Plan
from dia_install.published import Choice

EVERY_SKILL = "*"
MANY_SKILLS = 60


class Kit(TypedDict):
    id: str
    version: str
    skills: list[str]
    hosts: list[str]
    dir: str
    source: str
    commit: str | None
    hash: str


def _names(kit: Bundle) -> list[str]:
    return [Path(each).name for each in kit.manifest.skills]


def _without(clashes: Mapping[str, str], kit: Bundle, choice: Choice) -> list[str]:
    """The kit's other skills. A host has room for one skill of a name, and the earlier one keeps it."""
    others = [name for name in _names(kit) if name not in clashes]
    if asked_for := [name for name in clashes if name in choice.skills or not others]:
        other = clashes[asked_for[0]]
        raise DiaError(
            "E_CONFLICT",
            f"the kit {other} has a skill named {asked_for[0]}",
            f"First run: dia kit remove {other}",
        )
    return others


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
    clashes: dict[str, str] = {}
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
        taken = kits.skills_of_others(inventory, kit.manifest.id)
        clashes = {name: taken[name] for name in _names(kit) if name in taken}
        if clashes:
            others = _without(clashes, kit, choice)
            kit = sources.fetch(places_of(call), origin, "kit", Choice(id, earlier_id, others, []))
        if choice.skills or kept or clashes:
            chosen = _names(kit)

    def draft(plan: Plan) -> None:
        known = kits.installed(plan.inventory).get(kit.manifest.id)
        if known and id is None and not plan.force:
            published.refuse_namesake(kit, [known.about])
        kits.add(plan, kit, hosts.found(plan.places, plan.inventory), kits.USER, chosen)
        plan.notes.append(f"The kit {kit.manifest.id} has {plural(len(kit.manifest.skills), 'skill')}.")
        plan.notes += [
            f"Left out {name}, since the kit {other} has one of that name." for name, other in clashes.items()
        ]
        if chosen and not clashes:
            plan.notes.append(f"You chose {', '.join(chosen)}. For all of the source's: --skill '*'")
        if (total := len(kits.skills_of_others(plan.inventory, ""))) > MANY_SKILLS:
            plan.notes.append(
                f"With {total} skills, some hosts show a model only their names. --skill NAME takes fewer."
            )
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
