//! The commands that start workers.

use crate::problem::Problem;
use crate::process::machine;
use crate::text;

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
        Ok(Self::on_nodes(nodes, workers))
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
    fn workers_are_dealt_out_over_the_nodes() {
        let one_node = Launch::on_nodes(1, None);
        assert_eq!(placements(&one_node), [""]);
        assert_eq!(one_node.neighbours, 1);

        let two_nodes = Launch::on_nodes(2, Some(3));
        assert_eq!(placements(&two_nodes), ["--relative=0", "--relative=1", "--relative=0"]);
        assert_eq!(two_nodes.neighbours, 2);
    }
}
