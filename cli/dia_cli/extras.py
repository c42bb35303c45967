"""Commands whose libraries are optional."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec

from dia.core.base.errors import DiaError


def require(extra: str, module: str) -> None:
    """Refuses in one line. It names the libraries, since dia itself may have come from a checkout."""
    if find_spec(module) is not None:
        return
    declared = (line.partition(";") for line in requires("dia-collab") or ())
    wanted = [name.strip() for name, _, marker in declared if marker.replace('"', "'").endswith(f"'{extra}'")]
    if find_spec("pip"):
        install = [sys.executable, "-m", "pip", "install", *wanted]
    else:
        install = ["uv", "pip", "install", "--python", sys.executable, *wanted]
    raise DiaError("E_EXTRA", f"this needs the extra dia-collab[{extra}]. Install it: {shlex.join(install)}")
