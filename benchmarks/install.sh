#!/bin/sh
# Installs hcom, and dia from this checkout as users get it, into .bench/venv. What is current is left alone.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
venv=$checkout/.bench/venv
peer=hcom==0.7.31
cd "$checkout"

sources=$(
    find pyproject.toml bridge adapters/dia_adapters install/dia_install cli kits \
        -name __pycache__ -prune -o -type f -exec cksum {} + | sort | cksum
)
dependencies="$peer link $(cksum <pyproject.toml)"

if [ "$(cat "$venv/dependencies" 2>/dev/null)" != "$dependencies" ]; then
    echo "installing $venv"
    "${PYTHON:-python3}" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --compile "$peer" ".[link]"
elif [ "$(cat "$venv/sources" 2>/dev/null)" != "$sources" ]; then
    echo "reinstalling dia in $venv"
    "$venv/bin/pip" install --quiet --compile --force-reinstall --no-deps .
fi
echo "$dependencies" >"$venv/dependencies"
echo "$sources" >"$venv/sources"
