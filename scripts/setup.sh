#!/bin/sh
# Installs the Debian packages that a job needs and that are missing. Uses sudo for nothing else.
# usage: setup.sh build|demo|package|test|windows|static|wine
set -eu
cd "$(dirname "$0")/.."

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_missing() {
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing:$missing"
    # The tests run these daemons inside their own namespaces; a package must not start one on the real network.
    # Runlevel 1 stops that under sysvinit, and SYSTEMD_OFFLINE under systemd.
    as_root apt-get -qq update
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 SYSTEMD_OFFLINE=1 \
        apt-get -qq install --no-install-recommends $missing >/dev/null
    for unit in coturn miniupnpd minetest-server kcptun ssh; do
        case "$missing " in
        *" $unit "* | *" open$unit-server "*) as_root systemctl --root=/ disable "$unit" >/dev/null 2>&1 || true ;;
        esac
    done
}

# Debian 12 has ngtcp2 0.12, whose BBR fills the queue. The backports' static libraries go into build/,
# through a private apt state, so that the system's sources stay as they are.
fetch_ngtcp2() {
    prefix=$PWD/build/ngtcp2
    if [ -d "$prefix" ] || pkg-config --atleast-version=1.11 libngtcp2_crypto_gnutls; then return 0; fi
    if dpkg --compare-versions "$(apt-cache policy libngtcp2-dev | sed -n 's/ *Candidate: //p')" ge 1.11; then
        install_missing libngtcp2-dev libngtcp2-crypto-gnutls-dev
        return 0
    fi
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $suite" | head -n 1)
    state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$state/none" build
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite-backports main" \
        >"$state/sources.list"
    set -- -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none" \
        -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)"
    if (cd "$state" && apt-get "$@" update &&
        apt-get "$@" -t "$suite-backports" download libngtcp2-dev libngtcp2-crypto-gnutls-dev); then
        for deb in "$state"/*.deb; do dpkg -x "$deb" "$prefix.new"; done
        mv "$prefix.new" "$prefix"
    else
        echo "No backport of ngtcp2 was found; CMake will fetch its source."
    fi
    rm -rf "$state"
}

# A second implementation of the DHT, for the tests.
fetch_bittorrent_dht() {
    [ ! -d build/npm/node_modules/bittorrent-dht ] || return 0
    command -v npm >/dev/null || install_missing npm
    mkdir -p build/npm
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix build/npm bittorrent-dht@11.0.12
}

packages() { sed 's/#.*//' "scripts/packages-$1.txt"; }

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: install the equivalents of scripts/packages-*.txt yourself."
    exit 0
fi
# shellcheck disable=SC2046
case ${1:-} in
build) install_missing $(packages build) ;;
demo)
    install_missing python3 python3-libtorrent iproute2 nftables util-linux \
        minetest-server minetest openttd openttd-opengfx freeciv-server freeciv-client-sdl
    ;;
package) install_missing dpkg-dev file ;;
test) install_missing $(packages build) $(packages test) && fetch_bittorrent_dht ;;
windows) install_missing $(packages cross) gcc-mingw-w64-x86-64-posix nsis zip ;;
static) install_missing $(packages cross) musl-tools ;;
wine) install_missing wine64 unzip ;;
*) echo "usage: $0 build|demo|package|test|windows|static|wine" >&2 && exit 2 ;;
esac
case $1 in windows | static | wine) ;; *) fetch_ngtcp2 ;; esac
