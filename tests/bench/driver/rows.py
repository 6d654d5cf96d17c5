"""What is measured: the rows of the table, and the wide shapes."""
from dataclasses import dataclass, replace

from .targets import HALF_ABOVE_FLOOR, LEVEL, NOTHING, Target, at_most, either, half_of, times


@dataclass(frozen=True)
class Row:
    name: str
    kind: str  # cpu, idle, kv, micro or compile
    mode: str  # what the servers are told to be
    load: str
    others: str  # the peers and floors
    target: Target
    workers: int = 1
    ours: str = "ours"
    size: int = 0  # bytes in a message, where cost per byte is reported


def cpu(name, mode, load, target, others="tokio floor", **rest):
    return Row(name, "cpu", mode, load, others, target, **rest)


def micro(name, others, target):
    return Row(name, "micro", name, "", others, target)


TABLE = [
    cpu("frames", "frames", "frames --depth 256", times(2.0), "tokio netty floor"),
    cpu("lines", "lines", "lines --size 40 --depth 256", times(2.0), "tokio netty floor floor-raw"),
    cpu("http16", "http", "http --conns 64 --depth 16", times(2.0), "tokio netty floor"),
    cpu("http", "http", "http --conns 64", times(1.12)),
    cpu("echo", "echo", "echo --conns 64 --size 64", times(0.97, p99=True)),
    cpu("echo16k", "echo", "echo --size 16384", times(0.97, p99=True)),
    cpu("churn", "echo", "churn --conns 32 --size 64", times(0.97, p99=True)),
    Row("idle", "idle", "frames", "frames --idle true --conns 10000", "ntex tokio-stock netty", at_most(512, "B")),
    Row("idle-http", "idle", "http", "http --idle true --conns 10000", "ntex tokio-stock", at_most(768, "B")),
    Row("idle-ws", "idle", "ws", "ws --idle true --conns 10000", "tokio-stock netty", at_most(768, "B")),
    micro("stage", "netty", at_most(1, "ns")),
    micro("stage-skipped", "netty", NOTHING),
    *(micro(name, "netty", at_most(5, "ns")) for name in ("stage-boxed", "stage-boxed-varied")),
    Row("compile", "compile", "compile", "", "", at_most(5, "s")),
    *(micro(f"alloc-{size}", "mimalloc netty", at_most(10, "ns")) for size in (64, 1024, 16384)),
    micro("task", "netty tokio", half_of("netty")),
    micro("timer", "netty tokio", half_of("netty")),
    cpu("ws", "ws", "ws --depth 256", either(times(2.0), HALF_ABOVE_FLOOR), "tokio netty floor"),
    cpu("tls", "tls", "tls --depth 256", times(1.5), "tokio"),
    cpu("tls-bulk", "tls", "tls --conns 8 --size 65536", LEVEL, "tokio"),
    cpu("tls-handshake", "tls", "handshake --conns 8", LEVEL, "tokio"),
    cpu("chat", "chat", "chat --conns 1000 --size 40 --depth 16", HALF_ABOVE_FLOOR),
    cpu("foreign", "foreign", "foreign --depth 256", HALF_ABOVE_FLOOR),
    cpu("async", "async", "frames --depth 256", HALF_ABOVE_FLOOR),
    cpu("udp", "udp", "udp --conns 4 --size 64 --depth 32", HALF_ABOVE_FLOOR),
    cpu("proxy", "proxy", "proxy --size 16384", HALF_ABOVE_FLOOR),
    cpu("file", "file", "file --conns 8", HALF_ABOVE_FLOOR),
    cpu("client", "client", "client", HALF_ABOVE_FLOOR),
    Row("kv-set", "kv", "kv", "set", "redis", LEVEL),
    Row("kv-get", "kv", "kv", "get", "redis", LEVEL),
]


def shape(name, mode, options, size=0):
    return cpu(f"{mode}-{name}", mode, f"{mode} {options}" + (f" --size {size}" if size else ""), LEVEL, "tokio", size=size)


def sizes(mode, *all_sizes):
    return [shape(f"{size}B", mode, f"--conns {16 if size < 1 << 19 else 2} --depth {max(1, min(256, 16384 // size))}", size)
            for size in all_sizes]


def variants(suffix, names, **changes):
    return [replace(row, name=f"{row.name}-{suffix}", others="tokio", target=LEVEL, **changes)
            for row in TABLE if row.name in names.split()]


WIDE = [
    *(shape(f"{size}B", "echo", f"--conns {16 if size < 1 << 19 else 2}", size) for size in (1, 1024, 65536, 1 << 20, 1 << 24)),
    *sizes("frames", 1, 1024, 65536, (1 << 20) - 4),
    *sizes("lines", 2, 512, 8000),
    *sizes("ws", 1, 1024, 65536, 1 << 20, 1 << 24),
    *sizes("tls", 1, 1024),
    *(shape(f"depth{depth}", mode, f"--depth {depth}") for mode in ("frames", "lines", "ws") for depth in (1, 16, 4096)),
    *(shape(f"depth{depth}", "http", f"--depth {depth}") for depth in (4, 2048)),
    *(shape(f"conns{conns}", mode, f"--conns {conns} --depth 4") for mode in ("frames", "http") for conns in (1, 1000, 9000)),
    *(shape(f"drip{size}", mode, "--drip true --conns 8", size) for mode in ("frames", "lines", "ws") for size in (64, 4096)),
    shape("drip", "http", "--drip true --conns 8 --head browser"),
    *(shape(f"unicode{size}", mode, f"--text wide --depth {16384 // size}", size) for mode in ("lines", "ws") for size in (64, 4096)),
    *(shape(f"browser{depth}", "http", f"--conns 64 --head browser --depth {depth}") for depth in (1, 16)),
    *variants("2workers", "frames http16 echo", workers=2),
    *variants("no-lto", "frames lines http16 ws", ours="ours-no-lto"),
]
