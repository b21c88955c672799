//! The user's processes, and what they take, as `/proc` has it.

use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd::{Pid, SysconfVar, Uid, sysconf};

use crate::text;

/// Reading all of `/proc` is not free on a login node, so all runs share one reading for this long.
pub const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Usage {
    pub pid: Pid,
    group: Pid,
    pub cpu_milliseconds: u64,
    pub resident_bytes: u64,
}

pub fn members_of(group: Pid) -> Vec<Usage> {
    static LAST: Mutex<Option<(Instant, Vec<Usage>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(when, _)| when.elapsed() >= INTERVAL);
    let (_, all) = last.get_or_insert_with(|| (Instant::now(), own_processes().filter_map(usage).collect()));
    all.iter().filter(|it| it.group == group).copied().collect()
}

pub fn own_processes() -> impl Iterator<Item = Pid> {
    let (entries, user) =
        (std::fs::read_dir("/proc").into_iter().flatten().flatten(), Uid::effective().as_raw());
    entries.filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        (entry.metadata().ok()?.uid() == user).then_some(pid)
    })
}

pub fn variable(pid: Pid, name: &str) -> Option<String> {
    let all = text::read(format!("/proc/{pid}/environ").as_ref()).ok()?;
    all.split('\0').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// How many times longer than on an idle machine a program may now take.
pub fn slowdown() -> f64 {
    let said = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let fields: Vec<f64> = said.split([' ', '/']).filter_map(|it| it.parse().ok()).collect();
    let [last_minute, _, _, runnable, ..] = fields[..] else { return 1.0 };
    (last_minute.max(runnable) / unit(SysconfVar::_NPROCESSORS_ONLN).unwrap_or(1) as f64).clamp(1.0, 16.0)
}

fn usage(pid: Pid) -> Option<Usage> {
    let stat = text::read(format!("/proc/{pid}/stat").as_ref()).ok()?;
    // Fields are numbered as in proc(5); the second, a name, may hold anything.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    Some(Usage {
        pid,
        group: Pid::from_raw(field(5)? as i32),
        cpu_milliseconds: (field(14)? + field(15)?) * 1000 / unit(SysconfVar::CLK_TCK)?,
        resident_bytes: field(24)? * unit(SysconfVar::PAGE_SIZE)?,
    })
}

fn unit(name: SysconfVar) -> Option<u64> {
    Some(sysconf(name).ok()?? as u64)
}
