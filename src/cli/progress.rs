//! A status line on a terminal, and plain log lines anywhere else.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};

use crate::oracle::QueryStats;
use crate::pipeline::Progress;

/// A log gets a line when the size has halved, or after this long.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Reporter {
    bar: ProgressBar,
    ledger: Arc<QueryStats>,
    start: Instant,
    phase: RefCell<String>,
    last_logged: Cell<(Instant, usize)>,
    lists_checkpoints: bool,
}

impl Reporter {
    pub fn new(ledger: Arc<QueryStats>, lists_checkpoints: bool) -> Self {
        let counted = Arc::clone(&ledger);
        let queries = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&rate(&counted, state.elapsed()));
        };
        let style =
            ProgressStyle::with_template("{spinner} {elapsed_precise} {prefix:.bold} {msg} {queries}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("valid").with_key("queries", queries));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        let start = Instant::now();
        Self {
            lists_checkpoints,
            bar,
            ledger,
            start,
            phase: RefCell::default(),
            last_logged: Cell::new((start, usize::MAX)),
        }
    }

    fn log(&self, line: &str) {
        let line = format!("[{:6.1}s] {line}\n", self.start.elapsed().as_secs_f64());
        let _ = std::io::stderr().write_all(&crate::text::encode(&line));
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
        let (when, logged) = self.last_logged.get();
        if self.bar.is_hidden() && (tokens <= logged / 2 || when.elapsed() > LOG_INTERVAL) {
            self.log(&format!(
                "{}: {size} {}",
                self.phase.borrow(),
                rate(&self.ledger, self.start.elapsed())
            ));
            self.last_logged.set((Instant::now(), tokens));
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

fn rate(ledger: &QueryStats, elapsed: Duration) -> String {
    let queries = ledger.queries();
    format!("{} queries ({:.1}/s)", HumanCount(queries), queries as f64 / elapsed.as_secs_f64().max(0.001))
}
