"""Runs offrepro or a peer on one case, in a fresh folder."""

import json
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import checks
import sampling
from cases import Case
from records import Run

_PEER_OPTIONS = {
    "cvise": ["--tidy", "--skip-key-off", "--clang-delta-std", "c++17", "--timeout", "70"],
    "creduce": ["--tidy", "--skip-key-off", "--timeout", "70"],
}

# The fastest test that a peer can be given: one step of the compiler on preprocessed text. Each
# run adds one byte to the query log.
_FAST_TEST = """#!/bin/sh
echo >>{query_log}
ulimit -c 0
export LLVM_DISABLE_SYMBOLIZATION=1
cp t.cpp {file}
said=$({compile} 2>&1)
[ $? = {status} ] || exit 1
case $said in *{message}*) ;; *) exit 1 ;; esac
"""

# Holds a peer to offrepro's rules: the file fails under plain nvcc, builds with the fix, and has
# nothing undefined. The first compile, without CUDA's headers, only turns most candidates away
# quickly. It is skipped for a file that needs more of those headers than a launch does.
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
class Settings:
    """How to run offrepro."""

    program: Path
    jobs: int
    cap: float
    finds_workarounds: bool = False
    uses_slurm: bool = False


def run_offrepro(case: Case, settings: Settings) -> Run:
    """The time includes the first build and the final proof. The checks come after it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case.copy_to(folder)

        def results() -> list[Path]:
            return sorted(folder.glob("out/src/*"))

        run = sampling.run(_offrepro_command(case, settings), folder, results, settings.cap)
        if run.exit_code == 0:
            summary = json.loads((folder / sampling.STDOUT).read_text())
            run.summary = summary
            run.queries = summary["queries"]
        # A run that was stopped at its cap has left its best result too.
        if results():
            run.result = "\n".join(path.read_text(errors="replace") for path in results())
            run.checks = checks.check(case, folder / "out")
    return run


def _offrepro_command(case: Case, settings: Settings) -> list[str]:
    command = [str(settings.program), "reduce", "-o", "out", "--json", "--stats"]
    if case.source:
        command.append(case.source)
    if not settings.finds_workarounds:
        command.append("--no-workarounds")
    if settings.uses_slurm:
        allocation = ["salloc", "-Q", "-N1", "--exclusive"]
        command = [*allocation, *command, "--slurm", "--workers", str(settings.jobs)]
    else:
        command += ["-j", str(settings.jobs)]
    return [*command, "--", *case.command()]


def run_peer(case: Case, peer: str, preprocessed: bytes, jobs: int, cap: float) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        query_log = folder / "queries"
        query_log.touch()
        run = _run_peer_in(folder, peer, preprocessed, fast_test(case, query_log), jobs, cap)
        run.queries = query_log.stat().st_size
    return run


def fast_test(case: Case, query_log: Path) -> str:
    command = [*case.driver_and_options(), *case.peer_phase.split(), case.peer_file]
    return _FAST_TEST.format(
        query_log=shlex.quote(str(query_log)),
        file=case.peer_file,
        compile=shlex.join(command),
        status=case.peer_status,
        message=shlex.quote(case.peer_message),
    )


def has_strict_test(case: Case) -> bool:
    return case.fixed_by is not None and case.driver().endswith("nvcc")


def run_cvise_on_result(case: Case, result: str, command: list[str], jobs: int, cap: float) -> Run:
    """Shows how much offrepro has left. `command` is the one that offrepro gave with its result."""
    test = _STRICT_TEST.format(
        failing=shlex.quote(case.driver()),
        fixed=shlex.join(case.fixed_driver() or []),
        flags=shlex.join(command[1:-1]),
        status=case.peer_status,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = _run_peer_in(folder, "cvise", result.encode(), test, jobs, cap)
        run.result = (folder / "t.cpp").read_text()
    return run


def _run_peer_in(folder: Path, peer: str, text: bytes, test: str, jobs: int, cap: float) -> Run:
    source = folder / "t.cpp"
    source.write_bytes(text)
    script = folder / "test.sh"
    script.write_text(test)
    script.chmod(0o755)
    command = [peer, "--n", str(jobs), *_PEER_OPTIONS[peer], "./test.sh", source.name]
    return sampling.run(command, folder, lambda: [source], cap)
