"""Installs the outside programs that are missing."""
import functools
import os
import shutil
import subprocess
from pathlib import Path

PACKAGES = {"nginx": "nginx-light", "redis-cli": "redis-tools", "redis-benchmark": "redis-tools"}
AUTOBAHN = ["incremental==16.10.1", "Twisted==19.10.0", "pyOpenSSL==19.1.0", "cryptography==3.3.2",
            "autobahntestsuite==25.10.1"]
# Debian's way to keep a package from starting its service. One that is already there is left in charge.
SERVICE_POLICY = Path("/usr/sbin/policy-rc.d")

os.environ["PATH"] += os.pathsep + "/usr/sbin"


def programs(names):
    missing = sorted({PACKAGES.get(name, name) for name in names if not shutil.which(name)})
    if not missing:
        return
    update_package_lists()
    ours = not SERVICE_POLICY.exists()
    try:
        if ours:
            as_root("install", "-m", "755", "/dev/stdin", SERVICE_POLICY, input=b"#!/bin/sh\nexit 101\n")
        as_root("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qy", "--no-install-recommends", *missing)
    finally:
        if ours:
            as_root("rm", "-f", SERVICE_POLICY)


def autobahn():
    """The suite's command. It runs on Python 2.7."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autobahn"
    if not (home / "bin/python").exists():
        if not shutil.which("micromamba"):
            raise RuntimeError("installing Autobahn needs micromamba on PATH")
        run("micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "python=2.7", "pip")
    if not (home / "bin/wstest").exists():
        programs(["gcc"])
        run(home / "bin/python", "-m", "pip", "install", "-q", "--prefer-binary", *AUTOBAHN,
            "--only-binary", "Twisted,cryptography,zope.interface,cffi")
    return home / "bin/wstest"


@functools.cache
def update_package_lists():
    as_root("apt-get", "update", "-q")


def as_root(*command, input=b""):
    run(*([] if os.geteuid() == 0 else ["sudo"]), *command, input=input)


def run(*command, input=b""):
    subprocess.run(command, input=input, check=True, timeout=900)
