"""The kinds of target. Each judges the figures of a row: ratio, ours, peer, floor and p99_ratio."""
from typing import Callable, NamedTuple


class Target(NamedTuple):
    text: str
    met: Callable


def times(ratio, p99=False):
    # A tail is noisier than a mean, so "no worse" has a stated margin.
    return Target(f"{ratio}x" + (", p99 within 10%" if p99 else ""),
                  lambda f: f["ratio"] >= ratio and (not p99 or f["p99_ratio"] <= 1.1))


def at_most(limit, unit):
    return Target(f"at most {limit} {unit}", lambda f: f["ours"] <= limit)


def half_of(peer):
    return Target(f"half of {peer}'s", lambda f: f["ours_over"][peer] <= 0.5)


def either(first, second):
    return Target(f"{first.text}, or {second.text}", lambda f: first.met(f) or second.met(f))


LEVEL = Target("level (0.97x)", times(0.97).met)
NOTHING = Target("nothing (under 0.1 ns)", lambda f: f["ours"] < 0.1)
HALF_ABOVE_FLOOR = Target("half the peer's cost above the floor", lambda f: f["over_halfway"] <= 0)
