//! The debug log, which says why a cut, an approach or an edit was dropped. `OFFREPRO_LOG` switches it on.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use crate::problem::Problem;

const VARIABLE: &str = "OFFREPRO_LOG";

/// The variable holds a level, such as `debug`, or levels by module, such as `offrepro::reduce=trace`.
pub fn start() -> Result<(), Problem> {
    let setting = std::env::var(VARIABLE).unwrap_or_default();
    if setting.is_empty() {
        return Ok(());
    }
    // Any other word would be taken for the name of a module, and the log would stay empty.
    let targets = setting.parse::<Targets>().ok();
    let targets = targets.filter(|targets| targets.iter().all(|(module, _)| module.starts_with("offrepro")));
    let Some(targets) = targets else {
        return Err(Problem::unusable(
            format!("cannot read {VARIABLE}={setting}"),
            "set it to debug or trace, or to a module with its level, such as offrepro::reduce=debug",
        ));
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(uptime());
    tracing_subscriber::registry().with(lines).with(targets).init();
    Ok(())
}
