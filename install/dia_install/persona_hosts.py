"""The hosts that can select a persona, and the skeleton of a new one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from stat import S_IFLNK
from typing import Protocol

from dia.core.base.errors import DiaError
from dia_adapters.hosts.claude import persona as claude
from dia_adapters.hosts.dsh import persona as dsh
from dia_adapters.hosts.opencode import persona as opencode
from dia_adapters.setup.agents import Rendering
from dia_adapters.setup.needs import File, Places
from dia_install import disk, manifest
from dia_install.manifest import MANIFEST
from dia_install.plan import Plan, make_way, write_file
from dia_install.receipts import HostWrites


class PersonaHost(Protocol):
    """The `persona` module of an adapter."""

    # Names that the host uses itself, so that taking one would change its defaults.
    RESERVED: tuple[str, ...]

    def render(self, places: Places, id: str, entry: Sequence[File]) -> Rendering:
        """The host's files. Paths in `entry` are relative to it. A bad entry raises ValueError."""
        ...

    def host_writes(self, places: Places, id: str) -> Mapping[Path, HostWrites]: ...

    def skeleton(self, id: str, text: Path) -> tuple[Path, Mapping[Path, bytes | Path]]:
        """A first entry and its files. A Path stands for a link to that file, so the text is written once."""
        ...


PERSONA_HOSTS: dict[str, PersonaHost] = {"opencode": opencode, "dsh": dsh, "claude": claude}


def refuse_reserved(id: str, host: str) -> None:
    if id in PERSONA_HOSTS[host].RESERVED:
        raise DiaError(
            "E_MANIFEST",
            f"{host} uses the name {id!r} itself",
            "Choose another id; for a bare file, with --id.",
        )


def write_skeleton(plan: Plan, id: str, folder: Path) -> None:
    manifest.check_id(id)
    name = id.replace("-", " ").replace("_", " ").capitalize()
    text = Path("agents", f"{id}.md")
    entry, files = {}, dict[Path, bytes | Path]()
    for host, module in PERSONA_HOSTS.items():
        refuse_reserved(id, host)
        path, own_files = module.skeleton(id, text)
        entry[host] = str(path)
        files |= own_files
    described = {
        "name": name,
        "hosts": list(entry),
        "entry": entry,
        "kits": [],
        "capabilities": {"msg": True},
    }
    files[Path(MANIFEST)] = manifest.encode("persona", id, "0.1.0", **described)

    for path, content in files.items():
        if isinstance(content, Path):
            blob = disk.Blob(b"../" * len(path.parent.parts) + bytes(content), S_IFLNK | 0o777)
        else:
            blob = disk.Blob(content, disk.PLAIN)
        found = plan.read(folder / path)
        if found and found.content == blob.content:
            continue
        if found:
            make_way(plan, folder / path, "exists")
        write_file(plan, folder / path, blob)
