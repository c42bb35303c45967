"""`dia agent catalog`, `parse`, `add`, `list` and `remove`."""

from collections.abc import Sequence
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia_adapters.launching import LAUNCHING
from dia_cli.agents import added, planning, registry, specs
from dia_cli.agents.added import Login
from dia_cli.agents.registry import Snapshot
from dia_cli.agents.specs import Offer, Spec
from dia_cli.setup.planning import Approval, get_consent

_PINS = {"exact": "exact", "floating": "floating: each start may fetch a newer one", "unknown": None}


class Catalog(TypedDict):
    detected: list[Offer]
    catalog: list[Offer]
    added: list[Offer]
    snapshot: Snapshot


class Addition(Offer):
    applied: bool


class Listed(Offer, Login):
    pass


def _described(offer: Offer) -> str:
    facts = {
        "id": offer["id"],
        "name": offer["name"],
        "source": offer["source"],
        "runs": offer["launch_preview"],
        "version": ", ".join(filter(None, (offer["version"], _PINS[offer["pinned"]]))),
        "licence": offer["licence"],
        "sets": ", ".join(offer["env_names"]),
        "login": offer["login"],
        "install": offer["install"],
        "digest": offer["spec_digest"],
    }
    return "\n".join(f"{label:8} {fact}" for label, fact in facts.items() if fact)


def _section(title: str, offers: Sequence[Offer]) -> list[str]:
    width = max((len(offer["id"]) for offer in offers), default=0)
    rows = [f"  {offer['id']:{width}}  {offer['launch_preview']}" for offer in offers]
    return ["\n".join([title, *rows])] if rows else []


def catalog(call: Call, *, refresh: str | None) -> Output[Catalog]:
    store = call.store
    if refresh is not None:
        registry.refresh(store, refresh or registry.URL)
    found = Catalog(
        detected=list(map(specs.offer, registry.detected())),
        catalog=list(map(specs.offer, registry.known(store))),
        added=list(map(specs.offer, added.load(store))),
        snapshot=registry.snapshot(store),
    )
    date = found["snapshot"]["date"]
    parts = [
        *_section("On the PATH", found["detected"]),
        *_section("Added", found["added"]),
        *_section("To add, with `dia agent add ID`", found["catalog"]),
        f"The ACP registry was read on {date}." if date else "--refresh adds the ACP registry's agents.",
    ]
    return Output(found, lambda: "\n\n".join(parts))


def parse(call: Call, *, text: str, name: str | None) -> Output[Offer]:
    offer = specs.offer(specs.parse(text, name))
    return Output(offer, lambda: _described(offer))


def _meant(call: Call, text: str, name: str | None) -> Spec:
    """One word is an id, or else a program on the PATH."""
    if not specs.is_id(text):
        return specs.parse(text, name)
    spec = next(
        (each for each in (*registry.detected(), *registry.known(call.store)) if each["id"] == text), None
    )
    if text in LAUNCHING and not LAUNCHING[text].acp:
        hint = f"`dia start {text}` needs no adding. `dia agent catalog` lists go-betweens."
        raise DiaError("E_SPEC", f"{text} does not speak the Agent Client Protocol itself", hint)
    if spec is None and not planning.program_of([text]):
        hint = "`dia agent catalog --refresh` reads the ACP registry."
        raise DiaError("E_NOT_FOUND", f"{text} is neither in the catalogue nor on the PATH", hint)
    return specs.named(spec, name) if spec else specs.parse(text, name)


def add(
    call: Call, *, text: str, name: str | None, dry_run: bool, yes: bool, consent: str | None
) -> Output[Addition]:
    spec = _meant(call, text, name)
    offer, earlier = specs.offer(spec), added.get(call.store, spec["id"])
    shown = _described(offer)
    if earlier and earlier != spec:
        shown += f"\nIt replaces: {specs.offer(earlier)['launch_preview']}"
    if dry_run:
        return Output({**offer, "applied": False}, lambda: shown)
    if earlier != spec or consent is not None:
        get_consent("offer", shown, offer["spec_digest"], Approval(yes=yes, consent=consent))
    if earlier != spec:
        added.replace(call.store, spec["id"], spec)
    missing = "" if planning.program_of([spec["command"]]) else f" First install {spec['command']}."
    return Output(
        {**offer, "applied": True},
        lambda: f"{shown}\nAdded.{missing} To start it: dia start {spec['id']} --headless",
    )


def listing(call: Call) -> Output[list[Listed]]:
    found: list[Listed] = [
        {**specs.offer(spec), **added.login(call.store, spec["id"])} for spec in added.load(call.store)
    ]
    rows = [(each["id"], f"login {each['login_state']}", each["launch_preview"]) for each in found]
    return Output(
        found, lambda: "\n".join(display.columns(rows)) or "No agent was added. See: dia agent catalog"
    )


def remove(call: Call, *, name: str) -> Output[Offer]:
    if (spec := added.get(call.store, name)) is None:
        raise DiaError(
            "E_NOT_FOUND", f"no agent {shorten(name, 64)} was added", "`dia agent list` lists them."
        )
    added.replace(call.store, name, None)
    return Output(specs.offer(spec), lambda: f"Removed {name}.")
