"""Reads an agent's spec: a command line, an `agent_servers` block, or the registry's `agent.json`.

No refusal quotes the text, since a secret may stand anywhere in it.
"""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.text import check_length, one_line, shorten
from dia_install.configs import jsonc

Source = Literal["registry", "detected", "pasted"]
Pinned = Literal["exact", "floating", "unknown"]

LONGEST = 100_000
_ID = r"[a-z0-9][a-z0-9._-]{0,63}"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_RUNNERS = {
    "npx": 1,
    "bunx": 1,
    "pnpx": 1,
    "uvx": 1,
    "pnpm dlx": 2,
    "yarn dlx": 2,
    "pipx run": 2,
    "npm exec": 2,
}
_NAMES_PACKAGE = ("-p", "--package", "--from", "--spec")
_TAKES_VALUE = ("--registry", "--python", "--with", "--index", "--index-url", "--cache")


class Spec(TypedDict):
    id: str
    name: str
    source: Source
    command: str
    args: list[str]
    env: dict[str, str]
    version: str | None
    licence: str | None
    login: str | None
    # Where to get a program that dia does not download.
    install: str | None


class Offer(TypedDict):
    id: str
    name: str
    source: Source
    launch_preview: str
    version: str | None
    pinned: Pinned
    licence: str | None
    env_names: list[str]
    login: str | None
    install: str | None
    spec_digest: str


def _refusal(problem: str, hint: str | None = None) -> DiaError:
    return DiaError(
        "E_SPEC", problem, hint or "Give one command line, an agent_servers block or an agent.json."
    )


def _package(words: Sequence[str]) -> str | None:
    """What a runner such as npx would fetch."""
    named = [os.path.basename(words[0]), *words[1:]]
    length = _RUNNERS.get(named[0]) or _RUNNERS.get(" ".join(named[:2]))
    rest = iter(named[length:] if length else ())
    for word in rest:
        flag, _, value = word.partition("=")
        if flag in _NAMES_PACKAGE and (flag != "-p" or named[0] != "uvx"):
            return value or next(rest, None)
        if word in (*_TAKES_VALUE, "-p"):
            next(rest, None)
        elif not word.startswith("-"):
            return word
    return None


def _pin(words: Sequence[str]) -> tuple[Pinned, str | None]:
    package = _package(words)
    if package is None or re.match(r"[./~]|[\w+]+:", package):
        return "unknown", None
    # To npm, `1.2` is a range.
    exact = re.fullmatch(r".+?(?:@v?(\d+\.\d+\.\d+(?:[-+a-z.][\w.+-]*)?)|==(\d[\w.!+]*))", package)
    return ("exact", exact[1] or exact[2]) if exact else ("floating", None)


def offer(spec: Spec) -> Offer:
    words = [spec["command"], *spec["args"]]
    pinned, version = _pin(words)
    whole = orjson.dumps([spec["id"], words, spec["env"]], option=orjson.OPT_SORT_KEYS)
    return Offer(
        id=spec["id"],
        name=spec["name"],
        source=spec["source"],
        launch_preview=" ".join(
            w if re.fullmatch(r'[^\s"]+', w) else orjson.dumps(w).decode() for w in words
        ),
        version=version or spec["version"],
        pinned=pinned,
        licence=spec["licence"],
        env_names=sorted(spec["env"]),
        login=spec["login"],
        install=spec["install"],
        spec_digest=hashlib.sha256(whole).hexdigest(),
    )


def _text(value: object) -> str | None:
    return shorten(one_line(value), 300) if isinstance(value, str) and value.strip() else None


def _variables(env: Any) -> dict[str, str]:
    if not isinstance(env, dict) or not all(re.fullmatch(_VARIABLE, name) for name in env):
        raise _refusal("env is not a table of variables")
    values = {name: orjson.dumps(v).decode() if isinstance(v, int | float) else v for name, v in env.items()}
    if not all(
        isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value) for value in values.values()
    ):
        raise _refusal("a value in env is not text")
    return values


def made(name: str, command: Any, args: Any, env: Any, source: Source, **facts: object) -> Spec:
    """Every way in ends here."""
    if not (isinstance(command, str) and command.strip()):
        raise _refusal("it names no command")
    if not isinstance(args := args or [], list) or not all(isinstance(word, str) for word in args):
        raise _refusal("args is not a list of strings")
    words, variables = [command, *args], _variables(env or {})
    if not all(word.isprintable() for word in words):
        raise _refusal("the command line holds a character that cannot be shown")
    # `NAME=value program` and `env NAME=value program` would put a value in the preview.
    if os.path.basename(words[0]) == "env" and words[1:] and not words[1].startswith("-"):
        words.pop(0)
    while words and (assignment := re.fullmatch(f"({_VARIABLE})=(.*)", words[0])):
        variables[assignment[1]] = assignment[2]
        words.pop(0)
    if not (words and words[0]):
        raise _refusal("it names no command")
    if "/" in words[0] and not words[0].startswith(("/", "~/")):
        raise _refusal(
            "the command is a relative path", "It would be another in each folder. Give it in full."
        )
    name = name or re.sub(r"(?<=.)(@|[=<>~]=).*", "", os.path.basename(_package(words) or words[0]))
    key = re.sub(r"[^a-z0-9._]+", "-", str(facts.get("id") or name).lower()).strip("-._")[:64] or "agent"
    return Spec(
        id=key,
        name=_text(name) or key,
        source=source,
        command=words[0],
        args=words[1:],
        env=variables,
        version=_text(facts.get("version")),
        licence=_text(facts.get("licence")),
        login=_text(facts.get("login")),
        install=_text(facts.get("install")),
    )


def _from_line(line: str) -> Spec:
    if found := re.search("[|&;<>]", line):
        raise _refusal(f"a command line may not hold {found[0]}", "No shell runs it. Put that in a script.")
    line = re.sub(r"\s*\\\n\s*", " ", line.removeprefix("$ "))
    if "\n" in line:
        raise _refusal("that is more than one line")
    if line.count('"') % 2:
        raise _refusal("a double quote is not closed")
    words = [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|[^\s"])+', line)]
    return made("", words[0], words[1:], None, "pasted")


def _platform() -> str:
    return f"{sys.platform}-{platform.machine().replace('arm64', 'aarch64')}"


def from_registry(entry: Any, source: Source) -> Spec:
    ways = entry.get("distribution") if isinstance(entry, dict) else None
    if not (isinstance(ways, dict) and isinstance(entry.get("id"), str)):
        raise _refusal("an agent.json needs an id and a distribution")
    name = _text(entry.get("name")) or entry["id"]
    facts = {"id": entry["id"], "version": entry.get("version"), "licence": entry.get("license")}
    for runner in ("npx", "uvx"):
        if isinstance(way := ways.get(runner), dict):
            if not isinstance(args := way.get("args") or [], list):
                raise _refusal("args is not a list of strings")
            return made(name, runner, [way.get("package"), *args], way.get("env"), source, **facts)
    builds = ways.get("binary")
    if not (isinstance(builds, dict) and builds):
        raise _refusal("its distribution has no npx, uvx or binary")
    way = builds.get(_platform()) or next(iter(builds.values()))
    if not (isinstance(way, dict) and isinstance(way.get("cmd"), str)):
        raise _refusal("its binary names no cmd")
    program = re.split(r"[/\\]", way["cmd"])[-1]
    origin = (
        f"It is in {way.get('archive')}" if _platform() in builds else f"It has no build for {_platform()}"
    )
    install = f"Put {program} on the PATH. {origin}"
    return made(name, program, way.get("args"), way.get("env"), source, install=install, **facts)


def _from_server(name: str, server: Any) -> Spec:
    if not isinstance(server, dict):
        raise _refusal("an entry of agent_servers is not an object")
    if "command" not in server:
        hint = "If it stands for an agent of the registry, add that by its id: dia agent catalog --refresh"
        raise _refusal("that entry names no command", hint)
    # Zed's earlier form.
    if isinstance(inner := server["command"], dict):
        return made(
            name, inner.get("path"), inner.get("args"), inner.get("env") or server.get("env"), "pasted"
        )
    return made(name, server["command"], server.get("args"), server.get("env"), "pasted")


def _json(text: str) -> Any:
    """People copy a member without the braces around it, and with the comma after it."""
    bare = text[jsonc.GAP.match(text).end() :]  # type: ignore[union-attr]
    try:
        return jsonc.parse(text.removesuffix(",") if bare.startswith("{") else f"{{{text}\n}}")
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise _refusal("that is not JSON" + (f" (line {line})" if line else "")) from None


def _from_block(data: Mapping[str, Any], wanted: str | None) -> Spec:
    if "distribution" in data:
        return from_registry(data, "pasted")
    if "command" in data:
        return _from_server("", data)
    servers = data.get("agent_servers", data)
    if not isinstance(servers, dict):
        raise _refusal("agent_servers is not an object")
    runnable = {name: each for name, each in servers.items() if isinstance(each, dict) and "command" in each}
    found = [_from_server(*each) for each in (runnable or ({} if servers is data else servers)).items()]
    chosen = found if len(found) == 1 else [spec for spec in found if wanted in (spec["id"], spec["name"])]
    if not found:
        raise _refusal("it names no agent")
    if len(chosen) != 1:
        hint = f"Choose with --id: {', '.join(spec['id'] for spec in found[:20])}"
        raise _refusal(f"it names {len(found)} agents", hint)
    return chosen[0]


def is_id(text: str) -> bool:
    return re.fullmatch(_ID, text) is not None


def named(spec: Spec, name: str | None) -> Spec:
    if name is not None and is_id(name):
        return spec | {"id": name}
    if name not in (None, spec["name"]):
        raise _refusal("that cannot be an id", "Use up to 64 lower-case letters, digits, dots and dashes.")
    return spec


def parse(text: str, name: str | None = None) -> Spec:
    """`name` chooses among a block's agents, and gives the id."""
    check_length("spec", text, LONGEST)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\u00a0", " ").strip()
    if text.startswith("```"):
        text = text.partition("\n")[2].removesuffix("```").strip()
    if not text:
        raise _refusal("the spec is empty")
    if text.startswith("["):
        raise _refusal("that is a list")
    is_json = re.match(r'\{|//|/\*|"[^"\n]*"\s*:', text)
    return named(_from_block(_json(text) or {}, name) if is_json else _from_line(text), name)
