"""Real games, headless: their own servers and clients, as Debian ships them."""
import shlex
from contextlib import suppress
from pathlib import Path

from lab import Lab
from process import Process

MINETEST_PORT, OPENTTD_PORT = 30000, 3979

# Each join is counted in the save, and puts a block where there was air.
MINETEST_MOD = """
local store, pos = minetest.get_mod_storage(), {x = 1, y = 0, z = 1}
minetest.register_on_joinplayer(function(player)
  minetest.emerge_area(pos, pos, function()
    local found, joins = minetest.get_node(pos).name, store:get_int("joins") + 1
    minetest.set_node(pos, {name = "basenodes:cobble"})
    store:set_int("joins", joins)
    minetest.log("action", "VISIT joins=" .. joins .. " found=" .. found)
  end)
end)
"""


def _write(path: Path, *lines: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def minetest_world(folder: Path) -> Path:
    """A new world. At each join its server logs "VISIT joins=1 found=air", then "joins=2 found=basenodes:cobble"..."""
    _write(folder / "world.mt", "gameid = devtest",
           *(f"{part}backend = sqlite3" for part in ("", "player_", "auth_", "mod_storage_")))
    _write(folder / "worldmods/visits/mod.conf", "name = visits")
    _write(folder / "worldmods/visits/init.lua", MINETEST_MOD)
    return folder


def minetest_command(lab: Lab, machine: str) -> str:
    """The server, as a `--run` command. It logs on standard error; SIGTERM saves and stops it."""
    settings = _write(lab.dir / machine / "minetest-server.conf", "bind_address = 127.0.0.1", "ipv6_server = false",
                      "server_announce = false", "mg_name = singlenode", "static_spawnpoint = 0,2,0",
                      "max_block_send_distance = 2", "max_block_generate_distance = 2")
    return (f"exec /usr/lib/minetest/minetestserver --config {shlex.quote(str(settings))} --logfile ''"
            ' --world "$PORTHOLE_WORLD" --port "$PORTHOLE_PORT"')


def minetest_server(lab: Lab, machine: str, world: Path, port: int = MINETEST_PORT) -> Process:
    server = lab.start(machine, "sh", "-c", minetest_command(lab, machine),
                       env={"PORTHOLE_WORLD": world, "PORTHOLE_PORT": port})
    server.wait_text("listening on")
    return server


def minetest_client(lab: Lab, machine: str, port: int, player: str = "alice") -> Process:
    settings = _write(lab.dir / machine / "minetest-client.conf", "video_driver = null", "enable_sound = false",
                      "enable_shaders = false", "enable_minimap = false", "fps_max = 10", "fps_max_unfocused = 10",
                      "viewing_range = 20", "enable_remote_media_server = false")
    return lab.start(machine, "/usr/games/minetest", "--config", settings, "--go", "--address", "127.0.0.1",
                     "--port", port, "--name", player, "--password", "pw", "--logfile", "")


def _openttd(lab: Lab, machine: str, player: str, *argv: object) -> Process:
    settings = _write(lab.dir / machine / f"openttd-{player}" / "openttd.cfg", "[misc]", "language = english.lng",
                      "[network]", f"client_name = {player}", "server_name = lab", "server_game_type = local",
                      "[game_creation]", "map_x = 6", "map_y = 6", "[gui]", "autosave = off")
    return lab.start(machine, "stdbuf", "-oL", "/usr/games/openttd", "-x", "-c", settings, *argv,
                     env={"SDL_VIDEODRIVER": "dummy"})


def openttd_server(lab: Lab, machine: str, port: int = OPENTTD_PORT) -> Process:
    """Takes console commands, such as "companies" and "quit", through `type`."""
    server = _openttd(lab, machine, "server", "-D", f"127.0.0.1:{port}", "-G", 1)
    server.wait_text("Map generated, starting game")
    return server


# A command of the user's own, which keeps a whole folder.
OPENTTD_RECIPE = (
    "--run", 'cd "$PORTHOLE_WORLD" && exec stdbuf -oL /usr/games/openttd -D "127.0.0.1:$PORTHOLE_PORT" -x '
             "-c ./openttd.cfg $(test -f save/autosave/exit.sav && echo -g save/autosave/exit.sav)",
    "--before-snapshot", 'echo "save autosave/exit" > "$PORTHOLE_CONSOLE"; sleep 1')


def openttd_world(folder: Path) -> Path:
    _write(folder / "openttd.cfg", "[network]", "server_name = lab", "server_game_type = local", "[gui]",
           "autosave = off", "autosave_on_exit = true", "[game_creation]", "map_x = 6", "map_y = 6")
    return folder


def openttd_client(lab: Lab, machine: str, port: int, player: str = "alice") -> Process:
    """Joins and founds a company. SIGTERM only opens its "really quit?" window."""
    for _ in range(8):  # about one start in ten of version 13.0 never dials, with or without Porthole
        client = _openttd(lab, machine, player, "-v", "sdl", "-s", "null", "-m", "null", "-b", "8bpp-optimized",
                          "-r", "320x240", "-d", "net=3", "-n", f"127.0.0.1:{port}#254")
        with suppress(AssertionError):
            client.wait_text("Connected to", 5)
            return client
        client.kill()
    raise AssertionError(f"never dialled: {client.log()}")


def teeworlds_server(lab: Lab, machine: str, name: str) -> Process:
    server = lab.start(machine, "stdbuf", "-oL", "/usr/games/teeworlds-server", "sv_register 0", f"sv_name {name}")
    server.wait_text("server name is")
    return server


def teeworlds_client(lab: Lab, machine: str) -> Process:
    """Opens its list of servers, which searches the LAN."""
    return lab.start(machine, "stdbuf", "-oL", "/usr/games/teeworlds", "debug 1", "console_output_level 2",
                     "cl_show_welcome 0", "cl_show_menu_map 0", "snd_enable 0", "gfx_fullscreen 0", "gfx_limitfps 1",
                     "gfx_maxfps 30", "gfx_screen_width 320", "gfx_screen_height 240",
                     env={"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy"})
