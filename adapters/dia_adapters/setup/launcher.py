"""The one script through which plugins and hooks reach dia.

Hosts' background services keep a stale environment, so the interpreter and the store are written in.
When dia moves, only this file changes, and no host asks for its hooks to be approved again.
"""

from pathlib import Path
from shlex import quote

from dia_adapters.setup.needs import File, Places


def launcher_path(places: Places) -> Path:
    return places.data / "bin" / "dia"


def launcher(places: Places) -> File:
    # -I: a project's own files and PYTHON* variables must not get to run code outside the sandbox.
    script = f"""#!/bin/sh
# Written by `dia collab enable`.
export DIA_ROOT={quote(str(places.root))} DIA_LOG={quote(str(places.log))}
export DIA_DATA={quote(str(places.data))} DIA_CONFIG={quote(str(places.config))}
export DIA_CACHE={quote(str(places.cache))}
exec {quote(str(places.python))} -I -m dia_cli "$@"
"""
    return File(launcher_path(places), script.encode(), executable=True)
