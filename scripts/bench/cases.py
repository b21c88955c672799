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


# The first compile, without CUDA's headers, only turns most candidates away quickly. It is
# skipped for a result that needs more of those headers than a launch does.
_STRICT_TEST = """#!/bin/sh
ulimit -c 0
if ! grep -q -e __cluster -e Idx -e __sync t.cpp; then
  echo 'struct dim3 {{ dim3(int); }};' >x.cup
  echo 'extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, long = 0, void * = 0);' >>x.cup
  sed -E 's/__(global|device|host|shared)__/__attribute__((\\1))/g' t.cpp >>x.cup
  {failing} {flags} x.cup >/dev/null 2>&1
  [ $? = {status} ] || exit 1
fi
cp t.cpp x.cu
{failing} {flags} x.cu >/dev/null 2>&1
[ $? = {status} ] && {fixed} {flags} x.cu >log 2>&1 &&
  ! grep -q -e 'before its value' -e 'missing return' -e 'type is missing' -e 'not declare' log
"""


@dataclass
class Case:
    name: str
    source: str
    peer_phase: str
    peer_status: int
    fixed_in: str | None = None
    preprocess: str = "-x cu -E -Xcompiler -P"
    peer_file: str = "x.cup"
    peer_message: str = ""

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

    def preprocessed(self, folder: Path) -> bytes:
        argv = [*self.flags(), *self.preprocess.split(), self.source]
        return subprocess.run(argv, cwd=folder, capture_output=True, check=True).stdout

    def peer_test(self, query_log: Path) -> str:
        compile_line = shlex.join([*self.flags(), *self.peer_phase.split(), self.peer_file])
        message = shlex.quote(self.peer_message)
        return (
            f"#!/bin/sh\necho >> {shlex.quote(str(query_log))}\nulimit -c 0\n"
            f"export LLVM_DISABLE_SYMBOLIZATION=1\ncp t.cpp {self.peer_file}\n"
            f"said=$({compile_line} 2>&1)\n[ $? = {self.peer_status} ] || exit 1\n"
            f"case $said in *{message}*) ;; *) exit 1 ;; esac\n"
        )

    def strict_test(self, command: list[str]) -> str:
        """Holds a peer to offrepro's rules: plain nvcc, clean with the fix, nothing undefined."""
        failing = shlex.quote(self.command()[0])
        fixed = shlex.quote(os.path.expandvars(f"$TC/{self.fixed_in}/bin/nvcc"))
        flags = shlex.join(command[1:-1])
        return _STRICT_TEST.format(
            failing=failing, fixed=fixed, flags=flags, status=self.peer_status
        )


def load() -> dict[str, Case]:
    table = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
    return {name: Case(name=name, **fields) for name, fields in table.items()}
