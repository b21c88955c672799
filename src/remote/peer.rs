//! One worker, as the run that started it sees it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::FxHashMap;
use wait_timeout::ChildExt;

use super::delta::Encoder;
use super::protocol::{Answer, Greeting, HEARTBEAT, Order, Reply, line_of, read_lines};
use crate::failure::excerpt;
use crate::lang::Token;
use crate::process::{Group, clock};
use crate::text;

/// A worker that misses this many heartbeats gets no queries until it speaks again.
const MISSED_BEATS: u32 = 15;
const MAX_ERROR_BYTES: u64 = 1 << 16;

pub struct Peer {
    connection: Arc<Mutex<Connection>>,
    child: Child,
    group: Group,
}

/// What the run's threads and the thread that reads the worker's replies share.
struct Connection {
    /// A thread of its own writes these lines, so that a worker which does not read holds nobody up.
    /// This is `None` once the worker has gone or been dismissed.
    outgoing: Option<Sender<Vec<u8>>>,
    encoder: Encoder,
    /// How many queries the worker takes at once. This is 0 until it has joined.
    slots: usize,
    /// The number of the search that the worker was last given.
    search: u64,
    /// Whether the worker has seen the failure at the start of that search.
    sees_failure: bool,
    waiting: FxHashMap<u64, Sender<Answer>>,
    last_heard: Instant,
}

impl Peer {
    /// Starts a worker without waiting for it. What the user should know about it is sent to `news`.
    pub fn start(
        prefix: &[String],
        name: String,
        greeting: &Greeting,
        news: Sender<String>,
    ) -> io::Result<Self> {
        let errors = tempfile::tempfile()?;
        let mut command = Command::new(text::to_os(&prefix[0]));
        command.args(prefix[1..].iter().map(|word| text::to_os(word)));
        command.arg(std::env::current_exe()?).arg("worker");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let (mut child, group) = Group::spawn_launcher(&mut command)?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;

        let (outgoing, queue) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || queue.iter().try_for_each(|line| input.write_all(&line)));
        let connection = Connection {
            outgoing: Some(outgoing),
            encoder: Encoder::default(),
            slots: 0,
            search: 0,
            sees_failure: false,
            waiting: FxHashMap::default(),
            last_heard: clock::now(),
        };
        connection.send(line_of(greeting));
        let connection = Arc::new(Mutex::new(connection));
        let listener = Listener { connection: Arc::clone(&connection), name, news };
        std::thread::spawn(move || listener.listen(output, errors));
        Ok(Self { connection, child, group })
    }

    /// `order` is the line that opens the search with this number.
    pub fn open(&self, search: u64, order: &[u8]) {
        let mut connection = lock(&self.connection);
        connection.search = search;
        connection.sees_failure = false;
        connection.encoder = Encoder::default();
        connection.send(order.to_vec());
    }

    /// Returns 0 unless the worker can take part in the present search.
    pub fn slots(&self) -> usize {
        lock(&self.connection).usable_slots()
    }

    pub fn free_slots(&self) -> usize {
        lock(&self.connection).free_slots()
    }

    /// Returns `None` if the worker has no free slot.
    pub fn ask(&self, query: u64, candidate: &[Token]) -> Option<Receiver<Answer>> {
        let mut connection = lock(&self.connection);
        if connection.free_slots() == 0 {
            return None;
        }
        let (sender, receiver) = mpsc::channel();
        connection.waiting.insert(query, sender);
        let candidate = connection.encoder.encode(candidate);
        connection.send(line_of(&Order::Test { query, candidate }));
        Some(receiver)
    }

    pub fn cancel(&self, query: u64) {
        let mut connection = lock(&self.connection);
        connection.waiting.remove(&query);
        connection.send(line_of(&Order::Cancel { query }));
    }

    /// Closes the worker's input, which tells it to go.
    pub fn dismiss(&self) {
        let mut connection = lock(&self.connection);
        connection.outgoing = None;
        // A worker that has not joined yet is not reading, and would not notice.
        if connection.slots == 0 {
            self.terminate();
        }
    }

    /// Sends SIGTERM, on which srun ends its step. After SIGKILL it could not.
    pub fn terminate(&self) {
        self.group.terminate();
    }

    pub fn has_left_by(&mut self, deadline: Instant) -> bool {
        matches!(self.child.wait_timeout(deadline.saturating_duration_since(Instant::now())), Ok(Some(_)))
    }
}

impl Connection {
    fn usable_slots(&self) -> usize {
        let is_alive = self.outgoing.is_some() && clock::since(self.last_heard) < MISSED_BEATS * HEARTBEAT;
        if is_alive && self.sees_failure { self.slots } else { 0 }
    }

    fn free_slots(&self) -> usize {
        self.usable_slots().saturating_sub(self.waiting.len())
    }

    fn send(&self, line: Vec<u8>) {
        if let Some(outgoing) = &self.outgoing {
            // If the worker has gone, the listener notices that and tells the user.
            let _ = outgoing.send(line);
        }
    }
}

/// Reads one worker's replies, on a thread of its own.
struct Listener {
    connection: Arc<Mutex<Connection>>,
    name: String,
    news: Sender<String>,
}

impl Listener {
    /// `errors` is the file that takes the worker's standard error.
    fn listen(&self, output: ChildStdout, errors: File) {
        let nudge = || lock(&self.connection).send(b"\n".to_vec());
        for line in read_lines(output, nudge) {
            // A login script may print anything, and a launcher may put a label before each line.
            let start = line.iter().position(|byte| b"{\"".contains(byte)).unwrap_or(0);
            if let Ok(reply) = serde_json::from_slice(&line[start..]) {
                self.take(reply);
            }
        }
        let mut connection = lock(&self.connection);
        let is_unexpected = connection.outgoing.take().is_some();
        if is_unexpected {
            let last_words = excerpt(&read_from_start(errors).unwrap_or_default());
            self.tell(format!("has gone, and the search goes on without it\n{last_words}").trim_end());
        }
        connection.waiting.clear();
    }

    fn take(&self, reply: Reply) {
        let mut connection = lock(&self.connection);
        connection.last_heard = clock::now();
        match reply {
            Reply::Ready { machine, slots } => {
                connection.slots = slots;
                self.tell(&format!("has joined on {machine}, with {slots} at once"));
            }
            Reply::Refused { reason } => {
                connection.outgoing = None;
                self.tell(&format!("cannot take part: {reason}"));
            }
            Reply::Opened { search, shows_failure } if search == connection.search => {
                connection.sees_failure = shows_failure;
                if !shows_failure {
                    self.tell("does not see the failure, and sits this search out");
                }
            }
            Reply::Tested { query, answer } => {
                if let Some(asker) = connection.waiting.remove(&query) {
                    // The query may have been cancelled meanwhile.
                    let _ = asker.send(answer);
                }
            }
            Reply::Opened { .. } | Reply::Alive => {}
        }
    }

    fn tell(&self, what: &str) {
        // Nobody listens once the run has ended.
        let _ = self.news.send(format!("{} {what}", self.name));
    }
}

fn read_from_start(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_ERROR_BYTES).read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes).into_owned())
}

fn lock(connection: &Mutex<Connection>) -> MutexGuard<'_, Connection> {
    connection.lock().unwrap_or_else(PoisonError::into_inner)
}
