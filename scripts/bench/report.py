"""Turns the measurements of one run into Markdown tables."""

import statistics
from collections.abc import Callable

import scaling
from records import Measurement, Run

# The cells of a row, by the heading of their column.
Row = dict[str, str]

_PEERS = ("cvise", "creduce")
_SIMULATED_WORKERS = (2, 8, 32, 128)
# A case that takes this much more time or size than under the baseline is pointed out.
_TOLERATED_RATIO = 1.1


def tables(measurements: list[Measurement]) -> str:
    def rows_of(make_rows: Callable[[Measurement], list[Row]]) -> list[Row]:
        return [row for measurement in measurements for row in make_rows(measurement)]

    sections = {
        "Size and time": rows_of(_result_rows),
        "Median and worst case": _summary_rows(measurements),
        "Against the baseline": rows_of(_baseline_rows),
        "Against other reducers": rows_of(_peer_rows),
        "offrepro's own cost": rows_of(_cost_rows),
        "Workarounds": rows_of(_workaround_rows),
        "More workers, simulated": rows_of(_scaling_rows),
    }
    return "\n\n".join(f"## {title}\n\n{table(rows)}" for title, rows in sections.items() if rows)


def table(rows: list[Row]) -> str:
    """A row may lack a column that another row has."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings)]
    for row in rows:
        lines.append([row.get(heading, "") for heading in headings])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def ending(run: Run) -> str:
    """A remark on a run that did not finish by itself."""
    if run.exit_code is None:
        return " (cap)"
    if run.exit_code != 0:
        return f" (EXIT {run.exit_code})"
    return ""


def _result_rows(measurement: Measurement) -> list[Row]:
    run = measurement.runs["offrepro"]
    to_one_percent = run.seconds_until(measurement.input_tokens / 100)
    row = {
        "Case": measurement.case + (" (kept aside)" if measurement.kept_aside else ""),
        "Build, s": f"{measurement.build_seconds:.1f}",
        "Tokens in": f"{measurement.input_tokens:,}",
        "Tokens out": f"{measurement.tokens_left(run):,}",
        "Builds": f"{measurement.builds(run.seconds):.1f}{ending(run)}",
        "Builds to 1%": "not reached",
        "Queries": _count(run.queries),
        "CPU, s": f"{run.cpu_seconds:.0f}",
        "Fails": _yes_or_no(run.checks is not None and run.checks.fails),
        "Clean with the fix": _clean_with_fix(run),
    }
    if to_one_percent is not None:
        row["Builds to 1%"] = f"{measurement.builds(to_one_percent):.1f}"
    return [row]


def _clean_with_fix(run: Run) -> str:
    if run.checks is None:
        return "no result"
    if run.checks.is_clean_with_fix is None:
        return "no fix known"
    return _yes_or_no(run.checks.is_clean_with_fix)


def _summary_rows(measurements: list[Measurement]) -> list[Row]:
    groups = {
        "all": measurements,
        "self-contained": [each for each in measurements if each.case.startswith("large-")],
        "tangled": [each for each in measurements if each.case.startswith("tangled-")],
        "kept aside": [each for each in measurements if each.kept_aside],
    }
    rows = []
    for name, group in groups.items():
        for reducer in ("offrepro", "baseline"):
            if group and all(reducer in measurement.runs for measurement in group):
                rows.append(_summary_row(name, group, reducer))
    return rows


def _summary_row(name: str, group: list[Measurement], reducer: str) -> Row:
    """A run that met its cap or failed counts with the size and the time at which it ended."""
    sizes = []
    builds = []
    unfinished = 0
    for measurement in group:
        run = measurement.runs[reducer]
        sizes.append(measurement.tokens_left(run))
        builds.append(measurement.builds(run.seconds))
        if run.exit_code != 0:
            unfinished += 1
    return {
        "Cases": f"{name} ({len(group)})",
        "Program": reducer,
        "Median tokens": f"{statistics.median(sizes):,.0f}",
        "Worst tokens": f"{max(sizes):,}",
        "Median builds": f"{statistics.median(builds):.1f}",
        "Worst builds": f"{max(builds):.1f}",
        "Unfinished": str(unfinished),
    }


def _baseline_rows(measurement: Measurement) -> list[Row]:
    baseline = measurement.runs.get("baseline")
    if baseline is None:
        return []
    ours = measurement.runs["offrepro"]
    row = {
        "Case": measurement.case,
        "Baseline's tokens": f"{measurement.tokens_left(baseline):,}",
        "Baseline's builds": f"{measurement.builds(baseline.seconds):.1f}{ending(baseline)}",
        "Size ratio": _ratio(measurement.tokens_left(ours), measurement.tokens_left(baseline)),
        "Time ratio": _ratio(ours.seconds, baseline.seconds),
        "CPU ratio": _ratio(ours.cpu_seconds, baseline.cpu_seconds),
    }
    return [row]


def _ratio(ours: float, baseline: float) -> str:
    ratio = ours / baseline
    return f"{ratio:.2f} (WORSE)" if ratio > _TOLERATED_RATIO else f"{ratio:.2f}"


def _peer_rows(measurement: Measurement) -> list[Row]:
    ours = measurement.runs["offrepro"]
    rows = []
    for name in _PEERS:
        peer = measurement.runs.get(name)
        if peer is None:
            continue
        last_size = measurement.tokens_left(peer)
        rows.append(
            {
                "Case": measurement.case,
                "Peer": name,
                "Peer's tokens": f"{last_size:,}",
                "Peer's seconds": f"{peer.seconds:.0f}{ending(peer)}",
                "Peer's builds": f"{measurement.builds(peer.seconds):.1f}",
                "Peer's queries": _count(peer.queries),
                "offrepro's tokens": f"{measurement.tokens_left(ours):,}",
                "Times sooner to the peer's last size": _times_sooner(ours, peer, last_size),
                "Times sooner to 1%": _times_sooner(ours, peer, measurement.input_tokens / 100),
            }
        )
    return rows


def _times_sooner(ours: Run, peer: Run, tokens: float) -> str:
    """Compares when each first had that size or less, so a peer's idle end does not count."""
    if all(sample.tokens >= peer.samples[0].tokens for sample in peer.samples):
        return "the peer removed nothing"
    our_seconds = ours.seconds_until(tokens)
    if our_seconds is None:
        return "not reached"
    peer_seconds = peer.seconds_until(tokens)
    if peer_seconds is None:
        return f"over {peer.seconds / our_seconds:.1f}"
    return f"{peer_seconds / our_seconds:.1f}"


def _cost_rows(measurement: Measurement) -> list[Row]:
    ours = measurement.runs["offrepro"]
    if ours.summary is None:
        return []
    stats = ours.summary["stats"]
    all_cpu = stats["own_cpu_seconds"] + stats["compiler_cpu_seconds"]
    row = {
        "Case": measurement.case,
        "Own CPU": f"{stats['own_cpu_seconds'] / all_cpu:.0%}",
        "Own memory, MB": str(stats["peak_memory_bytes"] >> 20),
    }
    alone = measurement.extras.get("one-worker")
    if alone and alone.summary and _phase_seconds(ours, "search") > 0:
        speedup = _phase_seconds(alone, "search") / _phase_seconds(ours, "search")
        row["Search against 1 worker"] = f"{speedup:.2f}"
    if residue := measurement.extras.get("residue"):
        row["After C-Vise"] = f"{measurement.tokens_left(residue)}{ending(residue)}"
    return [row]


def _workaround_rows(measurement: Measurement) -> list[Row]:
    run = measurement.extras.get("workarounds")
    if run is None or run.summary is None:
        return []
    changes = [workaround["change"] for workaround in run.summary["workarounds"] or []]
    row = {
        "Case": measurement.case,
        "Workarounds, builds": f"{measurement.builds(_phase_seconds(run, 'workarounds')):.1f}",
        "Confirmed": "; ".join(changes) or "none",
    }
    return [row]


def _scaling_rows(measurement: Measurement) -> list[Row]:
    """The simulation needs the cost of a remote query, which the run under Slurm has measured."""
    ours = measurement.runs["offrepro"]
    remote = measurement.extras.get("slurm")
    if ours.summary is None or remote is None or remote.summary is None:
        return []
    stages = remote.summary["stats"]["stages"]
    round_trip = stages["remote: round trip"]
    on_worker = stages["remote: on the worker"]
    ratio = round_trip["seconds"] / on_worker["seconds"]
    delay = (round_trip["seconds"] - on_worker["seconds"]) / round_trip["runs"]
    row = {
        "Case": measurement.case,
        "A remote query costs more by": f"{ratio - 1:.1%} ({delay * 1000:.1f} ms)",
    }
    jobs = scaling.from_statistics(ours.summary["stats"]["jobs"])
    for workers in _SIMULATED_WORKERS:
        speedup = scaling.seconds(jobs, 1) / scaling.seconds(jobs, workers, ratio)
        row[f"{workers} workers"] = f"{speedup:.1f}"
    return [row]


def _phase_seconds(run: Run, name: str) -> float:
    phases = run.summary["stats"]["phases"] if run.summary else []
    return float(sum(phase["seconds"] for phase in phases if phase["name"] == name))


def _count(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def _yes_or_no(is_so: bool) -> str:
    return "yes" if is_so else "NO"
