"""The whole story on one machine, with real games: a save, two commands, and a friend who carries on.

usage: demo.py [GAME...]
"""
import sys

import dht
from lab import Lab
from porthole import Porthole, await_direct, local_port
from recipe_games import AS_PLAYER, GAMES, Game


def show(game: Game) -> None:
    with Lab() as lab:
        porthole = Porthole(lab, wrapper=AS_PLAYER)
        lab.home("ana")
        lab.home("ben")
        dht.libtorrent(lab)
        save = game.make_save(lab, "ana")
        print(f"\n{game.title}. Ana has a save in ~/{save.relative_to(lab.dir / 'ana')}.")

        print("Ana$ porthole host valley")
        ana = porthole.start("ana", "host", "valley")
        invite = ana.wait("hosting")["invite"]
        print(f"Ben$ porthole join {invite} --can-host")
        ben = porthole.start("ben", "join", invite, "--can-host")
        port = local_port(ben.wait("listening"))
        print(f"     The game is at 127.0.0.1:{port}, and the path is {await_direct(ben)['kind']}.")
        print(f"     Ben plays: {game.play(lab, 'ben', port, ana)}.")

        ana.stop()
        ben.wait("hosting")
        print(f"     Ana leaves, and Ben's computer takes over. He plays on: {game.play(lab, 'ben', port, ben)}.")
        porthole.finish()


if __name__ == "__main__":
    print("Ana and Ben each sit behind a NAT, and rent no server. The games are the real ones, with no windows.")
    for name in sys.argv[1:] or GAMES:
        show(GAMES[name])
