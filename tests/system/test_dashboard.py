"""The page, in a real browser, with a reload after every step."""
import http.client
import json
import os
import re
import shutil
import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import dht
import games
import pytest
from browser import Browser
from lab import ROOT, SERVER
from nodera import Worker
from process import until
from recipe_games import luanti_settings
from selenium.webdriver import ActionChains
from services import await_port
from session import GAME
from worlds import NOTEBOOK, contents, make_world, play, say

MARKUP = "<img src=x onerror=alert(1)>"
MINETEST_PICTURE = "/usr/share/games/minetest/games/devtest/screenshot.png"


def player(lab, porthole, machine, name):
    """A daemon with no server, on a computer that has Minetest, and its page."""
    luanti_settings(lab, machine)
    daemon = Worker(porthole, machine, "--name", name, "--every", 2, env={})
    return daemon, Browser(lab, machine, daemon.dashboard)


def visit(lab, machine, page, name, host, count):
    """Plays at the address that the page gives, as the world's visit of that number."""
    port = int(page.find(".address").text.split(":")[-1])
    client = games.minetest_client(lab, machine, port, name)
    host.process.wait_text(f"VISIT joins={count} ")
    return client


def test_a_week_of_minetest_in_two_homes_with_no_server(lab, porthole):
    lab.home("a")
    lab.home("b")
    dht.libtorrent(lab)
    save = games.minetest_world(lab.dir / "a/.minetest/worlds/Green Valley")
    shutil.copy(MINETEST_PICTURE, games.minetest_world(lab.dir / "a/.minetest/worlds/Sky Island") / "screenshot.png")
    broken = games.minetest_world(lab.dir / "a/.minetest/worlds/Deep Caves")
    (broken / "worldmods/visits/init.lua").write_text("error('the mod farming is missing')")
    ana, a = player(lab, porthole, "a", "Ana")
    until(lambda: a.script("return document.querySelector('.cover img')?.naturalWidth"), "the save's own picture")
    a.find(".world", "Deep Caves").find_element("css selector", ".go").click()
    a.lasts("broken-save", ".world .output", "the mod farming is missing")
    a.click(".failure .dismiss")
    a.lasts("saves", ".world", "Green Valley").find_element("css selector", ".go").click()
    a.lasts("hosting", ".phase", "You are hosting")
    a.click("button", "Copy invite")
    a.find("button", "Copied")
    a.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite"])
    invite = a.script("return navigator.clipboard.readText()")

    ben, b = player(lab, porthole, "b", "Ben")
    link = porthole.run("b", "ui", "--no-browser", f"porthole:{invite}").wait("ready")["dashboard"]
    b.driver.get(link)
    b.lasts("link", "#join", "Nothing happens until you press Join")
    assert b.value("#join", "invite") == invite and not porthole.run("b", "status").events("room")
    b.click("#join [name=can_host]")
    b.click("#join button", "Join")
    b.lasts("guest", ".phase", "Ana is hosting")
    client = visit(lab, "b", b, "ben", ana, 1)
    a.lasts("playing", ".person", "in the game · can take over")
    assert "(you)" in b.find(".person", "in the game").text
    a.click("button", "Console")
    a.lasts("console", ".console", "VISIT joins=1 found=air")
    a.click("button", "Console")

    a.click("button", "Hand over")
    a.lasts("handing-over", "dialog", "Ben takes over")
    a.click("dialog .primary")
    a.lasts("handed-over", ".note.good", "Ben holds the newest version")
    client.kill()
    b.lasts("heir", ".phase", "You are hosting")
    a.find(".phase", "Ben is hosting")
    client = visit(lab, "a", a, "ana", ben, 2)
    b.find(".person", "in the game")
    client.kill()

    b.click("button", "End the evening")
    b.click("dialog .primary")
    a.lasts("evening-ended", ".note", "Ben has ended the evening")
    a.click("button", "Leave")
    b.lasts("next-day", ".world .last", "played")

    a.gone(".room")
    a.find(".world", "Green Valley").find_element("css selector", "a").click()
    a.lasts("history", ".sitting", "Ben hosted")
    a.find("#rights select[aria-label*=Ben]").send_keys("May only")
    a.find(".note", "Ben may play, but not host")
    next(each for each in a.all(".sitting", "Ana hosted")[0].find_elements("css selector", "button")
         if each.text == "Go back to this").click()
    a.lasts("going-back", "dialog", "for everyone")
    a.click("dialog .danger")
    a.find(".note.good", "is now as it was")
    a.gone("dialog")
    a.click(".go")
    a.view("Worlds")
    a.find(".phase", "You are hosting")
    ana.process.stop()
    a.find("#connection", "not running")
    assert not a.all(".phase", "hosting") and not a.all(".ping")
    a.look("daemon-gone")
    ana.start()
    a.lasts("back-again", ".phase", "You are hosting")
    visit(lab, "a", a, "ana", ana, 2).kill()  # the second visit was gone back from
    assert (save / "map.sqlite").exists()


@pytest.mark.parametrize("choice, notes", [("Keep this one", ["tower"]), ("Switch to this one", ["bridge"])])
def test_a_crash_shows_at_once_and_its_fork_until_it_is_settled(lab, porthole, homes, choice, notes):
    save = make_world(lab.dir / "a" / MARKUP, 1)
    ana, invite = porthole.host("a", GAME, "--world", save, "--run", NOTEBOOK, "--every", 600,
                                "--name", "<b>Ana</b>")
    ben = Worker(porthole, "b", "--name", "Ben", "--every", 1, env={})
    b = Browser(lab, "b", ben.dashboard)
    b.click("#join [name=can_host]")
    b.click("#join .disclosure")
    b.submit("#join", run=NOTEBOOK, invite=f' "{invite.upper()}" ')
    b.find(".saved", "hold it")
    assert b.find(".room h2").text == MARKUP and not b.all("main img, main b")
    b.click("button", "QR code")
    b.find(".qr").screenshot(str(lab.dir / "qr.png"))
    assert lab.run("pc", "zbarimg", "-q", "--raw", lab.dir / "qr.png").stdout.strip() == invite
    b.script("getSelection().selectAllChildren(arguments[0])", b.find(".invite"))

    port = int(b.find(".address").text.split(":")[-1])
    with lab.inside("b"), socket.create_connection(("127.0.0.1", port)):
        say(lab, "b", port, "bridge")
        until(lambda: porthole.run("a", "status").wait("room")["players"], "the host to see the play")
    ana.send_signal(signal.SIGSTOP)
    b.find(".phase", "does not answer")
    assert not b.all(".ping")
    assert b.script("return [document.activeElement.textContent, `${getSelection()}`]") == ["QR code", invite]
    b.click("button", "QR code")
    b.look("host-silent")
    ana.kill()
    b.lasts("taken-over", ".phase", "You are hosting")
    ben.process.skip_events()
    with lab.inside("b"), socket.create_connection(("127.0.0.1", port)):
        b.find(".person", "in the game")
        time.sleep(3)  # more play than the bridge had
        say(lab, "b", port, "tower", "save")
        ben.process.wait("snapshot")

    porthole.start("a", "host", GAME, "--world", save, "--run", NOTEBOOK, "--name", "<b>Ana</b>", "--server", SERVER)
    b.lasts("fork", ".fork", "went on in two places")
    assert len(b.all(".person", "Ana")) == 1
    b.click(".fork button", choice)
    b.look("settling")
    b.click("dialog footer button:last-child")
    b.gone(".fork")
    b.gone("dialog")
    b.lasts("settled", ".phase", " hosting")
    until(lambda: say(lab, "b", port) == notes, "the chosen side to be played")

    ben.process.send_signal(signal.SIGSTOP)
    b.find("#connection", "does not answer")
    assert not b.all(".phase", "hosting")
    ben.process.send_signal(signal.SIGCONT)
    b.gone("#connection p")


def test_forms_keep_what_was_typed_and_no_slip_does_harm(lab, porthole, homes):
    daemon = Worker(porthole, "a", "--server", SERVER, env={})
    a = Browser(lab, "a", daemon.dashboard)
    a.lasts("empty", ".other", "No saves were found")
    for invite, why in ("hello", "invite"), ("game-a3f9c2-7k4m-q9xw-2hvb@127.0.0.1:9", "127.0.0.1"):
        a.submit("#join", invite=invite)
        a.lasts("bad-invite", "#join .failure", why)
        assert a.value("#join", "invite") == invite and len(a.all(".note")) == 1

    save, gate = make_world(lab.dir / "a/saves/world", 1), lab.dir / "saved"
    a.click("button", "Other game")
    a.submit("#other", ports=GAME, folder=lab.dir / "a/missing")
    a.lasts("missing-folder", ".field:has([name=folder]) .failure", "missing")
    assert not (lab.dir / "a/missing").exists()
    a.click("#other button", "Browse")
    a.click(".entry", "saves")
    a.lasts("picker", ".entry", "world").click()
    a.find(".entry", "region")
    a.click("button", "Choose this folder")
    assert a.value("#other", "folder") == str(save)
    a.click("#other .disclosure")
    a.submit("#other", run="echo The mod farming is missing; exit 1")
    a.lasts("failing-command", ".field:has([name=run]) .failure", "The mod farming is missing")
    a.fill("#other", run=f"SAVE_AFTER={gate} {NOTEBOOK}")
    a.fill("#other", ports=GAME).send_keys("\n\n")
    a.gone("dialog")
    a.find(".room", f"{GAME}/tcp")
    assert len(porthole.run("a", "status").events("room")) == 1

    say(lab, "a", GAME, "evening")
    ActionChains(a.driver).click(a.find("button", "Stop sharing")).pause(0.3).click().perform()
    if not a.all("dialog"):
        a.click("button", "Stop now")
    a.lasts("force", "dialog", "is lost")
    a.driver.switch_to.active_element.send_keys("\n")
    a.gone("dialog")
    gate.touch()
    a.lasts("stopped", ".world .note", "Nobody else holds the newest version")
    assert (save / "notes.txt").read_text() == "evening\n"

    for _ in range(6):
        a.driver.switch_to.new_window("tab")
        a.driver.get(daemon.dashboard)
    other = porthole.run("a", "world", "snapshot", make_world(lab.dir / "a/old/world", 1)).wait("snapshot")["world"]
    a.click(f".world[data-key='{other}'] a", "Details")
    a.click("button", "Restore")
    a.submit("#restore", folder=save)
    a.lasts("restore", ".field:has([name=folder]) .failure")
    a.submit("#restore", folder="~/restored")
    a.find(".note.good", "now holds")
    assert contents(lab.dir / "a/restored") == contents(lab.dir / "a/old/world")
    a.click("button", "Forget")
    a.lasts("forget", "dialog", f"Yours · {lab.dir}/a/")
    a.driver.switch_to.active_element.send_keys("\n")
    a.gone("dialog")
    assert len(porthole.run("a", "world", "list").events("world")) == 2
    for pack in lab.dir.glob("a/.local/share/porthole/**/packs/*"):
        pack.write_bytes(bytes(pack.stat().st_size))
    a.click("button", "Verify")
    a.view("Worlds")
    a.lasts("damaged", f".world[data-key='{other}'] .note.bad", "Damage")
    daemon.process.stop()
    daemon.start()
    a.reload()
    a.find(f".world[data-key='{other}'] .note.good", "now holds")
    a.find(".note.bad", "Damage touches").find_element("css selector", ".dismiss").click()
    a.gone(".note.bad", "Damage touches")


def test_a_failing_heir_a_new_invite_a_new_computer_and_a_new_owner(lab, porthole, homes):
    lab.home("c")
    save = make_world(lab.dir / "a/saves/Valley", 1)
    ana = Worker(porthole, "a", "--name", "Ana", "--server", SERVER, env={})
    ana.call("host", ports=str(GAME), folder=str(save), run=NOTEBOOK)
    invite = ana.process.wait("hosting")["invite"]
    ben = Worker(porthole, "b", "--name", "Ben", env={})
    a, b = Browser(lab, "a", ana.dashboard), Browser(lab, "b", ben.dashboard)
    b.click("#join [name=can_host]")
    b.click("#join .disclosure")
    b.submit("#join", run="echo The mod farming is missing; exit 1", invite=invite)
    a.find(".person", "can take over")
    a.find(".saved", "You and Ben hold it")
    a.click("button", "Stop sharing")
    b.lasts("heir-failed", ".note .output", "The mod farming is missing")
    b.click("button", "Leave")

    for page in a, b:
        page.click("button", "See who is playing")
        page.lasts("following", "dialog", "Your friends see")
        page.click("dialog .primary")
        page.find(".badges", "no host in sight")
    a.click(".go")
    b.find(".badges", "Ana is hosting now")
    a.find(".phase", "You are hosting")
    with lab.inside("a"), socket.create_connection(("127.0.0.1", GAME)):
        b.lasts("friend-playing", ".badges", "Ana playing now")
    a.click("button", "Stop sharing")
    a.click(".world a", "Details")
    a.click("button", "New invite")
    a.lasts("new-invite", "dialog", "stops working")
    a.click("dialog .danger")
    a.find(".phase", "You are hosting")
    new = a.lasts("invited-anew", ".invite").text
    assert new != invite
    until(lambda: [each["invite"] for each in porthole.run("a", "status").events("room")] == [new, new], "its keeper")
    b.submit("#join", invite=new)
    b.find(".phase", "Ana is hosting")

    a.view("Settings")
    a.click("button", "Export")
    a.submit("#export", passphrase="correct horse", passphrase_again="correct house")
    a.find(".field:has([name=passphrase_again]) .failure", "not the same")
    a.look("export")
    a.submit("#export", passphrase_again="correct horse")
    a.find("#moving .note", "porthole-identity")
    ana.process.stop()
    shutil.rmtree(save.parent)  # the lab's machines share a disk
    moved = Worker(porthole, "c", "--name", "Ana", env={})
    c = Browser(lab, "c", moved.dashboard)
    c.view("Settings")
    c.click("button", "Import")
    c.submit("#import", file=lab.dir / "a/porthole-identity", passphrase="wrong")
    c.find(".field:has([name=passphrase]) .failure")
    c.look("import")
    c.submit("#import", passphrase="correct horse")
    moved.process.wait("ready")
    c.lasts("imported", "#moving .note", "now has your key")
    c.view("Worlds")
    c.lasts("new-computer", ".world .where", "Yours")
    c.click(".go")
    c.find(".saved", "You and Ben hold it")

    c.click("a", "History and details")
    c.click("button", "Make owner")
    c.lasts("giving", "dialog", "Make Ben the owner?")
    c.click("dialog .danger")
    c.lasts("given", "#rights", "Only the world’s owner")
    c.find(".details", "Ben’s")
    b.click("a", "History and details")
    b.lasts("new-owner", "#rights select[aria-label*=Ana]")


def test_settings_and_public_worlds(lab, porthole, homes):
    systemctl = lab.dir / "a/systemctl"  # no systemd runs in the lab
    systemctl.write_text("#!/bin/sh\nexit 1\n")
    systemctl.chmod(0o755)
    daemon = Worker(porthole, "a", env={"PATH": f"{systemctl.parent}:{os.environ['PATH']}"})
    a = Browser(lab, "a", daemon.dashboard)
    a.view("Public")
    a.lasts("no-tracker", "#trackers", "you have none")
    a.view("Settings")
    a.submit("#setting-copy_limit", copy_limit="8")
    a.lasts("bad-setting", "#setting-copy_limit .failure", "Copy limit needs a unit")
    a.submit("#setting-trackers", trackers="no host!")
    a.find("#setting-trackers .failure", "Trackers must be addresses")
    a.submit("#setting-copy_limit", copy_limit="8GB")
    a.find("#setting-copy_limit", "Now: 7.5 GiB")
    a.submit("#setting-server_password", server_password="secret")
    a.click("#setting-server_password button", "Clear")
    a.find("#setting-server_password", "Now: none")
    porthole.run("a", "config", "set", "server", SERVER)
    a.find("#setting-server", f"Now: {SERVER}")
    a.click("button", "Check it")
    a.lasts("settings", "#findings", SERVER)

    unit = lab.dir / "a/.config/systemd/user/porthole.service"
    a.click("[name=autostart]")
    a.lasts("no-autostart", ".note.bad", "cannot start at login")
    systemctl.write_text("#!/bin/sh\n")
    for is_on in True, False:
        a.click("[name=autostart]")
        until(lambda: unit.exists() == is_on, "the unit to follow the switch")
        a.reload()
        a.find("[name=autostart]:checked" if is_on else "[name=autostart]:not(:checked)")

    save = make_world(lab.dir / "a/valley", 1)
    a.view("Public")
    a.click("button", "Publish a world")
    a.submit("#publish", folder=save, name="Green Valley", password="pw")
    a.find("#published .item", "version 1")
    play(save)
    a.click("button", "Update")
    a.lasts("update", "#update", "Its password")
    a.submit("#update", password="pw")
    a.find("#published .item", "version 2")
    a.submit("#search", text="")
    assert "password" in a.lasts("public", "#catalog .item", "Green Valley").text
    a.click("#catalog button", "Fetch")
    a.submit("#fetch", folder=save, password="pw")
    a.lasts("fetch", ".field:has([name=folder]) .failure")
    a.submit("#fetch", folder="~/fetched", password="pw")
    a.find("#catalog .note", "fetched")
    assert contents(lab.dir / "a/fetched") == contents(save)
    a.gone("dialog")
    a.click("#published button", "Delete")
    a.click("dialog .danger")
    a.gone("#published .item")


def test_the_page_words_every_remedy_that_the_command_line_does():
    terminal = set(re.findall(r'^    {"(\w+)",', (ROOT / "src/cli/remedy.c").read_text(), re.MULTILINE))
    page = set(re.findall(r"^  (\w+):", (ROOT / "web/remedy.js").read_text(), re.MULTILINE))
    never_on_the_page = {"no_autostart", "not_in_room", "plaintext_relay", "unencrypted", "unknown_service_setting",
                         "weak_key", *(key for key in terminal if key.startswith("frp_"))}
    beside_their_controls = {"fork", "friends_can_host", "game_stopping", "handing_over", "hosting", "no_passphrase",
                             "published", "stop_with", "which_person", "which_public_world", "which_version",
                             "which_world", "world_password"}
    assert terminal - page == never_on_the_page | beside_their_controls


def test_another_origin_can_do_nothing_even_with_the_token(lab, porthole):
    daemon = Worker(porthole, "pc")
    url = urlsplit(daemon.dashboard)
    token = {"Authorization": f"Bearer {url.fragment}"}

    def status(headers):
        connection = http.client.HTTPConnection(url.netloc)
        connection.request("POST", "/api/worlds", json.dumps({}), headers)
        return connection.getresponse().status

    lab.start("pc", sys.executable, "-m", "http.server", 8000)
    await_port(lab, "pc", "tcp", 8000)
    with lab.inside("pc"):
        assert [status(each) for each in (token, {}, {"Authorization": "Bearer " + "0" * 32},
                                          {**token, "Host": f"rebound.example:{url.port}"},
                                          {**token, "Origin": "http://127.0.0.1:8000"})] == [200, 401, 401, 403, 403]
        page = Browser(lab, "pc", "http://127.0.0.1:8000/")
        attempt = ("return fetch(arguments[0], {method: 'POST', headers: arguments[1], mode: arguments[2], body: '{}'})"
                   ".then(answer => answer.text(), () => '')")
        for mode in "cors", "no-cors":
            assert page.script(attempt, f"http://{url.netloc}/api/host", token, mode) == ""
    assert not porthole.run("pc", "status").events("room")
