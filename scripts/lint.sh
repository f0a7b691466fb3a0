#!/bin/sh
# Runs every linter but clang-tidy (scripts/tidy.py) on the named files, or on the whole tree. Needs build/sanitized.
set -eu
cd "$(dirname "$0")/.."
files=${*:-$(git ls-files -co --exclude-standard)}

# usage: each PATTERN XARGS_ARGUMENT...
each() {
    pattern=$1
    shift
    echo "$files" | tr ' ' '\n' | { grep -E "$pattern" || true; } | xargs -r "$@"
}

/usr/bin/python3 scripts/include_order.py
/usr/bin/python3 scripts/front_end_words.py
/usr/bin/python3 scripts/os_boundary.py build/sanitized
/usr/bin/python3 scripts/call_circles.py build/sanitized
each '\.[ch]$' clang-format --dry-run -Werror
each '\.sh$|^\.ci/run$' shellcheck -x
each '^web/.*\.js$' env NODE_PATH=/usr/share/nodejs eslint --format unix
each '\.py$' /usr/bin/python3 -m flake8
each '^(scripts|lab|bench)/.*\.py$' env MYPYPATH=lab:bench /usr/bin/python3 -m mypy --cache-dir build/mypy
