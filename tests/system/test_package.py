"""What gets installed."""
import re
import subprocess

import pytest
import traffic
from lab import ROOT
from porthole import BINARY, SANITIZED, local_port

pytestmark = pytest.mark.skipif(SANITIZED, reason="only the optimised build is packaged")
PATH = {"PATH": f"{BINARY.parent}:/usr/bin:/bin"}


def test_the_deb_holds_a_program_that_shares_a_port(lab, porthole):
    lab.run("pc", "cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-B", ".", seconds=300)
    deb = next((lab.dir / "pc").glob("*.deb"))
    assert "libuv1" in lab.run("pc", "dpkg-deb", "--field", deb, "Depends").stdout
    lab.run("pc", "dpkg-deb", "--extract", deb, "root")
    installed = lab.dir / "pc/root/usr"
    lab.service("pc", 5000)
    host = lab.start("pc", installed / "bin/porthole", "--json", "host", 5000)
    guest = lab.start("pc", installed / "bin/porthole", "--json", "join", host.wait("hosting")["code"])
    with lab.inside("pc"), traffic.connect(local_port(guest.wait("listening")), traffic.ECHO) as s:
        traffic.round_trip_ms(s)
    page = lab.run("pc", "man", "--warnings", "-l", installed / "share/man/man1/porthole.1", env={"MANWIDTH": 200})
    assert not page.stderr
    for command in re.findall(r"^  (\w+(?: \w+)?)  +[A-Z]", porthole.run("pc", "--help", json=False).stdout, re.M):
        flags = re.findall(r"^ {2,6}(?:-\w, )?--(?:\[no-])?([\w-]+)",
                           porthole.run("pc", *command.split(), "--help").stdout, re.M)
        assert flags and all(word in page.stdout for word in [f"porthole {command}", *(f"--{flag}" for flag in flags)])


def test_the_servers_unit_is_hardened():
    unit = ROOT / "packaging/porthole-serve.service"
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True,
                   capture_output=True)


SHELLS = {
    "bash": "source <(porthole completions bash); read -ra COMP_WORDS <<<'%s'; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
            "_porthole; echo ${COMPREPLY[*]}",
    "zsh": "words=(%s); CURRENT=$#words; PREFIX=$words[-1]; compadd() { print -l -- ${(M)@:#$PREFIX*} };"
           "f() { source <(porthole completions zsh) }; f",
    "fish": "porthole completions fish | source; complete -C '%s'",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completions(lab, shell):
    for typed, expected in ("porthole jo", "join"), ("porthole world rest", "restore"), ("porthole host --new",
                                                                                         "--new-code"):
        assert lab.run("pc", shell, "-c", SHELLS[shell] % typed, env=PATH).stdout.split()[0] == expected


def test_the_demo_tells_its_story_and_ends(lab):
    told = lab.run("pc", "/usr/bin/python3", ROOT / "lab/demo.py", "openttd", env={"PORTHOLE_ISOLATED": 1},
                   seconds=120).stdout
    assert "He plays on: founding company number 2" in told
