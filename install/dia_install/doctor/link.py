"""Whether this machine reaches the others. It goes by what the uplink last met, and connects to nothing."""

import os
from collections.abc import Iterator
from importlib.util import find_spec

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import plural, shorten
from dia.core.store.store import Store
from dia.link import settings, status
from dia.link.hub import on_demand, record
from dia.link.settings import Settings
from dia.live.linking import own_folder
from dia_adapters.setup.needs import Finding
from dia_install.doctor.model import Check

_LIBRARIES = {"nats": "nats-py", "nkeys": "nkeys", "nacl": "pynacl"}


def is_wanted(store: Store) -> bool:
    return store.is_linked() or own_folder(store).stat((), "settings.json") is not None


def _of_programs(store: Store, link: Settings) -> Iterator[Finding]:
    if (ssh := link["ssh"]) and not os.access(ssh["program"], os.X_OK):
        cure = f"Install OpenSSH's client. Then run: dia link add {ssh['destination']}"
        yield Finding(f"{ssh['program']} is missing.", cure, broken=True)
    if link["route"] == "here":
        try:
            on_demand.find_program(record.required(store)["program"])
        except DiaError as error:
            yield Finding(f"{error.message}.", error.hint or "", broken=True)


def _of_log(store: Store) -> Iterator[Finding]:
    folder = own_folder(store)
    last = (folder.read((), settings.LOG) or b"").decode(errors="replace").strip().rpartition("\n")[2]
    when, _, problem = last.partition(" ")
    if times.is_instant(when) and store.now() - times.instant(when) < times.DAY:
        cure = f"See {folder.path((), settings.LOG)}, and delete it once that is mended."
        yield Finding(f"The uplink noted {times.age(when, store.now())}: {shorten(problem, 300)}", cure)


def check(store: Store) -> Check:
    if (link := settings.load(store)) is None:
        cure = "Run `dia link remove`, and then link it again."
        return Check("link", "", [Finding("The store is linked, and its keys are gone.", cure, broken=True)])
    if missing := [package for module, package in _LIBRARIES.items() if find_spec(module) is None]:
        cure = "Run `dia link status`, which prints the command that installs the extra dia-collab[link]."
        return Check("link", "", [Finding(f"The link needs {', '.join(missing)}.", cure, broken=True)])
    found, findings = status.of(store), list(_of_programs(store, link))
    if not store.is_linked():
        findings.append(
            Finding("The store has lost its part of the link.", "Run: dia link sync", broken=True)
        )
    if trouble := found["trouble"]:
        findings.append(Finding(f"The last connection failed: {trouble['problem']}.", trouble["cure"]))
    elif not found["running"] and (queued := sum(each["queued"] for each in found["machines"])):
        findings.append(
            Finding(f"No uplink runs, and {plural(queued, 'message')} cannot leave.", "Run: dia link sync")
        )
    for machine in found["machines"]:
        # Not to trust a teammate is no fault, until mail waits.
        if machine["obstacle"] and (machine["trusted"] or machine["queued"] or machine["held"]):
            problem, _, cure = machine["obstacle"].partition(". ")
            findings.append(Finding(f"Mail waits, since {problem}.", cure))
    online = sum(machine["online"] for machine in found["machines"])
    detail = f"{link['machine']}; {plural(len(found['machines']), 'other machine')}, {online} online"
    return Check("link", detail, [*findings, *_of_log(store)])
