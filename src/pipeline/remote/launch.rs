//! The commands that start workers.

use crate::problem::Problem;
use crate::process::machine;
use crate::text;

#[derive(Clone, Default)]
pub struct Launch {
    /// The words before each worker's own command.
    pub prefixes: Vec<Vec<String>>,
    /// The workers that share a machine.
    pub neighbours: usize,
}

impl Launch {
    /// `workers` in all, or one for each node.
    pub fn in_allocation(workers: Option<usize>) -> Result<Self, Problem> {
        if !machine::is_in_allocation() || which::which("srun").is_err() {
            return Err(Problem::unusable(
                "--slurm works inside a Slurm allocation, with srun on PATH",
                "run it under sbatch or salloc, or start workers in another way with --launcher",
            ));
        }
        let count = |name| std::env::var(name).ok()?.parse().ok().filter(|&it: &usize| it > 0);
        Ok(Self::on_nodes(count("SLURM_JOB_NUM_NODES").or(count("SLURM_NNODES")).unwrap_or(1), workers))
    }

    /// `workers` through each of the launchers.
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
        // Steps that may overlap would all go to the first node.
        let prefix = |index: usize| {
            let place = (nodes > 1).then(|| format!("--relative={}", index % nodes));
            ["srun", "-N1", "-n1", "--overlap"].map(String::from).into_iter().chain(place).collect()
        };
        let workers = workers.unwrap_or(nodes);
        Self { prefixes: (0..workers).map(prefix).collect(), neighbours: workers.div_ceil(nodes) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_are_dealt_out_over_the_nodes() {
        let lines = |launch: Launch| {
            (launch.prefixes.iter().map(|it| it[4..].concat()).collect::<Vec<_>>(), launch.neighbours)
        };
        assert_eq!(lines(Launch::on_nodes(1, None)), (vec![String::new()], 1));
        assert_eq!(
            lines(Launch::on_nodes(2, Some(3))),
            (["0", "1", "0"].map(|it| format!("--relative={it}")).to_vec(), 2)
        );
    }
}
