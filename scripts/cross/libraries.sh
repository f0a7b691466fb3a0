#!/bin/bash
# Builds the libraries for a static Porthole from Debian's sources, into CACHE/TARGET. A library is built again only
# when its recipe changes; delete the cache to take newer sources.
# usage: libraries.sh windows|musl CACHE [LIBRARY...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
target=$1 cache=$2
shift 2
prefix=$cache/$target
jobs=${JOBS:-$(nproc)}

case $target in
windows) host=x86_64-w64-mingw32 CC=$host-gcc-posix AR=$host-ar system=Windows ;;
musl) host=$(uname -m)-linux-musl CC=musl-gcc AR=ar system=Linux ;;
*) echo "usage: $0 windows|musl CACHE [LIBRARY...]" >&2 && exit 2 ;;
esac
export CC AR PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig CONFIG_SHELL=/bin/sh
unset MAKEFLAGS CFLAGS CPPFLAGS LDFLAGS

# shellcheck source=scripts/cross/recipes.sh
. "$here/recipes.sh"

unpack() {
    tar -xf "$cache/sources/$1"/*.orig.tar.*z* --strip-components=1
    rm -rf debian
    tar -xf "$cache/sources/$1"/*.debian.tar.*
    [ -f debian/patches/series ] || return 0
    sed 's/#.*//' debian/patches/series | while read -r name _; do
        [ -z "$name" ] || patch -sfp1 <"debian/patches/$name"
    done
}

build() {
    local stamp=$prefix/built/$1 work=$prefix/work/$1 recipe
    recipe=$(declare -f "build_$1" | sha256sum)
    [ "$(cat "$stamp" 2>/dev/null)" != "$recipe" ] || return 0
    rm -rf "$work"
    mkdir -p "$work"
    TIMEFORMAT="Built $1 for $target in %0R s (%0U + %0S s of CPU)"
    # In the background, because a subshell whose status is tested would ignore `set -e`.
    (
        cd "$work"
        unpack "$1" >"$work.log" 2>&1
        time { "build_$1"; } >>"$work.log" 2>&1
        cp debian/copyright "$prefix/licences/$1.txt"
    ) &
    wait $! || { tail -n 30 "$work.log" && echo "Building $1 failed; see $work.log" && exit 1; }
    echo "$recipe" >"$stamp"
    rm -rf "$work" "$work.log"
}

build_each() { for library; do build "$library"; done; }

mkdir -p "$prefix"/{built,include,lib/pkgconfig,licences}
if [ $# != 0 ]; then
    "$here/sources.sh" "$cache/sources" "$@"
    build_each "$@"
    exit
fi
"$here/sources.sh" "$cache/sources" "${in_order[@]}" "${independent[@]}"
system_headers
# Two lanes, since a configure script keeps only one core busy.
build_each "${independent[@]}" &
lane=$!
trap 'wait' EXIT
build_each "${in_order[@]}"
wait "$lane"
