"""The `fetch` example against nginx."""
from .curl import curl
from .harness import check, expect, expect_in, free_ports, noise

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl;
        ssl_certificate {keys.cert}; ssl_certificate_key {keys.key}; ssl_protocols TLSv1.2 TLSv1.3;
        root site;
        # A page that is searched for includes has no known length, so it is sent in chunks.
        location /chunked.html {{ ssi on; }}
    }}
}}
"""


def start(scene):
    plain, secure = free_ports(2)
    config = scene.file("nginx.conf", CONFIG.format(plain=plain, secure=secure, keys=scene.keys))
    scene.start("nginx", "-e", "stderr", "-p", scene.dir, "-c", config).wait_for_port(plain)
    return f"http://127.0.0.1:{plain}", f"https://localhost:{secure}"


def fetches_everything(scene, url):
    pages = {"small.txt": b"small\n", "empty": b"", "chunked.html": b"line\n" * 100_000, "large.bin": noise(80 << 20)}
    for name, contents in pages.items():
        scene.file(f"site/{name}", contents)
        fetched = scene.run(scene.example("fetch"), f"{url}/{name}", env={"SSL_CERT_FILE": scene.keys.ca})
        expect(name, fetched.stdout, contents)
    head = curl(scene, "--cacert", scene.keys.ca, "-D", "-", "-o", "page", f"{url}/chunked.html").stdout
    expect_in("nginx's head", b"Transfer-Encoding: chunked", head)


@check("nginx-plain", "nginx", "curl", "openssl")
def _(scene):
    """A small, an empty, a chunked and a large body."""
    fetches_everything(scene, start(scene)[0])


@check("nginx-tls", "nginx", "curl", "openssl")
def _(scene):
    """The same over TLS, and an authority that is not trusted is refused."""
    url = start(scene)[1]
    fetches_everything(scene, url)
    refused = scene.run(scene.example("fetch"), f"{url}/small.txt", must_succeed=False)
    expect("failure and output without the authority", (refused.returncode != 0, refused.stdout), (True, b""))
    expect_in("the message", b"certificate", refused.stderr.lower())
