"""Where a kit or persona comes from: a folder, a file, or `git+URL` with an optional `#PATH`."""

import os
import re
import tempfile
from pathlib import Path

from dia.core.base import git
from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import Places
from dia_install import published
from dia_install.bundles import Bundle, Origin
from dia_install.disk import real
from dia_install.manifest import Kind
from dia_install.plan import Plan
from dia_install.published import EVERYTHING, Choice

GIT = "git+"
GIT_SECONDS = 120
PROTOCOLS = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}


def is_git(source: str) -> bool:
    return source.startswith(GIT)


def locate(source: str, ref: str | None, cwd: Path) -> Origin:
    """What the user typed, in a form that means the same from any folder."""
    if not f"{cwd}{source}".isprintable():
        raise DiaError("E_SOURCE", "the source's path has a character that cannot be printed", "Rename it.")
    if not is_git(source):
        if re.match(r"\w+://|[\w.-]+@[\w.-]+:", source) and not os.path.lexists(cwd / source):
            raise DiaError(
                "E_SOURCE", f"{shown(source)} is no folder", f"For a repository, give git+{shown(source)}"
            )
        if ref is not None:
            raise DiaError("E_USAGE", "--ref needs a git+URL source")
        return Origin(os.path.abspath(cwd / source))
    url = source.removeprefix(GIT)
    for name, value in (("source", url), ("ref", ref)):
        if value is not None and (not value or value.startswith("-") or not value.isprintable()):
            raise DiaError("E_SOURCE", f"the {name} {shown(value)!r} is empty or looks like a git option")
    url, mark, part = url.partition("#")
    return Origin(GIT + (url if ":" in url else os.path.abspath(cwd / url)) + mark + part, ref or "")


def fetch(places: Places, origin: Origin, kind: Kind, choice: Choice = EVERYTHING) -> Bundle:
    if not is_git(origin.source):
        source = Path(origin.source)
        if not source.exists():
            raise DiaError("E_SOURCE", f"there is no {source}", "Give a folder, an agent's file, or git+URL.")
        root, part = (source, Path()) if source.is_dir() else (real(source).parent, Path(real(source).name))
        return published.read(root, part, kind, origin, choice)
    url, _, inner = origin.source.removeprefix(GIT).partition("#")
    with tempfile.TemporaryDirectory(prefix="dia-") as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        _git(places, scratch, "clone", "--quiet", "--bare", "--", url, "git")
        ref = origin.ref or "HEAD"
        commit = _git(
            places,
            scratch,
            *("--git-dir=git", "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}"),
            if_silent=f"the source has no branch, tag or commit {ref!r}",
        )
        _git(places, scratch, "--git-dir=git", "--work-tree=tree", "read-tree", "-u", "--reset", commit)
        path = real(tree / inner.strip("/"))
        if not path.is_relative_to(real(tree)) or not path.exists():
            raise DiaError("E_SOURCE", f"the repository has no {inner}", "Check the path after the #.")
        return published.read(
            real(tree), path.relative_to(real(tree)), kind, origin._replace(commit=commit), choice
        )


def ask_consent(plan: Plan, origin: Origin) -> None:
    if is_git(origin.source):
        plan.needs_consent = True
        plan.notes.append(f"Source: {shown(origin.source)} at {origin.commit}")


def shown(text: str) -> str:
    """`text` without the passwords and tokens that URLs can carry."""
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)


def _git(places: Places, folder: str, *args: str, if_silent: str = "git failed") -> str:
    try:
        # The files come out as they were committed.
        as_committed = ("-c", "core.autocrlf=false")
        done = git.run(
            folder,
            *as_committed,
            *args,
            allowed=range(256),
            seconds=GIT_SECONDS,
            env=PROTOCOLS,
            base_env=places.env,
        )
    except DiaError as error:
        raise DiaError("E_SOURCE", error.message, error.hint or "Clone it, and give the folder.") from None
    if done.code:
        raise DiaError("E_SOURCE", shown(done.reason) or if_silent, "Check the URL and --ref.")
    return done.text
