//! The options for a program that builds, and then gives a wrong result.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::amounts::duration;
use crate::case::Sanitizer;
use crate::diagnose::RunRequest;

const HEADING: &str = "Wrong results";

// This is no doc comment, because clap would print that as help.
#[derive(Args)]
pub struct RunOptions {
    /// A shell command that runs the built program, whose result is wrong
    #[arg(long, value_name = "COMMAND", help_heading = HEADING,
        conflicts_with_all = ["test", "sig", "pattern", "passes_with", "failure", "tries"])]
    run: Option<String>,
    /// The build that gives the right result, or the options to add for it [default: look for one]
    #[arg(long, value_name = "COMMAND", requires = "run", allow_hyphen_values = true, help_heading = HEADING)]
    right_with: Option<String>,
    /// Numbers are equal if they differ by at most this share of the larger one, or of 1 [default: 0]
    #[arg(long, value_name = "NUMBER", requires = "run", value_parser = tolerance, help_heading = HEADING)]
    tolerance: Option<f64>,
    /// A file or folder that the program reads, and that --run does not name; can be repeated
    #[arg(long, value_name = "PATH", requires = "run", help_heading = HEADING)]
    run_input: Vec<PathBuf>,
    /// A run that takes longer counts as hanging [default: 60s]
    #[arg(long, value_name = "TIME", requires = "run", value_parser = duration, help_heading = HEADING)]
    run_timeout: Option<Duration>,
    /// Do not run this check, whose finding you know to be harmless; can be repeated
    #[arg(long, value_name = "NAME", requires = "run", help_heading = HEADING,
        value_parser = PossibleValuesParser::new(Sanitizer::ALL.map(Sanitizer::option_value)))]
    skip_check: Vec<String>,
}

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

impl RunOptions {
    /// Returns `None` without `--run`.
    pub fn request(&self) -> Option<RunRequest> {
        let is_skipped =
            |sanitizer: &Sanitizer| self.skip_check.iter().any(|name| name == sanitizer.option_value());
        let mut skipped_checks: Vec<Sanitizer> = Sanitizer::ALL.into_iter().filter(is_skipped).collect();
        // ASan is only ever run together with UBSan.
        if skipped_checks.contains(&Sanitizer::Undefined) {
            skipped_checks.push(Sanitizer::UndefinedAndAddress);
        }
        Some(RunRequest {
            line: self.run.clone()?,
            right_with: self.right_with.clone(),
            tolerance: self.tolerance.unwrap_or(0.0),
            inputs: self.run_input.clone(),
            timeout: self.run_timeout.unwrap_or(DEFAULT_TIMEOUT),
            skipped_checks,
        })
    }
}

/// Parses the value of `--tolerance`.
fn tolerance(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(number) if (0.0..1.0).contains(&number) => Ok(number),
        _ => Err("write a number that is at least 0 and less than 1, such as 1e-6"),
    }
}
