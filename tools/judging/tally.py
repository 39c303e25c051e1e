"""Count the judge's labels: python tools/judging/tally.py [FOLDER]

With the FOLDER of `draw.py`, whose answers are in FOLDER/out, this first writes them to labels.jsonl.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

LABELS = Path(__file__).with_name("labels.jsonl")


def collect(folder: Path) -> None:
    records = json.loads((folder / "index.json").read_bytes())
    for line in (line for path in folder.glob("out/*.txt") for line in path.read_text().splitlines() if line.strip()):
        answer, _, fault = line.partition("#")
        number, *labels = answer.split()
        record = records[int(number)]
        if record["set"] == "points":
            record |= {"fits": labels[0] == "fits", "making": int(labels[1])}
            continue
        order = record.pop("order")
        if record["set"] == "hotels":
            main_points, *counts = map(int, labels)
            record["main points"] = main_points
            for system, start in zip(order, (0, 3), strict=True):
                record[system] = dict(zip(("named", "claims", "false"), counts[start:], strict=False))
            continue
        record |= {"labels": dict(zip(order, labels, strict=False)), "fault": fault.strip()}
        if len(order) > 1:
            record["preferred"] = dict(zip("AB", order, strict=True)).get(labels[2], "same")
    LABELS.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")


def tally(records: list[dict[str, Any]]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        name = record["set"]
        if name == "points":
            counts[name].update(names=1, fit=record["fits"], sentences=record["shown"], making=record["making"])
            continue
        if name == "hotels":
            for system in ("bundled", "HIRO"):
                counts[f"{name}, {system}"].update(record[system], **{"main points": record["main points"]})
            continue
        counts[name].update([record["labels"]["bundled"], record["method"]])
        if "preferred" in record:
            counts[f"{name}, composed"].update([record["labels"]["composed"], f"preferred: {record['preferred']}"])
    for name, own in counts.items():
        print(f"{name}: " + ", ".join(f"{label} {count}" for label, count in sorted(own.items())))


if __name__ == "__main__":
    if sys.argv[1:]:
        collect(Path(sys.argv[1]))
    tally([json.loads(line) for line in LABELS.read_text(encoding="utf-8").splitlines()])
