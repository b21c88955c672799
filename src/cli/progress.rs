//! Shows progress as a status line on a terminal, and as plain log lines anywhere else.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};

use crate::oracle::QueryStats;
use crate::session::Progress;
use crate::text;

/// A log gets a line when the size has halved, or for the first gain after this long.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(120);

pub struct Reporter {
    /// This is hidden unless standard error is a terminal.
    bar: ProgressBar,
    query_stats: Arc<QueryStats>,
    start: Instant,
    phase: RefCell<String>,
    logged_at: Cell<Instant>,
    logged_size: Cell<usize>,
    lists_checkpoints: bool,
}

impl Reporter {
    pub fn new(query_stats: Arc<QueryStats>, lists_checkpoints: bool) -> Self {
        let counted = Arc::clone(&query_stats);
        let write_rate = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&query_rate(&counted, state.elapsed()));
        };
        let style =
            ProgressStyle::with_template("{spinner} {elapsed_precise} {prefix:.bold} {msg} {queries}");
        let style = style.expect("the template is valid").with_key("queries", write_rate);
        let bar = ProgressBar::new_spinner().with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        let start = Instant::now();
        Self {
            bar,
            query_stats,
            start,
            phase: RefCell::default(),
            logged_at: Cell::new(start),
            logged_size: Cell::new(usize::MAX),
            lists_checkpoints,
        }
    }

    fn log(&self, message: &str) {
        let line = format!("[{:6.1}s] {message}\n", self.start.elapsed().as_secs_f64());
        // A closed log is no reason to stop the work.
        let _ = std::io::stderr().write_all(&text::encode(&line));
    }
}

impl Progress for Reporter {
    fn phase(&self, name: &str) {
        self.phase.replace(name.to_owned());
        self.bar.set_prefix(name.to_owned());
        if self.bar.is_hidden() {
            self.log(name);
        }
    }

    fn size(&self, tokens: usize) {
        let size = format!("{} tokens,", HumanCount(tokens as u64));
        let is_due = tokens <= self.logged_size.get() / 2 || self.logged_at.get().elapsed() > LOG_INTERVAL;
        if self.bar.is_hidden() && is_due {
            let rate = query_rate(&self.query_stats, self.start.elapsed());
            self.log(&format!("{}: {size} {rate}", self.phase.borrow()));
            self.logged_at.set(Instant::now());
            self.logged_size.set(tokens);
        }
        self.bar.set_message(size);
    }

    fn saved(&self, tokens: usize) {
        if self.lists_checkpoints && self.bar.is_hidden() {
            self.log(&format!("saved: {} tokens", HumanCount(tokens as u64)));
        }
    }

    fn note(&self, message: &str) {
        if self.bar.is_hidden() { self.log(message) } else { self.bar.println(message) }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn query_rate(stats: &QueryStats, elapsed: Duration) -> String {
    let queries = stats.queries();
    let per_second = queries as f64 / elapsed.as_secs_f64().max(0.001);
    format!("{} queries ({per_second:.1}/s)", HumanCount(queries))
}
