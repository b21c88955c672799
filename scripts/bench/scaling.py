"""Simulates the search on more workers, from the jobs that one real run recorded.

Jobs start in their recorded order, and take their recorded time. The model is cautious in one
way: a job that followed a gain of a tenth or more is taken to exist only because of that gain,
and waits for it. Smaller successes that overlap are merged by one more job, as in the scheduler.
It leaves out the scheduler's own time, and what workers that would wait could find meanwhile.
"""

import heapq
from dataclasses import dataclass
from typing import Any

_LARGE_GAIN = 0.1


@dataclass
class Job:
    seconds: float
    # The share of the tokens that the job removed, or None if its candidate was refused.
    gain: float | None


def from_statistics(jobs: list[dict[str, Any]]) -> list[Job]:
    """Leaves out the jobs on the PTX, which come after the search."""

    def gain(job: dict[str, Any]) -> float | None:
        after = job["tokens_after"]
        return None if after is None else 1 - after / job["tokens_before"]

    return [Job(job["seconds"], gain(job)) for job in jobs if not job["pass"].startswith("ptx-")]


def seconds(jobs: list[Job], workers: int, remote_ratio: float = 1) -> float:
    """`remote_ratio` is the measured cost of a remote query over that of a local one."""
    workers_free_at = [0.0] * workers
    last_large_gain_at = 0.0
    last_success_at = 0.0
    end = 0.0
    for job in jobs:
        start = max(heapq.heappop(workers_free_at), last_large_gain_at)
        finish = start + job.seconds
        if job.gain is not None:
            overlaps_a_success = start < last_success_at
            if overlaps_a_success:
                finish = max(finish, last_success_at) + job.seconds
            last_success_at = finish
            if job.gain >= _LARGE_GAIN:
                last_large_gain_at = finish
        heapq.heappush(workers_free_at, finish)
        end = max(end, finish)
    return end * remote_ratio
