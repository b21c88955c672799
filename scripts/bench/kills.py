"""Kills reductions at random moments, resumes each, and counts what must never happen.

A result on disk is invalid if its repro.sh does not show the failure. A gain is lost if the resumed
run starts from an earlier size than the last one that was logged. An orphan is a process that
still has the run's TMPDIR five seconds after the kill.
"""

import argparse
import itertools
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import cases

# The toolkit on which each case fails.
CASES = {
    "ptxas-segv-lineinfo-lambda": "cuda-12.0",
    "cicc-segv-cluster-pointer": "cuda-13.2",
    "clang-cuda-stackrestore": "cuda-12.0",
    "gfortran-ice-duplicate-map": "cuda-12.0",
    "nvlink-const-overflow": "classic-12.0",
}
SIGNALS = [signal.SIGKILL] * 3 + [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1]
FAULTS = ["invalid results", "lost gains", "orphans", "failed resumes", "scratch folders left"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--offrepro", type=Path, default=cases.OFFREPRO)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    counts = Counter(dict.fromkeys(FAULTS, 0))
    for number, name in enumerate(itertools.cycle(CASES)):
        if counts["kills"] >= options.kills:
            break
        with tempfile.TemporaryDirectory() as folder:
            # Every second round over the cases is run without ptrace.
            no_ptrace = number // len(CASES) % 2 == 1
            reduction = Reduction(name, options.offrepro.resolve(), Path(folder), no_ptrace)
            counts.update(reduction.kill_until_done(chance))
        print(name, dict(counts), flush=True)
    raise SystemExit(any(counts[fault] for fault in FAULTS))


class Reduction:
    """One reduction of one case, which is killed and resumed until it finishes."""

    def __init__(self, name: str, offrepro: Path, folder: Path, no_ptrace: bool) -> None:
        self.offrepro = offrepro
        self.folder = folder
        self.scratch = folder / "tmp"
        shutil.copytree(cases.ROOT / "tests/cases" / name, folder / "project")
        self.scratch.mkdir()
        toolkit = os.path.expandvars(f"$TC/{CASES[name]}")
        self.environment = {
            **os.environ,
            "TMPDIR": str(self.scratch),
            "CUDA_HOME": toolkit,
            "OFFREPRO_NO_PTRACE": str(int(no_ptrace)),
        }
        line = (folder / "project/build.sh").read_text().splitlines()[-1]
        self.command = shlex.split(os.path.expandvars(line.replace("$CUDA", toolkit)))
        # The sizes that the latest run with a result has logged as saved.
        self.sizes: list[int] = []

    def kill_until_done(self, chance: random.Random) -> Counter[str]:
        counts: Counter[str] = Counter()
        for attempt in itertools.count():
            # Later runs get longer, so that the slowest step is passed in the end.
            delay = chance.uniform(0.05, 2 + attempt / 2)
            stop = chance.choice(SIGNALS)
            status, log = self.start_and_stop(attempt > 0, delay, stop)
            counts["lost gains"] += self.has_lost_a_gain(log)
            counts["orphans"] += self.count_orphans()
            counts["scratch folders left"] += len(list(self.scratch.iterdir()))
            counts["invalid results"] += self.has_invalid_result(must_exist=status == 0)
            was_stopped = status in (-stop, 128 + stop)
            if not was_stopped:
                counts.update({"reductions": 1, "failed resumes": status != 0})
                if status != 0:
                    print(log, end="")
                break
            counts.update(["kills", stop.name])
        return counts

    def start_and_stop(self, resumes: bool, delay: float, stop: signal.Signals) -> tuple[int, str]:
        first = ["reduce", "--stats", "-j2", "--no-workarounds", "-o", "../out", "--"]
        arguments = ["resume", "--stats", "../out"] if resumes else [*first, *self.command]
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(
                [self.offrepro, *arguments],
                cwd=self.folder / "project",
                env=self.environment,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
            try:
                process.wait(delay)
            except subprocess.TimeoutExpired:
                process.send_signal(stop)
            status = process.wait()
            log.seek(0)
            return status, log.read()

    def has_lost_a_gain(self, log: str) -> bool:
        """Compares where a run started with what the one before it saved, and notes its sizes."""
        earlier_sizes = self.sizes
        self.sizes = sizes_after("saved: ", log) or earlier_sizes
        if not earlier_sizes:
            return False
        if "] diagnose" in log:
            return True
        # A gain is saved before it is logged, so the start may also be one gain further.
        starts = sizes_after("going on from ", log)
        return any(start in earlier_sizes and start != earlier_sizes[-1] for start in starts)

    def count_orphans(self) -> int:
        deadline = time.monotonic() + 5
        while (count := self.count_processes()) and time.monotonic() < deadline:
            time.sleep(0.02)
        return count

    def count_processes(self) -> int:
        count = 0
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                count += f"TMPDIR={self.scratch}".encode() in path.read_bytes()
            except OSError:
                continue
        return count

    def has_invalid_result(self, must_exist: bool) -> bool:
        script = self.folder / "out/repro.sh"
        if not script.exists():
            return must_exist
        return subprocess.run([script], env=self.environment, capture_output=True).returncode != 0


def sizes_after(words: str, log: str) -> list[int]:
    """Reads each size in lines such as "saved: 1,024 tokens"."""
    return [int(size.replace(",", "")) for size in re.findall(words + r"([\d,]+) tokens", log)]


if __name__ == "__main__":
    main()
