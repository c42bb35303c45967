"""The doctor's check of what starting agents needs. It runs no agent."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from dia.core.store.store import Store
from dia_adapters.setup.needs import Finding
from dia_cli.agents import added, planning
from dia_cli.agents.specs import Spec
from dia_install.doctor.model import Check


def _findings(store: Store, spec: Spec) -> Iterator[Finding]:
    name, login = spec["id"], added.login(store, spec["id"])
    if not planning.program_of([spec["command"]]):
        cure = spec["install"] or f"Install it, or run: dia agent remove {name}"
        yield Finding(f"The agent {name} needs {spec['command']}, which is missing.", cure)
    elif login["login_state"] == "required":
        ways = "; ".join(each["description"] or each["name"] for each in login["auth_methods"])
        cure = f"Log in to it{ways and f' ({ways})'}, then run: dia start {name} --headless"
        yield Finding(f"The agent {name} needed a login when it last started.", cure)


def check(store: Store) -> Check:
    """Neither tmux nor the extra is a fault to lack, since an agent also starts without them."""
    specs = added.load(store)
    facts = [
        "in tmux windows" if shutil.which("tmux") else "no tmux, so no windows",
        "headless" if find_spec("acp") else "no extra acp, so none headless",
        f"{len(specs)} added",
    ]
    return Check("agents", "; ".join(facts), [each for spec in specs for each in _findings(store, spec)])
