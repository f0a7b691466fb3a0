"""Windows and Linux in one room."""
import os
import re
import signal
import sys

import dht
import pytest
from lab import SERVER
from process import until
from session import GAME, Player, Session
from wine import PROGRAM, WINE, windows_path, windows_tool
from worlds import NOTEBOOK, contents, make_world, say

WINDOWS_NOTEBOOK = f'"{windows_path(windows_tool("notebook"))}"'


@pytest.fixture
def homes(lab):
    return lab.home("a"), lab.home("b")


@pytest.mark.parametrize("windows", ["a", "b"], ids=["windows_hosts", "windows_joins"])
def test_tcp_and_udp_through_two_nats_by_a_server(porthole, homes, windows):
    porthole.make_windows(windows)
    porthole.serve()
    session = Session(porthole)
    with Player(session) as player:
        session.await_direct()
        player.play_for(1)


@pytest.mark.parametrize("windows", ["a", "b"], ids=["windows_hosts", "windows_joins"])
def test_tcp_and_udp_through_two_nats_by_the_dht(lab, porthole, homes, windows):
    porthole.make_windows(windows)
    dht.libtorrent(lab)
    session = Session(porthole, server=None)
    assert "@" not in session.invite
    with Player(session) as player:
        player.play_for(1)
    assert session.guest.wait("path")["kind"] == "punched"


def awkward_world(folder):
    """With names that Windows cannot hold, and a path longer than it takes unaided."""
    make_world(folder, 4)
    deep = folder.joinpath(*["a rather long name for a folder"] * 9)
    deep.mkdir(parents=True)
    (folder / "empty").mkdir()
    for path in [deep / "far.dat", *(folder / name for name in
                                     ("aux.txt", "dot.", "Case", "case", "a:b", "..\\x", "Größe 世界.txt"))]:
        path.write_bytes(os.urandom(100))
    return folder


def without_notes(folder):
    return {name: digest for name, digest in contents(folder).items() if name not in ("notes.txt", "session.lock")}


def test_a_world_goes_from_linux_to_windows_and_back_whole(lab, porthole, homes):
    windows = porthole.make_windows("b")
    lab.home("c")
    porthole.serve()
    first, last = awkward_world(lab.dir / "a/Valley"), lab.dir / "c/save"
    before = without_notes(first)
    a, invite = porthole.host("a", GAME, "--world", first, "--run", NOTEBOOK, "--every", 1)
    b, port = porthole.join("b", invite, "--world", r"C:\Meine Spiele\Tal ü", "--run", WINDOWS_NOTEBOOK, "--every", 1)
    b.wait("synced")
    say(lab, "b", port, "linux")
    a.stop()

    b.wait("hosting")
    assert (windows.drive / "Meine Spiele/Tal ü/region/r.0.mca").exists()
    assert not (windows.drive / "Meine Spiele/x").exists()
    c, port = porthole.join("c", invite, "--world", last, "--run", NOTEBOOK, "--every", 1)
    c.wait("synced")
    c.skip_events()
    assert say(lab, "c", port, "open", "save") == ["linux", "open"]
    c.wait("synced")  # while the game has the file open for writing
    say(lab, "c", port, "unsaved")
    b.stop(signal.SIGINT)

    c.wait("hosting")
    assert say(lab, "c", port) == ["linux", "open", "unsaved"]
    assert without_notes(last) == before


def test_the_game_saves_although_porthole_is_killed(lab, porthole, pc):
    save = make_world(pc.drive / "Valley", 1)
    host = porthole.start("pc", "host", GAME, "--world", r"C:\Valley", "--run", WINDOWS_NOTEBOOK)
    say(lab, "pc", GAME, "unsaved")
    host.send_signal(signal.SIGKILL)
    until(lambda: (save / "notes.txt").read_text() == "unsaved\n", "the game to save")


def test_logging_off_saves_and_hands_over(lab, porthole, homes):
    windows = porthole.make_windows("a")
    porthole.serve()
    make_world(windows.drive / "Valley", 1)
    a, invite = porthole.host("a", GAME, "--world", r"C:\Valley", "--run", WINDOWS_NOTEBOOK, server=SERVER)
    b, port = porthole.join("b", invite, "--world", lab.dir / "b/save", "--run", NOTEBOOK)
    b.wait("synced")
    say(lab, "b", port, "unsaved")
    windows.run(windows_tool("desktop"), "log-off")
    a.finish()
    b.wait("hosting")
    assert say(lab, "b", port) == ["unsaved"]


def host_in_a_console(pc, *args):
    """Wine gives a program on a terminal a console. Killing the result closes the terminal."""
    make_world(pc.drive / "Valley", 1)
    return pc.lab.start(pc.machine, sys.executable, "-c", "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) >> 8)",
                        WINE, PROGRAM, "host", GAME, "--world", r"C:\Valley", "--run", WINDOWS_NOTEBOOK, *args,
                        env={**pc.env, "TERM": "xterm"})


def test_closing_the_console_saves_and_hands_over(lab, porthole, homes):
    """The program in the console gets no time at all here, where Windows would give it five seconds."""
    porthole.serve()
    a = host_in_a_console(porthole.make_windows("a"), "--server", SERVER)
    invite = a.wait_text(rf"[\w-]+@{SERVER}")[0]
    b, port = porthole.join("b", invite, "--world", lab.dir / "b/save", "--run", NOTEBOOK)
    b.wait("synced")
    say(lab, "b", port, "unsaved")
    a.kill()
    b.wait("hosting")
    assert say(lab, "b", port) == ["unsaved"]


def test_a_console_has_colours_types_at_the_game_and_takes_ctrl_c(lab, pc):
    host = host_in_a_console(pc)
    host.wait_text(r"porthole.*join")
    assert re.search(r"\x1b\[(1|3\d)m", host.stdout)
    host.type("hello\r")
    host.wait_text(r"console:.*hello")
    say(lab, "pc", GAME, "unsaved")
    host.type("\x03")
    assert host.finish() == 0
    assert (pc.drive / "Valley/notes.txt").read_text() == "unsaved\n"
