"""The dashboard, in a real browser."""
import http.client
import json
import sys
import time
from urllib.parse import urlsplit

import traffic
from browser import Browser
from lab import SERVER
from nodera import SERVICES, Worker
from services import await_port
from worlds import contents, make_world

MARKUP = "<img src=x onerror=alert(1)>"


def test_two_homes_share_join_play_and_restore(lab, porthole, homes):
    lab.service("a", 25565)
    save = make_world(lab.dir / "a" / MARKUP, 8)
    owner = Worker(porthole, "a", "--name", "Ada")
    friend = Worker(porthole, "b", "--name", "<b>Bea</b>", "--download-rate", "1MiB")
    with lab.inside("a"):
        a = Browser(lab, "a", owner.dashboard)
        a.view("Settings")
        a.submit("#settings", server="not a server")
        a.find("#settings .bad")
        a.submit("#settings", server=SERVER)
        a.find("#settings .good", "Saved")
        a.view("Play")
        a.find("#games button", "Minecraft server").click()
        a.submit("#share", folder=save)
        a.find("button", "Copy invite").click()
        a.find("button", "Copied")
        a.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite"])
        invite = a.script("return navigator.clipboard.readText()")
        a.find("button", "QR code").click()
        qr = a.find(".qr")
        qr.screenshot(str(lab.dir / "qr.png"))
        assert lab.run("pc", "zbarimg", "-q", "--raw", lab.dir / "qr.png").stdout.strip() == invite
        a.look("hosting")
        a.script("getSelection().selectAllChildren(arguments[0])", a.find(".invite"))
    with lab.inside("b"):
        b = Browser(lab, "b", friend.dashboard)
        b.submit("#join", invite="hello")
        b.find("#join .bad")
        b.look("empty")
        b.submit("#join", invite=f' "{invite.upper()}" ')
        with traffic.connect(int(b.find(".address").text.split(":")[-1]), traffic.ECHO) as game:
            traffic.round_trip_ms(game, 100_000)
        b.look("playing")
        b.view("Worlds")
        b.find(".pieces")
        b.look("fetching")
        b.find(".world .tag", "certified")
        assert b.find(".world h2").text == MARKUP and not b.script("return document.querySelector('main img')")
        b.find(".timeline button", "Restore").click()
        b.submit("#ask", folder=lab.dir / "b/restored")
        b.find("#world-news", "restored")
        assert contents(lab.dir / "b/restored") == contents(save)
        b.find(".world button", "Follow").click()
        b.find(".world .tag", "followed")
        porthole.run("a", "world", "publish", save, "--title", "Green Valley", env=SERVICES)
        time.sleep(2)
        b.submit("#search", text="")
        b.find("#catalog", "Green Valley")
        b.look("worlds")
    with lab.inside("a"):
        # The friend's arrival took neither the open code, the focus nor the selection.
        a.find(".room", "1 other is here")
        assert qr.is_displayed()
        assert a.script("return [document.activeElement.textContent, `${getSelection()}`]") == ["QR code", invite]
        a.view("People")
        a.find(".person strong", "<b>Bea</b>")
        a.find(".person .tag", "direct")
        a.look("people")
        a.view("Settings")
        a.find("button", "Examine").click()
        a.find("#findings", "What to expect")
        a.find("#log", "Bea")
        a.look("settings")
        a.view("Play")
        a.find("button", "Stop sharing").click()
        owner.process.stop()
        a.find("#connection", "porthole ui")
        assert not [each for each in a.driver.get_log("browser") if each["source"] in ("javascript", "security")]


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
