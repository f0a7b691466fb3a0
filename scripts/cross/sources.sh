#!/bin/sh
# Downloads Debian's source packages of the libraries into FOLDER, through a private apt state, so that the system's
# sources stay as they are. apt checks each file against Debian's signed index.
# usage: sources.sh FOLDER PACKAGE...
set -eu
suite=trixie # Debian 12's ngtcp2 is too old, and so is its libuv
folder=$1
shift
missing=
for package; do
    [ -d "$folder/$package" ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
echo "Downloading the sources of:$missing"

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/none" "$state/files" "$folder"
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
printf 'deb-src %s %s main\n' "$signed" "$mirror $suite" "$signed" "$mirror-security $suite-security" \
    >"$state/sources.list"
apt() {
    apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none" \
        -o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$state" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@" >/dev/null
}
apt update
cd "$state/files"
# The release and Debian's patches to it. The .dsc adds nothing, and some mirrors lack one.
for part in --tar-only --diff-only; do
    # shellcheck disable=SC2086
    apt source --only-source $part $missing
done
for package in $missing; do
    rm -rf "$folder/$package.new"
    mkdir "$folder/$package.new"
    mv "$package"_*.orig.tar.*z* "$package"_*.debian.tar.* "$folder/$package.new"
    mv "$folder/$package.new" "$folder/$package"
done
