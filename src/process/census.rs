//! Lists the user's processes, with the processor time and the memory that each has taken.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd::{Pid, SysconfVar, Uid, sysconf};
use procfs::{Current, LoadAverage};

use super::ending::Threshold;

/// How long one reading of `/proc` is shared by all runs. A login node has thousands of processes,
/// so reading it anew for each run would be costly.
pub const INTERVAL: Duration = Duration::from_millis(100);

/// However busy the machine is, a timeout is stretched by no more than this factor.
const MAX_SLOWDOWN: f64 = 16.0;

/// What one process has taken so far.
#[derive(Clone, Copy)]
pub struct Usage {
    pub pid: Pid,
    group: Pid,
    pub cpu_milliseconds: u64,
    pub resident_bytes: u64,
}

impl Usage {
    /// Returns `None` if the process has ended, even if its parent has not yet waited for it.
    pub fn of_live_process(pid: i32) -> Option<Self> {
        let process = procfs::process::Process::new(pid).ok()?;
        if process.is_alive() { usage_of(&process) } else { None }
    }

    pub fn has_passed(&self, threshold: Threshold) -> bool {
        match threshold {
            Threshold::CpuMilliseconds(limit) => self.cpu_milliseconds >= limit,
            Threshold::ResidentBytes(limit) => self.resident_bytes >= limit,
        }
    }
}

/// The usage of all the user's processes at one moment.
struct Reading {
    taken: Instant,
    processes: Vec<Usage>,
}

/// The processes of one process group. The answer is at most [`INTERVAL`] old.
pub fn members_of(group: Pid) -> Vec<Usage> {
    static LATEST: Mutex<Option<Reading>> = Mutex::new(None);

    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    if latest.as_ref().is_some_and(|reading| reading.taken.elapsed() >= INTERVAL) {
        *latest = None;
    }
    let reading = latest.get_or_insert_with(|| Reading {
        taken: Instant::now(),
        processes: own_processes().filter_map(|process| usage_of(&process)).collect(),
    });
    reading.processes.iter().filter(|usage| usage.group == group).copied().collect()
}

/// Every process that runs as the same user as offrepro.
pub fn own_processes() -> impl Iterator<Item = procfs::process::Process> {
    let user = Uid::effective().as_raw();
    let listing = procfs::process::all_processes().into_iter().flatten();
    // An error here only means that the process has ended since it was listed.
    listing.filter_map(Result::ok).filter(move |process| process.uid().is_ok_and(|owner| owner == user))
}

/// How many times longer a program may take under the present load than on an idle machine.
pub fn slowdown() -> f64 {
    let Ok(load) = LoadAverage::current() else { return 1.0 };
    // The average lags behind a sudden load, which the count of runnable tasks shows at once.
    let busy_tasks = f64::from(load.one).max(f64::from(load.cur));
    let processors = sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().unwrap_or(1);
    (busy_tasks / processors as f64).clamp(1.0, MAX_SLOWDOWN)
}

fn usage_of(process: &procfs::process::Process) -> Option<Usage> {
    let stat = process.stat().ok()?;
    Some(Usage {
        pid: Pid::from_raw(stat.pid),
        group: Pid::from_raw(stat.pgrp),
        cpu_milliseconds: (stat.utime + stat.stime) * 1000 / procfs::ticks_per_second(),
        resident_bytes: stat.rss * procfs::page_size(),
    })
}
