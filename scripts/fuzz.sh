#!/bin/sh
# Runs the named fuzzers, or all, for that many seconds each. Corpora, logs and findings stay in build/fuzz.
# usage: fuzz.sh SECONDS [NAME...]
set -eu
cd "$(dirname "$0")/.."
seconds=$1
shift
names=${*:-$(basename -s .c tests/fuzz/*.c)}
# shellcheck disable=SC2016
echo "$names" | xargs -n 1 -P "$(nproc)" sh -c '
    mkdir -p "build/fuzz/$1"
    "build/sanitized/tests/fuzz_$1" -max_total_time="$0" -artifact_prefix="build/fuzz/$1-" "build/fuzz/$1" \
        >"build/fuzz/$1.log" 2>&1 || { tail -n 60 "build/fuzz/$1.log"; exit 1; }
    echo "$1: $(tail -n 1 "build/fuzz/$1.log")"' "$seconds"
