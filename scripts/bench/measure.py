"""Runs reducers on cases, one after the other, and writes one JSON record for each run."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import cases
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
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cap", type=float, default=600, help="seconds for each run")
    parser.add_argument("--out", type=Path, default=cases.ROOT / "bench-results")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.cases:
        for tool in options.tools:
            print(f"{name}: {tool}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                record = measure(known[name], tool, options.jobs, options.cap, Path(folder))
            (options.out / f"{name}.{tool}.j{options.jobs}.json").write_text(json.dumps(record))


def measure(case: cases.Case, tool: str, jobs: int, cap: float, folder: Path) -> dict[str, Any]:
    case.copy_to(folder)
    build_seconds = case.time_build(folder)
    text = case.preprocess(folder)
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
    binary = str(cases.ROOT / "target/release/offrepro")
    argv = [binary, "reduce", case.source, "-j", str(jobs), "-o", "out", "--json", "--stats"]
    run = sampling.run(
        [*argv, "--", *case.command()], folder, lambda: sorted(folder.glob("out/src/*")), cap
    )
    if not run.finished:
        return run, {}
    summary = json.loads(run.stdout)
    result = "\n".join(path.read_text() for path in sorted(folder.glob("out/src/*")))
    return run, {"queries": summary["queries"], "summary": summary, "result": result}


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
