"""curl against the `http` and `echo` examples."""
from .harness import PATIENCE, check, expect, expect_in, noise

HELLO = b"Hello, World!"


def curl(scene, *arguments, **options):
    return scene.run("curl", "-q", "-sS", "--noproxy", "*", "--max-time", PATIENCE, *arguments, **options)


def plain_and_tls(name):
    """Registers two checks of a function that takes the scene, a way to run curl, and the server's URL."""
    def register(test):
        for tls in (False, True):
            def run(scene, tls=tls):
                (scene.dir / "files").mkdir()
                port = scene.serve("http", "--dir", "files", tls=tls)
                trust = ["--cacert", scene.keys.ca] if tls else []
                test(scene, lambda *arguments, **options: curl(scene, *trust, *arguments, **options),
                     f"http{'s' * tls}://127.0.0.1:{port}")

            run.__doc__ = test.__doc__ + " Over TLS." * tls
            check(f"curl-{name}{'-tls' * tls}", "curl", "openssl")(run)

    return register


@plain_and_tls("get")
def _(scene, fetch, url):
    """GET, HEAD, HTTP/1.0 and a missing page."""
    response = fetch("-i", f"{url}/plaintext").stdout
    head, body = response.split(b"\r\n\r\n")
    expect("the body", body, HELLO)
    for part in (b"http/1.1 200 ok", b"\ndate: ", b"\nserver: ", b"\ncontent-type: text/plain", b"\ncontent-length: 13"):
        expect_in("the head", part, head.lower())
    expect_in("HEAD", b"content-length: 13", fetch("-I", f"{url}/plaintext").stdout.lower())
    expect("HTTP/1.0", fetch("--http1.0", "--no-alpn", f"{url}/plaintext").stdout, HELLO)
    expect("a missing page", fetch("-o", "page", "-w", "%{http_code}", f"{url}/missing").stdout, b"404")


@plain_and_tls("keep-alive")
def _(scene, fetch, url):
    """Three requests share one connection."""
    output = fetch("-w", "%{num_connects}", *[f"{url}/plaintext"] * 3).stdout
    expect("each body, and the connections opened for it", output, HELLO + b"1" + HELLO + b"0" + HELLO + b"0")


@plain_and_tls("chunked")
def _(scene, fetch, url):
    """A chunked upload comes back."""
    body = noise(300_000)
    done = fetch("-v", "-X", "POST", "-T", "-", "-H", "Expect:", f"{url}/echo", input=body)
    expect_in("curl's trace", b"> Transfer-Encoding: chunked", done.stderr)
    expect("the echo", done.stdout, body)


@plain_and_tls("expect")
def _(scene, fetch, url):
    """Expect: 100-continue is answered before the body is sent."""
    body = noise(100_000)
    done = fetch("-v", "-H", "Expect: 100-continue", "--expect100-timeout", 2 * PATIENCE, "--data-binary", "@-",
                 f"{url}/echo", input=body)
    expect_in("curl's trace", b"< HTTP/1.1 100 Continue", done.stderr)
    expect("the echo", done.stdout, body)


@plain_and_tls("files")
def _(scene, fetch, url):
    """Files below the folder are served, and none outside it."""
    for name, size in (("empty", 0), ("inner/small.txt", 10), ("large.bin", 20 << 20)):
        scene.file(f"files/{name}", noise(size))
        expect(name, fetch("--fail", f"{url}/files/{name}").stdout, noise(size))
    scene.file("outside", "not to be served")
    for path in ("../outside", "%2e%2e/outside", f"{scene.dir}/outside"):
        status = fetch("--path-as-is", "-o", "page", "-w", "%{http_code}", f"{url}/files/{path}").stdout
        expect_in(path, status, (b"400", b"403", b"404"))


@check("curl-echo", "curl")
def _(scene):
    """The echo server returns a request as it was sent."""
    # curl takes the echo for an HTTP/0.9 body, and waits for more.
    process = scene.start("curl", "-q", "-sSN", "--noproxy", "*", "--http0.9", "-H", "X-Mark: here",
                          f"http://127.0.0.1:{scene.serve('echo')}/path")
    process.wait_for_output(rb"(?s)\AGET /path HTTP/1\.1\r\n.*X-Mark: here\r\n\r\n\Z")
