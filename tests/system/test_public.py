"""The daemon as a peer of Nodera's public network."""
import hashlib
import os
import pty
import shutil
import signal
import socket
import struct
import threading
import time

import pytest
import recorded
import traffic
from capture import Capture
from lab import SERVER
from ndr2 import BYTES, Connection, Peer, frame, parse, rows, sized
from nodera import SERVICES, Worker, await_kind, b64, greet
from process import until
from stock import Owner, Seeder, archive, gossip
from worlds import MIB, contents, make_world

TINY = "874c351a6dd41b88cb3686a97985bfa235e12b31ff00c2a1d14daa841cdc6088"


def world(porthole, machine, *args, status=0):
    return porthole.run(machine, "world", *args, env=SERVICES, status=status)


def publish(porthole, machine, *args):
    owner = Worker(porthole, machine)
    save = make_world(porthole.lab.dir / machine / "Valley", 8)
    published = world(porthole, machine, "publish", "Valley", *args).wait("published")["world"]
    until(lambda: owner.is_listed(published), "the tracker to list it")
    return owner, save, published


def test_a_published_world_outlives_its_publisher(lab, porthole, homes):
    lab.home("c", "leaky")
    lab.home("d")
    owner, save, published = publish(porthole, "a")
    keepers = [Worker(porthole, name, "--replicate", "1GiB", "--upload-rate", "8MiB") for name in "bc"]
    for keeper in keepers:
        assert keeper.process.wait("adopted")["name"] == "Valley"
        until(lambda: [each for each in keeper.json("STATE")["peers"] if each["path"] == "direct"], "a punched path")
    owner.process.kill()
    for keeper in keepers:
        until(lambda: keeper.row(published)["listed_on_trackers"], "its announce")
        keeper.process.kill()
        keeper.start()
        until(lambda: keeper.row(published)["listed_on_trackers"], "its announce")
    assert [each["name"] for each in world(porthole, "d", "search", "VAL").events("listed")] == ["Valley"]
    assert world(porthole, "d", "fetch", "valley", "copy").wait("fetched")["sealed"]
    assert contents(lab.dir / "d/copy") == contents(save)


def test_two_behind_nats_leave_the_relay(lab, porthole, homes):
    owner, friend = Worker(porthole, "a"), Worker(porthole, "b")
    shared = owner.share("Valley")
    until(lambda: owner.row(shared)["listed_on_trackers"], "the announce")
    friend.ok("JOIN", shared, "-", 90, 1)
    for each in owner, friend:
        until(lambda: [peer["path"] for peer in each.json("STATE")["peers"]] == ["direct"], "a punched path")
    owner.file("spool").write_bytes(blob := os.urandom(8 * MIB))
    owner.ok("SEED", shared, b64(owner.file("spool")))
    before = lab.server_bytes()
    friend.ok("ARCHIVE", shared, b64(friend.file("fetch")))
    assert friend.file("fetch").read_bytes() == blob and lab.server_bytes() - before < MIB


def test_a_fetch_with_no_daemon_keeps_to_the_settings(lab, porthole, homes):
    _, save, _ = publish(porthole, "a")
    porthole.run("b", "config", "set", "relay", "true")
    with Capture(lab, "b") as capture:
        world(porthole, "b", "fetch", "valley", "copy")
    assert contents(lab.dir / "b/copy") == contents(save)
    ends = [(packet[12:16], packet[16:20]) for packet in capture.packets if packet[0] >> 4 == 4]
    assert ends and all(socket.inet_aton(SERVER) in pair for pair in ends)


def test_nothing_is_adopted_unasked_or_past_the_budget(lab, porthole, homes):
    lab.home("c")
    _, _, published = publish(porthole, "a")
    unasked, small = Worker(porthole, "b"), Worker(porthole, "c", "--replicate", "1MiB")
    until(lambda: small.json("STATE")["total_received_bytes"] > 1000, "it to hear the manifest")
    time.sleep(2)
    assert not unasked.row(published) and not small.row(published)


def test_a_password_world_and_its_deletion(lab, porthole, homes):
    owner, save, published = publish(porthole, "a", "--world-password", "päss")
    friend = Worker(porthole, "b")
    listed = world(porthole, "b", "search").wait("listed")
    assert listed["password"] and 8 * MIB < listed["bytes"] < 9 * MIB
    assert "8.0 MiB, needs a password" in listed["message"]
    for wrong in [], ["-p", "pass"]:
        assert world(porthole, "b", "fetch", published, "copy", *wrong, status=1).events("error",
                                                                                         reason="wrong_password")
    assert not (lab.dir / "b/copy").exists()
    sample = next(save.rglob("*.mca")).read_bytes()[1000:1032]
    assert not any(sample in path.read_bytes() for path in (lab.dir / "b").rglob("*") if path.is_file())
    world(porthole, "b", "fetch", published[:8], "copy", "-p", "päss")
    assert contents(lab.dir / "b/copy") == contents(save)
    assert world(porthole, "a", "publish", "Valley", status=1).events("error", reason="refused")
    assert world(porthole, "b", "delete", published, status=1).events("error", reason="refused")
    world(porthole, "a", "delete", "valley", "--reason", "bye")
    assert friend.process.wait("world.deleted")["reason"] == "bye" and not friend.row(published)
    until(lambda: not world(porthole, "b", "search").events("listed"), "the tracker to unlist it")
    assert contents(save) == contents(lab.dir / "b/copy")


def republish(porthole, save, owner):
    """Changes the save, and publishes it. Returns the version."""
    (save / "level.dat").write_bytes(os.urandom(100))
    published = world(porthole, "a", "publish", "Valley").wait("published")
    until(lambda: owner.is_listed(published["world"]), "the tracker to list it")
    return published["version"]


@pytest.mark.parametrize("online_at_deletion", [False, True])
def test_a_world_that_was_deleted_and_published_again_is_fetched_anew(lab, porthole, homes, online_at_deletion):
    owner, save, published = publish(porthole, "a")
    friend = Worker(porthole, "b")
    world(porthole, "b", "fetch", "valley", "first")
    if not online_at_deletion:
        friend.process.stop()
    world(porthole, "a", "delete", "valley")
    if online_at_deletion:
        friend.process.wait("world.deleted")
        refusal = world(porthole, "b", "fetch", published, "none", status=1).wait("error")
        assert "deleted by its owner" in refusal["message"]
        friend.process.stop()
    owner.process.stop()
    owner.start()
    assert republish(porthole, save, owner) == 2
    assert world(porthole, "b", "fetch", "valley", "second").wait("fetched")["version"] == 2
    assert contents(lab.dir / "b/second") == contents(save) != contents(lab.dir / "b/first")


def test_versions_go_on_from_another_computer(lab, porthole, homes):
    owner, save, published = publish(porthole, "a")
    assert republish(porthole, save, owner) == 2
    owner.process.stop()
    file, secret = lab.dir / "me.porthole", {"PORTHOLE_PASSPHRASE": "correct horse"}
    porthole.run("a", "identity", "export", file, env=secret)
    porthole.run("b", "identity", "import", file, env=secret)
    shutil.copytree(save, lab.dir / "b/Valley")
    Worker(porthole, "b")
    again = world(porthole, "b", "publish", "./Valley").wait("published")
    assert (again["world"], again["version"]) == (published, 3)


def test_an_older_copy_is_never_passed_off_as_the_newest(lab, porthole, homes):
    owner, save, published = publish(porthole, "a")
    friend = Worker(porthole, "b")
    fetched = world(porthole, "b", "fetch", "valley", "first").wait("fetched")
    assert fetched["confirmed"] and "newer_version" not in fetched
    owner.ask("CONFIG", b64('{"behavior.transfers_paused":true}'))
    republish(porthole, save, owner)
    fetching = porthole.start("b", "world", "fetch", "valley", "second", env=SERVICES)
    until(lambda: friend.row(published)["version"] == 2, "version 2 to be on its way")
    owner.process.stop()
    for fetched in fetching.wait("fetched"), world(porthole, "b", "fetch", "valley", "third").wait("fetched"):
        assert (fetched["version"], fetched["newer_version"]) == (1, 2) and "Version 2 is newer" in fetched["message"]
    assert not fetched["confirmed"]


def test_a_stale_replica_in_easy_reach_does_not_outrun_the_owner(lab, porthole, homes):
    _, save, published = publish(porthole, "a")
    Seeder(lab, 3, bytes.fromhex(published), archive(1, {"level.dat": b"stale"}))
    homes[1].drop("tcp dport 25620")  # so that the owner's route fails slowly, as on the internet
    assert world(porthole, "b", "fetch", "valley", "copy").wait("fetched")["sealed"]
    assert contents(lab.dir / "b/copy") == contents(save)


def test_forgetting_at_a_terminal_offers_to_delete(lab, porthole, homes):
    owner, _, published = publish(porthole, "a")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\n")
    run = lab.run("a", "sh", "-c", f'exec "$0" world forget valley <{os.ttyname(terminal)}', porthole.binary,
                  env=SERVICES)
    assert "Delete it from the public network?" in run.stderr and not owner.row(published)
    for each in keyboard, terminal:
        os.close(each)


def test_a_fetched_world_is_listed_and_can_be_forgotten_but_a_published_one_must_be_deleted(lab, porthole, homes):
    owner, _, published = publish(porthole, "a")
    world(porthole, "b", "fetch", "valley", "copy")
    listing = world(porthole, "b", "list")
    row = listing.wait("public_world")
    assert not listing.events("notice")
    assert (row["world"], row["name"], row["kept"], row["version"]) == (published, "Valley", "fetched", 1)
    assert world(porthole, "b", "forget", "valley").wait("forgotten")["freed_bytes"] > 7 * MIB
    assert not world(porthole, "b", "list").events("public_world")
    assert world(porthole, "b", "forget", "valley", status=1).events("error", reason="no_such_world")

    forgotten = world(porthole, "a", "forget", "valley")
    assert forgotten.events("forgotten")
    assert f"world delete {published[:12]}" in forgotten.wait("notice", reason="still_published")["message"]
    assert world(porthole, "a", "list").wait("public_world")["kept"] == "published"
    assert world(porthole, "a", "forget", "valley", status=1).events("error", cause="still_published")
    world(porthole, "a", "delete", published[:12])
    assert not world(porthole, "a", "list").events("public_world") and not owner.row(published)


def test_trackers_and_replication_are_settings_that_take_effect(lab, porthole, homes):
    owner, save, published = publish(porthole, "a", "--title", "Green Valley")
    keeper = Worker(porthole, "b", env={})
    assert keeper.call("search")[-1]["cause"] == "no_trackers"
    for key, value in ("server", SERVER), ("replicate", "1GiB"):
        porthole.run("b", "config", "set", key, value)
    assert keeper.process.wait("adopted")["name"] == "Green Valley"
    (save / "level.dat").write_bytes(b"more")
    updated = next(each for each in owner.call("update", world="green valley") if each["event"] == "published")
    assert (updated["name"], updated["version"]) == ("Green Valley", 2)
    assert "trackers" in porthole.run("b", "config", "set", "trackers", "x:99999", status=2).wait("error")["message"]
    for key, value in ("trackers", f"{SERVER}:1"), ("replicate", "0"):
        porthole.run("b", "config", "set", key, value)
    assert keeper.process.wait("released")["world"] == published and not keeper.row(published)
    assert keeper.call("search")[-1]["cause"] == "trackers_silent"


def forged_deletion(forger, world_id):
    owner = Owner(forger, world_id)
    return owner.claim(), owner.tombstone(b"gone")


def test_a_stranger_changes_nothing(lab, porthole, homes):
    owner, _, published = publish(porthole, "a")
    keeper = Worker(porthole, "b", "--replicate", "1GiB")
    keeper.process.wait("adopted")
    forger, world_id, unknown = Peer(7), bytes.fromhex(published), os.urandom(32)
    for victim in owner, keeper:
        before = victim.json("PIECES", published)["manifest_root"], victim.json("STATE")["is_gateway"]
        with lab.inside(victim.machine):
            line = greet(Connection("127.0.0.1", 25620), forger)
        line.send(frame(51, (1, BYTES, world_id)))
        manifest = rows(parse(await_kind(line, 52)[22:])[2])[0][1]
        newer = manifest.replace(b"\0\x1e\0\1" + (1).to_bytes(8), b"\0\x1e\0\1" + (99).to_bytes(8))
        for each in world_id, unknown:
            claim, tombstone = forged_deletion(forger, each)
            line.send(gossip(62, each, claim))
            line.send(gossip(66, each, tombstone))
        line.send(frame(52, (1, BYTES, world_id), (2, 9, (1).to_bytes(4) + sized(frame(0, (1, BYTES, newer))[22:]))))
        line.send(frame(20, (1, 4, (1 << 60).to_bytes(8)), (2, BYTES, forger.id)))
        # The same forgery does work on a world that is the forger's own.
        assert victim.process.wait("world.deleted")["world"] == unknown.hex()
        line.send(frame(51, (1, BYTES, world_id)))
        assert [each[1] for each in rows(parse(await_kind(line, 52)[22:])[2])] == [manifest]
        assert (victim.json("PIECES", published)["manifest_root"], victim.json("STATE")["is_gateway"]) == before


def test_the_recorded_deletions_and_revivals_count_only_from_the_owner(lab, porthole):
    worker, world_id = Worker(porthole, "pc", env={}), recorded.named("objects/signed.json", "claim")[8:40]
    with lab.inside("pc"):
        line = greet(Connection("127.0.0.1", 25620), Peer(7))
    line.send(gossip(62, world_id, recorded.named("objects/signed.json", "claim")))
    expected = []
    for step in recorded.load("objects/deletion-rules.json")["steps"]:
        name = step["receive"]
        line.send(gossip(66 if "tombstone" in name else 76, world_id, recorded.named("objects/signed.json", name)))
        if step["relayed"] and "stranger" not in name:
            expected.append("world.deleted" if step["deleted_after"] else "world.restored")
    own = os.urandom(32)  # its deletion shows that all before it has been read
    for kind, each in zip((62, 66), forged_deletion(Peer(7), own)):
        line.send(gossip(kind, own, each))
    until(lambda: any(each["world"] == own.hex() for each in worker.process.events("world.deleted")), "the last")
    assert [each["event"] for each in worker.process.seen if each.get("world") == world_id.hex()] == expected


def tiny_archive(version):
    def fill(tag, count):
        return b"".join(hashlib.sha256(tag + n.to_bytes(4)).digest() for n in range(count // 32 + 1))[:count]

    files = {b"level.dat": fill(b"level", 300), b"region/r.0.0.mca": fill(b"region", 262144),
             b"stats/p.json": b'{"v":%d}' % version}
    return b"NARCHIV1" + (3).to_bytes(4) + b"".join(sized(name) + sized(data) for name, data in files.items())


def captured(direction, *kinds):
    frames = [bytes.fromhex(each["hex"])[4:] for each in recorded.load("captures/peer.jsonl")
              if each["dir"] == direction]
    return [each for each in frames if each[:4] == b"NDR2" and int.from_bytes(each[6:8]) in kinds]


def test_the_recorded_downloader_gets_the_recorded_answers(lab, porthole):
    asked, answered = captured("c2s", 51, 24), captured("s2c", 52, 25)
    keys = lab.dir / "pc/.nodera/world-keys"
    keys.mkdir(parents=True)
    pair = recorded.named("objects/keys.json", "alice")[20:]
    (keys / f"{TINY}.worldkey").write_bytes(b"\0\x6e\0\1" + sized(bytes.fromhex(TINY)) + pair)
    worker, version = Worker(porthole, "pc"), 0
    with lab.inside("pc"):
        line = greet(Connection("127.0.0.1", 25620), Peer(1))
    for request, answer in zip(asked, answered, strict=True):
        while answer[7] == 52 and version < len(rows(parse(answer[22:])[2])):
            worker.file("spool").write_bytes(tiny_archive(version := version + 1))
            worker.ok("SEED", TINY, b64(worker.file("spool")))
        line.send(request)
        assert await_kind(line, answer[7]) == answer
    assert version == 2


class StockSeeder:
    """Answers with the recorded frames of Nodera's own worker. A `liar` spoils each piece."""

    def __init__(self, lab, number, liar=False):
        self.peer, self.liar, self.asked = Peer(number), liar, 0
        with lab.inside("srv"):
            self.listener = socket.create_server((SERVER, 0))
            route = f"{SERVER}:{self.listener.getsockname()[1]}"
            Connection(SERVER, 25600).ask(self.peer.announce(bytes.fromhex(TINY), "Tiny", route=route), 34)
        self.manifests, self.chunks = captured("s2c", 52)[0], captured("s2c", 25)[:2]
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        line = Connection.__new__(Connection)
        line.socket = self.listener.accept()[0]
        greet(line, self.peer)
        while header := line.socket.recv(4, socket.MSG_WAITALL):
            request = traffic.receive(line.socket, int.from_bytes(header))
            if request[7] == 51:
                line.send(self.manifests)
            for index, in struct.iter_unpack(">I", parse(request[22:])[2]) if request[7] == 24 else []:
                self.asked += 1
                line.send(self.chunks[index][:-1] + b"?" if self.liar else self.chunks[index])


def test_the_recorded_seeder_is_fetched_from_and_a_liar_is_shut_out(lab, porthole, homes):
    liar, worker = StockSeeder(lab, 1, liar=True), Worker(porthole, "a")
    with worker.connect() as fetch:
        fetch.sendall(f"NODERA-ARCHIVE 2 {TINY} {b64(worker.file('fetch'))} 30\n".encode())
        until(lambda: liar.asked, "the liar to be asked")
        StockSeeder(lab, 2)
        assert fetch.makefile().read().splitlines()[-1] == "NODERA-OK 262524 1"
    assert worker.file("fetch").read_bytes() == tiny_archive(1) and liar.asked <= 2


class LanGame:
    """The stand-in game, with Minecraft's beacon."""

    def __init__(self, lab, machine, port):
        self.game, self.over = lab.service(machine, port), threading.Event()
        with lab.inside(machine):
            self.socket = socket.socket(type=socket.SOCK_DGRAM)
        threading.Thread(target=self.announce, args=(port,), daemon=True).start()

    def announce(self, port):
        while not self.over.wait(0.3):
            self.socket.sendto(b"[MOTD]Steve - Hills[/MOTD][AD]%d[/AD]" % port, ("224.0.2.60", 4445))

    def close(self):
        self.over.set()
        self.game.kill()


def echoes(lab, machine, port):
    try:
        with lab.inside(machine), traffic.connect(port, traffic.ECHO) as s:
            return traffic.round_trip_ms(s, 1000)
    except (OSError, EOFError, AssertionError):
        return None


def test_a_world_open_to_lan_is_found_followed_and_listed_at_the_guest(lab, porthole, homes):
    first = LanGame(lab, "a", 40001)
    with lab.inside("b"), socket.socket(type=socket.SOCK_DGRAM) as minecraft:
        minecraft.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        minecraft.bind(("", 4445))
        minecraft.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton("224.0.2.60") + bytes(4))
        minecraft.settimeout(30)
        _, port = porthole.join("b", porthole.host("a")[1])
        beacon, (address, _) = minecraft.recvfrom(999)
    assert b"Steve - Hills" in beacon
    with lab.inside("b"), traffic.connect(int(beacon.split(b"[AD]")[1].split(b"[")[0]), traffic.ECHO, address) as s:
        traffic.round_trip_ms(s)
    first.close()
    second = LanGame(lab, "a", 40002)
    until(lambda: echoes(lab, "b", port), "the new port to be followed")
    second.close()


@pytest.mark.parametrize("flags", [[], ["--relay"]])
def test_noderas_tunnel_holds_a_fast_sender_back(lab, porthole, homes, flags):
    game, host, guest = LanGame(lab, "a", 40001), Worker(porthole, "a", *flags), Worker(porthole, "b", *flags)
    session = until(lambda: host.json("LAN")["sessions"], "the beacon")[0]["session_id"]
    assert "nobody reachable" in guest.ask("CONNECT", session)
    host.ok("LAN", "SHARE", 40001)
    port = int(until(lambda: guest.ask("CONNECT", session).partition("127.0.0.1:")[2], "the host").strip())
    with lab.inside("b"), traffic.connect(port, traffic.DOWNLOAD) as slow:
        traffic.receive(slow, 16 * MIB)  # the kernel's buffers along the way grow meanwhile
        guest.process.send_signal(signal.SIGSTOP)  # and fill, as they do while the guest's machine is busy
        time.sleep(1)
        guest.process.send_signal(signal.SIGCONT)
        time.sleep(1)
        assert echoes(lab, "b", port)
        traffic.receive(slow, 24 * MIB)
    host.ok("LAN", "STOP", 40001)
    assert not echoes(lab, "b", port)
    game.close()
