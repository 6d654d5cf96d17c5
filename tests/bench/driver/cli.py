"""Netwright against tuned peers and the kernel's floor: server on one core, load on another, rounds interleaved."""
import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import report, servers
from .build import ROOT, Builder, NotBuilt
from .measure import measure
from .rows import TABLE, WIDE


def arguments():
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("rows", nargs="?", default="table",
                        help=f"a comma-separated list of: table wide {' '.join(row.name for row in TABLE + WIDE)}")
    parser.add_argument("--only", help=f"a comma-separated list of LABEL=COMMAND or: {' '.join(servers.KNOWN)}")
    parser.add_argument("--rounds", type=int, help="default 21; 11 for wide shapes; 1 for memory and compile time")
    parser.add_argument("--secs", type=float, default=0.1, help="length of a round")
    parser.add_argument("--jit", type=float, default=10, help="seconds of warm-up for Netty")
    parser.add_argument("--load", default="", help="overrides for the load generator, such as --load='--depth 16'")
    parser.add_argument("--class-path", help="Netty's jars; default: Debian's libnetty-java")
    parser.add_argument("--out", type=Path, default=ROOT / "target/bench", help="for results.md, .json and .svg")
    stage = parser.add_mutually_exclusive_group()
    stage.add_argument("--no-build", action="store_true")
    stage.add_argument("--build-only", action="store_true")
    run = parser.parse_args()
    known = {"table": TABLE, "wide": WIDE} | {row.name: [row] for row in TABLE + WIDE}
    unknown = [name for name in run.rows.split(",") if name not in known]
    unknown += [spec for spec in (run.only or "ours").split(",") if "=" not in spec and spec.removesuffix("-stock") not in servers.KNOWN]
    if unknown:
        parser.error(f"unknown row or server: {', '.join(unknown)}")
    run.rows = [row for name in run.rows.split(",") for row in known[name]]
    run.cores = sorted(os.sched_getaffinity(0), reverse=True)
    if len(run.cores) < 2:
        parser.error("needs two cores")
    return run


def prepare(row, run):
    """Builds a row's programs. Returns their commands, and the labels of those that do not exist."""
    commands, missing = {}, []
    if row.kind in ("cpu", "idle"):
        run.builder.peer("bench-load")
    for spec in run.only.split(",") if run.only else [row.ours, *row.others.split()]:
        spec = row.ours if spec == "ours" else spec
        try:
            commands[spec.partition("=")[0]] = servers.command(run.builder, spec, row)
        except NotBuilt:
            missing.append(spec)
    return row, commands, missing


def make_fixtures(folder):
    (folder / "files").mkdir()
    (folder / "files/data.bin").write_bytes(os.urandom(1 << 20))
    subprocess.run("""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost
        -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem""".split(),
                   cwd=folder, check=True, capture_output=True)


def main():
    run = arguments()
    run.builder = Builder(not run.no_build, run.class_path)
    try:
        plans = [prepare(row, run) for row in run.rows]
    except NotBuilt as error:
        return f"{error} is not built: run without --no-build"
    except subprocess.CalledProcessError as error:
        return f"build failed: {error}"
    if run.build_only:
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    machine, results = report.machine(), []
    lines = [machine, "", report.HEADER]
    print("\n".join(lines), flush=True)
    with tempfile.TemporaryDirectory() as run.dir:
        make_fixtures(Path(run.dir))
        for row, commands, missing in plans:
            run.default_rounds = 21 if row in TABLE else 11
            results.append(measure(row, commands, run) | {"not_built": missing})
            lines.append(report.markdown(results[-1], row.ours))
            print(lines[-1], flush=True)
    run.out.mkdir(parents=True, exist_ok=True)
    (run.out / "results.md").write_text("\n".join(lines) + "\n")
    (run.out / "results.json").write_text(json.dumps({"machine": machine, "rows": results}, indent=1) + "\n")
    (run.out / "results.svg").write_text(report.chart(results))
    return int(any(result["errors"] for result in results))
