"""Builds each program at most once a run, and says where it is."""
import fcntl
import functools
import os
import subprocess
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "netwright-bench"
DEBIAN_NETTY = "buffer codec codec-http common handler resolver transport transport-native-epoll transport-native-unix-common"
JAVA = """java -XX:+UseSerialGC -Xms256m -Xmx1g -Xmn16m -Djava.net.preferIPv4Stack=true
    -Dio.netty.leakDetection.level=disabled -Dio.netty.buffer.checkBounds=false
    -Dio.netty.buffer.checkAccessible=false -Dio.netty.tryReflectionSetAccessible=true
    --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
    --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED""".split()


class NotBuilt(Exception):
    pass


def existing(path):
    if not path.exists():
        raise NotBuilt(path)
    return str(path)


def cargo_build(folder, target, *words, **env):
    subprocess.run(["cargo", "build", "-q", "--target-dir", target, *words], cwd=folder, env=os.environ | env, check=True)


class Builder:
    def __init__(self, enabled, class_path):
        self.enabled = enabled
        jars = [f"/usr/share/java/netty-{part}.jar" for part in DEBIAN_NETTY.split()] + ["/usr/share/java/jctools-core.jar"]
        self.class_path = class_path or ":".join(jars)

    @functools.cache
    def shared(self, profile, packages):
        """Builds from a copy in the cache that changes only with the sources' content, so checkouts share one build."""
        if self.enabled:
            CACHE.mkdir(parents=True, exist_ok=True)
            with open(CACHE / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                for copy in CACHE.glob("src/*/src/**/*.rs"):
                    if not (BENCH / copy.relative_to(CACHE / "src")).exists():
                        copy.unlink()
                for pattern in ("Cargo.*", "*/Cargo.toml", "*/src/**/*.rs"):
                    for source in BENCH.glob(pattern):
                        copy = CACHE / "src" / source.relative_to(BENCH)
                        if not copy.exists() or copy.read_bytes() != source.read_bytes():
                            copy.parent.mkdir(parents=True, exist_ok=True)
                            copy.write_bytes(source.read_bytes())
                cargo_build(CACHE / "src", CACHE / "target", "--locked", "--profile", profile, *packages.split())
        return CACHE / "target" / profile

    def peer(self, name):
        if name == "bench-ntex":
            return existing(self.shared("quick", "-p bench-ntex") / name)
        return existing(self.shared("release", "-p bench-load -p bench-floor -p bench-peers") / name)

    @functools.cache
    def java(self):
        classes = CACHE / "classes"
        if self.enabled:
            subprocess.run(["javac", "-nowarn", "-cp", self.class_path, "-d", classes, *BENCH.glob("netty/*.java")], check=True)
        return [*JAVA, "-cp", f"{existing(classes)}:{self.class_path}"]

    @functools.cache
    def example(self, name, lto):
        target = ROOT / ("target" if lto else "target/no-lto")
        if self.enabled and any((ROOT / "examples" / source).exists() for source in (f"{name}.rs", name)):
            defaults = {} if lto else {"CARGO_PROFILE_RELEASE_LTO": "false", "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "16"}
            cargo_build(ROOT, target, "--release", "--example", name, **defaults)
        return existing(target / "release/examples" / name)

    @functools.cache
    def program(self, name, profile="release"):
        """A program of the `ours` crate."""
        if self.enabled and (BENCH / f"ours/src/bin/{name}.rs").exists():
            cargo_build(BENCH / "ours", ROOT / "target", "--profile", profile, "--bin", name, CARGO_INCREMENTAL="0")
        return existing(ROOT / "target" / ("debug" if profile == "dev" else profile) / name)
