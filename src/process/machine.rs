//! What this machine is, and how much work it can take.

use std::path::Path;

use nix::sys::resource::{RLIM_INFINITY, Resource, UsageWho, getrlimit, getrusage};
use nix::sys::time::TimeValLike;
use procfs::process::Process;
use procfs::{CpuInfo, Current, Meminfo, ProcessCGroup};

pub use super::environment::adopt;
use crate::text;

/// The most jobs that run at once on a login node by default, since other people work there too.
pub const LOGIN_NODE_JOBS: usize = 4;

/// The number of processors that the CPU affinity and the cgroup's quota allow.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// One job for each processor, as long as memory holds that many copies of the largest child so far.
pub fn default_jobs() -> usize {
    let processors = if is_login_node() { processors().min(LOGIN_NODE_JOBS) } else { processors() };
    jobs_for(processors, available_memory(), largest_child())
}

/// Whether Slurm is installed, and offrepro does not run on a node that Slurm has given it.
///
/// This goes by variables alone. A Slurm command would hang while the controller is down.
pub fn is_login_node() -> bool {
    let has_slurm = || ["sbatch", "srun"].iter().any(|program| which::which(program).is_ok());
    !is_compute_node(&variable, &name()) && has_slurm()
}

/// Whether there is a Slurm job in which `srun` can start steps.
pub fn is_in_allocation() -> bool {
    has_job(&variable)
}

/// The memory, in bytes, to allow a compile that should be no larger than those so far.
pub fn ceiling() -> u64 {
    let largest = largest_child();
    let generous = (3 * largest).max(2 << 30);
    let affordable = available_memory().unwrap_or(u64::MAX) / 2;
    // With less than this, even a compile like those so far might be ended.
    let least = (largest / 2 * 3).max(512 << 20);
    generous.min(affordable).max(least)
}

pub fn name() -> String {
    nix::unistd::gethostname().map(text::from_os).unwrap_or_default()
}

/// The limit on the stack in KiB, or `None` if there is no limit.
pub fn stack_limit() -> Option<u64> {
    let (soft, _) = getrlimit(Resource::RLIMIT_STACK).ok()?;
    if soft == RLIM_INFINITY { None } else { Some(soft / 1024) }
}

/// The CPU seconds of offrepro itself, and those of the children that have ended.
pub fn cpu_seconds() -> (f64, f64) {
    (cpu_seconds_of(UsageWho::RUSAGE_SELF), cpu_seconds_of(UsageWho::RUSAGE_CHILDREN))
}

/// The most memory, in bytes, that offrepro itself has held.
pub fn peak_memory() -> u64 {
    let status = Process::myself().and_then(|process| process.status());
    let kibibytes = status.ok().and_then(|status| status.vmhwm);
    kibibytes.unwrap_or(0) * 1024
}

pub fn operating_system() -> String {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux");
    format!("{}, {}", name.trim_matches('"'), std::env::consts::ARCH)
}

pub fn processor_model() -> String {
    let info = CpuInfo::current().ok();
    info.as_ref().and_then(|info| info.model_name(0)).unwrap_or("unknown").to_owned()
}

/// The modules that Lmod or Environment Modules have loaded. One that was loaded by its full path is
/// given by its file name.
pub fn loaded_modules() -> Vec<String> {
    let listed = variable("LOADEDMODULES").unwrap_or_default();
    let mut modules = Vec::new();
    for module in listed.split(':').filter(|module| !module.is_empty()) {
        let name = if module.starts_with('/') { text::file_name(module) } else { module };
        modules.push(name.to_owned());
    }
    modules
}

/// The value of a variable. An empty one counts as not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn has_job(variable: &dyn Fn(&str) -> Option<String>) -> bool {
    variable("SLURM_JOB_ID").is_some() || variable("SLURM_JOBID").is_some()
}

/// Having a job is not enough to tell: at most sites, `salloc` starts its shell on the login node.
fn is_compute_node(variable: &dyn Fn(&str) -> Option<String>, host: &str) -> bool {
    if !has_job(variable) {
        return false;
    }
    // Slurm's daemon on a node sets this for every batch script and step that it starts.
    if variable("SLURMD_NODENAME").is_some() {
        return true;
    }
    let Some(nodes) = variable("SLURM_JOB_NODELIST").or_else(|| variable("SLURM_NODELIST")) else {
        return true;
    };
    // On a workstation, the machine that runs `salloc` is also the job's node.
    let short_host = host.split('.').next().unwrap_or(host);
    nodes.split(',').any(|node| node == host || node == short_host)
}

fn cpu_seconds_of(who: UsageWho) -> f64 {
    let Ok(usage) = getrusage(who) else { return 0.0 };
    (usage.user_time() + usage.system_time()).num_milliseconds() as f64 / 1e3
}

/// The most memory, in bytes, that any child has held which has ended.
fn largest_child() -> u64 {
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(0, |usage| usage.max_rss() as u64 * 1024)
}

/// As many jobs as there are processors, and as fit into four fifths of the memory; at least one.
fn jobs_for(processors: usize, memory: Option<u64>, bytes_per_job: u64) -> usize {
    let mut jobs = processors;
    if let Some(memory) = memory
        && let Some(fitting) = (memory / 5 * 4).checked_div(bytes_per_job)
    {
        jobs = jobs.min(fitting as usize);
    }
    jobs.max(1)
}

/// The free memory of the machine, or the limit of offrepro's cgroup if that is lower.
fn available_memory() -> Option<u64> {
    let mut bounds = Vec::new();
    if let Ok(memory) = Meminfo::current() {
        bounds.extend(memory.mem_available);
    }
    if let Ok(groups) = Process::myself().and_then(|process| process.cgroups()) {
        bounds.extend(groups.into_iter().filter_map(|group| memory_limit_of(&group)));
    }
    bounds.into_iter().min()
}

/// The lowest limit of a cgroup and those above it.
fn memory_limit_of(group: &ProcessCGroup) -> Option<u64> {
    let is_version_1 = group.controllers.iter().any(|controller| controller == "memory");
    let root = Path::new(if is_version_1 { "/sys/fs/cgroup/memory" } else { "/sys/fs/cgroup" });
    let file_name = if is_version_1 { "memory.limit_in_bytes" } else { "memory.max" };
    let limit_at = |level: &Path| {
        let contents = std::fs::read_to_string(root.join(level).join(file_name)).ok()?;
        // The file says "max" where there is no limit.
        contents.trim().parse().ok()
    };
    Path::new(group.pathname.trim_start_matches('/')).ancestors().filter_map(limit_at).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_caps_the_jobs_but_leaves_one() {
        const GB: u64 = 1 << 30;
        assert_eq!(jobs_for(64, Some(16 * GB), 3 * GB), 4);
        assert_eq!(jobs_for(2, Some(16 * GB), GB), 2);
        assert_eq!(jobs_for(8, Some(GB), 3 * GB), 1);
        assert_eq!(jobs_for(8, None, 0), 8);
    }

    #[test]
    fn the_memory_of_the_machine_and_of_offrepro_can_be_read() {
        assert!(peak_memory() > 1 << 20);
        assert!(available_memory().is_some_and(|bytes| bytes > 1 << 20));
    }

    #[test]
    fn the_shell_of_salloc_is_still_on_the_login_node() {
        let is_compute = |assignments: &str| {
            let lookup = |name: &str| {
                let value =
                    assignments.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
                value.map(String::from)
            };
            is_compute_node(&lookup, "front1.example.org")
        };
        assert!(!is_compute(""));
        assert!(!is_compute("SLURM_JOB_ID=7 SLURM_JOB_NODELIST=gpu[01-04]"));
        assert!(is_compute("SLURM_JOB_ID=7 SLURM_JOB_NODELIST=gpu[01-04] SLURMD_NODENAME=gpu01"));
        assert!(is_compute("SLURM_JOB_ID=7 SLURM_JOB_NODELIST=front1"));
    }
}
