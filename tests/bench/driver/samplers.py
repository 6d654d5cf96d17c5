"""One function for each kind of row. It starts a server and returns a function that takes one sample of it."""
import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

from .build import BENCH, ROOT, cargo_build
from .process import Failed, Process


def start_server(stack, command, row, run, **values):
    for name, value in {"dir": run.dir, **values}.items():
        command = [word.replace(f"{{{name}}}", str(value)) for word in command]
    # The foreign row's two threads share a core: without batch scheduling each wake-up would pre-empt the other.
    return Process(stack, command, run.cores[:-1][:row.workers], batch=row.mode == "foreign")


def start_pair(stack, command, row, run):
    kind, *options = row.load.split()
    files = ["--cert", f"{run.dir}/cert.pem", "--file", f"{run.dir}/files/data.bin"]
    load = Process(stack, [run.builder.peer("bench-load"), kind, *run.load.split(), *options, *files], run.cores[-1:])
    to = load.hear("listening on ").split()[-1]
    server = start_server(stack, command, row, run, to=to)
    load.say(to if row.mode == "client" else server.hear("listening on ").split()[-1])
    load.hear("ready")
    return server, load


def play(load, secs):
    load.say(secs)
    return json.loads(load.hear("{", secs + 60))


def cpu(stack, command, row, run):
    server, load = start_pair(stack, command, row, run)
    for secs in [run.jit / 4] * 4 if "java" in command else [0.05]:
        play(load, secs)

    def sample():
        before = server.cpu_ns()
        result = play(load, run.secs)
        used = server.cpu_ns() - before
        return {"cost": used / result["msgs"], "p99_us": result["p99_us"], "busy": used / result["secs"] / 1e9}
    return sample


def idle(_, command, row, run):
    def sample():
        # A fresh process each time, since freed memory would hide growth.
        with contextlib.ExitStack() as stack:
            server, load = start_pair(stack, command, row, run)
            before = server.resident_bytes()
            conns = play(load, 0.1)["conns"]
            return {"cost": (server.resident_bytes() - before) / conns}
    return sample


def kv(stack, command, row, run):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    server = start_server(stack, command, row, run, port=port)
    if "{port}" in command:
        server.hear("Ready to accept")
    else:
        port = server.hear("listening on ").rpartition(":")[2]

    def client(program, *words):
        pinned = ["taskset", "-c", str(run.cores[-1]), program, "-h", "127.0.0.1", "-p", port, *map(str, words)]
        return subprocess.run(pinned, capture_output=True, check=True, timeout=60).stdout

    def benchmark(test, batches):
        # redis-benchmark fails on an error reply but does not look at values, so one is read back.
        client("redis-benchmark", "-q", "-t", test, "-c", 16, "-P", 64, "-d", 32, "-r", 1000, "-n", batches * 1024)
        if len(client("redis-cli", "get", "key:000000000007")) != 33:
            raise Failed("a value that was set did not come back")
        return batches * 1024

    def sample():
        before = server.cpu_ns()
        count = benchmark(row.load, max(1, round(run.secs * 1500)))
        return {"cost": (server.cpu_ns() - before) / count}
    benchmark("set", 64)
    return sample


def micro(stack, command, row, run):
    program = Process(stack, command, run.cores[:2])
    program.hear("ready")

    def sample():
        program.say("")
        return {"cost": float(program.hear("ns ").split()[1])}
    return sample


def compile_time(_, programs, row, run):
    def rebuild(name):
        (BENCH / f"ours/src/bin/{name}.rs").touch()
        start = time.monotonic()
        cargo_build(BENCH / "ours", ROOT / "target", "--bin", name, CARGO_INCREMENTAL="0")
        return time.monotonic() - start
    short, long = (Path(program).name for program in programs)
    rebuild(short)
    return lambda: {"cost": rebuild(long) - rebuild(short)}


SAMPLERS = {"cpu": cpu, "idle": idle, "kv": kv, "micro": micro, "compile": compile_time}
