"""Turns the records of measure.py into Markdown tables."""

import json
from pathlib import Path
from typing import Any

import scaling

Record = dict[str, Any]


def load(folder: Path) -> list[Record]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def tables(records: list[Record], jobs: int) -> str:
    chosen = [record for record in records if record["jobs"] == jobs]
    ours = [record for record in chosen if record["tool"] == "offrepro" and record["finished"]]
    parts = [_runs(chosen), _ratios(chosen), _details(ours, records)]
    parts += [_workarounds(ours), _scaling(ours)]
    return "\n\n".join(part for part in parts if part)


def builds_until(record: Record, size: float) -> float | None:
    """Each run is measured in the build time taken just before it, as a machine's speed drifts."""
    reached = (at / record["build_seconds"] for at, tokens in record["sizes"] if tokens <= size)
    return next(reached, None)


def _runs(records: list[Record]) -> str:
    rows = []
    for record in records:
        to_one_percent = builds_until(record, record["input_tokens"] / 100)
        rows.append(
            [
                record["case"],
                record["tool"],
                f"{record['build_seconds']:.1f}",
                f"{record['input_tokens']:,}",
                f"{record['sizes'][-1][1]:,}",
                f"{record['seconds']:.0f}" + ("" if record["finished"] else " (cap)"),
                f"{record['seconds'] / record['build_seconds']:.1f}",
                "not reached" if to_one_percent is None else f"{to_one_percent:.1f}",
                f"{record.get('queries', 0):,}",
                f"{record['cpu_seconds']:.0f}",
            ]
        )
    head = "Case|Tool|Build, s|Tokens in|Tokens out|Seconds|Builds|Builds to 1%|Queries|CPU, s"
    return _table(head, rows)


def _ratios(records: list[Record]) -> str:
    ours = {record["case"]: record for record in records if record["tool"] == "offrepro"}
    rows = []
    for peer in records:
        if peer["tool"] != "offrepro" and peer["case"] in ours:
            sizes = (peer["input_tokens"] / 100, peer["sizes"][-1][1])
            ratios = [_times_sooner(ours[peer["case"]], peer, size) for size in sizes]
            rows.append([peer["case"], peer["tool"], *ratios])
    return _table("Case|Peer|Times sooner to 1%|Times sooner to the peer's last size", rows)


def _times_sooner(ours: Record, peer: Record, size: float) -> str:
    our_builds, peer_builds = builds_until(ours, size), builds_until(peer, size)
    if our_builds is None:
        return "not reached"
    if peer_builds is None:
        return f"over {peer['seconds'] / peer['build_seconds'] / our_builds:.0f}"
    return f"{peer_builds / our_builds:.0f}"


def _details(ours: list[Record], records: list[Record]) -> str:
    serial = {it["case"]: it for it in records if it["tool"] == "offrepro" and it["jobs"] == 1}
    rows = []
    for record in ours:
        stats = record["summary"]["stats"]
        own = stats["own_cpu_seconds"] / (stats["own_cpu_seconds"] + stats["compiler_cpu_seconds"])
        alone = serial.get(record["case"])
        rows.append(
            [
                record["case"],
                f"{own:.0%}",
                f"{stats['peak_memory_bytes'] >> 20}",
                f"{_search_seconds(alone) / _search_seconds(record):.2f}" if alone else "",
                {True: "yes", False: "NO", None: ""}[record["clean_when_fixed"]],
                str(record.get("tokens_after_cvise", "")),
            ]
        )
    head = "Case|Own CPU|Own memory, MB|Search against 1 worker|Clean with the fix|After C-Vise"
    return _table(head, rows)


def _workarounds(ours: list[Record]) -> str:
    rows = [
        [
            it["case"],
            f"{it['workaround_seconds'] / it['build_seconds']:.1f}",
            "; ".join(it["workarounds"]),
        ]
        for it in ours
        if "workarounds" in it
    ]
    return _table("Case|Workarounds, builds|Confirmed", rows)


def _search_seconds(record: Record) -> float:
    phases = record["summary"]["stats"]["phases"]
    return float(sum(phase["seconds"] for phase in phases if phase["name"] == "search"))


def _scaling(ours: list[Record]) -> str:
    workers = (2, 8, 32, 128)
    rows = []
    for record in ours:
        jobs = scaling.from_statistics(record["summary"]["stats"]["jobs"])
        ratio, delay = record.get("remote_ratio", 1), record.get("remote_delay")
        speedups = [scaling.seconds(jobs, 1) / scaling.seconds(jobs, it, ratio) for it in workers]
        cost = "" if delay is None else f"{ratio - 1:.1%} ({delay * 1000:.1f} ms)"
        rows.append([record["case"], cost, *(f"{speedup:.1f}" for speedup in speedups)])
    head = ["Case", "A remote query costs more by", *(f"{n} workers" for n in workers)]
    return _table("|".join(head), rows)


def _table(head: str, rows: list[list[str]]) -> str:
    lines = [head.split("|"), ["---"] * (head.count("|") + 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
