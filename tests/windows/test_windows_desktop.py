"""What a player on Windows meets: the installer, a double click, the tray, the page and the firewall."""
import http.client
import json
import re
import shutil
import subprocess
import zipfile
from urllib.parse import urlsplit

import pytest
import traffic
from browser import Browser
from lab import SERVER
from process import PATIENCE_S, until
from services import await_port
from session import GAME
from wine import BUILD, PROGRAM, windows_path, windows_tool

DESKTOP = windows_tool("desktop")
OPEN, START_AT_LOGIN, QUIT = 1, 2, 3
RUN_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run"
LINK_KEY = r"HKCU\Software\Classes\porthole\shell\open\command"
FIREWALL = r"HKLM\SYSTEM\CurrentControlSet\Services\SharedAccess\Parameters\FirewallPolicy"


def package(suffix):
    return max(BUILD.glob(f"porthole-*-windows{suffix}"), key=lambda path: path.stat().st_mtime)


def naming(value):
    return ["/v", value] if value else ["/ve"]


def set_value(pc, key, name, value):
    pc.run("reg", "add", key, *naming(name), "/t",
           "REG_DWORD" if isinstance(value, int) else "REG_SZ", "/d", value, "/f")


def value_of(pc, key, name):
    found = re.search(r"REG_\w+ +(.*)", pc.run("reg", "query", key, *naming(name), status=None).stdout)
    return found and found[1].strip()


def record_browsing(pc):
    """Returns a function that gives the addresses opened so far."""
    visited = pc.drive / "visited.txt"
    visited.touch()
    set_value(pc, r"HKCR\http\shell\open\command", None, f'"{windows_path(DESKTOP)}" browse C:\\visited.txt "%1"')
    return lambda: visited.read_text().split()


def has_icon(pc):
    return pc.run(DESKTOP, "tray", status=None).finish() == 0


def double_click(pc, target):
    pc.start("start", target)


def programs(pc):
    pids = ",".join(map(str, pc.lab.spaces[pc.machine].pids()))
    listed = subprocess.run(["ps", "-o", "stat=,comm=", "-p", pids], text=True, capture_output=True).stdout
    return re.findall(r"^[^Z]\S* +porthole.exe", listed, re.MULTILINE)


def let_chromium_in(pc, address):
    """The page is only for programs that Windows knows to be this user's, so Linux's Chromium goes through one."""
    port, relay = urlsplit(address).port, 7000
    with pytest.raises(ConnectionError), pc.lab.inside(pc.machine):
        stranger = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
        stranger.request("GET", "/")
        stranger.getresponse()
    pc.start(DESKTOP, "relay", relay, port)
    await_port(pc.lab, pc.machine, "tcp", relay)
    pc.lab.spaces[pc.machine].nft(f"""table ip page {{
        chain out {{
            type nat hook output priority -100
            ip saddr 127.0.0.1 tcp dport {port} redirect to :{relay}
        }}
    }}""")


def test_a_double_click_opens_the_page_and_the_tray_quits(lab, porthole):
    lab.home("a")
    lab.home("b")
    lab.service("a", GAME)
    porthole.serve()
    _, invite = porthole.host("a", GAME, "--name", "Ada", server=SERVER)
    pc = porthole.make_windows("b")
    visited = record_browsing(pc)
    set_value(pc, LINK_KEY, None, r'"C:\deleted\porthole.exe" ui -- "%1"')
    double_click(pc, windows_path(PROGRAM))
    address = until(visited, "the browser to open")[0]
    let_chromium_in(pc, address)
    with lab.inside("b"):
        page = Browser(lab, "b", address)
        page.submit("#join", invite=invite)
        with traffic.connect(int(page.find(".address").text.split(":")[-1]), traffic.ECHO) as game:
            traffic.round_trip_ms(game, 100_000)
        page.find("main", "Ada")

    assert value_of(pc, LINK_KEY, None) == f'"{windows_path(PROGRAM)}" ui -- "%1"'
    set_value(pc, LINK_KEY, None, another := f'"{windows_path(DESKTOP)}" %1')
    double_click(pc, windows_path(PROGRAM))
    until(lambda: len(visited()) == 2, "a second click to open the page again")
    assert value_of(pc, LINK_KEY, None) == another
    pc.run(DESKTOP, "tray", OPEN)
    until(lambda: len(visited()) == 3, "the tray to open the page")
    assert set(visited()) == {address}

    pc.run(DESKTOP, "tray", START_AT_LOGIN)
    assert value_of(pc, RUN_KEY, "Porthole") == f'"{windows_path(PROGRAM)}" ui --no-browser'
    pc.run(DESKTOP, "tray", START_AT_LOGIN)
    assert not value_of(pc, RUN_KEY, "Porthole")
    assert len(programs(pc)) == 2, "the daemon, and what would start it again"
    pc.run(DESKTOP, "tray", QUIT, status=None)
    until(lambda: not programs(pc), "every Porthole to end")


def test_the_installer_and_its_uninstaller_leave_keys_and_worlds(pc):
    local = pc.profile / "AppData/Local"
    folder, entry = local / "Programs/Porthole", pc.profile / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs"
    set_value(pc, r"HKCU\Environment", "Path", r"C:\tools")
    visited = record_browsing(pc)
    pc.run(package("-setup.exe"), "/S")
    assert (folder / "porthole.exe").read_bytes() == PROGRAM.read_bytes()
    assert (entry / "Porthole.lnk").exists() and (folder / "licences/LGPL-3.txt").exists()

    command = value_of(pc, LINK_KEY, None)
    set_value(pc, r"HKCR\porthole\shell\open\command", None, command)  # Windows merges the two, and Wine does not
    double_click(pc, "porthole:game-abcdef-0123456789AB")
    assert "game-abcdef" in until(visited, "the link to open the page")[0].lower()
    until(lambda: has_icon(pc), "the tray icon")
    pc.run(DESKTOP, "tray", START_AT_LOGIN)
    (pc.drive / "Valley").mkdir()
    (pc.drive / "Valley/level.dat").write_text("a level")
    pc.run(folder / "porthole.exe", "world", "snapshot", r"C:\Valley")

    pc.run(package("-setup.exe"), "/S")  # an upgrade, over a Porthole that runs
    assert not programs(pc)
    assert re.fullmatch(r"C:\\tools;C:\\users\\\w+\\AppData\\Local\\Programs\\Porthole",
                        value_of(pc, r"HKCU\Environment", "Path"))

    pc.run(folder / "uninstall.exe", "/S")
    until(lambda: pc.run("reg", "query", r"HKCU\Software\Classes\porthole", status=None).finish(), "the uninstaller")
    assert not folder.exists() and not (entry / "Porthole.lnk").exists() and not value_of(pc, RUN_KEY, "Porthole")
    assert value_of(pc, r"HKCU\Environment", "Path") == r"C:\tools"
    pc.run(PROGRAM, "world", "restore", "valley", r"C:\Again")
    assert (pc.drive / "Again/level.dat").read_text() == "a level"


def test_the_zip_needs_only_windows_and_can_be_linked_again(lab, pc):
    with zipfile.ZipFile(package(".zip")) as archive:
        names = {name.split("/", 1)[1] for name in archive.namelist()}
    assert {"porthole.exe", "licences/README.txt", "licences/gnutls28.txt", "licences/LGPL-2.1.txt"} <= names
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", PROGRAM], text=True)
    imports = re.findall(r"DLL Name: (\S+)", headers)
    assert imports and all((pc.drive / "windows/system32" / name.lower()).exists() for name in imports)

    shutil.unpack_archive(package("-relink.tar"), lab.dir / "kit")
    kit = next((lab.dir / "kit").iterdir())
    assert list(kit.glob("sources/gnutls28/*.orig.tar.*"))
    lab.run("pc", kit / "link.sh")
    assert pc.run(kit / "porthole.exe", "--version").stdout.startswith("porthole ")


def test_output_is_utf8_with_plain_line_ends(porthole, pc):
    porthole.run("pc", "config", "set", "name", "Zoë 世界")
    assert "Zoë 世界" in (pc.profile / "AppData/Local/Porthole/config.toml").read_text()
    output = pc.lab.dir / "output"
    pc.run("cmd", "/c", f"{windows_path(PROGRAM)} --json config get name >{windows_path(output)}")
    assert json.loads(output.read_bytes())["value"] == "Zoë 世界" and b"\r" not in output.read_bytes()


def test_the_doctor_names_the_firewall(lab, porthole):
    lab.home("a")
    porthole.serve()
    pc = porthole.make_windows("a")

    def examine():
        report = porthole.run("a", "doctor", "--server", SERVER).wait("doctor")
        return {each["topic"]: each["state"] for each in report["findings"]}.get("firewall"), report

    def add_rule(name, action, profile):
        set_value(pc, FIREWALL + r"\FirewallRules", name, f"v2.30|Action={action}|Active=TRUE|Dir=In|Protocol=17|"
                  f"Profile={profile}|App={windows_path(PROGRAM).lower()}|Name=Porthole|")

    set_value(pc, FIREWALL + r"\PublicProfile", "EnableFirewall", 1)
    add_rule("at home", "Allow", "Private")
    state, report = examine()
    assert state == "poor" and report["udp"] and "Windows Firewall" in str(report["advice"])
    add_rule("allowed", "Allow", "Public")
    state, report = examine()
    assert state == "good" and "Windows Firewall" not in str(report["advice"])
    add_rule("cancelled prompt", "Block", "Public")
    state, report = examine()
    assert state == "bad" and "firewall is the likely cause" in report["expect"][0]
