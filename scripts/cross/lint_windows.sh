#!/bin/sh
# Runs clang-tidy on the files that only Windows compiles.
# usage: lint_windows.sh CACHE
set -eu
cd "$(dirname "$0")/../.."
printf '%s\n' src/os/win/*.c tests/windows/*.c tests/unit/windows_*.c |
    xargs -P "$(nproc)" -I FILE clang-tidy --quiet FILE -- --target=x86_64-w64-mingw32 -std=c11 -fno-caret-diagnostics \
        -Isrc -Itests -isystem "$1/windows/include" -D_GNU_SOURCE -D_WIN32_WINNT=0x0A00 -DWIN32_LEAN_AND_MEAN -DNOGDI
