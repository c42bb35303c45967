"""`dia collab`: turning messaging on and off in hosts."""

from collections.abc import Callable
from typing import Literal, TypedDict, Unpack

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.store import config, layout
from dia.live import glimpses
from dia_adapters import HOSTS
from dia_cli.setup import kits as kit_commands
from dia_cli.setup.places import survey
from dia_cli.setup.planning import Approval, NoConsent, Report, as_text, carry_out, consent_hint, describe
from dia_install import collab, hosts, kits
from dia_install.manifest import ID, ID_RULE
from dia_install.plan import Plan


class Switch(Report):
    enabled: bool
    todo: list[str]


class HostStatus(TypedDict):
    host: str
    state: Literal["absent", "detected", "installed"]
    program: str | None
    config_folder: str


class Status(TypedDict):
    enabled: bool
    reason: str
    kit: kit_commands.Kit | None
    config: str
    disabled_personas: list[str]
    hosts: list[HostStatus]


def enable(
    call: Call,
    *,
    host: list[str],
    persona: str | None,
    shell: bool,
    no_shell: bool,
    **approval: Unpack[Approval],
) -> Output[Switch]:
    if persona is not None:
        return _switch_persona(call, persona, host, approval, on=True)
    if shell and no_shell:
        raise DiaError("E_USAGE", "--shell and --no-shell contradict each other", "Give one of them.")
    grant = shell if shell or no_shell else None
    todo: list[str] = []

    def chosen(plan: Plan) -> list[str]:
        return hosts.in_order(host) or hosts.found(plan.places, plan.inventory)

    def skill(plan: Plan) -> None:
        collab.add_skill(plan, chosen(plan))

    def everything(plan: Plan) -> None:
        if not chosen(plan):
            plan.notes.append(f"No host was found ({', '.join(HOSTS)}). Install one, then run this again.")
        todo[:] = collab.add_adapters(plan, chosen(plan), grant)
        skill(plan)

    def turn_on() -> None:
        config.update(call.store, enabled=True)

    try:
        return _output(call, carry_out(call, everything, approval, turn_on), todo)
    except NoConsent:
        carry_out(call, skill, approval, turn_on)
        rest = carry_out(call, everything, approval | {"dry_run": True})
        rest["notes"] += [
            "Messaging is on and the skill is installed; the rest needs your consent.",
            consent_hint(rest),
        ]
        return _output(call, rest, todo, exit_code=1)


def install_plugin(call: Call, *, host: list[str], **approval: Unpack[Approval]) -> Output[Switch]:
    todo: list[str] = []

    def draft(plan: Plan) -> None:
        todo.extend(collab.add_adapters(plan, hosts.in_order(host)))

    # Writing the config makes the store's root, which a sandbox can only be granted once it exists.
    return _output(call, carry_out(call, draft, approval, lambda: config.update(call.store)), todo)


def disable(
    call: Call, *, host: list[str], persona: str | None, **approval: Unpack[Approval]
) -> Output[Switch]:
    if persona is not None:
        return _switch_persona(call, persona, host, approval, on=False)
    if not host and not approval.get("dry_run"):
        # First, so that sessions go quiet even if a file cannot be removed.
        config.update(call.store, enabled=False)
        glimpses.forget(call.store)
    return _output(call, carry_out(call, lambda plan: collab.remove(plan, host), approval), [])


def status(call: Call) -> Output[Status]:
    plan, settings = survey(call), config.load(call.store)
    installed, found = hosts.installed(plan.inventory), hosts.found(plan.places, plan.inventory)
    if not settings["enabled"]:
        enabled, reason = False, "turned off in the config; to turn it on: dia collab enable"
    elif plan.places.env.get("DIA_MSG") == "0":
        enabled, reason = False, "DIA_MSG turns it off in this environment"
    elif installed:
        enabled, reason = True, f"with adapters in {', '.join(installed)}"
    else:
        enabled, reason = True, "by hand only, since no host has an adapter; to add them: dia collab enable"
    has_kit = kits.MESSAGING_KIT in kits.installed(plan.inventory)
    result = Status(
        enabled=enabled,
        reason=reason,
        kit=kit_commands.record(plan, kits.MESSAGING_KIT) if has_kit else None,
        config=call.store.path(layout.COLLAB, "config.json"),
        disabled_personas=settings["disabled_personas"],
        hosts=[
            HostStatus(
                host=host,
                state="installed" if host in installed else "detected" if host in found else "absent",
                program=hosts.program_of(plan.places, host),
                config_folder=str(hosts.setup_of(host).config_folder(plan.places)),
            )
            for host in HOSTS
        ],
    )
    return Output(result, lambda: _describe_status(result))


def _switch_persona(call: Call, id: str, host: list[str], approval: Approval, *, on: bool) -> Output[Switch]:
    if host:
        raise DiaError("E_USAGE", "--persona and --host cannot be combined")
    if not ID.fullmatch(id):
        raise DiaError("E_USAGE", f"a persona's id is {ID_RULE}")

    def record() -> None:
        others = set(config.load(call.store)["disabled_personas"]) - {id}
        config.update(call.store, disabled_personas=sorted(others if on else others | {id}))

    note = f"The automatic {kits.MESSAGING_KIT} kit is {'on' if on else 'off'} for {id}."
    report = carry_out(call, lambda plan: plan.notes.append(note), approval, record)
    return _output(call, report, [], render=(lambda: note) if report["applied"] else None)


def _output(
    call: Call,
    report: Report,
    todo: list[str],
    *,
    exit_code: int = 0,
    render: Callable[[], str] | None = None,
) -> Output[Switch]:
    result = Switch(**report, enabled=config.load(call.store)["enabled"], todo=todo)
    lines = []
    if report["applied"]:
        lines.append("Messaging is enabled." if result["enabled"] else "Messaging is disabled. Mail stays.")
        lines += ["Left for you to do or know:", *(f"  - {each}" for each in todo)] if todo else []
    return Output(
        result,
        render or (lambda: f"{describe(report)}\n{as_text(lines)}".rstrip()),
        exit_code=1 if report["skipped"] else exit_code,
    )


def _describe_status(result: Status) -> str:
    kit = result["kit"]
    lines = [
        f"{'enabled' if result['enabled'] else 'disabled'}: {result['reason']}",
        f"kit       {kits.MESSAGING_KIT} {kit['version'] if kit else 'is not installed'}",
        f"config    {result['config']}",
        *(f"{each['host']:<10}{each['state']}" for each in result["hosts"]),
    ]
    if result["disabled_personas"]:
        lines.append(f"No automatic kit for: {', '.join(result['disabled_personas'])}")
    return as_text(lines)
