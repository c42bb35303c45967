"""The `dia persona` commands that change something."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.store import config
from dia_cli.setup.places import places_of
from dia_cli.setup.planning import Approval, Report, carry_out, output
from dia_install import kits, personas, published, sources
from dia_install.bundles import Bundle
from dia_install.persona_hosts import write_skeleton
from dia_install.plan import Plan
from dia_install.published import Choice


def create(call: Call, *, id: str, dir: str | None, **approval: Unpack[Approval]) -> Output[Report]:
    folder = Path(os.path.abspath(Path(call.cwd, dir or id)))

    def draft(plan: Plan) -> None:
        write_skeleton(plan, id, folder)
        _add_messaging(call, plan, id, wanted=True)
        plan.notes.append(f"Write its text, then: dia persona add {shlex.quote(str(folder))}")

    return output(carry_out(call, draft, approval))


def add(
    call: Call, *, source: str, ref: str | None, id: str | None, host: list[str], **approval: Unpack[Approval]
) -> Output[Report]:
    origin = sources.locate(source, ref, Path(call.cwd))
    persona = sources.fetch(places_of(call), origin, "persona", Choice(id=id))

    def draft(plan: Plan) -> None:
        known = personas.versions(plan.inventory, persona.manifest.id).values()
        if id is None and not plan.force:
            published.refuse_namesake(persona, [receipt.about for receipt in known])
        _activate(call, plan, persona, personas.store(plan, persona), host)
        sources.ask_consent(plan, persona.origin)

    return output(carry_out(call, draft, approval))


def update(call: Call, *, id: str, **approval: Unpack[Approval]) -> Output[Report]:
    def draft(plan: Plan) -> None:
        persona = personas.latest(plan, id)
        _activate(call, plan, persona, personas.store(plan, persona))

    return output(carry_out(call, draft, approval))


def use(call: Call, *, id: str, **approval: Unpack[Approval]) -> Output[Report]:
    def draft(plan: Plan) -> None:
        name, version = personas.resolve(plan.inventory, id)
        if name == id:
            version = list(personas.versions(plan.inventory, id))[-1]
        _activate(call, plan, personas.stored(plan, name, version), version)

    return output(carry_out(call, draft, approval))


def render(call: Call, *, id: str | None, check: bool, **approval: Unpack[Approval]) -> Output[Report]:
    def draft(plan: Plan) -> None:
        for name in [id] if id else personas.installed(plan.inventory):
            version = personas.in_use(plan.inventory, name)["version"]
            _activate(call, plan, personas.stored(plan, name, version), version)

    if check:
        approval = Approval(dry_run=True, force=True)
    report = carry_out(call, draft, approval)
    return output(report, exit_code=int(check and bool(report["steps"])))


def remove(call: Call, *, id: str, **approval: Unpack[Approval]) -> Output[Report]:
    return output(carry_out(call, lambda plan: personas.remove(plan, id), approval))


def default(call: Call, *, id: str, unset: bool, **approval: Unpack[Approval]) -> Output[Report]:
    change = personas.unset_default if unset else personas.set_default
    # Asking for a default is asking to replace whatever value is there now.
    return output(carry_out(call, lambda plan: change(plan, id), approval | {"force": True}))


def _activate(call: Call, plan: Plan, persona: Bundle, version: str, named_hosts: Sequence[str] = ()) -> None:
    id = persona.manifest.id
    personas.render(plan, persona, version, named_hosts)
    _add_messaging(call, plan, id, wanted=persona.manifest.wants_messaging)


def _add_messaging(call: Call, plan: Plan, id: str, *, wanted: bool) -> None:
    settings, places = config.load(call.store), plan.places
    if not wanted:
        reason = 'the persona has "msg": false'
    elif not settings["enabled"]:
        reason = "messaging is disabled (see: dia collab enable)"
    elif id in settings["disabled_personas"]:
        reason = f"it is disabled for this persona (see: dia collab enable --persona {id})"
    elif places.root.resolve() != (places.home / ".dia").resolve() and places.env.get("DIA_MSG_AUTO") != "1":
        reason = "DIA_ROOT is not the default (DIA_MSG_AUTO=1 installs it anyway)"
    else:
        personas.add_messaging(plan, id)
        return
    plan.notes.append(f"The {kits.MESSAGING_KIT} kit is not added, because {reason}.")
