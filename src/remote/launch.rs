//! The commands that start workers.

use crate::problem::Problem;
use crate::process::machine;
use crate::text;

/// How the names start of the variables that srun must not inherit.
///
/// sbatch and salloc describe the job in variables, and srun reads the same ones as its own options.
/// They are meant for the user's tasks, not for one worker that has a node to itself.
const JOB_SETTINGS: [&str; 17] = [
    // These would give a worker the processors of one task only.
    "SLURM_CPUS_PER_",
    "SRUN_CPUS_PER_",
    "SLURM_TRES_",
    "SLURM_CPU_BIND",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    // These count the tasks and GPUs of the whole job, which a step on one node cannot have.
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_GPU",
    "SLURM_MEM_PER_GPU",
    // These would place the step, which `--relative` does.
    "SLURM_DISTRIBUTION",
    "SLURM_HOSTFILE",
    // These would label or redirect the lines by which a worker talks.
    "SLURM_LABELIO",
    "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",
    "SLURM_STDERRMODE",
    "SLURM_UNBUFFEREDIO",
];

#[derive(Clone, Default)]
pub struct Launch {
    /// For each worker, the words that stand before its own command.
    pub prefixes: Vec<Vec<String>>,
    /// How many workers share one machine.
    pub neighbours: usize,
}

impl Launch {
    /// Starts `workers` in all with srun, or else one on each node.
    pub fn in_allocation(workers: Option<usize>) -> Result<Self, Problem> {
        if !machine::is_in_allocation() || which::which("srun").is_err() {
            return Err(Problem::unusable(
                "--slurm works inside a Slurm allocation, with srun on PATH",
                "run it under sbatch or salloc, or start workers in another way with --launcher",
            ));
        }
        let nodes = count_in("SLURM_JOB_NUM_NODES").or(count_in("SLURM_NNODES")).unwrap_or(1);
        let mut launch = Self::on_nodes(nodes, workers);
        let cleaner = without_job_settings(std::env::vars_os().map(|(name, _)| text::from_os(name)));
        for prefix in &mut launch.prefixes {
            prefix.splice(0..0, cleaner.iter().cloned());
        }
        Ok(launch)
    }

    /// Starts `workers` through each of the launchers.
    pub fn through(launchers: &[String], workers: usize) -> Result<Self, Problem> {
        let mut prefixes = Vec::new();
        for launcher in launchers {
            let words = shell_words::split(launcher).unwrap_or_default();
            if words.first().is_none_or(|program| which::which(text::to_os(program)).is_err()) {
                return Err(Problem::unusable(
                    format!("the launcher '{launcher}' starts with no program that is on PATH"),
                    "give the words that go before a command, such as 'ssh node7'",
                ));
            }
            prefixes.extend(std::iter::repeat_n(words, workers));
        }
        Ok(Self { prefixes, neighbours: workers })
    }

    fn on_nodes(nodes: usize, workers: Option<usize>) -> Self {
        let workers = workers.unwrap_or(nodes);
        let mut prefixes = Vec::new();
        for index in 0..workers {
            let mut prefix = ["srun", "-N1", "-n1", "--overlap"].map(String::from).to_vec();
            // Slurm would put all steps that may overlap on the first node.
            if nodes > 1 {
                prefix.push(format!("--relative={}", index % nodes));
            }
            prefixes.push(prefix);
        }
        Self { prefixes, neighbours: workers.div_ceil(nodes) }
    }
}

/// The words that start a command without those of `variables` that describe the job.
fn without_job_settings(variables: impl Iterator<Item = String>) -> Vec<String> {
    let mut words = vec!["env".to_owned()];
    for name in variables {
        if JOB_SETTINGS.iter().any(|start| name.starts_with(start)) {
            words.extend(["-u".to_owned(), name]);
        }
    }
    words
}

fn count_in(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok().filter(|&count| count > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placements(launch: &Launch) -> Vec<String> {
        launch.prefixes.iter().map(|prefix| prefix[4..].concat()).collect()
    }

    #[test]
    fn srun_keeps_the_job_but_not_the_shape_of_its_tasks() {
        let variables = ["SLURM_JOB_ID", "SLURM_CPUS_PER_TASK", "SLURM_CONF", "SLURM_GPUS", "SLURM_LABELIO"];
        let words = without_job_settings(variables.into_iter().map(String::from));
        assert_eq!(words.join(" "), "env -u SLURM_CPUS_PER_TASK -u SLURM_GPUS -u SLURM_LABELIO");
    }

    #[test]
    fn workers_are_dealt_out_over_the_nodes() {
        let one_node = Launch::on_nodes(1, None);
        assert_eq!(placements(&one_node), [""]);
        assert_eq!(one_node.neighbours, 1);

        let two_nodes = Launch::on_nodes(2, Some(3));
        assert_eq!(placements(&two_nodes), ["--relative=0", "--relative=1", "--relative=0"]);
        assert_eq!(two_nodes.neighbours, 2);
    }
}
