"""What `dia wt adopt` records. It names a program, so it lies in dia's config folder and not in the store."""

import os
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.sessions import git_folders
from dia.core.store.files import read_regular
from dia.core.store.store import Store, decode

# A script in the git folder, which the pre-commit hook runs.
GUARD = "dia-guard"
GUARD_LINE = f'guard="$(git rev-parse --git-common-dir)/{GUARD}"; [ ! -f "$guard" ] || sh "$guard" || exit 1'


class Settings(TypedDict):
    repository: str
    check: str | None


def folder(store: Store) -> str:
    return os.path.join(store.outside.config, "repositories")


def path(store: Store, common: str) -> str:
    return os.path.join(folder(store), f"{git_folders.local_scope(common).removeprefix('local:')}.json")


def recorded_check(store: Store, common: str) -> str | None:
    """A record that cannot be read raises, or a landing would go unchecked."""
    file = path(store, common)
    try:
        return decode(read_regular(os.path.realpath(file)), Settings, file)["check"]
    except FileNotFoundError:
        return None
    except OSError, DiaError:
        raise DiaError(
            "E_GATE", f"cannot read the recorded check in {file}", "Record it again: dia wt adopt --check CMD"
        ) from None
