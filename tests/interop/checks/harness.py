"""The list of checks, and the files and processes that one of them uses."""
import contextlib
import dataclasses
import functools
import json
import os
import random
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parents[3]
PATIENCE = 60
CHECKS = []


class Failure(Exception):
    pass


@dataclasses.dataclass
class Check:
    name: str
    programs: tuple
    run: Callable

    def answers_to(self, name):
        return name in (self.name, self.name.split("-")[0])


def check(name, *programs):
    """Registers a function as a check that needs `programs`."""
    return lambda run: CHECKS.append(Check(name, programs, run))


def expect(what, got, wanted):
    if got != wanted:
        raise Failure(f"{what}: expected {wanted!r:.300}, got {got!r:.300}")


def expect_in(what, part, whole):
    if part not in whole:
        raise Failure(f"{what}: {part!r} is not in {whole!r:.1000}")


def wait_for(what, poll):
    """The first true value of `poll`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := poll()):
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE} s for {what}")
        time.sleep(0.02)
    return value


def noise(size):
    return random.Random(size).randbytes(size)


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@functools.cache
def build(example, release):
    command = ["cargo", "build", "-q", "--message-format=json-render-diagnostics", "--example", example]
    built = subprocess.run(command + ["--release"] * release, cwd=ROOT, stdout=subprocess.PIPE, timeout=1800)
    if built.returncode:
        raise Failure(f"cannot build the example {example}")
    return next(filter(None, (json.loads(line).get("executable") for line in built.stdout.splitlines())))


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.name, self.log = Path(command[0]).name, log
        with log.open("wb") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options}
            self.child = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)

    def output(self):
        return self.log.read_bytes()

    def wait_until(self, what, poll):
        def while_running():
            ended = self.child.poll() is not None
            if not (value := poll()) and ended:
                raise Failure(f"{self.name} ended with status {self.child.returncode} before {what}")
            return value

        return wait_for(what, while_running)

    def wait_for_output(self, pattern):
        return self.wait_until(f"printing {pattern!r:.80}", lambda: re.search(pattern, self.output()))

    def wait_for_port(self, port):
        def accepts():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait_until(f"listening on port {port}", accepts)

    def kill(self):
        # Until it is reaped, its id cannot pass to another group.
        if self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()


class Scene:
    """One check's folder and processes. All are gone when it ends."""

    def __init__(self, options):
        self.options, self.processes, self.examples = options, [], []
        self.folder = tempfile.TemporaryDirectory(prefix="netwright-interop-", ignore_cleanup_errors=True)
        self.dir = Path(self.folder.name)

    def __enter__(self):
        return self

    def __exit__(self, _kind, error, _trace):
        try:
            if error is None:
                self.stop_examples()
            else:
                error.__notes__ = [f"--- {process.name}\n{process.output()[-1500:].decode(errors='replace')}"
                                   for process in self.processes if process.output()]
        finally:
            for process in reversed(self.processes):
                process.kill()
            self.folder.cleanup()

    def stop_examples(self):
        """Each has to have come through the check unharmed."""
        for process in self.processes:
            if process not in self.examples:
                process.kill()
        for example in self.examples:
            example.child.terminate()
            expect(f"{example.name}'s exit status", example.child.wait(PATIENCE), 0)
            expect(f"panics in {example.name}", re.findall(rb".*panicked.*", example.output()), [])

    def file(self, name, contents):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def start(self, *command, **options):
        process = Process(command, self.dir / f"{len(self.processes)}.log", cwd=self.dir, **options)
        self.processes.append(process)
        return process

    def run(self, *command, input=b"", env=None, timeout=PATIENCE, must_succeed=True):
        done = subprocess.run(list(map(str, command)), input=input, capture_output=True, timeout=timeout,
                              cwd=self.dir, env={**os.environ, **(env or {})})
        if done.returncode and must_succeed:
            raise Failure(f"{Path(command[0]).name} ended with status {done.returncode}: "
                          f"{done.stderr[-1500:].decode(errors='replace')}")
        return done

    def example(self, name):
        return build(name, self.options.release)

    def serve(self, name, *arguments, tls=False):
        """Starts an example server, and gives its port."""
        keys = ["--cert", self.keys.cert, "--key", self.keys.key] if tls else []
        process = self.start(self.example(name), "--listen", "127.0.0.1:0", "--workers", 2, *keys, *arguments)
        self.examples.append(process)
        return int(process.wait_for_output(rb"listening on 127\.0\.0\.1:(\d+)\n")[1])

    @functools.cached_property
    def keys(self):
        """A certificate for localhost, and the authority that signed it."""
        keys = Keys(self.dir / "ca.pem", self.dir / "cert.pem", self.dir / "key.pem")
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
        self.run(*new, "-subj", "/CN=Test authority", "-out", keys.ca, "-keyout", "ca.key")
        self.run(*new, "-subj", "/CN=localhost", "-out", keys.cert, "-keyout", keys.key, "-CA", keys.ca,
                 "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
                 "-addext", "basicConstraints=critical,CA:FALSE")
        return keys


@dataclasses.dataclass
class Keys:
    ca: Path
    cert: Path
    key: Path
