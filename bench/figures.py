"""How every benchmark prints: one figure a line, beside its peers and its target.

BENCH_SECONDS sets the length of a measurement. BENCH_PEERS=0 leaves out the peers, and so most targets. BENCH_BEFORE
names another build of Porthole, which the tunnel's, the lines' and the copies' cases then measure as one more peer.
"""
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from porthole import BINARY

Result = TypeVar("Result")
Figures = dict[str, float]

SECONDS = float(os.environ.get("BENCH_SECONDS", 8))
OURS = "porthole"


def builds() -> dict[str, Path]:
    before = os.environ.get("BENCH_BEFORE")
    return {OURS: BINARY} | ({"before": Path(before)} if before else {})


def with_peers() -> bool:
    return os.environ.get("BENCH_PEERS") != "0"


def _number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def figure(case: str, value: float, unit: str, peers: Mapping[str, float | str] = {}, *,
           at_least: float | None = None, at_most: float | None = None, because: str = "") -> None:
    """The bounds are in `unit`; `because` says where they come from, such as "0.9 × a forwarded port"."""
    bounds = [f"{sign} {_number(bound)}" for sign, bound in (("≥", at_least), ("≤", at_most)) if bound is not None]
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    notes = [", ".join(f"{name} {_number(theirs)}" for name, theirs in peers.items())] if peers else []
    if bounds:
        notes.append(f"target {' and '.join(bounds)}{f' ({because})' * bool(because)}: {'met' if met else 'MISSED'}")
    print(f"{case:<62} {_number(value):>7} {unit:<7} {'; '.join(notes)}".rstrip(), flush=True)


def settled(step: Callable[[], Result]) -> tuple[float, Result]:
    """Times a step that writes. Nothing earlier is on its way to the disk, and the next pages of cache were just in
    use: a virtual machine gives idle pages back, and writing to those takes four times as long."""
    os.sync()
    bytearray(b"1") * (2 << 30)
    began = time.monotonic()
    result = step()
    return time.monotonic() - began, result


def medians(rounds: Iterable[Sequence[float]]) -> list[float]:
    """Of each measurement, over the rounds."""
    return [float(statistics.median(column)) for column in zip(*rounds)]


def run_cases(*cases: Callable[[], None]) -> None:
    """Runs the functions named on the command line, or all of them."""
    by_name = {case.__name__: case for case in cases}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No case named {', '.join(sorted(unknown))}. There are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
