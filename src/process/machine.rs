//! What this machine is, and how much work it can take.

use std::path::Path;

use nix::sys::resource::{RLIM_INFINITY, Resource, UsageWho, getrlimit, getrusage};
use nix::sys::time::TimeValLike;

/// As many as the CPU affinity and the cgroup's quota allow.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// One job for each processor, if memory holds that many of the largest child seen so far.
pub fn default_jobs() -> usize {
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN).map_or(0, |usage| usage.max_rss() as u64 * 1024);
    jobs_for(processors(), available_memory(), peak)
}

/// In KiB; `None` is unlimited.
pub fn stack_limit() -> Option<u64> {
    let (soft, _) = getrlimit(Resource::RLIMIT_STACK).ok()?;
    (soft != RLIM_INFINITY).then_some(soft / 1024)
}

/// The CPU seconds of offrepro itself, and of the children that have ended.
pub fn cpu_seconds() -> (f64, f64) {
    let seconds = |who| {
        getrusage(who).map_or(0, |it| (it.user_time() + it.system_time()).num_milliseconds()) as f64 / 1e3
    };
    (seconds(UsageWho::RUSAGE_SELF), seconds(UsageWho::RUSAGE_CHILDREN))
}

pub fn peak_memory() -> u64 {
    kibibytes("/proc/self/status", "VmHWM:").unwrap_or(0) * 1024
}

pub fn operating_system() -> String {
    let name = field("/etc/os-release", "PRETTY_NAME=").unwrap_or_else(|| "Linux".to_owned());
    format!("{}, {}", name.trim_matches('"'), std::env::consts::ARCH)
}

pub fn processor_model() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|| "unknown".to_owned())
}

/// As Lmod and Environment Modules list them.
pub fn loaded_modules() -> Vec<String> {
    let listed = std::env::var("LOADEDMODULES").unwrap_or_default();
    let named = |it: &str| if it.starts_with('/') { crate::text::file_name(it) } else { it }.to_owned();
    listed.split(':').filter(|it| !it.is_empty()).map(named).collect()
}

fn jobs_for(processors: usize, memory: Option<u64>, peak: u64) -> usize {
    let fitting = memory.and_then(|memory| (memory / 5 * 4).checked_div(peak));
    fitting.map_or(processors, |fitting| processors.min(fitting as usize)).max(1)
}

fn available_memory() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| line.split_once(":/")).flat_map(|(controller, path)| {
        let (root, file) = match controller.ends_with("memory") {
            true => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            false => ("/sys/fs/cgroup", "memory.max"),
        };
        let files = Path::new(path).ancestors().map(move |group| Path::new(root).join(group).join(file));
        files.filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
    });
    limits.chain(kibibytes("/proc/meminfo", "MemAvailable:").map(|it| it * 1024)).min()
}

fn kibibytes(file: &str, label: &str) -> Option<u64> {
    field(file, label)?.trim_end_matches(" kB").parse().ok()
}

fn field(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(value.trim_start_matches([' ', '\t', ':']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::jobs_for;

    #[test]
    fn memory_caps_the_jobs_but_leaves_one() {
        const GB: u64 = 1 << 30;
        assert_eq!(jobs_for(64, Some(16 * GB), 3 * GB), 4);
        assert_eq!(jobs_for(2, Some(16 * GB), GB), 2);
        assert_eq!(jobs_for(8, Some(GB), 3 * GB), 1);
        assert_eq!(jobs_for(8, None, 0), 8);
    }
}
