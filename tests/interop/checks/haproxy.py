"""HAProxy sending the PROXY protocol to the `port_unification` example."""
import socket

from .curl import curl
from .harness import PATIENCE, check, expect_in, free_ports

CONFIG = """
global
    maxconn 100
listen front
    mode tcp
    timeout connect 30s
    timeout client 30s
    timeout server 30s
    bind 127.0.0.1:{front}
    server example 127.0.0.1:{back} {option}
"""


def sees_the_true_client(scene, option):
    """The example names its peer in each reply. Only the header can tell it the client's own port."""
    back, [front] = scene.serve("port_unification", tls=True), free_ports(1)
    config = scene.file("haproxy.cfg", CONFIG.format(front=front, back=back, option=option))
    scene.start("haproxy", "-db", "-f", config).wait_for_port(front)

    with socket.create_connection(("127.0.0.1", front), PATIENCE) as client, client.makefile("rb") as replies:
        client.sendall(b"a plain line\n")
        expect_in("the reply to a line", f"127.0.0.1:{client.getsockname()[1]}".encode(), replies.readline())
    for scheme in ("http", "https"):
        output = curl(scene, "--fail", "--cacert", scene.keys.ca, "-w", "\n%{local_ip}:%{local_port}",
                      f"{scheme}://127.0.0.1:{front}/").stdout
        body, _, client = output.rpartition(b"\n")
        expect_in(f"the reply over {scheme}", client, body)


@check("haproxy-v1", "haproxy", "curl", "openssl")
def _(scene):
    """Lines, HTTP and HTTPS behind a version 1 header."""
    sees_the_true_client(scene, "send-proxy")


@check("haproxy-v2", "haproxy", "curl", "openssl")
def _(scene):
    """The same behind a version 2 header with a checksum."""
    sees_the_true_client(scene, "send-proxy-v2 proxy-v2-options crc32c")
