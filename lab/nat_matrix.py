"""Every pairing of the kinds of NAT, and what Porthole promises for it."""
import itertools

KINDS = ["full", "cone", "leaky", "seq", "random"]
PAIRS = list(itertools.product(KINDS, KINDS))  # the host's, then the guest's


def can_be_direct(host: str, guest: str) -> bool:
    return {host, guest} not in ({"random"}, {"random", "seq"})
