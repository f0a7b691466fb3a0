"""A stand-in for Minecraft's client with one save open. usage: minecraft.py SAVE "LEVEL NAME"

It holds session.lock. The line "lan" on its input opens it to LAN: it then listens, announces itself, and answers each
line with all that it has been sent. At the end of its input it closes the port, saves them, and then unlocks.
"""
import fcntl
import socket
import sys
import threading
import time
from pathlib import Path


def main() -> None:
    save = Path(sys.argv[1])
    lock = (save / "session.lock").open("w")
    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    lock.write("☃")
    lock.flush()
    built = save / "data/built.txt"
    notes = built.read_text().split() if built.exists() else []
    server = socket.socket()
    print("open", flush=True)

    def play(connection: socket.socket) -> None:
        for line in connection.makefile():
            notes.extend(line.split())
            connection.sendall(f"{' '.join(notes)}\n".encode())

    def accept() -> None:
        while server.fileno() >= 0:
            threading.Thread(target=play, args=(server.accept()[0],), daemon=True).start()

    def announce(port: int) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as beacon:
            while server.fileno() >= 0:
                beacon.sendto(f"[MOTD]Steve - {sys.argv[2]}[/MOTD][AD]{port}[/AD]".encode(), ("224.0.2.60", 4445))
                time.sleep(0.3)

    threading.excepthook = lambda _: None  # the port closes under them
    for line in sys.stdin:
        if line.strip() == "lan":
            server.listen()
            threading.Thread(target=accept, daemon=True).start()
            threading.Thread(target=announce, args=(server.getsockname()[1],), daemon=True).start()
    if server.getsockname()[1]:
        server.shutdown(socket.SHUT_RDWR)
    server.close()
    time.sleep(1)
    if notes:
        built.write_text("\n".join(notes))


if __name__ == "__main__":
    main()
