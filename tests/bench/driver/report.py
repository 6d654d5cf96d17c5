"""Results as Markdown and as a chart."""
import os
import platform
import subprocess
from pathlib import Path

HEADER = "| Row | Netwright | Best peer | Ratio | Target | Met | Others |\n|---|--:|--:|--:|---|---|---|"


def machine():
    model = next((line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
                  if line.startswith("model name")), platform.machine())
    rust = subprocess.run(["rustc", "-V"], capture_output=True, text=True, check=True).stdout.strip()
    return f"{model}, {os.cpu_count()} cores, Linux {platform.release()}, {rust}"


def markdown(result, ours):
    def cost(value):
        text = f"{value:,.{2 if value < 10 else 1 if value < 1000 else 0}f} {result['unit']}"
        if not result["size"]:
            return text
        per_byte = value / result["size"]
        return f"{text} ({per_byte:{'.3g' if per_byte < 100 else ',.0f'}}/B)"
    cells = {label: cost(figures["cost"]) for label, figures in result["servers"].items()}
    cells |= {label: f"FAILED: {error}" for label, error in result["errors"].items()}
    cells |= {label: "not built" for label in result["not_built"]}
    best = result["best_peer"]
    ratio = f"{result['ratio']:.2f}x" if "ratio" in result else ""
    if "p99" in result["target"] and "p99_ratio" in result:
        ratio += f", p99 {result['p99_ratio']:.2f} of the peer's"
    row = [result["row"], cells.pop(ours, ""), f"{best} {cells.pop(best)}" if best else "", ratio, result["target"],
           {True: "yes", False: "**no**", None: ""}[result.get("met")], "; ".join(map(" ".join, cells.items()))]
    return f"| {' | '.join(row)} |"


def chart(results):
    """One bar for each ratio. Bars stop at 5x; the figure beside a bar is always the true one."""
    rated = [result for result in results if "ratio" in result]
    left, scale, height = 150, 100, 20 * len(rated) + 60
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>',
             '<text x="10" y="20">Best peer\'s cost over Netwright\'s: longer is better, the line is level, amber misses its target</text>']
    for index, result in enumerate(rated):
        y, width = 35 + 20 * index, min(result["ratio"], 5) * scale
        colour = "#d9902f" if result.get("met") is False else "#2f7fb8"
        parts += [f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{result["row"]}</text>',
                  f'<rect x="{left}" y="{y}" width="{width:.0f}" height="14" fill="{colour}"/>',
                  f'<text x="{left + max(width, scale) + 6:.0f}" y="{y + 11}">{result["ratio"]:.2f}x</text>']
    return "\n".join([*parts, f'<path d="M{left + scale} 30V{height - 20}" stroke="#333"/>', "</svg>\n"])
