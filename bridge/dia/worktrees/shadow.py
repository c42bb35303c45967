"""A git folder of dia's own, which borrows a repository's objects and none of its programs.

Filters, merge drivers, hooks and file monitors all come from a config. This folder's has none, the user's is
not read, and only harmless settings are passed on. What git writes goes here, and never into the repository.
"""

import fcntl
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from dia.core.base import git, times
from dia.core.base.errors import DiaError
from dia.core.sessions import git_folders
from dia.core.store.store import Store
from dia.worktrees.hunks import Hunk, parse
from dia.worktrees.repository import Repository

RECORD_LIMIT = 16 << 20
# Nothing collects its garbage, so it is made anew after this long.
LIFETIME = times.DAY
_PASSED_ON = (
    *(
        f"core.{name}"
        for name in ("autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode")
    ),
    *(f"core.{name}" for name in ("excludesfile", "attributesfile", "trustctime", "checkstat")),
    *("merge.renames", "merge.renamelimit", "merge.directoryrenames", "merge.renormalize"),
    *("diff.renames", "diff.renamelimit", "diff.algorithm"),
)
_OWN_SETTINGS = {"core.safecrlf": "false", "core.fsync": "none", "core.quotepath": "false", "gc.auto": "0"}
_AUTHOR = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    # With a fixed date, the same contents are always the same commit.
    for what, value in (("NAME", "dia"), ("EMAIL", "dia@localhost"), ("DATE", "@4000000000 +0000"))
}


class Shadow:
    def __init__(self, folder: str, repository: Repository) -> None:
        self.folder = folder
        self._hunks: dict[tuple[str, str], list[Hunk]] = {}
        # For its records and locks.
        self.files = Store(folder, patience=2 * git.SECONDS)
        settings = {
            key: repository.config[key] for key in _PASSED_ON if key in repository.config
        } | _OWN_SETTINGS
        self._env = _AUTHOR | {
            "GIT_DIR": folder,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_CONFIG_COUNT": str(len(settings)),
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_DIFF_OPTS": "",
        }
        for number, (key, value) in enumerate(settings.items()):
            self._env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    def git(
        self,
        *arguments: str,
        worktree: str | None = None,
        index: str | None = None,
        stdin: bytes = b"",
        allowed: Collection[int] = (0,),
    ) -> git.Done:
        places = {"GIT_WORK_TREE": worktree, "GIT_INDEX_FILE": index}
        env = self._env | {name: place for name, place in places.items() if place}
        return git.run(worktree or self.folder, *arguments, env=env, stdin=stdin, allowed=allowed)

    def hunks(self, old: str, new: str) -> list[Hunk]:
        """Between two blobs. A submodule's commits are not here, and have none."""
        if (old, new) not in self._hunks:
            self._hunks[old, new] = parse(
                self.git("diff", "-U0", "--histogram", old, new, allowed=(0, 128)).out
            )
        return self._hunks[old, new]

    def remembered[T: Mapping[str, Any]](self, key: str, shape: type[T], work_out: Callable[[], T]) -> T:
        """For what follows from the commits in `key` alone."""
        if (known := self.files.load_derived(("known",), key, shape, RECORD_LIMIT)) is None:
            self.files.save_derived(("known",), key, known := work_out())
        return known


def _make(folder: str, repository: Repository) -> None:
    for name in ("objects/info", "refs"):
        os.makedirs(os.path.join(folder, name), 0o700, exist_ok=True)
    # `info` has the repository's own ignore rules and attributes.
    for name in ("info", "shallow"):
        with suppress(FileExistsError):
            os.symlink(os.path.join(repository.common, name), os.path.join(folder, name))
    hashing = "sha256" if repository.config.get("extensions.objectformat") == "sha256" else "sha1"
    config = f"[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = {hashing}\n"
    files = Store(folder)
    files.write(("objects", "info"), "alternates", os.fsencode(f"{repository.common}/objects\n"))
    files.write((), "config", config.encode())
    files.write((), "HEAD", b"ref: refs/heads/unused\n")


def _remove_old(parent: str, now: float) -> None:
    for name in os.listdir(parent):
        with suppress(OSError):
            if now - os.stat(os.path.join(parent, name, "HEAD")).st_mtime > LIFETIME:
                import shutil

                with open(os.path.join(parent, f"{name}.lock"), "ab") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(os.path.join(parent, name, "HEAD"))
                    shutil.rmtree(os.path.join(parent, name))


def _in_cache(stack: ExitStack, store: Store, common: str) -> str:
    parent = os.path.join(store.outside.cache, "worktrees")
    os.makedirs(parent, 0o700, exist_ok=True)
    _remove_old(parent, store.now())
    folder = os.path.join(parent, f"{git_folders.key(common)}-{git_folders.checksum(common)}")
    fcntl.flock(stack.enter_context(open(f"{folder}.lock", "ab")), fcntl.LOCK_SH)  # noqa: SIM115
    return folder


@contextmanager
def opened(store: Store, repository: Repository, *, is_callers_own: bool = False) -> Iterator[Shadow]:
    """Sandboxes can write the temporary folder, so it is used only where git has the caller's own rights."""
    with ExitStack() as stack:
        try:
            folder = _in_cache(stack, store, repository.common)
        except OSError as error:
            if not is_callers_own:
                problem = f"cannot write {store.outside.cache}: {error.strerror}"
                raise DiaError("E_IO", problem, "Make it writable.") from None
            import tempfile

            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dia-"))
        if not os.path.exists(os.path.join(folder, "HEAD")):
            _make(folder, repository)
        yield Shadow(folder, repository)
