"""The benchmark's cases: their commands, and the fastest test that a peer can be given."""

import os
import shlex
import shutil
import subprocess
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFREPRO = ROOT / "target/release/offrepro"


@dataclass
class Case:
    name: str
    source: str
    fixed_in: str
    peer_phase: str
    peer_status: int

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(ROOT / "tests/cases" / self.name, folder, dirs_exist_ok=True)

    def command(self) -> list[str]:
        script = (ROOT / "tests/cases" / self.name / "build.sh").read_text()
        return [os.path.expandvars(word) for word in shlex.split(script.splitlines()[-1])]

    def time_build(self, folder: Path) -> float:
        """The shorter of two runs: the first also warms the page cache."""
        times = []
        for _ in range(2):
            start = time.monotonic()
            if subprocess.run(self.command(), cwd=folder, capture_output=True).returncode == 0:
                raise SystemExit(f"{self.name} does not fail on this toolchain")
            times.append(time.monotonic() - start)
        return min(times)

    def flags(self) -> list[str]:
        """The driver and its options, without language, phase, input and output."""
        words = iter(self.command())
        kept = []
        for word in words:
            if word in ("-x", "-o"):
                next(words)
            elif word not in ("-c", self.source):
                kept.append(word)
        return kept

    def preprocess(self, folder: Path) -> bytes:
        argv = [*self.flags(), "-x", "cu", "-E", "-Xcompiler", "-P", self.source]
        return subprocess.run(argv, cwd=folder, capture_output=True, check=True).stdout

    def peer_test(self, query_log: Path) -> str:
        compile_line = shlex.join([*self.flags(), self.peer_phase, "x.cup"])
        return (
            f"#!/bin/sh\necho >> {shlex.quote(str(query_log))}\nulimit -c 0\ncp t.cpp x.cup\n"
            f"{compile_line} >/dev/null 2>&1\n[ $? = {self.peer_status} ]\n"
        )

    def strict_test(self, command: list[str]) -> str:
        """Holds a peer to offrepro's rules: plain nvcc, clean with the fix, nothing undefined."""
        failing = self.command()[0]
        fixed = os.path.expandvars(f"$TC/{self.fixed_in}/bin/nvcc")
        arguments = shlex.join([*command[1:-1], "x.cu"])
        return (
            f"#!/bin/sh\nulimit -c 0\ncp t.cpp x.cu\n"
            f"{shlex.quote(failing)} {arguments} >/dev/null 2>&1\n"
            f"[ $? = {self.peer_status} ] || exit 1\n"
            f"{shlex.quote(fixed)} {arguments} >log 2>&1 || exit 1\n"
            "! grep -q -e 'used before its value' -e 'missing return' -e 'type is missing' "
            "-e 'does not declare' log\n"
        )


def load() -> dict[str, Case]:
    table = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
    return {name: Case(name=name, **fields) for name, fields in table.items()}
