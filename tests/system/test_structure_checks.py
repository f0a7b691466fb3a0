"""The checks on the source's structure, against small trees with a fault planted in each."""
import json
import subprocess
import sys

import pytest
from lab import ROOT

CLEAN = {"os/pid.h": "int ph_pid(void);",
         "os/unix/pid.h": "int ph_own(void);",
         "os/unix/pid.c": "#include <unistd.h>\nint ph_pid(void) { return getpid(); }\nint ph_own(void) { return 1; }",
         "io/a.c": '#include "os/pid.h"\n#include <string.h>\nint a(char *s) { return ph_pid() + (int)strlen(s); }'}


def check(script, folder, files):
    entries = []
    for name, text in {**CLEAN, **files}.items():
        path = folder / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        if name.endswith(".c"):
            entries.append({"directory": str(folder), "file": str(path), "command": f"cc -Isrc -c {path} -o {path}.o"})
    for entry in entries:
        subprocess.run(entry["command"].split(), cwd=folder, check=True)
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    run = subprocess.run([sys.executable, ROOT / "scripts" / script, folder, folder / "src"], capture_output=True,
                         text=True)
    assert run.returncode == bool(run.stderr)
    return run.stderr


@pytest.mark.parametrize("planted, named", [
    ("#include <unistd.h>", "<unistd.h>"),
    ('#include "poll.h"', '"poll.h"'),
    ('#include "os/unix/pid.h"', "os/unix/pid.h"),
    ("#ifdef _WIN32\n#endif", "_WIN32"),
    ("#include <uv.h>\nint b(void) { return socket(AF_INET, SOCK_STREAM, 0); }", "may use socket"),
    ('#include <stdlib.h>\nint b(void) { return system(""); }', "may use system"),
    ("int ph_own(void);\nint b(void) { return ph_own(); }", "may use ph_own"),
])
def test_knowledge_of_the_platform_outside_os_is_found(tmp_path, planted, named):
    assert not check("os_boundary.py", tmp_path, {})
    assert named in check("os_boundary.py", tmp_path, {"io/b.c": planted})


def ring(size, inside):
    """Files that each call the next, of which the first `inside` are behind an internal.h."""
    return {"ring/internal.h": "", **{
        f"ring/f{i}.c": '#include "ring/internal.h"\n' * (i < inside) +
                        f"void f{(i + 1) % size}(void);\nvoid f{i}(void) {{ f{(i + 1) % size}(); }}"
        for i in range(size)}}


@pytest.mark.parametrize("size, inside, allowed", [(2, 0, False), (3, 2, False), (3, 3, True), (7, 7, False)])
def test_a_circle_is_allowed_only_within_a_small_group(tmp_path, size, inside, allowed):
    found = check("call_circles.py", tmp_path, ring(size, inside))
    assert not found if allowed else "ring/f0.c uses f1 of ring/f1.c" in found
