"""The games that have a tried recipe: each makes a save where a player would have one, and plays a round of it."""
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import games
from lab import Lab
from process import PATIENCE_S, Process

# Freeciv refuses to run as root, which everybody in the lab is.
AS_PLAYER = "unshare", "--user", "--map-user=1000", "--map-group=1000"


@dataclass
class Game:
    title: str
    make_save: Callable[[Lab, str], Path]
    # The real client joins from a machine at a local port. Returns what the host's server then shows of the world.
    play: Callable[[Lab, str, int, Process], str]
    first: str  # what that is in the first round
    carried_on: str  # and in the second, if the first was kept


def luanti_settings(lab: Lab, machine: str) -> None:
    """A player's own, which make the world quick to generate."""
    folder = lab.dir / machine / ".minetest"
    folder.mkdir(exist_ok=True)
    (folder / "minetest.conf").write_text("mg_name = singlenode\nstatic_spawnpoint = 0,2,0\n"
                                          "max_block_send_distance = 2\nmax_block_generate_distance = 2\n")


def _luanti_save(lab: Lab, machine: str) -> Path:
    luanti_settings(lab, machine)
    return games.minetest_world(lab.dir / machine / ".minetest/worlds/valley")


def _luanti_play(lab: Lab, machine: str, port: int, host: Process) -> str:
    client = games.minetest_client(lab, machine, port)
    seen = host.wait_text(r"VISIT joins=(\d+) found=(?:\w+:)?(\w+)")
    client.kill()  # asked to end, it logs in its signal handler, and may hang there
    return f"visit {seen[1]}, finding {seen[2]} where each visit lays cobble"


def _openttd_save(lab: Lab, machine: str) -> Path:
    server = games.openttd_server(lab, machine)
    server.type("save valley\n")
    server.wait_text("successfully saved")
    server.kill()
    save = lab.dir / machine / ".local/share/openttd/save/valley.sav"
    save.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(lab.dir / machine / "openttd-server/save/valley.sav", save))


def _openttd_play(lab: Lab, machine: str, port: int, host: Process) -> str:
    client = games.openttd_client(lab, machine, port)
    company = host.wait_text(r"has started a new company \(#(\d+)\)")[1]
    client.kill()
    return f"founding company number {company}"


def _freeciv_save(lab: Lab, machine: str) -> Path:
    saves = lab.dir / machine / ".freeciv/saves"
    saves.mkdir(parents=True)
    server = lab.start(machine, *AS_PLAYER, "/usr/games/freeciv-server", "--saves", saves, "--Announce", "none")
    server.type("set minplayers 0\nset size 1\nset aifill 2\ncreate Celts\nstart\n")
    server.wait_text("Game saved as")
    server.type("save valley\nquit\n")
    server.finish()
    return saves / "valley.sav.xz"


def _freeciv_play(lab: Lab, machine: str, port: int, host: Process) -> str:
    """A loaded game gives each nation back to whoever had it."""
    client = lab.start(machine, *AS_PLAYER, "/usr/games/freeciv-sdl2", "--autoconnect", "--server", "127.0.0.1",
                       "--port", port, "--name", "alice", "--Plugin", "none", env={"SDL_VIDEODRIVER": "dummy"})
    host.wait_text("alice has connected", 2 * PATIENCE_S)
    host.type("list connections\n")
    has_nation = "(player Celts)" in host.wait_text(r"alice from .*command access")[0]
    if not has_nation:
        host.type("take alice Celts\n")
        host.wait_text("alice now controls Celts")
    client.kill()
    return "getting the Celts back" if has_nation else "taking the Celts"


GAMES = {
    "luanti": Game("Luanti (Minetest)", _luanti_save, _luanti_play, "visit 1, finding air where each visit lays cobble",
                   "visit 2, finding cobble where each visit lays cobble"),
    "openttd": Game("OpenTTD", _openttd_save, _openttd_play, "founding company number 1", "founding company number 2"),
    "freeciv": Game("Freeciv", _freeciv_save, _freeciv_play, "taking the Celts", "getting the Celts back"),
}
