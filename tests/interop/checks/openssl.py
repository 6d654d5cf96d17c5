"""`openssl s_client` against the `http` and `echo` examples."""
import subprocess

from .harness import check, expect, expect_in, noise


def s_client(scene, port, *arguments):
    return ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", "-servername", "localhost", "-CAfile",
            scene.keys.ca, "-verify_hostname", "localhost", "-verify_return_error", *arguments]


@check("openssl-echo", "openssl")
def _(scene):
    """A megabyte comes back over TLS 1.2 and 1.3."""
    port, data = scene.serve("echo", tls=True), noise(1 << 20)
    for version in ("-tls1_2", "-tls1_3"):
        with scene.file("input", data).open("rb") as source:
            client = scene.start(*s_client(scene, port, version, "-quiet"), stdin=source, stderr=subprocess.DEVNULL)
        client.wait_until("the whole echo", lambda: client.log.stat().st_size >= len(data))
        expect(f"the echo with {version}", client.output(), data)


@check("openssl-http", "openssl")
def _(scene):
    """ALPN, pipelined requests, and close_notify after the last response."""
    port, request = scene.serve("http", tls=True), b"GET /plaintext HTTP/1.1\r\nHost: localhost\r\n"
    for version in ("-tls1_2", "-tls1_3"):
        output = scene.run(*s_client(scene, port, version, "-alpn", "h2,http/1.1", "-ign_eof", "-msg"),
                           input=request + b"\r\n" + request + b"Connection: close\r\n\r\n").stdout
        expect_in(version, b"ALPN protocol: http/1.1", output)
        expect(f"responses with {version}", output.count(b"Hello, World!"), 2)
        received = [line for line in output.splitlines() if b"<<< " in line]
        expect_in(f"the last record with {version}", b"close_notify", received[-1])
