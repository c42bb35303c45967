"""Which repository a folder is in. git runs only when the repository's config has changed."""

import os
import re
import zlib
from contextlib import suppress
from typing import NamedTuple, TypedDict

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled, check_length
from dia.core.store import layout
from dia.core.store.files import read_regular
from dia.core.store.store import Store

GIT_SECONDS = 1.5
PATH_LIMIT = 1000


class Repo(NamedTuple):
    root: str
    scope: str
    branch: str | None
    in_git: bool


class _Cached(TypedDict):
    changed: int
    scope: str


def _ask_git(folder: str, *arguments: str) -> str | None:
    with suppress(DiaError):
        # `git config` exits 1 when nothing matches.
        return git.run(folder, *arguments, allowed=(0, 1), seconds=GIT_SECONDS).text
    return None


def _first_line(path: str) -> str:
    with suppress(OSError):
        return os.fsdecode(read_regular(path, limit=4096)).partition("\n")[0].replace("\0", "").strip()
    return ""


def _local_scope(folder: str) -> str:
    folder = os.path.realpath(folder).removesuffix("/.git")
    name = encodable(os.path.basename(folder)).removesuffix(".git")
    return f"local:{name}-{zlib.crc32(os.fsencode(folder)):08x}"


def remote_scope(url: str, base: str) -> str:
    """The same for ssh and https, with no user, token, port or absolute path."""
    as_url = re.fullmatch(r"[\w+.:-]+://(?:.*@)?(\[.*\]|[^/:]+)(?::\d*)?([^?#]*).*", url)
    match = as_url or re.fullmatch(r"(?:[^/]*@)?([^/:]+):(.*)", url)
    if not match or url.startswith("file://"):
        return _local_scope(os.path.join(base, url.removeprefix("file://")))
    return f"{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower()


def _scope(store: Store, common: str) -> str:
    config = os.path.join(common, "config")
    try:
        folder, changed = os.stat(common), os.stat(config).st_ctime_ns
    except OSError:
        return _local_scope(common)
    key = f"repo-{folder.st_ino}-{zlib.crc32(os.fsencode(common)):08x}"
    cached = store.load_derived(layout.CACHE, key, _Cached)
    if cached and cached["changed"] == changed:
        return cached["scope"]
    listing = _ask_git("/", "config", "--file", config, "--includes", "--get-regexp", r"^remote\..*\.url$")
    if listing is None and cached:
        # git is missing or slow. A scope that changed for that would hide every claim.
        return cached["scope"]
    urls: dict[str, str] = {}
    for line in (listing or "").splitlines():
        urls.setdefault(*line.partition(" ")[::2])
    url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
    scope = remote_scope(url, os.path.dirname(common)) if url else _local_scope(common)
    if listing is not None:
        with store.if_writable():
            store.save_derived(layout.CACHE, key, {"changed": changed, "scope": scope})
    return scope


def _branch(root: str, head: str) -> str | None:
    if head == "ref: refs/heads/.invalid":  # The refs are in a reftable, which only git reads.
        return (_ask_git(root, "rev-parse", "--abbrev-ref", "HEAD") or "").strip() or None
    name = head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8]
    return encodable(name)


def find(store: Store, folder: str) -> Repo:
    """Outside git, the folder is its own root."""
    root = folder = os.path.realpath(folder)
    while True:
        git_folder = os.path.join(root, ".git")
        if os.path.isfile(git_folder):
            git_folder = os.path.join(root, _first_line(git_folder).removeprefix("gitdir: "))
        if head := _first_line(os.path.join(git_folder, "HEAD")):
            common = os.path.join(git_folder, _first_line(os.path.join(git_folder, "commondir")))
            return Repo(root, _scope(store, os.path.realpath(common)), _branch(root, head), True)
        if root == "/":
            return Repo(folder, _local_scope(folder), None, False)
        root = os.path.dirname(root)


def relative_path(repo: Repo, cwd: str, typed: str) -> str:
    """A path from the repository's root, however it was typed."""
    check_filled("path", typed)
    check_length("path", typed, PATH_LIMIT)
    path = ".." if "\0" in typed else os.path.relpath(os.path.realpath(os.path.join(cwd, typed)), repo.root)
    if path.split("/")[0] == "..":
        raise DiaError("E_CLAIM_PATH", f"{typed} is outside {repo.root}", "Give a path in this repository.")
    return encodable(path)
