"""Headless Chromium using the `http` example's page."""
import json
import os
import socket
import time

from .harness import PATIENCE, Failure, check, expect, wait_for

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --user-data-dir=profile --remote-debugging-pipe""".split()
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

# Long enough for Chromium to fragment it, and for both ends to compress it.
ROUND_TRIP = """new Promise(resolve => {
    const sent = Array.from({length: 100000}, (_, number) => number + "é€😀").join();
    const socket = new WebSocket(location.origin.replace("http", "ws") + "/ws");
    let same = false;
    socket.onopen = () => socket.send(sent);
    socket.onmessage = echo => { same = echo.data === sent; socket.close(4000); };
    socket.onclose = end => resolve([same, socket.extensions.split(";")[0], end.code, end.wasClean]);
})"""


class Browser:
    """One page, driven by the DevTools protocol on descriptors 3 and 4."""

    def __init__(self, scene):
        self.pipe, theirs = socket.socketpair()
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        self.deadline = time.monotonic() + PATIENCE
        # It does not start as root otherwise.
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        with theirs:
            scene.start("sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh", "chromium", *FLAGS, LOOPBACK_ONLY, *sandbox,
                        stdin=theirs)
        page = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **page)

    def receive(self):
        while b"\0" not in self.unread:
            self.pipe.settimeout(max(self.deadline - time.monotonic(), 0.001))
            if not (more := self.pipe.recv(1 << 20)):
                raise Failure("Chromium ended")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))

    def next(self, key, value):
        while not (found := [event for event in self.events if event.get(key) == value]):
            self.receive()
        return found[0]

    def call(self, method, **params):
        self.calls += 1
        self.pipe.sendall(json.dumps({"id": self.calls, "method": method, "params": params, **self.session}).encode() + b"\0")
        reply = self.next("id", self.calls)
        expect(method, reply.get("error"), None)
        return reply["result"]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)["result"].get("value")


@check("chromium", "chromium")
def _(scene):
    """The page shows its echo, and a long compressed message makes the round trip."""
    url, browser = f"http://127.0.0.1:{scene.serve('http')}/", Browser(scene)
    with browser.pipe:
        browser.call("Network.enable")
        browser.call("Page.navigate", url=url)
        sent, echo = (browser.next("method", f"Network.webSocketFrame{way}")["params"]["response"]["payloadData"]
                      for way in ("Sent", "Received"))
        expect("the echo", echo, sent)
        wait_for(f"the page to show {echo!r}", lambda: echo in browser.evaluate("document.body.innerText"))
        expect("the same text, the extension, the status and a clean close", browser.evaluate(ROUND_TRIP),
               [True, "permessage-deflate", 4000, True])
