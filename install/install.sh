#!/bin/sh
# Installs dia from this checkout into an environment of its own, and links it onto the PATH.
#   PYTHON       the Python to use (3.14 or newer)
#   DIA_VENV     where the environment goes (default: ~/.local/share/dia-venv)
#   DIA_BIN_DIR  where the link goes (default: ~/.local/bin)
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=${DIA_VENV:-${XDG_DATA_HOME:-$HOME/.local/share}/dia-venv}
bin=${DIA_BIN_DIR:-$HOME/.local/bin}
venv=${venv%/}
case $venv in /*) ;; *) venv=$PWD/$venv ;; esac
dia=$venv/bin/dia
replaced=

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit 1
}

is_new_enough() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null
}

find_python() {
    # 3.14 comes first, since pip finds a wheel of orjson for it on every system.
    if [ -n "${PYTHON:-}" ]; then set -- "$PYTHON"; else set -- python3.14 python3 python3.15; fi
    for python; do
        is_new_enough "$python" && return
    done
    fail "dia needs Python 3.14 or newer. Install it, or name it in PYTHON."
}

make_environment() {
    if [ -d "$venv" ] && [ ! -e "$venv/pyvenv.cfg" ] && [ -n "$(ls -A "$venv")" ]; then
        fail "$venv holds other files. Name another folder in DIA_VENV."
    fi
    # An environment that works is upgraded in place, since running sessions use it.
    is_new_enough "$venv/bin/python" && "$venv/bin/python" -m pip --version >/dev/null 2>&1 && return
    if [ -e "$venv/pyvenv.cfg" ]; then
        # The dia that it holds comes back if the new one cannot be installed.
        replaced=$venv.$$
        mv "$venv" "$replaced"
        trap 'rm -rf "$venv"; mv "$replaced" "$venv"' EXIT
        trap 'exit 1' HUP INT TERM
    fi
    "$python" -m venv "$venv" ||
        fail "$python cannot make an environment. On Debian and Ubuntu, install python3-venv."
}

link() {
    if [ -L "$bin/dia" ] && [ "$(readlink "$bin/dia")" = "$dia" ]; then
        :
    elif [ -e "$bin/dia" ] || [ -L "$bin/dia" ]; then
        printf '%s is another program, and stays. This dia is %s\n' "$bin/dia" "$dia"
        printf 'Agents call it by name: run this again with DIA_BIN_DIR set to a folder earlier on the PATH.\n'
        return
    else
        mkdir -p "$bin"
        ln -s "$dia" "$bin/dia"
    fi
    found=$(command -v dia || true)
    [ "$found" -ef "$dia" ] && return
    [ -z "$found" ] || printf '%s is another program, and comes first on the PATH.\n' "$found"
    printf 'Add this line to your shell profile:\n  export PATH="%s:$PATH"\n' "$bin"
}

find_python
printf 'Installing dia into %s\n' "$venv"
make_environment
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check "${checkout}[acp,board,link,notify]" ||
    fail "pip could not install dia; its reason is above."
trap - EXIT
[ -z "$replaced" ] || rm -rf "$replaced"
"$dia" demo </dev/null || fail "the demo failed. For the cause, run: $dia doctor"
echo
link

if [ -t 0 ] && [ -t 2 ]; then
    # It shows its plan and asks. Saying no is no failure of the installation.
    "$dia" collab enable || printf 'To connect your coding agents later, run: dia collab enable\n'
else
    printf 'To connect your coding agents, run: dia collab enable\n'
fi
