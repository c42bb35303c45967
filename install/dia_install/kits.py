"""Kits: a copy in the data folder, and each skill in the folders that hosts read."""

from collections.abc import Iterable, Sequence
from importlib.resources import as_file, files
from pathlib import Path

from dia.core.base.errors import DiaError
from dia_adapters import HOSTS
from dia_adapters.setup.needs import Places
from dia_install import bundles, drift, hosts
from dia_install.bundles import Bundle, Origin
from dia_install.disk import real
from dia_install.plan import Plan, install, refuse_conflicts, uninstall
from dia_install.receipts import Inventory, Receipt

MESSAGING_KIT = "dia-msg"
BUILT_IN = Origin("built-in")
USER = "user"


def messaging_kit() -> Bundle:
    with as_file(files("dia_kits") / MESSAGING_KIT) as folder:
        return bundles.read(folder, "kit", BUILT_IN)


def folder_of(places: Places, id: str) -> Path:
    return places.data / "kits" / id


def installed(inventory: Inventory) -> dict[str, Receipt]:
    return inventory.under("kit/")


def receipts_of(inventory: Inventory, id: str) -> list[Receipt]:
    if id not in installed(inventory):
        raise DiaError("E_NOT_FOUND", f"no kit {id!r} is installed", "See: dia kit list")
    return [installed(inventory)[id], *inventory.under(f"skills/{id}/").values()]


def add(
    plan: Plan, kit: Bundle, for_hosts: Iterable[str], wanted_by: str, chosen: Sequence[str] = ()
) -> None:
    """Install or upgrade `kit`. It stays until everyone who wanted it has let go."""
    id = kit.manifest.id
    old = installed(plan.inventory).get(id, Receipt()).about
    others = [each for each in old.get("wanted_by", ()) if each != wanted_by]
    # Only the user may put another source's kit in the place of one that is in use.
    if others and wanted_by != USER and old["source"] != kit.origin.source and old["hash"] != kit.hash:
        raise DiaError(
            "E_CONFLICT", f"another kit named {id} is installed", f"First run: dia kit remove {id}"
        )
    about = {
        **kit.about(),
        "skills": [Path(skill).name for skill in kit.manifest.skills],
        "chosen": list(chosen if wanted_by == USER else old.get("chosen", ())),
        "wanted_by": sorted({*old.get("wanted_by", ()), wanted_by}),
    }
    install(plan, f"kit/{id}", kit.placed(".", folder_of(plan.places, id)), about)
    _serve(plan, kit, [*old.get("hosts", ()), *for_hosts])
    plan.notes += kit.notes


def _serve(plan: Plan, kit: Bundle, for_hosts: Iterable[str]) -> None:
    id = kit.manifest.id
    served = installed(plan.inventory)[id].about["hosts"] = hosts.in_order(for_hosts)
    folders = _skill_folders(plan.places, served)
    _keep_only(plan, id, folders)
    for folder in folders:
        skills = [
            file for skill in kit.manifest.skills for file in kit.placed(skill, folder / Path(skill).name)
        ]
        install(plan, f"skills/{id}/{folder}", skills)


def extend(plan: Plan, to_hosts: Sequence[str]) -> None:
    """Give the installed kits to hosts that came later. A kit that cannot be given stops nothing else."""
    for id, receipt in installed(plan.inventory).items():
        if set(to_hosts) <= set(receipt.about["hosts"]):
            continue
        wanted = [*receipt.about["hosts"], *to_hosts]
        try:
            if damage := drift.find(plan, [receipt]):
                raise DiaError("E_CONFLICT", drift.describe(damage[0]))
            kit = bundles.read(folder_of(plan.places, id), "kit", bundles.origin_in(receipt.about))
            _serve(trial := plan.copy(), kit, wanted)
            refuse_conflicts(trial)
        except DiaError as error:
            plan.notes.append(
                f"The kit {id} was not added to the new hosts: {error.message}. See: dia doctor"
            )
        else:
            _serve(plan, kit, wanted)


def from_source(inventory: Inventory, origin: Origin) -> str | None:
    """The kit that came from there."""
    return next(
        (id for id, each in installed(inventory).items() if each.about["source"] == origin.source), None
    )


def skills_of_others(inventory: Inventory, id: str) -> dict[str, str]:
    """Each skill that another kit has installed, with that kit."""
    others = ((other, each) for other, each in installed(inventory).items() if other != id)
    return {skill: other for other, each in others for skill in each.about["skills"]}


def add_messaging(plan: Plan, for_hosts: Iterable[str], wanted_by: str) -> None:
    """The built-in kit, unless the user has put their own in its place."""
    receipt = installed(plan.inventory).get(MESSAGING_KIT)
    origin = bundles.origin_in(receipt.about) if receipt else BUILT_IN
    own_folder = folder_of(plan.places, MESSAGING_KIT)
    kit = messaging_kit() if origin == BUILT_IN else bundles.read(own_folder, "kit", origin)
    add(plan, kit, for_hosts, wanted_by)


def share(plan: Plan, id: str, wanted_by: str) -> None:
    about = installed(plan.inventory)[id].about
    about["wanted_by"] = sorted({*about["wanted_by"], wanted_by})


def release(plan: Plan, wanted_by: str, keep: Iterable[str] = ()) -> None:
    """`wanted_by` lets go of all its kits but `keep`."""
    for id, receipt in installed(plan.inventory).items():
        if id not in keep and wanted_by in receipt.about["wanted_by"]:
            receipt.about["wanted_by"].remove(wanted_by)
            if not receipt.about["wanted_by"]:
                remove(plan, id)


def withdraw(plan: Plan, id: str, from_hosts: Iterable[str]) -> None:
    """Take a kit's skills from these hosts, except where another host reads the same folder."""
    about = installed(plan.inventory)[id].about
    about["hosts"] = [host for host in about["hosts"] if host not in from_hosts]
    if about["hosts"]:
        _keep_only(plan, id, _skill_folders(plan.places, about["hosts"]))
    else:
        remove(plan, id)


def remove(plan: Plan, id: str) -> None:
    receipts_of(plan.inventory, id)
    _keep_only(plan, id, [])
    uninstall(plan, f"kit/{id}")


def _skill_folders(places: Places, served: list[str]) -> list[Path]:
    # With no host yet, the skill waits where most hosts will look.
    folders = [hosts.setup_of(host).skills_folder(places) for host in served or list(HOSTS)[:1]]
    return sorted(set(map(real, folders)))


def _keep_only(plan: Plan, id: str, folders: list[Path]) -> None:
    for folder in plan.inventory.under(f"skills/{id}/"):
        if Path(folder) not in folders:
            uninstall(plan, f"skills/{id}/{folder}")
