"""Checks that no files use each other in a circle, but for a small group behind one internal.h.

usage: call_circles.py BUILD [SOURCE]
"""
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import symbols

MAX_GROUP = 6


def group_of(source: Path, path: Path) -> str:
    """The internal.h beside a file, if the file includes it; else the file itself."""
    header = (path.parent / "internal.h").as_posix()
    is_inside = re.search(rf'^#include "{re.escape(header)}"', (source / path).read_text(), re.MULTILINE)
    return header if is_inside else path.as_posix()


def reach(uses: dict[Path, dict[Path, str]], start: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [start]
    while waiting:
        fresh = uses[waiting.pop()].keys() - found
        found |= fresh
        waiting += fresh
    return found


def one_circle(uses: dict[Path, dict[Path, str]], tangle: frozenset[Path]) -> str:
    try:
        TopologicalSorter({path: uses[path].keys() & tangle for path in sorted(tangle)}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
    return ", ".join(f"{user} uses {uses[user][used]} of {used}" for user, used in zip(circle, circle[1:]))


def faults(source: Path, build: Path) -> list[str]:
    units = symbols.read(source, build)
    homes = {name: path for path, unit in units.items() for name in unit.defines if not name.startswith("_")}
    uses = {path: {homes[name]: name for name in sorted(unit.uses) if name in homes} for path, unit in units.items()}
    reaches = {path: reach(uses, path) for path in uses}
    tangles = {frozenset(other for other in reaches[path] if path in reaches[other]) for path in uses} - {frozenset()}
    return sorted(f"a circle among {' '.join(sorted(map(str, tangle)))}: {one_circle(uses, tangle)}"
                  for tangle in tangles
                  if len(tangle) > MAX_GROUP or len({group_of(source, path) for path in tangle}) > 1)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[2] if sys.argv[2:] else "src"), Path(sys.argv[1]))) or 0)
