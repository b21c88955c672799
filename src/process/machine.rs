//! What this machine is, and how much work it can take.

use std::path::Path;

use nix::sys::resource::{RLIM_INFINITY, Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::time::TimeValLike;

/// As many as the CPU affinity and the cgroup's quota allow.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Others work on a login node too.
pub const LOGIN_NODE_JOBS: usize = 4;

/// One job for each processor, if memory holds that many of the largest child seen so far.
pub fn default_jobs() -> usize {
    let processors = if is_login_node() { processors().min(LOGIN_NODE_JOBS) } else { processors() };
    jobs_for(processors, available_memory(), largest_child())
}

/// Slurm is there, and this is none of its jobs. Asking it would wait for a controller.
pub fn is_login_node() -> bool {
    !is_in_allocation() && ["sbatch", "srun"].iter().any(|it| which::which(it).is_ok())
}

pub fn is_in_allocation() -> bool {
    ["SLURM_JOB_ID", "SLURM_JOBID"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
}

/// The bytes that a compile may take which should be no larger than those so far.
pub fn ceiling() -> u64 {
    let (largest, spare) = (largest_child(), available_memory().unwrap_or(u64::MAX) / 2);
    (3 * largest).max(2 << 30).min(spare).max(largest / 2 * 3).max(512 << 20)
}

pub fn name() -> String {
    nix::unistd::gethostname().map(crate::text::from_os).unwrap_or_default()
}

/// Sets offrepro's own variables and stack limit, which its children inherit. Call it before any thread starts.
pub fn adopt(variables: &[(String, Option<String>)], stack_limit_kib: Option<u64>) {
    for (name, value) in variables.iter().filter(|(name, value)| {
        !name.is_empty() && !name.contains(['=', '\0']) && value.iter().all(|it| !it.contains('\0'))
    }) {
        // SAFETY: no other thread reads the environment yet.
        unsafe {
            value.as_ref().map_or_else(
                || std::env::remove_var(name),
                |it| std::env::set_var(name, crate::text::to_os(it)),
            )
        }
    }
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_STACK) {
        let _ = setrlimit(
            Resource::RLIMIT_STACK,
            stack_limit_kib.map_or(hard, |it| it.saturating_mul(1024).min(hard)),
            hard,
        );
    }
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

fn largest_child() -> u64 {
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(0, |usage| usage.max_rss() as u64 * 1024)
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
