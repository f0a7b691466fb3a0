"""Nodera's control protocol, against the recorded conversations with its own worker."""
import base64
import hashlib
import json
import os
import re
import socket
import threading
import time

import pytest
import recorded
from nodera import Worker, b64
from process import until

LOCAL = {"NODERA_TRACKER_ENDPOINTS": "127.0.0.1:25600", "NODERA_RENDEZVOUS_ENDPOINTS": "127.0.0.1:25601",
         "NODERA_P2P_ADVERTISE": "127.0.0.1"}
REGION = ("00220002000b0001000a0001000000096d696e656372616674000000096f766572776f726c6400000000ffffffff001e0001"
          + "00" * 24)
# The recording's paths, moved to where the mod has its files.
MOVED = [(r"\$HOME_(.)/(small|big|empty|none|link)\.nar", r"$HOME_\1/nodera/spool/\2.nar"),
         (r"\$HOME_(.)/(?:out/|fetch/)?(w|u|enc)\.nar", r"$HOME_\1/nodera/fetch/\2.nar"),
         (r"\$HOME_(.)/(region\.bin|out/region\.bin|r)\)", r"$HOME_\1/.nodera/spool/\2)"), ("spool/out/", "spool/out-"),
         (r"spool/r\)", "spool/r.bin)")]
# Where the answer differs on purpose, as docs/compatibility.md lists: (file, what was sent, our answer).
DIFFERENCES = [
    ("01", "IDENTITY /x HTTP", "ERR unknown verb"),
    ("01", "ARCHIVEX", "ERR unknown verb"),
    ("02", r"WORLDID .* 0  d227", "OK AFwAAQAAACDSJ3dS"),
    ("03", r"NODERA-SEED ", "ERR archive path is outside"),
    ("05", "PIECES 2 D227", '"piece_count":23'),
    ("05", r"SEED-REGION .*small", "ERR snapshot path is outside"),
    ("05", r"SEED .*\.\./outside", "ERR archive path is outside"),
    ("05", r"link\.nar", "ERR cannot read archive file"),
    ("05", r"(HOST|STOP) 2 abcd", "ERR malformed worldId"),
    ("06", r"CONFIG 2\n", '"network.default_trackers":\\["tcp://127.0.0.1:25600"'),
    ("06", r"max_upload_slots", '"rejected":.*max_upload_slots_per_world'),
    ("06", r"peer_worlds_dir", '"rejected":.*peer_worlds_dir'),
    ("06", "TELEMETRY 2 GET", '"consent":"denied"'),
    ("06", r'EVENT @b64\({"name":"nope', "OK"),
    ("07", r"ARCHIVE .*enc", "OK 600048 3"),
    ("07", r"NODERA-SEED ", "ERR this world has a password"),
    ("07", r"CONFIG 2\n", '"behavior.transfers_paused":false'),
]
VARYING = "PROVE|REKEY|DELEGATE|CONNECT|SHARELINK"
EXACT_JSON = "CONFIG|TELEMETRY|STATUS"


def stream(count):
    return b"".join(hashlib.sha256(n.to_bytes(4)).digest() for n in range(count // 32 + 1))[:count]


def assert_shape(ours, theirs, where):
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        for key in theirs:
            assert_shape(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(theirs, list) and ours and theirs:
        assert_shape(ours[0], theirs[0], where)


def essentials(answer):
    """What a JSON answer says about worlds, less times, keys and counters."""
    rows = answer.get("connected_worlds") or answer.get("sessions") or answer.get("worlds") or [answer]
    keys = "world_id", "role", "owned", "state", "port", "manifest_root", "held_bitmap", "seeding", "piece_count"
    return sorted(filter(None, ([str(row[key]) for key in keys if key in row] for row in rows)))


class Replay:
    def __init__(self, porthole):
        self.porthole, self.lab, self.workers = porthole, porthole.lab, {}
        self.places = {f"${name}": self.lab.dir / name.lower() for name in ("HOME_A", "HOME_B", "OUTSIDE")}
        spool = self.lab.dir / "home_a/nodera/spool"
        for folder in spool, "home_a/.nodera/spool", "home_b/.nodera", "outside":
            (self.lab.dir / folder).mkdir(parents=True)
        for path, size in (spool / "small.nar", 600000), (spool / "big.nar", 6000000), (spool / "empty.nar", 0):
            path.write_bytes(stream(size))
        (self.lab.dir / "outside/x.nar").write_bytes(stream(100))
        (spool / "link.nar").symlink_to(self.lab.dir / "outside/x.nar")
        (self.lab.dir / "home_a/.nodera/spool/region.bin").write_bytes(bytes.fromhex(REGION))
        self.beacon_over = threading.Event()
        porthole.serve()
        self.start("A", "alice")

    def start(self, name, identity, *args, **env):
        home = self.places[f"$HOME_{name}"]
        (home / ".nodera/worker-identity.bin").write_bytes(recorded.named("objects/keys.json", identity))
        self.workers[name] = Worker(self.porthole, "srv", *args, env={**LOCAL, "HOME": home, **env})

    def beacon(self):
        with self.lab.inside("srv"), socket.socket(type=socket.SOCK_DGRAM) as s:
            while not self.beacon_over.wait(0.2):
                s.sendto(b"[MOTD]Steve - Hills[/MOTD][AD]25570[/AD]", ("224.0.2.60", 4445))

    def act(self, action):
        if action.startswith("start B"):
            self.start("B", "bob", "--test-mode", NODERA_LAN_WATCH=0, NODERA_CONTROL_PORT=25611, NODERA_P2P_PORT=25621)
        elif action.startswith("send"):
            threading.Thread(target=self.beacon, daemon=True).start()
        elif action.startswith("stop the beacon"):
            self.beacon_over.set()
        elif action.startswith("SIGTERM A"):
            self.workers["A"].process.stop()
            self.workers["A"].start()

    def fill(self, text):
        for old, new in MOVED:
            text = re.sub(old, new, text)
        for name, path in self.places.items():
            text = text.replace(name, str(path))
        return re.sub(r"@b64\((.*?)\)(?=\s|$)", lambda found: b64(found[1]), text)

    def send(self, step):
        with self.workers[step["to"]].connect() as s:
            s.sendall(self.fill(step["send"]).encode())
            if step.get("half_close"):
                s.shutdown(socket.SHUT_WR)
            return (s.makefile().read().splitlines() or [""])[-1]

    def check(self, number, step):
        ours, theirs = self.send(step), self.fill((step["recv"] or [""])[-1])
        where = f"{number}: {step['send'][:150]} gave {ours[:300]}"
        for file, sent, answer in DIFFERENCES:
            if file == number and re.search(sent, step["send"]):
                assert re.search(answer, ours), where
                return
        if theirs.startswith("{") and not re.search(EXACT_JSON, step["send"]):
            assert_shape(json.loads(ours), json.loads(theirs), where)
            assert essentials(json.loads(ours)) == essentials(json.loads(theirs)), where
        elif re.search(VARYING, step["send"]) and theirs.startswith("NODERA-OK "):
            assert ours[:19] == theirs[:19], where
        else:
            assert ours == theirs, where

    def settle(self, number, step):
        """Nodera answers only once it has told the network. We do that meanwhile, so some answers take a moment."""
        waits = re.search("STATE|WORLDS|LAN 2( LIST| list)?\n|NODERA-CONNECT", step["send"]) or (
            number == "07" and step["to"] == "B")
        deadline = time.monotonic() + 20 * bool(waits)
        while True:
            try:
                return self.check(number, step)
            except AssertionError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.1)


def test_the_recorded_conversations(porthole):
    recorded.load("objects/keys.json")
    replay = Replay(porthole)
    for file in sorted((recorded.VECTORS / "control").glob("0[1-7]*.jsonl")):
        for step in recorded.load(f"control/{file.name}"):
            if "action" in step:
                replay.act(step["action"])
                continue
            if step["send"].startswith("NODERA-DELETE") and file.name.startswith("07"):
                until(lambda: replay.workers["A"].json("STATE")["peers"], "the two to meet")
                time.sleep(1)
            replay.settle(file.name[:2], step)
    backlog, _, watched = recorded.load("control/08-streams.jsonl")[:3]
    for step, count in (backlog, 3), (watched, 1):
        with replay.workers[step["to"]].connect() as s:
            s.sendall(step["send"].encode())
            for ours, theirs in zip(map(json.loads, s.makefile()), map(json.loads, step["recv"][:count])):
                assert_shape(ours, theirs, step["send"])
                assert [ours.get(key) for key in ("seq", "event", "attributes")] == [
                    theirs.get(key) for key in ("seq", "event", "attributes")]
                if theirs is step["recv"][count - 1] or ours.get("seq", count) == count:
                    break


def test_only_the_mods_own_files_are_read_or_written(lab, porthole):
    worker = Worker(porthole, "pc")
    world, key = worker.share("Valley"), next(worker.home.rglob("identity.key"))
    (worker.home / "link/nodera").mkdir(parents=True)
    (worker.home / "link/nodera/spool").symlink_to(key.parent)
    (key.parent / "x.nar").write_text("private")
    for path in key, worker.home / "link/nodera/spool/x.nar":
        assert "outside every directory" in worker.ask("SEED", world, b64(path))
    worker.file("spool").write_bytes(b"a world")
    worker.ok("SEED", world, b64(worker.file("spool")))
    assert "outside every directory" in worker.ask("ARCHIVE", world, b64(worker.home / ".bashrc"))
    assert worker.ask("PROBE", "x" * 70000) == "NODERA-ERR line too long"


def test_another_user_is_not_served(lab, porthole):
    worker = Worker(porthole, "pc")
    script = ("import socket; s = socket.create_connection(('127.0.0.1', %s)); s.send(b'NODERA-PROBE 2\\n');"
              "assert s.recv(9)")
    lab.run("pc", "/usr/bin/python3", "-Sc", script % 25610)
    if open("/proc/self/uid_map").read().split()[2] == "1":
        pytest.skip("this user namespace has no second user")
    for port in 25610, re.search(r":(\d+)/", worker.dashboard)[1]:
        refused = lab.run("pc", "/usr/bin/python3", "-Sc", "import os; os.setuid(65534); " + script % port, status=1)
        assert re.search("AssertionError|ConnectionResetError", refused.stderr)


def test_what_a_nodera_worker_left_is_taken_in(lab, porthole):
    state = lab.dir / "pc/.nodera"
    (state / "world-keys").mkdir(parents=True)
    key = next(each for each in recorded.load("objects/keys.json") if each["type"] == "world_key")
    world = key["fields"]["worldId"]
    (state / "worker-identity.bin").write_bytes(recorded.named("objects/keys.json", "alice"))
    (state / "worlds.dat").write_bytes(recorded.named("objects/files.json", "registry_2_rows"))
    (state / f"world-keys/{world}.worldkey").write_bytes(bytes.fromhex(key["hex"]))
    worker = Worker(porthole, "pc")
    assert worker.row(world)["name"] == "Mundo ç" and worker.row(world)["owned"]
    assert base64.b64decode(worker.ok("PROVE", world, b64(os.urandom(8)))[0])[:2] == b"\0\x6f"
    worker.ok("STOP", world)
    worker.process.stop()
    worker.start()
    assert len(worker.json("WORLDS")["worlds"]) == 1
