//! Shows progress as a status line on a terminal, and as plain log lines anywhere else.

use std::cell::Cell;
use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};

use crate::oracle::QueryStats;
use crate::session::Progress;
use crate::text;

/// A log gets the status this often, so that it is never silent for ten seconds, even on a busy machine.
const STATUS_INTERVAL: Duration = Duration::from_secs(8);
const TICK: Duration = Duration::from_millis(120);
/// The name of the time before the first phase, in which a build may be watched or a toolkit fetched.
const FIRST_PHASE: &str = "prepare";

/// What a log holds. Each level adds to the one before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum LogDetail {
    /// Phases, notes, and each halving of the size.
    Events,
    /// The status at a steady pace.
    Status,
    /// A line for each checkpoint.
    Checkpoints,
}

pub struct Reporter {
    status: Status,
    detail: LogDetail,
    logged_size: Cell<usize>,
    /// The thread that repeats the status ends when this is dropped.
    _repeater: Option<Sender<()>>,
}

/// How far the work has come. A clone shares all of it with the original.
#[derive(Clone)]
struct Status {
    /// This is hidden unless standard error is a terminal. Even then it keeps the time, the phase as its prefix,
    /// and the size as its message.
    bar: ProgressBar,
    query_stats: Arc<QueryStats>,
}

impl Reporter {
    pub fn new(query_stats: Arc<QueryStats>, detail: LogDetail) -> Self {
        let counted = Arc::clone(&query_stats);
        let write_rate = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&query_rate(&counted, state.elapsed()));
        };
        let style =
            ProgressStyle::with_template("{spinner} {elapsed_precise} {prefix:.bold} {msg} {queries}");
        let style = style.expect("the template is valid").with_key("queries", write_rate);
        let bar = ProgressBar::new_spinner().with_style(style).with_prefix(FIRST_PHASE);
        let status = Status { bar, query_stats };
        let mut repeater = None;
        if !status.bar.is_hidden() {
            status.bar.enable_steady_tick(TICK);
        } else if detail >= LogDetail::Status {
            repeater = Some(status.clone().log_steadily());
        }
        Self { status, detail, logged_size: Cell::new(usize::MAX), _repeater: repeater }
    }

    fn has_log(&self) -> bool {
        self.status.bar.is_hidden()
    }
}

impl Progress for Reporter {
    fn phase(&self, name: &str) {
        self.status.bar.set_prefix(name.to_owned());
        if self.has_log() {
            self.status.log(name);
        }
    }

    fn size(&self, tokens: usize) {
        self.status.bar.set_message(format!("{} tokens,", HumanCount(tokens as u64)));
        if self.has_log() && tokens <= self.logged_size.get() / 2 {
            self.status.log(&self.status.line());
            self.logged_size.set(tokens);
        }
    }

    fn resumed(&self, elapsed: Duration) {
        self.status.bar.set_elapsed(elapsed);
    }

    fn saved(&self, tokens: usize) {
        if self.has_log() && self.detail >= LogDetail::Checkpoints {
            self.status.log(&format!("saved: {} tokens", HumanCount(tokens as u64)));
        }
    }

    fn note(&self, message: &str) {
        if self.has_log() { self.status.log(message) } else { self.status.bar.println(message) }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.status.bar.finish_and_clear();
    }
}

impl Status {
    /// Logs the status from a thread of its own, because the main thread may wait minutes for one compile.
    /// That goes on until the result is dropped.
    fn log_steadily(self) -> Sender<()> {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            while receiver.recv_timeout(STATUS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                self.log(&self.line());
            }
        });
        sender
    }

    /// Such as `search: 120 tokens, 45 queries (5.0/s)`.
    fn line(&self) -> String {
        let phase = self.bar.prefix();
        let size = self.bar.message();
        if size.is_empty() {
            return format!("{phase}: still running");
        }
        format!("{phase}: {size} {}", query_rate(&self.query_stats, self.bar.elapsed()))
    }

    fn log(&self, message: &str) {
        let line = format!("[{:6.1}s] {message}\n", self.bar.elapsed().as_secs_f64());
        // A closed log is no reason to stop the work.
        let _ = std::io::stderr().write_all(&text::encode(&line));
    }
}

fn query_rate(stats: &QueryStats, elapsed: Duration) -> String {
    let queries = stats.queries();
    let per_second = queries as f64 / elapsed.as_secs_f64().max(0.001);
    format!("{} ({per_second:.1}/s)", query_count(queries))
}

/// Such as `1 query` or `1,200 queries`.
pub fn query_count(queries: u64) -> String {
    if queries == 1 { "1 query".to_owned() } else { format!("{} queries", HumanCount(queries)) }
}
