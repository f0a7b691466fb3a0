"""The whole story on one machine: three homes behind NATs, a game, and a host that goes away twice."""
import os
import signal

from lab import Lab
from porthole import Porthole, await_direct
from worlds import NOTEBOOK, make_world, say


def main() -> None:
    with Lab() as lab:
        porthole = Porthole(lab)
        for name in "ada", "bea", "cy":
            lab.home(name)
        porthole.serve()
        print("Ada, Bea and Cy each sit behind a NAT. Their game is a notebook that saves its words in a folder.\n")
        hosting = "--world", make_world(lab.dir / "Valley", 16), "--run", NOTEBOOK, "--every", 1
        ada, invite = porthole.host("ada", 5000, *hosting)
        print(f"Ada$ porthole host 5000 --world Valley --run notebook\n     {invite}")
        bea, _ = porthole.join("bea", invite, "--run", NOTEBOOK, "--every", 1)
        print("Bea$ porthole join INVITE --run notebook")
        cy, port = porthole.join("cy", invite)
        print("Cy$  porthole join INVITE")
        print(f"     The game is at 127.0.0.1:{port}; the path is {await_direct(cy)['kind']}.")
        bea.wait("synced")
        print("Bea holds a copy of the world. Cy writes, and reads:", *say(lab, "cy", port, "castle"))
        ada.stop()
        bea.wait("hosting")
        cy.skip_events()
        print("\nAda quits, and Bea takes over. At the same address Cy reads:", *say(lab, "cy", port, "bridge", "save"))
        ada = porthole.start("ada", "host", 5000, *hosting, "--server", invite.split("@")[1])
        cy.wait("synced")
        ada.wait("synced")
        print("\nAda runs her command again, finds Bea hosting, and catches up. Then Bea's machine dies.")
        for pid in lab.spaces["bea"].pids():
            os.kill(pid, signal.SIGKILL)
        ada.wait("hosting")
        print("Ada takes over. Cy reads:", *say(lab, "cy", port, "tower"))
        porthole.finish()


if __name__ == "__main__":
    main()
