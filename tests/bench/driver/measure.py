"""Runs the servers of a row in interleaved rounds, and works out its figures."""
import contextlib
import subprocess
from statistics import median

from .process import Failed
from .samplers import SAMPLERS
from .servers import is_peer

UNITS = {"idle": "B", "compile": "s"}
FAILURES = (Failed, OSError, subprocess.SubprocessError)


def measure(row, commands, run):
    samplers, samples, errors = {}, {label: [] for label in commands}, {}
    with contextlib.ExitStack() as stack:
        for turn in range(run.rounds or {"idle": 1, "compile": 1}.get(row.kind, run.default_rounds)):
            for label in list(commands)[::-1 if turn % 2 else 1]:
                try:
                    if turn == 0:
                        samplers[label] = SAMPLERS[row.kind](stack, commands[label], row, run)
                    if label in samples:
                        samples[label].append(samplers[label]())
                except FAILURES as error:
                    errors[label] = str(error)
                    del samples[label]
    servers = {label: {key: median(s[key] for s in taken) for key in taken[0]} for label, taken in samples.items()}
    result = {"row": row.name, "unit": UNITS.get(row.kind, "ns"), "size": row.size, "target": row.target.text,
              "servers": servers, "errors": errors}
    return result | figures(row, samples, servers)


def figures(row, samples, servers):
    """Comparisons are paired round by round, which cancels most of the machine's drift."""
    def paired(compare, *labels, key="cost"):
        return median(compare(*(s[key] for s in turn)) for turn in zip(*(samples[label] for label in labels)))
    peers = list(filter(is_peer, servers))
    best = min(peers, key=lambda label: servers[label]["cost"], default=None)
    found = {"best_peer": best}
    if row.ours not in servers:
        return found
    found["ours"] = servers[row.ours]["cost"]
    found["ours_over"] = {peer: paired(lambda ours, theirs: ours / theirs, row.ours, peer)
                          for peer in peers if servers[peer]["cost"] > 0}
    # A cost that is a difference can come out near zero, where a ratio means nothing.
    if best in found["ours_over"] and found["ours"] >= 0.1:
        found["ratio"] = 1 / found["ours_over"][best]
        if "p99_us" in servers[best]:
            found["p99_ratio"] = paired(lambda ours, theirs: ours / theirs, row.ours, best, key="p99_us")
        if "floor" in servers:
            found["over_halfway"] = paired(lambda ours, theirs, floor: ours - (theirs + floor) / 2, row.ours, best, "floor")
    with contextlib.suppress(KeyError):  # no verdict without the servers that the target names
        found["met"] = row.target.met(found)
    return found
