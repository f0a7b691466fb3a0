"""Checks that no message below src/cli/ names a flag, Ctrl-C or a command: src/cli/remedy.c and web/remedy.js do."""
import re
import sys
from pathlib import Path

# Comments and character constants are matched too, so that a quote inside one starts no string.
TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|((?:"(?:\\.|[^"\\\n])*"\s*)+)""", re.DOTALL)


def faults(source: Path) -> list[str]:
    commands = "|".join({path.stem.split("_")[0] for path in (source / "cli/commands").glob("*.c")})
    # A flag in a string that is no sentence is an argument for another program.
    # "porthole identity\n" is how a file starts.
    named = re.compile(rf"Ctrl-C|\bporthole ({commands})\b(?!\\n$)|(?<![^ (])--[a-z][-a-z]+(?=.*\.$)")
    found = []
    for path in sorted(source.rglob("*.[ch]")):
        if path.relative_to(source).parts[0] == "cli":
            continue
        text = path.read_text()
        for token in TOKEN.finditer(text):
            joined = re.sub(r'"\s*"', "", token[1] or "").strip().strip('"')
            if word := named.search(joined):
                line = text.count("\n", 0, token.start()) + 1
                found.append(f"{path}:{line}: report the cause, and leave \"{word[0]}\" to src/cli/remedy.c")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "src"))) or 0)
