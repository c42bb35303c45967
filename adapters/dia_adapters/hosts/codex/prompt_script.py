"""The hook of a prompt: the other end of `relay`. It is a file, since Codex's shell may be fish."""

from pathlib import Path
from shlex import quote

from dia.live.notices import FIXED_WAKE
from dia_adapters.hooks.hook_commands import dia
from dia_adapters.hosts.codex import relay
from dia_adapters.setup.needs import File, Places


def path(places: Places) -> Path:
    return places.data / relay.FOLDER / "prompt"


def script(places: Places) -> File:
    # Quotes inside a JSON string are escaped, so no text in a prompt can match these patterns.
    text = f"""#!/bin/sh
# Written by `dia collab enable`.
export DIA_INPUT_START=
for pipe in {quote(str(places.data / relay.FOLDER))}/*{relay.SUFFIX}; do
    test -p "$pipe" || continue
    # One read, since the input may stay open.
    : "${{DIA_INPUT_START:=$(dd bs=4096 count=1 2>/dev/null)}}"
    name=${{pipe##*/}}
    case $DIA_INPUT_START in *'"agent_id":"'*) break ;; esac
    case $DIA_INPUT_START in *{quote(f'"prompt":"{FIXED_WAKE}"')}*) ;; *) break ;; esac
    case $DIA_INPUT_START in *'"session_id":"'"${{name%{relay.SUFFIX}}}"'"'*) ;; *) continue ;; esac
    # With a writer of our own for a moment, opening cannot block on a watcher that has died.
    (
        exec 3<>"$pipe" 4<"$pipe" 3>&-
        IFS= read -r answer <&4 && test -n "$answer" && printf '%s\\n' "$answer"
    ) && exit
done
exec {dia(places, "hook", "codex")}
"""
    return File(path(places), text.encode(), executable=True)
