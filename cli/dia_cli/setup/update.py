"""`dia update`."""

import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.store import config
from dia_cli import kept_code
from dia_cli.setup.places import places_of, survey
from dia_install import apply, collab, hosts
from dia_install.update import source
from dia_install.update.swap import Swap

State = Literal["current", "newer", "updated", "unknown"]
EXIT_CODES: dict[State, int] = {"current": 0, "updated": 0, "newer": 1, "unknown": 3}


class Update(TypedDict):
    state: State
    # In words.
    reason: str
    installed: str | None
    available: str | None
    # The hosts whose adapters are up to date now, and what that step printed.
    adapters: list[str]
    adapter_output: str


def _compare_and_install(call: Call, *, check: bool) -> Update:
    this = distribution("dia-collab")
    origin = source.of(this)
    if not check:
        source.refuse_local_changes(origin)
    with tempfile.TemporaryDirectory(prefix="dia-update-") as scratch:
        offer = source.fetch(origin, this, Path(scratch))
        commit = offer.commit[:8]
        state: State
        if offer.installed == offer.commit:
            state, reason = "current", f"dia is what {origin.name} has ({commit})."
        elif check:
            state, reason = "newer", f"There is a newer dia ({commit}) for {origin.name}. Run: dia update"
        else:
            kept = Path(kept_code.folder())
            kept_code.pin()
            swap = Swap(Path(scratch), places_of(call).env, call.streams.progress)
            swap.install(origin, offer, this, kept_code.PACKAGES, kept)
            state, reason = (
                "updated",
                f"dia is now at {commit}. Running sessions go on with the dia that they had.",
            )
    installed = offer.commit if state == "updated" else offer.installed
    return Update(
        state=state,
        reason=reason,
        installed=installed,
        available=offer.commit,
        adapters=[],
        adapter_output="",
    )


def _refresh_adapters(call: Call, result: Update, *, yes: bool) -> int:
    """The new dia does this, since only it knows what its adapters need. It may ask for consent."""
    inventory = survey(call).inventory
    if not (names := hosts.installed(inventory)):
        return 0
    launcher = inventory.receipts.get(collab.LAUNCHER)
    if launcher and Path(launcher.about["python"]).parent != Path(sys.executable).parent:
        result["adapter_output"] = "Your hosts run another copy of dia. To move them here: dia collab enable"
        return 0
    verb = ["enable"] if config.load(call.store)["enabled"] else ["plugin", "install"]
    words = ["collab", *verb, *(f"--host={name}" for name in names), *(["--yes"] if yes else [])]
    done = subprocess.run([sys.executable, "-P", "-m", "dia_cli", *words], stdout=subprocess.PIPE, text=True)
    result["adapter_output"] = done.stdout.strip()
    if done.returncode:
        result["adapter_output"] += f"\nThe adapters are not up to date yet. Run: dia {' '.join(words)}"
    else:
        result["adapters"] = names
    return int(bool(done.returncode))


def update(call: Call, *, check: bool, yes: bool) -> Output[Update]:
    if check:
        try:
            result = _compare_and_install(call, check=True)
        except DiaError as error:
            # A refusal's exit code would say that there is something newer.
            reason = " ".join(filter(None, (f"Cannot tell: {error.message}.", error.hint)))
            result = Update(
                state="unknown", reason=reason, installed=None, available=None, adapters=[], adapter_output=""
            )
        exit_code = EXIT_CODES[result["state"]]
    else:
        with apply.exclusive(places_of(call)):
            result = _compare_and_install(call, check=False)
        exit_code = _refresh_adapters(call, result, yes=yes)
    return Output(
        result, lambda: f"{result['reason']}\n{result['adapter_output']}".strip(), exit_code=exit_code
    )
