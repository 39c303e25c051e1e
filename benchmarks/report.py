"""Turns pytest-benchmark's JSON into the docs' table and chart: report.py RESULTS.json... [--chart FILE.svg]"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

COLUMNS = [
    "Work",
    "opinsum",
    "Eager",
    "Best rival",
    "× eager",
    "× best",
    "Of peak",
    "ONNX Runtime, of peak",
    "Error, ours / rival's",
    "Peak MB, ours / eager's",
]


def read(paths):
    """-> {(device, work): {contender: its extra_info, with its median as `seconds`}}"""
    works = defaultdict(dict)
    for path in paths:
        for result in json.loads(path.read_text())["benchmarks"]:
            if info := result["extra_info"]:  # a result that failed its check has none
                works[info["device"], info["work"]][info["contender"]] = info | {"seconds": result["stats"]["median"]}
    return works


def seconds(result):
    return result["seconds"]


def duration(result):
    unit, size = next(pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds(result) >= 0.9995 * pair[1])
    return f"{seconds(result) / size:.3g} {unit}"


def share_of_peak(result):
    return f"{result['floor'] / seconds(result):.0%}" if "floor" in result else ""


def fastest(results):
    """-> ours and the rivals', or None. On a GPU either may be a graph."""
    ours, rivals = ([r for name, r in results.items() if name.startswith("fused") == side] for side in (True, False))
    return min(ours, key=seconds), min(rivals, key=seconds, default=None)


def row(work, results):
    """Our plain call meets eager's, and our fastest the fastest rival."""
    plain, eager, (ours, best) = results["fused"], results.get("eager"), fastest(results)
    peaks = [f"{result['peak_bytes'] / 1e6:,.0f}" for result in (plain, eager) if result and "peak_bytes" in result]
    return [
        work,
        duration(plain) + ("" if ours is plain else f" ({duration(ours)})"),
        duration(eager) if eager else "",
        f"{duration(best)}, {best['contender']}" if best else "",
        f"{seconds(eager) / seconds(plain):.1f}" if eager else "",
        f"{seconds(best) / seconds(ours):.1f}" if best else "",
        share_of_peak(ours),
        share_of_peak(results.get("ONNX Runtime", {})),
        " / ".join(f"{result['error']:.1%}" for result in (ours, best) if result and "error" in result),
        " / ".join(peaks),
    ]


def print_means(works):
    """The geometric mean of our speed over each rival's, within each family of rows."""
    ratios = defaultdict(list)
    for results in works.values():
        for name, result in results.items():
            if "family" in result and name != "fused" and "fused" in results:
                ratios[result["family"], name].append(seconds(result) / seconds(results["fused"]))
    if ratios:
        print("\n| Rows | Rival | Geometric mean | Lowest |\n| --- | --- | --- | --- |")
    for (family, name), values in ratios.items():
        print(f"| {family} | {name} | {geometric_mean(values):.2f} | {min(values):.2f} |")


def print_table(rows):
    used = [index for index in range(len(COLUMNS)) if any(cells[index] for cells in rows)]
    for cells in [COLUMNS, ["---"] * len(COLUMNS), *rows]:
        print("| " + " | ".join(cells[index] for index in used) + " |")


def draw(works, path):
    works = {key: results for key, results in works.items() if fastest(results)[1]}
    plt.rcParams["svg.fonttype"] = "none"
    _, axes = plt.subplots(figsize=(9, 1 + 0.22 * len(works)), layout="constrained")
    for place, ((device, _), results) in enumerate(works.items()):
        ours, best = fastest(results)
        ratio = seconds(best) / seconds(ours)
        bar = axes.barh(
            place, ratio - 1, left=1, color="#c0504d" if ratio < 1 else "#7a7a7a" if device == "CPU" else "#3b7dbf"
        )
        axes.bar_label(bar, [f"{ratio:.1f}×"], padding=3, fontsize=8)
    labels = [f"{'CPU' if device == 'CPU' else 'GPU'}: {work}" for device, work in works]
    axes.set_yticks(range(len(works)), labels, fontsize=8)
    axes.set(xscale="log", xlabel="Speed relative to the best rival", ylim=(len(works) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.1)
    plt.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    works = read(arguments.results)
    for device in dict.fromkeys(device for device, _ in works):
        print(f"\n{device}\n")
        print_table([row(work, results) for (where, work), results in works.items() if where == device])
    print_means(works)
    if arguments.chart:
        draw(works, arguments.chart)
