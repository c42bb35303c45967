"""The agents that dia knows of: its own short list, and the ACP registry as it was last read."""

from typing import Any, TypedDict
from urllib.parse import urlsplit

import orjson

from dia import __version__
from dia.agents import launches
from dia.core.base.errors import DiaError
from dia.core.store.store import BOM, Store
from dia_adapters import HOSTS
from dia_adapters.launching import LAUNCHING
from dia_cli.agents import planning, specs
from dia_cli.agents.specs import Spec

URL = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
LARGEST = 8 << 20
PATIENCE = 20

# The npm package of each host that has one with ACP in it.
_PACKAGES = {
    "opencode": "opencode-ai",
    "kilo": "@kilocode/cli",
    "copilot": "@github/copilot",
    "qwen": "@qwen-code/qwen-code",
    "gemini": "@google/gemini-cli",
    "cline": "cline",
    "kimi": "@moonshot-ai/kimi-code",
}
# Programs that speak ACP for a host which does not.
_GO_BETWEENS = {
    "claude-code-acp": ("Claude Code over ACP", "@zed-industries/claude-code-acp", "claude"),
    "codex-acp": ("Codex over ACP", "@zed-industries/codex-acp", "codex"),
}


class Snapshot(TypedDict):
    # The server's own headers.
    date: str | None
    etag: str | None


class _Kept(Snapshot):
    url: str
    agents: list[Spec]


def _kept(store: Store) -> _Kept | None:
    return launches.records(store).load_derived(launches.FOLDER, "registry", _Kept, LARGEST)


def snapshot(store: Store) -> Snapshot:
    kept = _kept(store)
    return Snapshot(date=kept["date"] if kept else None, etag=kept["etag"] if kept else None)


def _own_list() -> list[tuple[str, str, tuple[str, ...], tuple[str, ...], str | None, str]]:
    """Each one's id, name, programs, arguments and package, and the program to log in with."""
    hosts = [
        (
            key,
            HOSTS[key].title if key in HOSTS else key,
            host.programs,
            host.acp or (),
            _PACKAGES.get(key),
            key,
        )
        for key, host in LAUNCHING.items()
    ]
    return [
        *hosts,
        *((key, name, (key,), (), package, host) for key, (name, package, host) in _GO_BETWEENS.items()),
    ]


def _login(program: str) -> str:
    return f"It uses the login or the key of {program}."


def detected() -> list[Spec]:
    """No program is run."""
    return [
        specs.made(name, program, list(args), None, "detected", id=key, login=_login(host))
        for key, name, programs, args, _, host in _own_list()
        if (program := next((each for each in programs if planning.program_of([each])), None))
    ]


def known(store: Store) -> list[Spec]:
    own = [
        specs.made(name, "npx", [package, *args], None, "registry", id=key, login=_login(host))
        for key, name, _, args, package, host in _own_list()
        if package
    ]
    kept = _kept(store)
    by_id = {spec["id"]: spec for spec in (*own, *(kept["agents"] if kept else ()))}
    return [by_id[key] for key in sorted(by_id)]


def _fetch(url: str, etag: str | None) -> tuple[Any, bytes | None]:
    """The headers, and the body unless it has not changed."""
    from http.client import HTTPException
    from urllib import error, request

    headers = {"User-Agent": f"dia/{__version__}", **({"If-None-Match": etag} if etag else {})}
    try:
        if urlsplit(url).scheme not in ("http", "https"):
            raise DiaError(
                "E_USAGE", "--refresh takes an http or https URL", "Leave it out for the public registry."
            )
        with request.urlopen(request.Request(url, headers=headers), timeout=PATIENCE) as response:
            return response.headers, response.read(LARGEST + 1)
    except error.HTTPError as failure:
        if failure.code == 304 and etag:
            return failure.headers, None
        raise _unread(f"the server answered {failure.code}") from None
    except (OSError, HTTPException, ValueError) as failure:
        # The text of a ValueError would quote the URL, which may hold a password.
        raise _unread(
            str(getattr(failure, "reason", failure))
            if isinstance(failure, OSError)
            else type(failure).__name__
        ) from None


def _unread(reason: str) -> DiaError:
    return DiaError("E_SOURCE", f"the registry could not be read: {reason}", "The catalogue is as it was.")


def _agents(store: Store, body: bytes) -> list[Spec]:
    if len(body) > LARGEST:
        raise _unread(f"it is over {LARGEST >> 20} MiB")
    try:
        entries = orjson.loads(body.removeprefix(BOM))["agents"]
    except ValueError, KeyError, TypeError:
        entries = None
    if not isinstance(entries, list):
        raise _unread("it is no JSON with a list of agents")
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(specs.from_registry(entry, "registry"))
        except DiaError as error:
            store.note(f"The registry's entry {number} is left out: {error.message}")
    return found


def refresh(store: Store, url: str) -> None:
    kept = _kept(store)
    same = kept if kept and kept["url"] == url else None
    headers, body = _fetch(url, same["etag"] if same else None)
    earlier = same if body is None else None
    now = _Kept(
        url=url,
        date=headers["Date"],
        etag=headers["ETag"] or (earlier["etag"] if earlier else None),
        agents=earlier["agents"] if earlier else _agents(store, body or b""),
    )
    launches.records(store).save_derived(launches.FOLDER, "registry", now)
