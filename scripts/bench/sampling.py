"""Runs one reducer under a time cap and samples the size of its result on disk."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tokens

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.1


@dataclass
class Sampled:
    seconds: float
    cpu_seconds: float
    finished: bool
    sizes: list[tuple[float, int]]
    stdout: str


def run(argv: list[str], folder: Path, results: Callable[[], list[Path]], cap: float) -> Sampled:
    # Adopting orphans puts the CPU time of killed compilers on the reducer's bill.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    scratch = folder / "tmp"
    scratch.mkdir()
    snapshots: list[tuple[float, bytes]] = []
    seen: object = None

    def sample() -> None:
        nonlocal seen
        with contextlib.suppress(FileNotFoundError):
            files = results()
            stamp = [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]
            if files and stamp != seen:
                # Counting waits for the end, so that it takes no core from the reducer.
                text = b"\n".join(path.read_bytes() for path in files)
                snapshots.append((time.monotonic() - start, zlib.compress(text, 1)))
                seen = stamp

    cpu_before = _children_cpu()
    with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
        start = time.monotonic()
        child = subprocess.Popen(
            argv,
            cwd=folder,
            env={**os.environ, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        while child.poll() is None and time.monotonic() - start < cap:
            sample()
            time.sleep(_POLL_SECONDS)
    seconds, status = time.monotonic() - start, child.poll()
    sample()
    _stop(child)
    if status not in (None, 0):
        raise SystemExit(f"{argv[0]} exited {status}:\n{(folder / 'stderr').read_text()[-2000:]}")
    sizes = [(round(at, 2), tokens.count(zlib.decompress(text))) for at, text in snapshots]
    return Sampled(
        seconds=seconds,
        cpu_seconds=_children_cpu() - cpu_before,
        finished=status == 0,
        # A peer rewrites its file in place, so a sample can catch it empty.
        sizes=[(at, size) for at, size in sizes if size],
        stdout=(folder / "stdout").read_text(),
    )


def _stop(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
