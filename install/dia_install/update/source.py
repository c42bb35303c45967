"""Where this dia was installed from, and what is there now. Nothing here changes a checkout."""

import os
import tomllib
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import orjson

from dia.core.base import git
from dia.core.base.errors import DiaError
from dia_install.sources import GIT_SECONDS, PROTOCOLS, shown

ORIGIN_FILE = "direct_url.json"


class Source(NamedTuple):
    # What the installer recorded, in the form of PEP 610.
    record: dict[str, Any]
    # None for a git URL.
    checkout: Path | None

    @property
    def name(self) -> str:
        return str(self.checkout or shown(self.record["url"]))

    @property
    def is_editable(self) -> bool:
        return bool(self.record.get("dir_info", {}).get("editable"))

    def record_at(self, commit: str) -> dict[str, Any]:
        if self.checkout:
            return self.record
        return self.record | {"vcs_info": self.record["vcs_info"] | {"commit_id": commit}}


class Offer(NamedTuple):
    # None if a checkout has moved since dia was installed from it.
    installed: str | None
    commit: str
    # A scratch copy of the project at that commit.
    tree: Path


def refusal(problem: str, hint: str | None = None) -> DiaError:
    return DiaError("E_UPDATE", shown(problem), hint)


def run_git(folder: Path, *arguments: str, allowed: tuple[int, ...] = (0,)) -> git.Done:
    try:
        return git.run(str(folder), *arguments, allowed=allowed, env=PROTOCOLS, seconds=GIT_SECONDS)
    except DiaError as error:
        raise refusal(error.message, error.hint) from None


def of(distribution: Distribution) -> Source:
    record = orjson.loads(distribution.read_text(ORIGIN_FILE) or "{}")
    if record.get("vcs_info", {}).get("vcs") == "git":
        return Source(record, None)
    if "dir_info" not in record:
        whence = record.get("url", "a package index")
        raise refusal(f"dia came from {whence}, not from git", "Upgrade it the way that you installed it.")
    folder = Path(url2pathname(urlsplit(record["url"]).path))
    if not (folder / ".git").exists():
        hint = "Clone dia again, and run its install/install.sh."
        raise refusal(
            f"dia came from {folder}, which is {'no git checkout' if folder.exists() else 'gone'}", hint
        )
    return Source(record, folder)


def refuse_local_changes(source: Source) -> None:
    if source.checkout and (changes := run_git(source.checkout, "status", "--porcelain").out):
        first = changes.splitlines()[0][3:].decode(errors="replace")
        hint = "Nothing was changed. Commit or stash them first."
        raise refusal(f"{source.checkout} has local changes, such as {first}", hint)


def _commit(folder: Path, *names: str) -> str:
    for name in names:
        if found := run_git(folder, "rev-parse", "-q", "--verify", f"{name}^{{commit}}", allowed=(0, 1)).text:
            return found
    raise refusal(f"the source has no branch, tag or commit {names[-1]}")


def _is_ancestor(folder: Path, older: str, newer: str) -> bool:
    return run_git(folder, "merge-base", "--is-ancestor", older, newer, allowed=(0, 1)).code == 0


def _upstream(checkout: Path, copy: Path, head: str) -> str:
    """The newest commit that the checkout's branch can move forward to."""
    branch = run_git(checkout, "symbolic-ref", "-q", "HEAD", allowed=(0, 1)).text
    fields = "--format=%(upstream:remotename)%00%(upstream:remoteref)"
    remote, _, ref = (run_git(checkout, "for-each-ref", fields, branch).text if branch else "").partition(
        "\0"
    )
    if not (remote and ref):
        return head
    url = run_git(checkout, "ls-remote", "--get-url", remote).text
    run_git(copy, "fetch", "-q", "--", url if ":" in url else os.path.join(checkout, url), ref)
    newest = _commit(copy, "FETCH_HEAD")
    if _is_ancestor(copy, newest, head):
        return head
    if not _is_ancestor(copy, head, newest):
        raise refusal(
            f"{checkout} has commits that {remote} lacks", "Merge or rebase them, then run this again."
        )
    return newest


def _is_installed(tree: Path, distribution: Distribution) -> bool:
    """An installer records no commit for a folder, so the files are compared."""
    wheel = tomllib.loads((tree / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    targets = {folder: Path(folder).name for folder in wheel["packages"]} | wheel.get("force-include", {})
    wanted = {
        Path(target, path.relative_to(tree / folder)): path
        for folder, target in targets.items()
        for path in (tree / folder).rglob("*")
        if path.is_file()
    }
    installed = {Path(each): Path(each.locate()) for each in distribution.files or ()}
    code = {name for name in installed if name.suffix == ".py"}
    return code <= wanted.keys() and all(
        name in installed and installed[name].is_file() and installed[name].read_bytes() == path.read_bytes()
        for name, path in wanted.items()
    )


def fetch(source: Source, distribution: Distribution, scratch: Path) -> Offer:
    copy = scratch / "source"
    run_git(
        scratch, "clone", "-q", "--no-checkout", "--", str(source.checkout or source.record["url"]), str(copy)
    )
    installed: str | None
    if source.checkout:
        head = _commit(copy, "HEAD")
        commit = _upstream(source.checkout, copy, head)
        run_git(copy, "checkout", "-q", "--detach", head)
        try:
            installed = head if source.is_editable or _is_installed(copy, distribution) else None
        except OSError, ValueError, KeyError:
            installed = None
    else:
        installed = source.record["vcs_info"]["commit_id"]
        revision = source.record["vcs_info"].get("requested_revision") or "HEAD"
        commit = _commit(copy, f"origin/{revision}", revision)
    run_git(copy, "checkout", "-q", "--detach", commit)
    return Offer(installed, commit, copy / source.record.get("subdirectory", ""))
