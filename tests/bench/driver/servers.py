"""The command line of each server for a row. `{to}`, `{dir}` and `{port}` are filled in when it starts."""
import shlex

EXAMPLES = {"echo": "echo", "tls": "echo", "frames": "frames", "lines": "lines", "http": "http", "ws": "http",
            "file": "http", "chat": "chat", "proxy": "proxy", "udp": "udp_echo", "kv": "kv"}
OPTIONS = {"tls": "--cert {dir}/cert.pem --key {dir}/key.pem", "file": "--dir {dir}/files", "proxy": "--to {to}"}
OWN_BINARY = "frames lines async foreign client ws".split()
KNOWN = "ours ours-no-lto tokio netty ntex mimalloc redis floor floor-raw".split()


def is_peer(label):
    return not label.startswith(("ours", "floor"))


def command(builder, spec, row):
    """`spec` is a known name, with `-stock` for a peer's default settings, or LABEL=COMMAND."""
    name, _, custom = spec.partition("=")
    if custom:
        return shlex.split(custom.replace("{mode}", row.mode))
    if name.endswith("-stock"):
        return ["env", "PEER_STOCK=1", *command(builder, name.removesuffix("-stock"), row)]
    if row.kind == "compile":
        return [builder.program(program, "dev") for program in ("compile_short", "compile_long")]
    if row.kind == "micro":
        if name == "netty":
            return [*builder.java(), "Micro", row.mode]
        return [builder.program("micro") if name == "ours" else builder.peer("peer-micro"), row.mode]
    if name == "redis":
        return ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", "", "--dir", "{dir}"]
    place = "--to {to}" if row.mode == "client" else "--listen 127.0.0.1:0"
    options = f"{place} --workers {row.workers} {OPTIONS.get(row.mode, '')}".split()
    if name.startswith("ours"):
        example = EXAMPLES.get(row.mode)
        return [builder.example(example, name == "ours") if example else builder.program(row.mode), *options]
    if name == "netty":
        return [*builder.java(), "Server", row.mode, *options]
    if name == "tokio" and row.mode in OWN_BINARY:
        return [builder.peer(f"tokio-{row.mode}"), *options]
    binary = {"tokio": "peer-tokio", "ntex": "bench-ntex"}.get(name, "bench-floor")
    return [builder.peer(binary), "echo" if name == "floor-raw" else row.mode, *options]
