"""A kit or persona read into memory. Nothing in one is run, and nothing outside its folder is read."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import orjson

from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import File
from dia_install import disk, manifest
from dia_install.disk import sha256
from dia_install.manifest import MANIFEST, Kind, Manifest, bad_manifest

MAX_PATHS = 5_000
MAX_BYTES = 50 * 1024 * 1024
IGNORED = {".git", "__pycache__", ".DS_Store"}


class Origin(NamedTuple):
    source: str
    ref: str = ""
    commit: str = ""


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    # With paths relative to its folder.
    files: list[File]
    origin: Origin
    # For a source with no manifest of its own: what was passed over or looks wrong.
    notes: Sequence[str] = ()

    @property
    def hash(self) -> str:
        return sha256(
            orjson.dumps([[str(file.path), sha256(file.content), file.executable] for file in self.files])
        )

    def about(self) -> dict[str, str]:
        """What a receipt says of it."""
        return {"version": self.manifest.version, **self.origin._asdict(), "hash": self.hash}

    def placed(self, part: str, target: Path) -> list[File]:
        """The files at or below `part`, moved to `target`."""
        return [
            File(target / file.path.relative_to(part), file.content, file.executable)
            for file in self.files
            if file.path.is_relative_to(part)
        ]


def origin_in(about: Mapping[str, str]) -> Origin:
    return Origin(about["source"], about["ref"], about["commit"])


def read(folder: Path, kind: Kind, origin: Origin) -> Bundle:
    if not (folder / MANIFEST).is_file():
        raise bad_manifest(f"{folder} has no {MANIFEST}")
    described = manifest.parse(read_files(folder, [MANIFEST])[0].content, kind)
    files = read_files(folder, [MANIFEST, *described.skills] if kind == "kit" else ["."])
    return _checked(Bundle(described, files, origin))


def assembled(
    kind: Kind, described: bytes, files: list[File], origin: Origin, notes: Sequence[str] = ()
) -> Bundle:
    """From a manifest that dia made up."""
    files = sorted([File(Path(MANIFEST), described), *files], key=lambda file: file.path)
    return _checked(Bundle(manifest.parse(described, kind), files, origin, notes))


def kit_within(persona: Bundle, part: str) -> Bundle | None:
    files = persona.placed(manifest.inside(part), Path())
    content = next((file.content for file in files if file.path == Path(MANIFEST)), None)
    if content is None:
        return None
    origin = Origin(f"persona {persona.manifest.id}", commit=persona.origin.commit)
    return _checked(Bundle(manifest.parse(content, "kit"), files, origin))


def _checked(bundle: Bundle) -> Bundle:
    skills = bundle.manifest.skills
    for part in (*(f"{skill}/SKILL.md" for skill in skills), *bundle.manifest.entry.values()):
        if not bundle.placed(part, Path()):
            raise bad_manifest(f"{MANIFEST} needs {part}, which the source does not have")
    if len({Path(skill).name for skill in skills}) < len(skills):
        raise bad_manifest(f"two skills in {MANIFEST} have the same name")
    if (notes := bundle.manifest.knowledge) and Path() in (
        file.path for file in bundle.placed(notes, Path())
    ):
        raise bad_manifest(f'"knowledge" in {MANIFEST} must be a folder')
    programs = set(map(Path, bundle.manifest.commands.values()))
    if missing := programs - {file.path for file in bundle.files}:
        raise bad_manifest(f"{MANIFEST} needs the file {min(missing)}, which the source does not have")
    # An archive or another system may have lost the mode.
    files = [replace(file, executable=True) if file.path in programs else file for file in bundle.files]
    return replace(bundle, files=files)


def read_files(folder: Path, parts: Sequence[str]) -> list[File]:
    """Those at or below `parts`, with paths relative to the folder."""
    try:
        return _read_all(disk.real(folder), parts)
    except OSError as error:
        raise DiaError("E_SOURCE", f"cannot read {error.filename}: {error.strerror}") from error


def _read_all(root: Path, parts: Sequence[str]) -> list[File]:
    files: dict[Path, File] = {}
    size = 0
    paths = (path for part in parts if os.path.lexists(root / part) for path in _walk(root, root / part, ()))
    for number, path in enumerate(paths):
        status = path.stat()
        size += status.st_size if path.is_file() else 0
        if number >= MAX_PATHS or size > MAX_BYTES:
            raise DiaError("E_TOO_LARGE", f"the source has over {MAX_PATHS} files or {MAX_BYTES >> 20} MiB")
        if path.is_file():
            name = path.relative_to(root)
            files[name] = File(name, path.read_bytes(), bool(status.st_mode & 0o100))
    return [files[name] for name in sorted(files)]


def _walk(root: Path, path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    name, real = path.relative_to(root), disk.real(path)
    if not str(name).isprintable():
        raise bad_manifest(f"the file name {str(name)!r} has a character that cannot be printed")
    if not real.is_relative_to(root) or IGNORED.intersection(real.relative_to(root).parts):
        raise bad_manifest(f"the link at {name} leads out of its folder")
    if real in above or not (real.is_file() or real.is_dir()):
        raise bad_manifest(f"{name} is a looping or broken link, or a special file")
    yield path
    if real.is_dir():
        for child in path.iterdir():
            if child.name not in IGNORED and disk.BACKUP not in child.name:
                yield from _walk(root, child, (*above, real))
