"""The Autobahn suite against the `http` example's WebSocket echo."""
import collections
import json

from . import install
from .harness import check, expect

SLOW_GROUPS = ["9.*", "12.*", "13.*"]
GOOD = {"OK", "INFORMATIONAL"}


@check("autobahn")
def _(scene):
    """Every case is strictly OK or informational, and so is its close."""
    wstest, everything = install.autobahn(), scene.options.all
    spec = {
        "outdir": "reports",
        "servers": [{"agent": "netwright", "url": f"ws://127.0.0.1:{scene.serve('http')}/ws"}],
        "cases": ["*"],
        "exclude-cases": [] if everything else SLOW_GROUPS,
    }
    scene.run(wstest, "-m", "fuzzingclient", "-s", scene.file("spec.json", json.dumps(spec)),
              timeout=3600 if everything else 600)
    cases = json.loads((scene.dir / "reports/index.json").read_text())["netwright"]
    results = {name: (case["behavior"], case["behaviorClose"]) for name, case in cases.items()}
    expect("cases run", len(results), 517 if everything else 247)
    expect("cases that are not OK", {name: result for name, result in results.items() if set(result) - GOOD}, {})
    counts = collections.Counter(behavior for behavior, _ in results.values())
    return ", ".join(f"{count} {behavior}" for behavior, count in counts.most_common())
