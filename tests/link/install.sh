#!/bin/sh
# Puts nats-server 2.10 or newer into .hosts/nats/. Debian 12's own is too old, so this unpacks the package of
# Debian 13 without installing it, or else takes conda-forge's build. One that is there already is left alone.
set -eu

folder=$(cd "$(dirname "$0")/../.." && pwd)/.hosts/nats
server=$folder/nats-server
[ -x "$server" ] && exit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

apt_from_scratch() {
    apt-get -qq -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch/cache" \
        -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" "$@"
}

from_debian() {
    mkdir -p "$scratch/lists/partial" "$scratch/cache" &&
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" \
            >"$scratch/sources.list" &&
        apt_from_scratch update &&
        (cd "$scratch" && apt_from_scratch download nats-server/trixie) &&
        dpkg -x "$scratch"/nats-server_*.deb "$scratch/unpacked"
}

from_conda_forge() {
    micromamba create --quiet --yes --prefix "$scratch/unpacked" --override-channels -c conda-forge 'nats-server>=2.10'
}

echo "installing nats-server"
from_debian || from_conda_forge
mkdir -p "$folder"
cp "$(find "$scratch/unpacked" -type f -path '*bin/nats-server')" "$server.new"
"$server.new" --version
mv "$server.new" "$server"
