//! One worker, as the run that started it sees it.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use wait_timeout::ChildExt;

use super::delta::Sent;
use super::protocol::{HEARTBEAT, Job, Order, Reply, line, lines};
use crate::failure::excerpt;
use crate::lang::Token;
use crate::oracle::Verdict;
use crate::pipeline::setup::Setup;
use crate::process::{Group, clock};
use crate::text;

/// A worker that misses this many heartbeats is given up, until it speaks again.
const MISSED_BEATS: u32 = 15;

pub struct Peer {
    state: Arc<Mutex<State>>,
    child: Child,
    group: Group,
}

struct State {
    /// A thread does the writing, so that a worker which does not read holds nobody up.
    orders: Option<Sender<Vec<u8>>>,
    sent: Sent,
    slots: usize,
    /// The search that it was last given, and whether it has seen the failure there.
    search: (u64, bool),
    waiting: FxHashMap<u64, Sender<(Verdict, Duration)>>,
    last_heard: Instant,
}

impl Peer {
    /// What the user should know of it goes to `news`.
    pub fn start(prefix: &[String], name: String, job: &Job, news: Sender<String>) -> io::Result<Self> {
        let mut errors = tempfile::tempfile()?;
        let mut command = Command::new(text::to_os(&prefix[0]));
        command
            .args(prefix[1..].iter().map(|it| text::to_os(it)))
            .arg(std::env::current_exe()?)
            .arg("worker");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let (mut child, group) = Group::spawn_launcher(&mut command)?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (orders, queue) = mpsc::channel::<Vec<u8>>();
        let _ = orders.send(line(job));
        std::thread::spawn(move || queue.iter().try_for_each(|line| input.write_all(&line)));
        let (sent, waiting) = Default::default();
        let state = State {
            orders: Some(orders),
            sent,
            slots: 0,
            search: (0, false),
            waiting,
            last_heard: clock::now(),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            let tell = |what: &str| drop(news.send(format!("{name} {what}")));
            listen(output, &shared, &tell);
            let mut state = lock(&shared);
            if state.orders.take().is_some() {
                let mut said = Vec::new();
                let _ = errors.rewind().and_then(|()| errors.take(1 << 16).read_to_end(&mut said));
                tell(
                    format!("has gone, and the search goes on without it\n{}", excerpt(&text::decode(&said)))
                        .trim_end(),
                );
            }
            state.waiting.clear();
        });
        Ok(Self { state, child, group })
    }

    pub fn open(&self, search: u64, setup: &Setup, start: &[Token]) {
        let mut state = lock(&self.state);
        (state.search, state.sent) = ((search, false), Sent::default());
        let start = state.sent.encode(start);
        state.send(&Order::Open { search, setup: Box::new(setup.clone()), start });
    }

    /// Zero unless it can take part in the present search.
    pub fn slots(&self) -> usize {
        lock(&self.state).usable_slots()
    }

    pub fn free_slots(&self) -> usize {
        let state = lock(&self.state);
        state.usable_slots().saturating_sub(state.waiting.len())
    }

    /// The answer comes with the time that the worker took. `None` if it has no free slot.
    pub fn ask(&self, query: u64, candidate: &[Token]) -> Option<Receiver<(Verdict, Duration)>> {
        let (mut state, (sender, receiver)) = (lock(&self.state), mpsc::channel());
        (state.waiting.len() < state.usable_slots()).then_some(())?;
        state.waiting.insert(query, sender);
        let candidate = state.sent.encode(candidate);
        state.send(&Order::Test { query, candidate });
        Some(receiver)
    }

    pub fn cancel(&self, query: u64) {
        let mut state = lock(&self.state);
        state.waiting.remove(&query);
        state.send(&Order::Cancel { query });
    }

    /// The end of its input tells it to go.
    pub fn dismiss(&self) {
        let mut state = lock(&self.state);
        state.orders = None;
        // One that has not joined is reading nothing yet.
        if state.slots == 0 {
            self.terminate();
        }
    }

    /// srun then takes its step along, which it cannot after SIGKILL.
    pub fn terminate(&self) {
        self.group.terminate();
    }

    pub fn has_left_by(&mut self, deadline: Instant) -> bool {
        matches!(self.child.wait_timeout(deadline.saturating_duration_since(Instant::now())), Ok(Some(_)))
    }
}

impl State {
    fn usable_slots(&self) -> usize {
        let is_there = self.orders.is_some() && clock::since(self.last_heard) < MISSED_BEATS * HEARTBEAT;
        if is_there && self.search.1 { self.slots } else { 0 }
    }

    fn send(&self, order: &Order) {
        self.orders.iter().for_each(|it| drop(it.send(line(order))));
    }
}

fn listen(output: ChildStdout, state: &Mutex<State>, tell: &dyn Fn(&str)) {
    let nudge = || lock(state).orders.iter().for_each(|it| drop(it.send(b"\n".to_vec())));
    for line in lines(output, nudge) {
        // A login script may print anything, and a launcher may put a label before each line.
        let start = line.iter().position(|it| b"{\"".contains(it)).unwrap_or(0);
        let Ok(reply) = serde_json::from_slice(&line[start..]) else { continue };
        let mut state = lock(state);
        state.last_heard = clock::now();
        match reply {
            Reply::Ready { machine, slots } => {
                state.slots = slots;
                tell(&format!("has joined on {machine}, with {slots} at once"));
            }
            Reply::Refused { reason } => {
                state.orders = None;
                tell(&format!("cannot take part: {reason}"));
            }
            Reply::Opened { search, shows } if search == state.search.0 => {
                state.search.1 = shows;
                if !shows {
                    tell("does not see the failure, and sits this search out");
                }
            }
            Reply::Tested { query, verdict, took } => {
                state
                    .waiting
                    .remove(&query)
                    .into_iter()
                    .for_each(|it| drop(it.send((verdict.clone(), took))));
            }
            Reply::Opened { .. } | Reply::Alive => {}
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
