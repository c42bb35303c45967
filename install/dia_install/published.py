"""Skills and agents as people publish them, with no `dia.json`. dia makes one up for them."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dia import front_matter
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia_adapters.hosts.dsh.persona import TEXT
from dia_adapters.setup import agents
from dia_adapters.setup.needs import File
from dia_install import bundles, manifest
from dia_install.bundles import Bundle, Origin
from dia_install.manifest import ID, MANIFEST, Kind

SKILL = "SKILL.md"
NO_VERSION = "0"
MOST_FOLDERS = 20_000
_NOT_SEARCHED = {*bundles.IGNORED, "node_modules", ".venv", "venv"}
# Too many collections are called this for it to name one.
_COMMON_NAMES = r"\.?((agents?|claude|codex)[-_]?)?(skills?|agents?)?"


class Choice(NamedTuple):
    # The id that was asked for, and the one to keep for a source that has none of its own.
    id: str | None = None
    usual_id: str | None = None
    # The skills that were asked for, and those to keep if the source still has them.
    skills: Sequence[str] = ()
    kept_skills: Sequence[str] = ()


EVERYTHING = Choice()


class _Skill(NamedTuple):
    folder: Path
    name: str
    is_described: bool


def read(root: Path, part: Path, kind: Kind, origin: Origin, choice: Choice) -> Bundle:
    """`part` is the folder or file that the source names. Links may lead anywhere in `root`."""
    if part.name == MANIFEST or (kind, part.name) == ("kit", SKILL):
        part = part.parent
    if choice.id:
        manifest.check_id(choice.id)
    if not os.path.lexists(root / part / MANIFEST):
        return (_kit if kind == "kit" else _persona)(root, part, origin, choice)
    bundle = bundles.read(root / part, kind, origin)
    if choice.id not in (None, bundle.manifest.id):
        raise DiaError("E_USAGE", f"the source's {MANIFEST} names it {bundle.manifest.id}", "Leave out --id.")
    if not (choice.skills or choice.kept_skills):
        return bundle
    listed = [_Skill(Path(each), Path(each).name, True) for each in bundle.manifest.skills]
    return _with_skills(
        root / part, _chosen(listed, choice), bundle.manifest.id, bundle.manifest.version, origin
    )


def refuse_namesake(bundle: Bundle, installed: Sequence[Mapping[str, Any]]) -> None:
    """An id that dia made up says nothing of whether one source is meant to replace another."""
    sources = {about["source"] for about in installed}
    if bundle.manifest.version == NO_VERSION and sources and bundle.origin.source not in sources:
        hint = "Name this one with --id NAME, or replace the other with --force."
        raise DiaError("E_CONFLICT", f"{bundle.manifest.id} is installed from another source", hint)


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", plain).strip("-_")[:64]


def _id_from(*names: str | None) -> str:
    if id := next(filter(None, (_slug(name) for name in names if name)), None):
        return id
    raise DiaError("E_USAGE", "no id can be made from the source's name", "Give one with --id.")


def _name_of(origin: Origin) -> str:
    """The last part of the source's address, with as many before it as make it telling."""
    parts = re.split(r"[/:#]+", re.sub(r"\.git(?=[/#]|$)|/SKILL\.md$", "", origin.source).strip("/"))
    start = len(parts) - 1
    while start and re.fullmatch(_COMMON_NAMES, parts[start], re.IGNORECASE):
        start -= 1
    return "-".join(parts[start:]).rpartition("@")[2]


def _walk(root: Path, part: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. What lies below a skill is that skill's."""
    for number, (folder, children, names) in enumerate(os.walk(root / part)):
        if number >= MOST_FOLDERS:
            raise DiaError("E_TOO_LARGE", f"the source has over {MOST_FOLDERS} folders", "Give a part of it.")
        children[:] = [] if SKILL in names else sorted(set(children) - _NOT_SEARCHED)
        yield Path(folder).relative_to(root), names
        for child in children:
            if os.path.islink(link := os.path.join(folder, child)) and os.path.isfile(f"{link}/{SKILL}"):
                yield Path(link).relative_to(root), [SKILL]


def _skill(root: Path, folder: Path, origin: Origin) -> _Skill:
    """Hosts list a skill by the name in its front matter, and some want its folder to have that name."""
    (file,) = bundles.read_files(root, [str(folder / SKILL)])
    fields: Mapping[str, Any] = {}
    with suppress(ValueError):
        block, _ = front_matter.split(front_matter.decoded(file.content))
        fields = front_matter.loose_fields(block or "", ("name",))
    name = str(fields.get("name") or "")
    name = name if ID.fullmatch(name) else _id_from(folder.name, name, _name_of(origin))
    return _Skill(folder, name, bool(fields.get("name") and fields.get("description")))


def _chosen(skills: list[_Skill], choice: Choice) -> list[_Skill]:
    def named(name: str) -> list[_Skill]:
        found = [skill for skill in skills if skill.name == _slug(name)]
        return found or [skill for skill in skills if name in (skill.folder.name, str(skill.folder))]

    if not (choice.skills or choice.kept_skills):
        return skills
    wanted = [skill for name in (*choice.kept_skills, *choice.skills) for skill in named(name)]
    if missing := [name for name in choice.skills if not named(name)] or (
        [] if wanted else choice.kept_skills
    ):
        names = shorten(", ".join(sorted({skill.name for skill in skills})), 2000)
        raise DiaError("E_NOT_FOUND", f"the source has no skill {missing[0]!r}", f"It has: {names}")
    return [skill for skill in skills if skill in wanted]


def _with_skills(root: Path, skills: list[_Skill], id: str, version: str, origin: Origin) -> Bundle:
    by_name: dict[str, _Skill] = {}
    notes = []
    for skill in skills:
        first = by_name.setdefault(skill.name, skill)
        if (root / first.folder / SKILL).read_bytes() != (root / skill.folder / SKILL).read_bytes():
            notes.append(f"Left out {skill.folder}, since {first.folder} is named {skill.name} too.")
        elif first is skill and not skill.is_described:
            notes.append(
                f"{skill.folder / SKILL} needs a readable name and a description, or hosts may not list it."
            )
    targets = {skill.folder: Path("skills", name) for name, skill in by_name.items()}
    files = []
    for file in bundles.read_files(root, list(map(str, targets))):
        folder = next(each for each in file.path.parents if each in targets)
        files.append(File(targets[folder] / file.path.relative_to(folder), file.content, file.executable))
    described = manifest.encode("kit", id, version, skills=sorted(map(str, targets.values())))
    return bundles.assembled("kit", described, files, origin, notes)


def _kit(root: Path, part: Path, origin: Origin, choice: Choice) -> Bundle:
    folders = [folder for folder, names in _walk(root, part) if SKILL in names]
    if not folders:
        hint = "Give a folder of skills. For an agent's file: dia persona add"
        raise DiaError("E_MANIFEST", f"the source has no {MANIFEST} and no {SKILL}", hint)
    # Collections repeat their skills in each host's hidden folder, and in translations further down.
    folders.sort(key=lambda folder: ("/." in f"/{folder}", len(folder.parts), folder))
    skills = _chosen([_skill(root, folder, origin) for folder in folders], choice)
    return _with_skills(
        root, skills, _id_from(choice.id, choice.usual_id, _name_of(origin)), NO_VERSION, origin
    )


def _is_agent(root: Path, path: Path) -> bool:
    with suppress(ValueError, DiaError):
        return "description" in agents.parse(bundles.read_files(root, [str(path)])[0].content).fields
    return False


def _only_agent(root: Path, part: Path, origin: Origin) -> Path:
    pages = (
        folder / name for folder, names in _walk(root, part) if SKILL not in names for name in sorted(names)
    )
    found = [path for path in pages if path.suffix == ".md" and _is_agent(root, path)]
    if not found:
        hint = "Give an agent's Markdown file. For skills: dia kit add"
        raise DiaError("E_MANIFEST", f"the source has no {MANIFEST} and no agent's file", hint)
    if len(found) > 1:
        how = "git+URL#PATH" if origin.commit else "the file itself"
        names = shorten(", ".join(map(str, found)), 2000)
        raise DiaError("E_USAGE", f"the source has {len(found)} agents", f"Give {how}, for one of: {names}")
    return found[0]


def _persona(root: Path, part: Path, origin: Origin, choice: Choice) -> Bundle:
    path = _only_agent(root, part, origin) if (root / part).is_dir() else part
    if path.name == SKILL or path.suffix.lower() not in (".md", ".markdown"):
        hint = "For a skill: dia kit add" if path.name == SKILL else "Its name ends in .md."
        raise DiaError("E_MANIFEST", f"{path.name} is no agent's Markdown file", hint)
    (file,) = bundles.read_files(root, [str(path)])
    try:
        agent = agents.parse(file.content)
        if not (agent.text.strip() or agent.fields):
            raise ValueError("is empty")
    except ValueError as error:
        raise DiaError("E_MANIFEST", f"{path.name} {error}", "Correct the file.") from error
    name = str(agent.fields.get("name") or "").strip()
    # Claude Code goes by the name inside, and opencode by the file's.
    id = _id_from(choice.id, choice.usual_id, name if ID.fullmatch(name) else None, path.stem, name)
    entry = dict.fromkeys(("opencode", "claude"), f"agents/{id}.md")
    files = [File(Path("agents", f"{id}.md"), file.content)]
    # A dsh profile could not hold the agent to its tools.
    if not agent.is_restricted:
        entry["dsh"] = f"platform/dsh/{id}"
        files.append(File(Path(entry["dsh"], TEXT), agent.text.encode()))
    described = manifest.encode("persona", id, NO_VERSION, name=name or id, entry=entry)
    return bundles.assembled("persona", described, files, origin)
