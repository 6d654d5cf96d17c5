"""Runs Netwright's examples against programs that others wrote, all on loopback.

Missing programs are installed: Debian's with apt-get, and Autobahn with micromamba and pip.
"""
import argparse
import signal
import sys
import time

from . import autobahn, chromium, curl, haproxy, install, nginx, openssl, redis  # noqa: F401 (they register)
from .harness import CHECKS, Scene


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CHECK", help="a check, or a group such as curl (default: all)")
    parser.add_argument("--list", action="store_true", help="print the checks and stop")
    parser.add_argument("--release", action="store_true", help="use release builds of the examples")
    parser.add_argument("--all", action="store_true", help="include Autobahn's slow groups: 9, 12 and 13")
    options = parser.parse_args()
    for name in options.names:
        if not any(check.answers_to(name) for check in CHECKS):
            parser.error(f"no check is named {name}; see --list")
    chosen = [check for check in CHECKS if not options.names or any(map(check.answers_to, options.names))]
    if options.list:
        print("\n".join(f"{check.name:24}{check.run.__doc__}" for check in chosen))
        return 0

    # Exiting by an exception stops the servers that a check has started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    failed = sum(not passes(check, options) for check in chosen)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed else 0


def passes(check, options):
    started = time.monotonic()
    try:
        install.programs(check.programs)
        with Scene(options) as scene:
            note = check.run(scene)
    except Exception as error:
        print(f"FAIL  {check.name}: {error}", *getattr(error, "__notes__", []), sep="\n", flush=True)
        return False
    print(f"ok    {check.name} ({time.monotonic() - started:.1f} s){f': {note}' if note else ''}", flush=True)
    return True
