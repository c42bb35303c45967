"""`dia link`."""

import os
from contextlib import suppress

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.sessions import peers
from dia.core.store import outbox
from dia.core.store.store import Store
from dia.link import joining, keys, settings, ssh, status
from dia.link.status import Link
from dia.live import linking
from dia.live.linking import Synced
from dia_cli.link import given

_PATIENCE_SECONDS = 30
_NOT_LINKED = "This machine is not linked. `dia link add HOST` links another of your own."


def _table(found: Link) -> list[str]:
    rows = [
        (
            each["name"],
            "online" if each["online"] else "away",
            str(each["sessions"]),
            str(each["queued"]),
            str(each["held"]),
            "yes" if each["trusted"] else "no",
            each["fingerprint"],
        )
        for each in found["machines"]
    ]
    header = ("MACHINE", "STATE", "SESSIONS", "QUEUED", "HELD", "TRUSTED", "FINGERPRINT")
    waiting = (each for each in found["machines"] if each["trusted"] or each["queued"] or each["held"])
    obstacles = [f"Mail waits: {each['obstacle']}" for each in waiting if each["obstacle"]]
    return display.columns([header, *rows]) + obstacles if rows else []


def _render(found: Link) -> str:
    if found["machine"] is None:
        return _NOT_LINKED
    hub = f"its hub is {', '.join(found['hub'])}" if found["hub"] else "is the hub"
    state = "connected" if found["connected"] else "not connected"
    lines = [f"This machine is {found['machine']} ({found['fingerprint']}), and {hub}: {state}."]
    if trouble := found["trouble"]:
        lines += [f"Why: {trouble['problem']}.", trouble["cure"]]
        if found["route"] == "tls":
            lines.append(f"Its card: {found['card']}")
    lines += _table(found)
    if found["queued_tasks"]:
        lines.append(f"Queued: {plural(found['queued_tasks'], 'change')} to tasks.")
    exceptions = ", ".join(scope for scope, is_on in found["shared"].items() if is_on != found["shares_all"])
    if found["shares_all"]:
        lines.append(
            f"Shared: every repository with a remote{f', except {exceptions}' if exceptions else ''}."
        )
    else:
        lines.append(f"Shared: {exceptions or 'nothing; `dia link share` shares a repository'}.")
    return "\n".join(lines)


def _output(call: Call, lead: str = "") -> Output[Link]:
    found = status.of(call.store)
    return Output(found, lambda: "\n".join(filter(None, (lead, _render(found)))))


def _sync(call: Call, seconds: float = _PATIENCE_SECONDS) -> Synced:
    """The uplink reads the settings again, too."""
    call.held.callback(os.close, linking.use(call.store))
    return linking.sync(call.store, seconds)


def _sync_or_refuse(call: Call, seconds: float = _PATIENCE_SECONDS) -> None:
    synced = _sync(call, seconds)
    if synced["problem"]:
        raise DiaError("E_OFFLINE", synced["problem"], synced["cure"])


def _remember_agent(call: Call) -> None:
    """After a new login, the SSH agent has another socket."""
    route, agent = settings.required(call.store)["ssh"], os.environ.get("SSH_AUTH_SOCK")
    if route and agent and agent != route["agent"] and call.may("oversight"):
        with settings.editing(call.store) as link:
            link["ssh"] = route | {"agent": agent}


def _wait_for_roster(store: Store, machine: str) -> None:
    for _ in outbox.looks(_PATIENCE_SECONDS):
        if machine in peers.state(store)["online"] and linking.own_folder(store).stat(
            settings.ROSTERS, machine
        ):
            return


def add(
    call: Call, *, host: str, name: str | None = None, hub_name: str | None = None, dia: str | None = None
) -> Output[Link]:
    given.require_libraries()
    link = joining.add(call.store, host, name, hub_name, dia)
    _sync_or_refuse(call)
    _wait_for_roster(call.store, link["hub"] or "")
    return _output(
        call, f"Linked. `dia who` lists both machines' sessions, and @HANDLE@{link['hub']} is an address."
    )


def join(call: Call, *, urls: list[str], name: str, ca: str | None = None) -> Output[Link]:
    given.require_libraries()
    link = settings.load(call.store) or joining.blank(name, "tls")
    if (link["route"], link["machine"]) != ("tls", name):
        raise joining.already_linked(link)
    if not (servers := given.urls(urls)):
        raise DiaError("E_USAGE", "there is no URL", "Give tls://HOST or tls://HOST:PORT.")
    link["urls"], link["authority"] = (
        servers,
        given.authority(given.path(call.cwd, ca)) if ca else link["authority"],
    )
    settings.save(call.store, link)
    found = status.of(call.store)
    lines = (
        f"This machine is {name}, with the fingerprint {found['fingerprint']}. The operator adds it with:",
        f"  dia hub add {found['card']}",
        "Then run `dia link share` in each team repository, and `dia link trust NAME` for each teammate.",
    )
    return Output(found, lambda: "\n".join(lines))


def share(call: Call, *, undo: bool = False) -> Output[Link]:
    given.require_libraries()
    scopes = [scope for scope in sorted(call.repo.names) if peers.is_shared(scope, {}, True)]
    if not peers.is_shared(call.repo.scope, {}, True):
        problem = "this folder is in no repository with a remote, by which other machines would know it"
        raise DiaError("E_LINK", problem, "Run it in a clone, or first: git remote add origin URL")
    with settings.editing(call.store) as link:
        # Its relatives, such as the repository that it was forked from, are not shared with it.
        link["shared"] |= dict.fromkeys(scopes if undo else [call.repo.scope], not undo)
    _sync(call)
    return _output(call, f"{call.repo.scope} is {'no longer ' if undo else ''}shared.")


def trust(call: Call, *, name: str, fingerprint: str | None = None, undo: bool = False) -> Output[Link]:
    given.require_libraries()
    own = settings.required(call.store)["machine"]
    synced = _sync(call)
    if (member := settings.members(call.store).get(name)) is None or name == own:
        if synced["problem"]:
            raise DiaError("E_OFFLINE", synced["problem"], synced["cure"])
        raise DiaError(
            "E_NOT_FOUND", f"the hub has no other machine {name[:60]}", "`dia link status` lists them."
        )
    actual = keys.fingerprint(member["key"])
    if fingerprint is not None and fingerprint.strip().lower() != actual:
        hint = "Ask its owner for the one that `dia link status` shows there. Nothing was changed."
        raise DiaError("E_LINK", f"the key of {name} has another fingerprint: {actual}", hint)
    with settings.editing(call.store) as link:
        link["trusted"][name] = None if undo else member["key"]
    _sync(call)
    return _output(call, f"{name} ({actual}) is {'no longer ' if undo else ''}trusted.")


def sync(call: Call, *, timeout: str) -> Output[Link]:
    given.require_libraries()
    now = call.store.now()
    seconds = times.parse_time("--timeout", timeout, now) - now
    settings.tell_store(call.store, settings.required(call.store))
    _remember_agent(call)
    _sync_or_refuse(call, seconds)
    output = _output(call)
    output.exit_code = int(any(each["queued"] and each["obstacle"] for each in output.value["machines"]))
    return output


def show(call: Call) -> Output[Link]:
    if settings.load(call.store):
        given.require_libraries()
        with suppress(DiaError, OSError):
            _remember_agent(call)
            if call.store.is_linked() and not peers.state(call.store)["connected"]:
                _sync(call, linking.FIRST_NEWS_SECONDS)
    return _output(call)


def remove(call: Call, *, name: str | None = None) -> Output[Link]:
    given.require_libraries()
    store = call.store
    link = settings.load(store) if store.is_linked() else settings.required(store)
    if link and link["route"] == "here":
        joining.expel(store, name or link["machine"])
        if store.is_linked():
            _sync(call)
        return _output(call, "Removed.")
    route = link and link["ssh"]
    if link and name not in (None, link["machine"], link["hub"], route and route["destination"]):
        hint = f"On the hub: `dia hub remove {name}`. To stop its mail here: `dia link trust {name} --undo`."
        raise DiaError("E_LINK", f"{name} is neither this machine nor its hub", hint)
    lead = "Removed."
    if link:
        with linking.using(store):
            linking.sync(store, linking.FIRST_NEWS_SECONDS)
        lead = f"Removed here. To finish, run on the hub: dia hub remove {link['machine']}"
    joining.leave(store)
    if link and route:
        with suppress(DiaError):
            ssh.run(route, "hub", "remove", link["machine"])
            lead = "Removed."
    return _output(call, lead)
