"""The daemon among scripted peers that do what Nodera's own worker and mod were seen to do."""
import base64
import gzip
import os
import socket
import struct
import threading
import time

import pytest
import recorded
import stock
from ndr2 import BYTES, SPKI, Peer, frame, parse, rows, sized, world_id
from nodera import Worker, await_kind, b64
from process import until
from stock import CLAIM, GRANT, TOMBSTONE, Owner, Seeder, gossip
from worlds import MIB

WORLD = world_id("stock")
INDEX_ROOT = "59878dd07a2a105834d7280defee7a24e9ec13f94e639a9209f9a0baaca0ed71"  # by Nodera's own code


def fetch(worker, world=WORLD):
    """The version that it got."""
    return int(worker.ok("ARCHIVE", world.hex(), b64(worker.file("fetch")), 20)[1])


def offered(connection, world=WORLD):
    connection.send(frame(51, (1, BYTES, world)))
    return [each[1] for each in rows(parse(await_kind(connection, 52)[22:])[2])]


def test_members_keys_are_passed_on_and_only_our_own_is_blank(lab, porthole):
    worker, peers = Worker(porthole, "pc", env={}), [Peer(1), Peer(2)]
    first = stock.dial(lab, "pc", peers[0], join=True)
    await_kind(first, 20)
    update = parse(await_kind(stock.dial(lab, "pc", peers[1], join=True), 20)[22:])
    own = bytes.fromhex(worker.ok("IDENTITY")[0].replace("-", ""))
    assert {each[1]: each[5] for each in rows(update[3])} == {
        own: b"", **{each.id: SPKI + bytes(each.key.verify_key) for each in peers}}


@pytest.mark.parametrize("stranger_first", [False, True])
def test_the_author_in_our_copy_is_the_owner(lab, porthole, homes, stranger_first):
    author, stranger, worker = Owner(Peer(1), WORLD), Owner(Peer(7), WORLD), Worker(porthole, "a")
    files = {"level.dat": b"level", "nodera-world.dat": author.identity(), "region/r.0.0.mca": os.urandom(999)}
    Seeder(lab, 3, WORLD, stock.archive(1, files))
    if stranger_first:
        early = stock.dial(lab, "a", stranger.peer)
        early.send(gossip(CLAIM, WORLD, stranger.claim()))
        early.send(gossip(TOMBSTONE, WORLD, stranger.tombstone(b"early")))
        worker.process.wait("world.deleted", reason="early")
    assert fetch(worker) == 1
    worker.process.stop()
    worker.start()
    sender, listener = stock.dial(lab, "a", Peer(8)), stock.dial(lab, "a", Peer(9), join=True)
    await_kind(listener, 20)
    sender.send(gossip(CLAIM, WORLD, stranger.claim()))
    sender.send(gossip(TOMBSTONE, WORLD, stranger.tombstone(b"forged")))
    sender.send(gossip(GRANT, WORLD, stranger.grant(Peer(5), 2)))
    sender.send(genuine := gossip(GRANT, WORLD, author.grant(Peer(6), 2)))
    assert await_kind(listener, GRANT)[22:] == genuine[22:]
    assert worker.row(WORLD.hex())["pieces_held"] == 4
    sender.send(gossip(TOMBSTONE, WORLD, author.tombstone(b"genuine")))
    assert worker.process.wait("world.deleted")["reason"] == "genuine" and not worker.row(WORLD.hex())


def test_reused_pieces_are_asked_for_under_the_root_that_a_replica_has_them_in(lab, porthole, homes):
    files = {name: os.urandom(5000) for name in ("a", "b", "c", "level.dat")}
    old, new = stock.archive(1, files), stock.archive(2, {**files, "b": os.urandom(5000)})
    replica, worker = Seeder(lab, 3, WORLD, new, old), Worker(porthole, "a")
    replica.lacks[new.root] = [0, 1, 3, 4]
    assert fetch(worker) == 2 and worker.file("fetch").read_bytes() == new.blob
    assert sorted(replica.served) == sorted([(new.root, 2), *((old.root, i) for i in (0, 1, 3, 4))])


def snapshot(version=3):
    """The recorded one. Each other version has one block changed."""
    recorded.load("objects/keys.json")
    data = bytearray(gzip.decompress((recorded.VECTORS / "regions/snapshot.bin.gz").read_bytes()))
    if version != 3:
        data[0x32:0x3a], data[-100] = version.to_bytes(8), version
    return bytes(data)


def spool(worker, name):
    (worker.home / ".nodera/spool").mkdir(parents=True, exist_ok=True)
    return worker.home / ".nodera/spool" / name


def seed_region(worker, world, data):
    spool(worker, "out.bin").write_bytes(data)
    return worker.ok("SEED-REGION", world, b64(spool(worker, "out.bin")))


def fetch_region(worker, world, root="-", x=-1):
    """The snapshot, or the refusal."""
    answer = worker.ask("FETCH-REGION", world, "minecraft:overworld", x, 0, b64(spool(worker, "in.bin")), root, 20)
    data = spool(worker, "in.bin").read_bytes() if answer.startswith("NODERA-OK") else None
    assert data is None or answer == f"NODERA-OK {len(data)} {stock.sha256(data).hex()}"
    return data or answer


def test_a_stock_peer_can_fetch_our_regions_by_their_index_roots(lab, porthole):
    worker, expected = Worker(porthole, "pc", env={}), stock.region(snapshot())
    assert stock.index_root(snapshot()).hex() == INDEX_ROOT
    assert seed_region(worker, WORLD.hex(), snapshot()) == [expected.root.hex(), "3", "66"]
    seed_region(worker, WORLD.hex(), snapshot(4))
    peer = stock.dial(lab, "pc", Peer(1))
    newer, older = offered(peer)
    assert older == expected.manifest and sized(stock.index_root(snapshot(4))) in newer
    assert newer.count(worker.ok("IDENTITY")[0].encode()) == 1  # only the column that changed has a new stamp
    peer.send(frame(24, (1, BYTES, expected.root), (2, BYTES, struct.pack(">I", 64))))
    assert parse(await_kind(peer, 25)[22:])[3] == expected.pieces[64]
    assert fetch_region(worker, WORLD.hex(), INDEX_ROOT) == snapshot()
    assert fetch_region(worker, WORLD.hex()) == snapshot(4)


def test_regions_are_fetched_from_a_stock_peer_and_checked(lab, porthole, homes):
    forged = stock.region(snapshot(2), indexed_as=snapshot(9))
    Seeder(lab, 3, WORLD, stock.region(snapshot(4)), stock.region(snapshot()), forged)
    worker = Worker(porthole, "a")
    assert fetch_region(worker, WORLD.hex()) == snapshot(4)
    assert fetch_region(worker, WORLD.hex(), INDEX_ROOT) == snapshot()
    assert "no manifest known" in fetch_region(worker, WORLD.hex(), "11" * 32)
    assert "not what its manifest says" in fetch_region(worker, WORLD.hex(), stock.index_root(snapshot(9)).hex())
    assert offered(stock.dial(lab, "a", Peer(1))) == [stock.region(snapshot(each)).manifest for each in (4, 3)]


def test_a_porthole_finds_any_region_and_version_at_another(lab, porthole, homes):
    owner, friend = Worker(porthole, "a"), Worker(porthole, "b")
    world = owner.share("Valley")
    for each in snapshot(), snapshot(4):
        seed_region(owner, world, each)
    for x in range(70):  # newer ones, and more than one answer has room for
        seed_region(owner, world, stock.tag(34, 2) + stock.region_id("minecraft:overworld", x, 0) + stock.tag(30)
                    + struct.pack(">QQII", 9, 0, 0, 0))
    until(lambda: owner.row(world)["listed_on_trackers"], "the announce")
    assert until(lambda: fetch_region(friend, world, INDEX_ROOT) == snapshot(), "the older version")
    assert fetch_region(friend, world) == snapshot(4)


def read_stream(connection, session, stream):
    """Opens a stream as a stock guest does, and reads it until its Close."""
    connection.send(frame(63, (1, BYTES, bytes.fromhex(session)), (2, stock.U64, stream.to_bytes(8))))
    payloads = []
    while (message := connection.read())[6:8] != (65).to_bytes(2):
        payloads += [parse(message[22:])[2]] if message[6:8] == (64).to_bytes(2) else []
    return payloads


def test_a_stock_tunnel_guest_is_paced_and_its_close_is_delayed(lab, porthole):
    host, replies, over = Worker(porthole, "pc", env={}), [b"short", os.urandom(5 * MIB)], threading.Event()
    with lab.inside("pc"):
        game, beacon = socket.create_server(("127.0.0.1", 40001)), socket.socket(type=socket.SOCK_DGRAM)

    def announce():
        while not over.wait(0.2):
            beacon.sendto(b"[MOTD]Hills[/MOTD][AD]40001[/AD]", ("127.0.0.1", 4445))

    def answer():
        for reply in replies:
            with game.accept()[0] as player:
                player.sendall(reply)

    for work in announce, answer:
        threading.Thread(target=work, daemon=True).start()
    session = until(lambda: host.json("LAN")["sessions"], "the beacon")[0]["session_id"]
    host.ok("LAN", "SHARE", 40001)
    connection = stock.dial(lab, "pc", Peer(1))
    for stream, reply in enumerate(replies, 1):
        began = time.monotonic()
        payloads = read_stream(connection, session, stream)
        # Only lower bounds, which no load on this machine can break: the pace after a burst of 64, and then the delay.
        assert time.monotonic() - began >= max(0, len(payloads) - 64) / 256 + 0.25
        assert b"".join(payloads) == reply
    over.set()


def test_what_a_guest_makes_us_keep_is_limited_over_all_its_streams(lab, porthole):
    host = Worker(porthole, "pc", env={})
    with lab.inside("pc"):
        game, beacon = socket.create_server(("127.0.0.1", 40001)), socket.socket(type=socket.SOCK_DGRAM)

    def sessions():
        beacon.sendto(b"[MOTD]Hills[/MOTD][AD]40001[/AD]", ("127.0.0.1", 4445))
        return host.json("LAN")["sessions"]

    with game, beacon:  # the game never reads
        session = bytes.fromhex(until(sessions, "the beacon")[0]["session_id"])
        host.ok("LAN", "SHARE", 40001)
        connection = stock.dial(lab, "pc", Peer(1))
        for stream in (number.to_bytes(8) for number in range(32)):
            sessions()
            connection.send(frame(63, (1, BYTES, session), (2, stock.U64, stream)))
            connection.send(frame(64, (1, stock.U64, stream), (2, BYTES, bytes(7 * MIB))))  # within one stream's limit
        closed = parse(await_kind(connection, 65)[22:])
        assert int.from_bytes(closed[1]) >= 9 and closed[2] == b"no buffer space available"


def leave_archives(folder, world, versions):
    """As a worker has them on its disk."""
    (folder / "manifests").mkdir(parents=True)
    for each, lane in versions:
        name = f"{world.hex()}__{lane.encode().hex()}__{each.root.hex()}.manifest"
        (folder / "manifests" / name).write_bytes(each.manifest)
        blob = stock.sha256(each.blob).hex()
        (folder / "content" / blob[:2] / blob[2:4]).mkdir(parents=True)
        (folder / "content" / blob[:2] / blob[2:4] / f"{blob}.bin").write_bytes(each.blob)


def seed(worker, world):
    worker.file("spool").write_bytes(os.urandom(100))
    return int(worker.ok("SEED", world, b64(worker.file("spool")))[1])


@pytest.mark.parametrize("played_since", [False, True])
def test_a_workers_archives_are_taken_in_and_its_versions_go_on(lab, porthole, played_since):
    worker = Worker(porthole, "pc", env={})
    world = worker.share("Valley")
    if played_since:
        assert seed(worker, world) == 1
    worker.process.stop()
    left = [stock.archive(number, {"level.dat": os.urandom(3000)}) for number in (2, 3)]
    leave_archives(worker.home / ".nodera/archive", bytes.fromhex(world),
                   [*((each, "Region[nodera:world_archive @ 0,0]") for each in left),
                    (stock.region(snapshot()), "Region[minecraft:overworld @ -1,0]")])
    worker.start()
    if played_since:
        seed_region(worker, world, snapshot(4))  # which waits for the import
        assert fetch(worker, bytes.fromhex(world)) == 1
    else:
        until(lambda: worker.row(world)["version"], "the import")
        assert fetch(worker, bytes.fromhex(world)) == 3
        assert worker.file("fetch").read_bytes() == left[1].blob
        assert fetch_region(worker, world, INDEX_ROOT) == snapshot()
    assert seed(worker, world) == 4
    worker.ok("DELETE", world)
    worker.ok("HOST", world, b64("Valley"), "{}")
    worker.process.stop()
    worker.start()
    assert seed(worker, world) == 5
    assert len(offered(stock.dial(lab, "pc", Peer(1)), bytes.fromhex(world))) == 1


def test_the_user_is_told_when_the_mod_forgets_a_worlds_password(lab, porthole):
    worker = Worker(porthole, "pc", env={})
    identity = worker.ok("WORLDID", b64("Valley"), 1, 1, 1, 1, "", "-")[0]
    world, path = base64.b64decode(identity)[8:40].hex(), b64(worker.file("spool"))
    worker.ok("HOST", world, b64("Valley"), "{}")
    worker.file("spool").write_bytes(b"a world")
    for request in ("SEED", world, path), ("REKEY", world, path, "", identity):
        worker.ok("REKEY", world, path, b64("secret"), identity)
        worker.process.skip_events()
        assert worker.ask(*request).startswith("NODERA-ERR")
        notice = worker.process.wait("notice", reason="backups_stopped")
        assert "Valley is no longer being backed up" in notice["message"]
