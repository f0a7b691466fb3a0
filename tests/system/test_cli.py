"""What holds for every command: help, exit statuses, errors as JSON, settings and colour."""
import re
import shlex

import pytest
from lab import SERVER
from porthole import BINARY
from worlds import make_world


def on_terminal(lab, *args, env={}):
    return lab.start("pc", "script", "-qec", shlex.join([str(BINARY), *args]), "/dev/null",
                     env={"TERM": "xterm", **env})


@pytest.mark.parametrize("answer, is_kept", [("\n", True), (" " * 40 + "no\n", True), ("yikes\n", True),
                                             (" Yes \n", False), ("y\n", False)])
def test_only_a_yes_forgets_a_world(lab, porthole, answer, is_kept):
    porthole.run("pc", "world", "snapshot", make_world(lab.dir / "Valley", 1))
    asking = on_terminal(lab, "world", "forget", "valley")
    asking.wait_text("Valley")
    asking.type(answer)
    assert asking.finish() == 0
    assert bool(porthole.run("pc", "world", "list").events("world")) == is_kept


@pytest.fixture
def settings(lab):
    path = lab.dir / "pc/.config/porthole/config.toml"
    path.parent.mkdir(parents=True)
    return path


def setting(porthole, key, *args, env={}):
    event, = porthole.run("pc", "config", "get", key, *args, env=env).seen
    return event["value"], event["source"]


def test_every_command_has_help_with_examples(porthole):
    overview = porthole.run("pc", "--help", json=False).stdout
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)(?:  |$)", overview.split("Examples:")[0], re.M)
    assert {"host", "join", "serve", "status", "config"} <= set(commands)
    for command in commands:
        text = porthole.run("pc", *command.split(), "--help", json=False).stdout
        assert text.startswith(f"Usage: porthole {command} ")
        assert f"porthole {command}" in text.split("Examples:")[1]
        assert porthole.run("pc", *command.split(), "--no-such-flag", status=2).events("error", reason="usage")


@pytest.mark.parametrize("args, status, reason, names", [
    (["hots"], 2, "usage", "hots"),
    (["join"], 2, "usage", "INVITE"),
    (["host", "70000"], 2, "usage", "70000"),
    (["host", "--server"], 2, "usage", "--server"),
    (["config", "get", "sever"], 2, "usage", "sever"),
    (["config", "set", "server"], 2, "usage", "VALUE"),
    (["config", "set", "server", "two words"], 2, "usage", "two words"),
    (["config", "set", "port_search", "maybe"], 2, "usage", "maybe"),
    (["join", "hello"], 1, "bad_invite", ""),
    (["join", "game-a3f9c2-7k4m-q9xw-2hvb@127.0.0.1:9"], 1, "server_unreachable", "127.0.0.1"),
    (["host", "--server", "127.0.0.1:9"], 1, "server_unreachable", "127.0.0.1"),
    (["host", "--config", "missing.toml"], 1, "not_found", "missing.toml"),
])
def test_failures(porthole, args, status, reason, names):
    error, = porthole.run("pc", *args, status=status).events("error")
    assert error["reason"] == reason and names in error["message"]
    plain = porthole.run("pc", *args, status=status, json=False)
    assert error["message"] in plain.stderr and error["message"] not in plain.stdout


def test_a_flag_goes_before_a_variable_and_that_before_the_file(lab, porthole, homes):
    def name_seen(*flags, env={}):
        guest = porthole.start("b", "join", invite, *flags, env=env)
        name = host.wait("peer", state="joined")["name"]
        guest.stop()
        return name

    host, invite = porthole.host("a", 5000)
    porthole.run("b", "config", "set", "name", "file")
    assert name_seen() == "file"
    assert name_seen(env={"PORTHOLE_NAME": "variable"}) == "variable"
    assert name_seen("--name", "flag", env={"PORTHOLE_NAME": "variable"}) == "flag"


def test_config_sets_reads_and_unsets(porthole, settings):
    assert porthole.run("pc", "config", "path", json=False).stdout == f"{settings}\n"
    assert setting(porthole, "server") == (None, None)
    assert setting(porthole, "port_search") == ("true", "default")
    porthole.run("pc", "config", "set", "Server", " Play.Example.org ")
    porthole.run("pc", "config", "set", "port-search", "Off")
    assert settings.read_text() == 'format = 1\nserver = "play.example.org"\nport_search = false\n'
    assert setting(porthole, "server") == ("play.example.org", "file")
    assert setting(porthole, "server", env={"PORTHOLE_SERVER": SERVER}) == (SERVER, "environment")
    assert porthole.run("pc", "config", "get", "server", json=False).stdout == "play.example.org\n"
    listed = porthole.run("pc", "config").events("setting")
    keys = [event["key"] for event in listed]
    assert keys == sorted(set(keys))
    assert {event["key"] for event in listed if event["source"] == "file"} == {"server", "port_search"}
    assert porthole.run("pc", "config", "unset", "server", env={"PORTHOLE_SERVER": "x"}).events("notice")
    assert setting(porthole, "server") == (None, None)


def test_where_the_file_is(lab, porthole):
    for args, env, path in ([], {"XDG_CONFIG_HOME": lab.dir}, "porthole/config.toml"), \
            ([], {"XDG_CONFIG_HOME": "/nowhere", "PORTHOLE_HOME": lab.dir}, "config.toml"), \
            (["--config", lab.dir / "other.toml"], {}, "other.toml"):
        porthole.run("pc", "config", "set", "name", path, *args, env=env)
        assert path in (lab.dir / path).read_text()
        assert setting(porthole, "name", *args, env=env) == (path, "file")


def test_a_secret_is_never_printed(porthole):
    secrets = [event["key"] for event in porthole.run("pc", "config", "list").events("setting", secret=True)]
    assert secrets
    for args in ["set", secrets[0], "hunter2"], ["get", secrets[0]], ["list"]:
        for json in True, False:
            assert "hunter2" not in porthole.run("pc", "config", *args, json=json).stdout


def test_a_faulty_setting_is_named_and_can_be_mended(porthole, settings):
    settings.write_text('# mine\nsevrer = "x"\nport_search = perhaps\n')
    run = porthole.run("pc", "host", status=1)
    assert "sevrer" in run.wait("notice", reason="unknown_setting")["message"]
    assert f"{settings}, line 3" in run.wait("error", reason="bad_config")["message"]
    porthole.run("pc", "config", "unset", "port_search")
    assert settings.read_text() == '# mine\nsevrer = "x"\nformat = 1\n'


def test_a_newer_file_is_refused_and_left_alone(porthole, settings):
    settings.write_text("format = 2\n")
    for args in ["host"], ["config", "list"], ["config", "set", "name", "x"]:
        assert porthole.run("pc", *args, status=1).events("error", reason="too_new")
    assert settings.read_text() == "format = 2\n"


@pytest.mark.parametrize("typed, saved", [("two words\nplay.example.org\n", "play.example.org"), ("\n", "old"),
                                          ("None\n", None)])
def test_config_alone_on_a_terminal_asks_for_the_server(lab, porthole, settings, typed, saved):
    settings.write_text('server = "old"\n')
    terminal = on_terminal(lab, "config")
    terminal.wait_text("what you have: old")
    terminal.type(typed)
    assert terminal.finish() == 0
    assert setting(porthole, "server")[0] == saved


def test_colour_only_on_a_terminal_that_wants_it(lab, porthole):
    for env, coloured in ({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False):
        terminal = on_terminal(lab, "hots", env=env)
        assert terminal.finish() == 2
        assert "hots" in terminal.stdout and ("\033[" in terminal.stdout) == coloured
    assert "\033" not in porthole.run("pc", "ho\033[31mts", json=False, status=2).stderr


def test_a_damaged_key_is_named_and_never_replaced(lab, porthole):
    porthole.host("pc", 5000, server=None)[0].stop()
    key = lab.dir / "pc/.local/share/porthole/identity.key"
    key.write_text(half := key.read_text()[:70])
    assert str(key) in porthole.run("pc", "host", 5000, status=1).wait("error", reason="damaged")["message"]
    assert key.read_text() == half
