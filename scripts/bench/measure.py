"""Runs reducers on cases, one after the other, and writes one JSON record for each run.

The tables and the plot cover every record in the output folder, also those of earlier runs.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import cases
import plot
import report
import sampling
import tokens

PEERS = {
    "cvise": ["--tidy", "--skip-key-off", "--clang-delta-std", "c++17", "--timeout", "70"],
    "creduce": ["--tidy", "--skip-key-off", "--timeout", "70"],
}


def main() -> None:
    known = cases.load()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=known, default=list(known))
    tools = ["offrepro", *PEERS]
    parser.add_argument("--tools", nargs="*", choices=tools, default=tools)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cap", type=float, default=600, help="seconds for each run")
    parser.add_argument("--out", type=Path, default=cases.ROOT / "bench-results")
    parser.add_argument(
        "--residue", action="store_true", help="let C-Vise go on from each result of offrepro"
    )
    parser.add_argument(
        "--slurm", action="store_true", help="also run offrepro's search on workers under salloc"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.cases:
        for tool in options.tools:
            print(f"{name}: {tool}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                record = measure(known[name], tool, options.jobs, options.cap, Path(folder))
                if options.residue and "result" in record and known[name].fixed_in:
                    residue = run_cvise_on_result(known[name], record, options.cap, Path(folder))
                    record.update(residue)
                if "result" in record:
                    record.update(run_workarounds(known[name], options.jobs, Path(folder)))
                if "result" in record and options.slurm:
                    record.update(run_under_slurm(known[name], options.jobs, Path(folder)))
            (options.out / f"{name}.{tool}.j{options.jobs}.json").write_text(json.dumps(record))
    records = report.load(options.out)
    print(report.tables(records, options.jobs))
    plotted = [record for record in records if record["jobs"] == options.jobs]
    (options.out / "size-against-time.svg").write_text(plot.svg(plotted))


def measure(case: cases.Case, tool: str, jobs: int, cap: float, folder: Path) -> dict[str, Any]:
    case.copy_to(folder)
    build_seconds = case.time_build(folder)
    text = case.preprocessed(folder)
    if tool == "offrepro":
        run, details = run_offrepro(case, jobs, cap, folder)
    else:
        run, details = run_peer(case, tool, text, jobs, cap, folder)
    return {
        "case": case.name,
        "tool": tool,
        "jobs": jobs,
        "build_seconds": build_seconds,
        "input_tokens": tokens.count(text),
        "seconds": run.seconds,
        "cpu_seconds": run.cpu_seconds,
        "finished": run.finished,
        "sizes": run.sizes,
        **details,
    }


def run_offrepro(
    case: cases.Case, jobs: int, cap: float, folder: Path
) -> tuple[sampling.Sampled, dict[str, Any]]:
    binary = str(cases.OFFREPRO)
    argv = [binary, "reduce", case.source, "-j", str(jobs), "-o", "out", "--json", "--stats"]
    run = sampling.run(
        [*argv, "--no-workarounds", "--", *case.command()],
        folder,
        lambda: sorted(folder.glob("out/src/*")),
        cap,
    )
    if not run.finished:
        return run, {}
    summary = json.loads(run.stdout)
    result = "\n".join(path.read_text() for path in sorted(folder.glob("out/src/*")))
    fixed = {**os.environ, "CUDA_HOME": os.path.expandvars(f"$TC/{case.fixed_in}")}
    script = subprocess.run([folder / "out/repro.sh"], env=fixed, capture_output=True)
    return run, {
        "queries": summary["queries"],
        "summary": summary,
        "result": result,
        "clean_when_fixed": script.returncode == 1 if case.fixed_in else None,
    }


def run_workarounds(case: cases.Case, jobs: int, folder: Path) -> dict[str, Any]:
    summary = summary_of([], ["-j", str(jobs)], case, folder)
    phases = summary["stats"]["phases"]
    return {
        "workaround_seconds": sum(it["seconds"] for it in phases if it["name"] == "workarounds"),
        "workarounds": [it["change"] for it in summary["workarounds"] or []],
    }


def run_under_slurm(case: cases.Case, jobs: int, folder: Path) -> dict[str, Any]:
    options = ["--no-workarounds", "--slurm", "--workers", str(jobs)]
    summary = summary_of(["salloc", "-Q", "-N1", "--exclusive"], options, case, folder)
    stages = summary["stats"]["stages"]
    trip, work = stages["remote: round trip"], stages["remote: on the worker"]
    return {
        "remote_ratio": trip["seconds"] / work["seconds"],
        "remote_delay": (trip["seconds"] - work["seconds"]) / trip["runs"],
    }


def summary_of(
    prefix: list[str], options: list[str], case: cases.Case, folder: Path
) -> dict[str, Any]:
    argv = [*prefix, str(cases.OFFREPRO), "reduce", "-o", "other", "--json", "--stats", *options]
    run = subprocess.run(
        [*argv, "--", *case.command()], cwd=folder, capture_output=True, check=True
    )
    return dict(json.loads(run.stdout))


def run_cvise_on_result(
    case: cases.Case, record: dict[str, Any], cap: float, parent: Path
) -> dict[str, Any]:
    folder = parent / "residue"
    folder.mkdir()
    source, test = folder / "t.cpp", folder / "test.sh"
    source.write_text(record["result"])
    test.write_text(case.strict_test(record["summary"]["commands"][0]))
    test.chmod(0o755)
    argv = ["cvise", "--n", str(record["jobs"]), *PEERS["cvise"], "./test.sh", "t.cpp"]
    run = sampling.run(argv, folder, lambda: [source], cap)
    size = f"{run.sizes[-1][1]}" + ("" if run.finished else " (cap)")
    return {"tokens_after_cvise": size, "result_after_cvise": source.read_text()}


def run_peer(
    case: cases.Case, tool: str, text: bytes, jobs: int, cap: float, folder: Path
) -> tuple[sampling.Sampled, dict[str, Any]]:
    source, test, log = folder / "t.cpp", folder / "test.sh", folder / "queries"
    source.write_bytes(text)
    test.write_text(case.peer_test(log))
    test.chmod(0o755)
    subprocess.run([test], cwd=folder, check=True)
    log.write_text("")
    argv = [tool, "--n", str(jobs), *PEERS[tool], "./test.sh", "t.cpp"]
    run = sampling.run(argv, folder, lambda: [source], cap)
    return run, {"queries": log.stat().st_size}


if __name__ == "__main__":
    main()
