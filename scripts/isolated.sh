#!/bin/sh
# Runs a command in new network, mount and process namespaces with only loopback, so that no packet leaves them and
# no process outlives them. An ordinary user becomes root inside a user namespace.
set -eu
export PATH="$PATH:/usr/sbin:/sbin"
if [ "${1:-}" = --inside ]; then
    shift
    ip link set lo up
    mount -t tmpfs tmpfs /run
    export PYTEST_DEBUG_TEMPROOT=/run # every user is root in here, and would share /tmp/pytest-of-root
    export PORTHOLE_DHT=203.0.113.100:6881 # so that the names of the public DHT's first contacts are never looked up
    # Tests send signals, which nohup or a shell's "&" would have every program ignore.
    env --default-signal "$@" # not exec: this shell stays as process 1, and reaps orphans
    exit
fi
[ "$(id -u)" = 0 ] || as_root=--map-root-user
PORTHOLE_ISOLATED=1 exec unshare ${as_root:+"$as_root"} --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$@"
