"""Redis's own tools against the `kv` example."""
import csv

from .harness import check, expect, expect_in, noise, wait_for


def client(scene, port):
    command = ["redis-cli", "-h", "127.0.0.1", "-p", port]
    return command, lambda *words, **options: scene.run(*command, *words, **options).stdout.removesuffix(b"\n")


@check("redis-cli", "redis-cli")
def _(scene):
    """Every command, a binary value, errors, and mass insertion."""
    _, ask = client(scene, scene.serve("kv"))
    for command, reply in [
        ("PING", "PONG"), ("echo héllo", "héllo"), ("GET key", ""), ("SET key value", "OK"), ("get key", "value"),
        ("DEL key missing", "1"), ("GET key", ""), ("INCR count", "1"), ("INCR count", "2"), ("EXPIRE missing 1", "0"),
        ("EXPIRE count 1", "1"), ("SET word a", "OK"),
    ]:
        expect(command, ask(*command.split()).decode(), reply)
    for command in ("INCR word", "GET", "NOSUCHCOMMAND"):
        expect(command, ask(*command.split())[:4], b"ERR ")
    expect("SET of a binary value", ask("-x", "SET", "blob", input=noise(1 << 20)), b"OK")
    expect("GET of a binary value", ask("GET", "blob"), noise(1 << 20))
    expect("--pipe", ask("--pipe", input=b"INCR piped\r\n" * 10_000).splitlines()[-1], b"errors: 0, replies: 10000")
    wait_for("the key to expire", lambda: ask("GET", "count") == b"")


@check("redis-subscribe", "redis-cli")
def _(scene):
    """A published message reaches two subscribers."""
    command, ask = client(scene, scene.serve("kv"))
    subscribers = [scene.start(*command, "SUBSCRIBE", "news") for _ in range(2)]
    for subscriber in subscribers:
        subscriber.wait_for_output(b"subscribe\nnews\n1\n")
    expect("receivers on another channel", ask("PUBLISH", "sport", "goal"), b"0")
    expect("receivers", ask("PUBLISH", "news", "hello"), b"2")
    for subscriber in subscribers:
        subscriber.wait_for_output(rb"\Asubscribe\nnews\n1\nmessage\nnews\nhello\n\Z")


@check("redis-benchmark", "redis-cli", "redis-benchmark")
def _(scene):
    """All its default tests, pipelined on 20 connections, with no increment lost."""
    port = scene.serve("kv")
    report = scene.run("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 1600, "-c", 20, "-P", 16, "--csv")
    finished = [row["test"] for row in csv.DictReader(report.stdout.decode().splitlines())]
    for test in ("PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"):
        expect_in("the tests that finished", test, finished)
    expect("the counter", client(scene, port)[1]("GET", "counter:__rand_int__"), b"1600")
