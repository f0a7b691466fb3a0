"""What each compiled file of src/ defines and uses, from its object file."""
import json
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Unit:
    defines: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)


def read(source: Path, build: Path) -> dict[Path, Unit]:
    """By path within `source`. Fails if an object is missing, so the tree must have been built."""
    paths = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, words = Path(entry["directory"], entry["file"]).resolve(), shlex.split(entry["command"])
        if file.is_relative_to(source.resolve()):
            paths[str(Path(entry["directory"], words[words.index("-o") + 1]))] = file.relative_to(source.resolve())
    if not paths:
        raise SystemExit(f"{build} holds no build of {source}")
    units = {path: Unit() for path in paths.values()}
    listing = subprocess.run(["nm", "--portability", "--print-file-name", "--extern-only", *paths], check=True,
                             stdout=subprocess.PIPE, text=True).stdout
    for line in listing.splitlines():
        file_name, _, rest = line.rpartition(": ")
        name, kind = rest.split()[:2]
        unit = units[paths[file_name]]
        (unit.uses if kind in "Uwv" else unit.defines).add(name)
    return units
