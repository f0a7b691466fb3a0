"""Checks that each folder in src/ includes only from itself and the folders below it."""
import re
import sys
from pathlib import Path

TOP_TO_BOTTOM = ["cli", "control", "daemon", "doctor", "frp", "nodera", "session", "hosting", "games", "room", "server",
                 "swarm", "mesh", "tunnel", "link", "path", "directory", "dht", "world", "wire", "config", "io", "os",
                 "base"]
# Codecs do no I/O, and the store has no network.
FORBIDDEN = {"wire": re.compile(r'"(os|io)/|<uv\.h>'), "world": re.compile(r'"(os/udp|io/conn|io/listener)')}


def faults(source: Path) -> list[str]:
    found = []
    for path in sorted(source.rglob("*.[ch]")):
        folder = path.relative_to(source).parts[0]
        allowed = TOP_TO_BOTTOM[TOP_TO_BOTTOM.index(folder):]
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not line.startswith("#include"):
                continue
            used = re.match(r'#include "([^/"]+)/', line)
            if (used and used[1] not in allowed) or (folder in FORBIDDEN and FORBIDDEN[folder].search(line)):
                found.append(f"{path}:{number}: {folder}/ may not have {line}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "src"))) or 0)
