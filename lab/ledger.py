"""A stand-in game whose SQLite save never rests: 100 times a second it moves money between scattered accounts.

The total never changes, so a save that was read at two different moments shows.
"""
import os
import random
import socket
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

COMMAND = f"exec {sys.executable} -S {Path(__file__).resolve()}"
ROW_BYTES = 4000


def create(folder: Path, megabytes: int) -> None:
    folder.mkdir()
    with closing(sqlite3.connect(folder / "map.sqlite")) as db, db:
        db.execute("CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance INT, filler BLOB)")
        db.executemany("INSERT INTO accounts VALUES(?, 0, ?)",
                       ((number, os.urandom(ROW_BYTES)) for number in range(megabytes * 1000000 // 4096)))


def is_sound(folder: Path) -> bool:
    with closing(sqlite3.connect(folder / "map.sqlite")) as db:
        return (db.execute("PRAGMA integrity_check").fetchall() == [("ok",)] and
                db.execute("SELECT sum(balance), max(balance) > 0 FROM accounts").fetchall() == [(0, 1)])


def main() -> None:
    db = sqlite3.connect(Path(os.environ["PORTHOLE_WORLD"]) / "map.sqlite")
    db.execute("PRAGMA synchronous = OFF")
    (count,), = db.execute("SELECT max(id) FROM accounts")
    with socket.create_server(("127.0.0.1", int(os.environ["PORTHOLE_PORT"]))):
        while True:
            with db:
                for amount in 5, 3, -7, -1:
                    db.execute("UPDATE accounts SET balance = balance + ? WHERE id = ?",
                               (amount, random.randrange(count)))
            time.sleep(0.01)


if __name__ == "__main__":
    main()
