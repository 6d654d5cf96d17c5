"""Starts pinned processes, talks to them by lines, and reads what they use."""
import contextlib
import os
import select
import subprocess
import time
from pathlib import Path


class Failed(Exception):
    pass


class Process:
    def __init__(self, stack, command, cores, batch=False):
        def pin():
            os.sched_setaffinity(0, cores)
            if batch:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        self.name = Path(command[0]).name
        self.child = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, preexec_fn=pin))
        stack.callback(self.child.kill)
        self.proc = Path(f"/proc/{self.child.pid}")

    def say(self, line):
        self.child.stdin.write(f"{line}\n".encode())

    def hear(self, marker, seconds=60):
        """The next line of output that holds `marker`."""
        deadline = time.monotonic() + seconds
        while select.select([self.child.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            line = self.child.stdout.readline().decode()
            if not line:
                raise Failed(f"{self.name} ended before it printed {marker!r}")
            if marker in line:
                return line.strip()
        raise Failed(f"{self.name} did not print {marker!r} in {seconds:.0f} s")

    def cpu_ns(self):
        """Exact, and of all threads. A running thread's figure lags, so it is read once the process has settled."""
        time.sleep(0.003)
        total = 0
        for thread in self.proc.glob("task/*/schedstat"):
            with contextlib.suppress(OSError):
                total += int(thread.read_text().split()[0])
        return total

    def resident_bytes(self):
        return int((self.proc / "smaps_rollup").read_text().split("Rss:")[1].split()[0]) * 1024
