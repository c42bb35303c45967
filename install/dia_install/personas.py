"""Personas: versions side by side in the data folder, and the one in use rendered into its hosts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dia.core.base.errors import DiaError
from dia.notes import shelf
from dia_adapters.hosts.opencode import persona as opencode
from dia_adapters.setup.agents import Rendering
from dia_adapters.setup.needs import File, Item, Need, Places
from dia_install import bundles, configs, hosts, kits, persona_commands, sources
from dia_install.bundles import Bundle
from dia_install.manifest import MANIFEST, bad_manifest
from dia_install.persona_hosts import PERSONA_HOSTS, refuse_reserved
from dia_install.plan import Plan, install, uninstall
from dia_install.published import Choice
from dia_install.receipts import HostWrites, Inventory, Receipt

DEFAULT_AGENT = "default-agent"
SWITCHES_KEPT = 5
RESTORE = (
    "To restore its host files: dia persona render {id} --force. Its own: dia persona update {id} --force"
)


def installed(inventory: Inventory) -> dict[str, Receipt]:
    """For each persona, the receipt of its host files, which also says which version is in use."""
    return inventory.under("rendered/")


def in_use(inventory: Inventory, id: str) -> dict[str, Any]:
    if id not in installed(inventory):
        raise DiaError("E_NOT_FOUND", f"no persona {id!r} is installed", "See: dia persona list")
    return installed(inventory)[id].about


def versions(inventory: Inventory, id: str) -> dict[str, Receipt]:
    """Oldest first."""
    return dict(sorted(inventory.under(f"persona/{id}/").items(), key=lambda pair: pair[1].about["position"]))


def resolve(inventory: Inventory, name: str) -> tuple[str, str]:
    """The id and version that `ID[@V]` means. Without a version it is the one in use."""
    id, _, version = name.partition("@")
    current = in_use(inventory, id)["version"]
    if version and version not in versions(inventory, id):
        have = ", ".join(versions(inventory, id))
        raise DiaError("E_NOT_FOUND", f"{id} has no version {version!r}", f"Installed: {have}")
    return id, version or current


def folder_of(places: Places, id: str, version: str) -> Path:
    return places.data / "personas" / id / version


def stored(plan: Plan, id: str, version: str) -> Bundle:
    origin = bundles.origin_in(versions(plan.inventory, id)[version].about)
    return bundles.read(folder_of(plan.places, id, version), "persona", origin)


def latest(plan: Plan, id: str) -> Bundle:
    """What the source of the version in use has now."""
    origin = bundles.origin_in(versions(plan.inventory, id)[in_use(plan.inventory, id)["version"]].about)
    persona = sources.fetch(plan.places, origin, "persona", Choice(usual_id=id))
    if persona.manifest.id != id:
        raise bad_manifest(f"the source now holds {persona.manifest.id}, not {id}")
    return persona


def receipts_of(inventory: Inventory, id: str) -> list[Receipt]:
    in_use(inventory, id)
    return [*versions(inventory, id).values(), installed(inventory)[id]]


def default(inventory: Inventory) -> str | None:
    return inventory.receipts.get(DEFAULT_AGENT, Receipt()).about.get("id")


def store(plan: Plan, persona: Bundle) -> str:
    """Keep a copy, and give the version that it goes by."""
    id, version = persona.manifest.id, persona.manifest.version
    have = versions(plan.inventory, id)
    same = [name for name, receipt in have.items() if receipt.about["hash"] == persona.hash]
    if same:
        version = same[0]
    elif version in have and persona.origin.commit:
        # A new commit that kept its version number must not take away the way back.
        version += f"+{persona.origin.commit[:7]}"
    position = have[version].about["position"] if version in have else len(have)
    about = {**persona.about(), "name": persona.manifest.name, "position": position}
    install(plan, f"persona/{id}/{version}", persona.placed(".", folder_of(plan.places, id, version)), about)
    return version


def render(plan: Plan, persona: Bundle, version: str, named_hosts: Sequence[str] = ()) -> None:
    """Write the host files of this version, which makes it the one in use, and add its kits."""
    id = persona.manifest.id
    old = installed(plan.inventory).get(id, Receipt()).about
    targets = _targets(plan, persona, named_hosts, old.get("hosts", []))
    renderings: dict[str, Rendering] = {}
    host_writes: dict[Path, HostWrites] = {}
    for host in targets:
        module, entry = PERSONA_HOSTS[host], persona.placed(persona.manifest.entry[host], Path())
        refuse_reserved(id, host)
        try:
            renderings[host] = module.render(plan.places, id, entry)
        except ValueError as error:
            entry_path = persona.manifest.entry[host]
            raise DiaError(
                "E_MANIFEST", f"the {host} entry, {entry_path}, {error}", "Correct the source."
            ) from error
        host_writes |= module.host_writes(plan.places, id)

    switches = old.get("switches", [])
    if old.get("version") != version:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        switches = [*switches, {"at": now, "previous": old.get("version", ""), "version": version}]
    runs = [run for each in renderings.values() for run in each.runs]
    about: dict[str, Any] = {
        "version": version,
        "hosts": targets,
        "switches": switches[-SWITCHES_KEPT:],
        "runs": runs,
        "can_be_default": "opencode" in renderings and renderings["opencode"].is_selectable,
        "commands": persona_commands.drafted(plan, persona, folder_of(plan.places, id, version)),
    }
    needs = [need for each in renderings.values() for need in each.needs]
    if knowledge := persona.manifest.knowledge:
        notes = folder_of(plan.places, id, version) / knowledge
        needs.append(File(plan.places.data / shelf.OF_PERSONAS / id, bytes(notes)))
    install(plan, f"rendered/{id}", _as_files(needs), about, host_writes)
    plan.runs += runs
    plan.needs_consent |= not set(runs) <= set(old.get("runs", ()))
    plan.notes += [note for each in renderings.values() for note in each.notes]
    plan.notes.append(f"To start {id}@{version}: {', or '.join(each.start for each in renderings.values())}")
    if default(plan.inventory) == id and not about["can_be_default"]:
        uninstall(plan, DEFAULT_AGENT)

    own_kits = [_add_kit(plan, persona, kit) for kit in persona.manifest.kits if kit != kits.MESSAGING_KIT]
    kits.release(plan, _as_wanter(id), keep=[*own_kits, kits.MESSAGING_KIT])


def add_messaging(plan: Plan, id: str) -> None:
    kits.add_messaging(plan, _skill_hosts(plan, id), _as_wanter(id))


def remove(plan: Plan, name: str) -> None:
    """Remove `ID`, or with `ID@V` one version that is not in use."""
    id, version = resolve(plan.inventory, name)
    if "@" in name and len(versions(plan.inventory, id)) > 1:
        if version == in_use(plan.inventory, id)["version"]:
            raise DiaError("E_STATE", f"{name} is in use", f"First switch: dia persona use {id}@VERSION")
        uninstall(plan, f"persona/{id}/{version}")
        for position, receipt in enumerate(versions(plan.inventory, id).values()):
            receipt.about["position"] = position
        return
    unset_default(plan, id)
    uninstall(plan, f"rendered/{id}")
    for version in versions(plan.inventory, id):
        uninstall(plan, f"persona/{id}/{version}")
    kits.release(plan, _as_wanter(id))


def set_default(plan: Plan, id: str) -> None:
    if "opencode" not in in_use(plan.inventory, id)["hosts"]:
        raise DiaError("E_STATE", f"{id} is not an opencode agent", "Add it with --host opencode.")
    if not in_use(plan.inventory, id).get("can_be_default", True):
        problem = f"{id} is a subagent or is hidden, and opencode would not start with it as the default"
        raise DiaError("E_STATE", problem, 'Give it "mode: all".')
    install(plan, DEFAULT_AGENT, [opencode.default_agent(plan.places, id)], {"id": id})
    plan.needs_consent |= any(step["action"] == "set" for step in plan.steps)


def unset_default(plan: Plan, id: str) -> None:
    in_use(plan.inventory, id)
    if default(plan.inventory) == id:
        uninstall(plan, DEFAULT_AGENT)


def _is_for(supported: Sequence[str]) -> str:
    why = "" if "dsh" in supported else " dsh needs a profile, or an agent with no limits on its tools."
    return f"It is for {' and '.join(supported)}.{why}"


def _targets(plan: Plan, persona: Bundle, named: Sequence[str], earlier: Sequence[str]) -> list[str]:
    supported = list(persona.manifest.entry)
    if unknown := [host for host in supported if host not in PERSONA_HOSTS]:
        raise bad_manifest(
            f"{MANIFEST} names the host {unknown[0]!r}; personas are for {', '.join(PERSONA_HOSTS)}"
        )
    if missing := [host for host in named if host not in supported]:
        raise DiaError(
            "E_MANIFEST", f"{persona.manifest.id} has no entry for {missing[0]}", _is_for(supported)
        )
    chosen = [*named, *earlier] or hosts.found(plan.places, plan.inventory)
    if not (served := [host for host in chosen if host in supported]) and chosen:
        plan.notes.append(f"None of your hosts can use {persona.manifest.id}. {_is_for(supported)}")
    return hosts.in_order(served or supported)


def _as_files(needs: Sequence[Need]) -> list[File]:
    """A persona's host files are dia's whole, so a list item for one is written into it."""
    files = {need.path: need for need in needs if isinstance(need, File)}
    for item in (need for need in needs if isinstance(need, Item)):
        file = files[item.path]
        try:
            text = configs.append(Path(file.path.name), file.content.decode(), item.key, item.value)
        except UnicodeDecodeError as error:
            raise bad_manifest(f"{file.path.name} is not UTF-8") from error
        except configs.Uneditable as error:
            raise bad_manifest(error.message) from error
        files[item.path] = replace(file, content=text.encode())
    return list(files.values())


def _add_kit(plan: Plan, persona: Bundle, name: str) -> str:
    """`name` is a folder of the persona, `git+URL`, or the id of a kit that is already installed."""
    id = persona.manifest.id
    for kit_id, receipt in kits.installed(plan.inventory).items():
        if name == receipt.about["source"] or (name == kit_id and not persona.placed(name, Path())):
            kits.share(plan, kit_id, _as_wanter(id))
            return kit_id
    kit: Bundle | None
    if sources.is_git(name):
        if ":" not in name:
            raise bad_manifest(f"the kit {name!r} in {MANIFEST} must be a full URL")
        kit = sources.fetch(plan.places, sources.locate(name, None, plan.places.home), "kit")
        sources.ask_consent(plan, kit.origin)
    elif (kit := bundles.kit_within(persona, name)) is None:
        raise DiaError("E_MANIFEST", f"{id} needs the kit {name!r}", "Add that first: dia kit add SOURCE")
    if kit.manifest.id == kits.MESSAGING_KIT:
        raise bad_manifest(f"a persona cannot bring its own {kits.MESSAGING_KIT}")
    kits.add(plan, kit, _skill_hosts(plan, id), _as_wanter(id))
    return kit.manifest.id


def _skill_hosts(plan: Plan, id: str) -> list[str]:
    rendered = installed(plan.inventory).get(id, Receipt()).about.get("hosts", [])
    return [*rendered, *hosts.found(plan.places, plan.inventory)]


def _as_wanter(id: str) -> str:
    return f"persona {id}"
