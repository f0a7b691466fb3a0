"""A stand-in game with a save: a server that keeps the lines that it is sent, and answers each with all of them.

Like a real game it holds play in memory. It saves on SIGTERM, on "stop" at its console, and after the line "save".
SAVE_ON names another signal. With SAVE_AFTER, its last save lasts until that file exists.
"""
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path


def main() -> None:
    save = Path(os.environ["PORTHOLE_WORLD"]) / "notes.txt"
    notes = save.read_text().split() if save.exists() else []

    def write() -> None:
        save.with_suffix(".tmp").write_text("".join(f"{note}\n" for note in notes))
        save.with_suffix(".tmp").replace(save)

    def stop(*_: object) -> None:
        while (gate := os.environ.get("SAVE_AFTER")) and not os.path.exists(gate):
            os.write(2, b"saving slowly\n")
            time.sleep(0.2)
        write()
        os._exit(0)

    def play(connection: socket.socket) -> None:
        with connection:
            for line in connection.makefile():
                if line.strip() == "save":
                    write()
                else:
                    notes.extend(line.split())
                connection.sendall(f"{' '.join(notes)}\n".encode())

    def console() -> None:
        for line in sys.stdin:
            print(f"console: {line.strip()}", flush=True)
            if line.strip() == "stop":
                stop()

    signal.signal(signal.Signals[os.environ.get("SAVE_ON", "SIGTERM")], stop)
    threading.Thread(target=console, daemon=True).start()
    server = socket.create_server(("127.0.0.1", int(os.environ["PORTHOLE_PORT"])))
    while True:
        threading.Thread(target=play, args=(server.accept()[0],), daemon=True).start()


if __name__ == "__main__":
    main()
