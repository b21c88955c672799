use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static INTERRUPTION: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on these signals cancel all work, and leave the process to wind up.
pub fn catch_interrupts() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Under `nohup`, a hang-up must stay ignored.
        if signal != SIGHUP || !is_ignored(signal) {
            signal_hook::flag::register_usize(signal, Arc::clone(&INTERRUPTION), signal as usize)?;
        }
    }
    Ok(())
}

pub fn interruption() -> Option<u8> {
    Some(INTERRUPTION.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
}

/// Set by its holder, by its deadline, or by an interrupt.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    deadline: Option<Instant>,
    outlasts_interrupt: bool,
}

impl Cancel {
    pub fn at(deadline: Option<Instant>) -> Self {
        Self { deadline, ..Self::default() }
    }

    /// For a short run that packaging the result of an interrupted reduction still needs.
    pub fn never() -> Self {
        Self { outlasts_interrupt: true, ..Self::default() }
    }

    /// One with the same deadline that can be set alone.
    pub fn branch(&self) -> Self {
        Self::at(self.deadline)
    }

    /// The same, and set after `time` at the latest.
    pub fn within(&self, time: Duration) -> Self {
        Self {
            deadline: self.deadline.into_iter().chain(Instant::now().checked_add(time)).min(),
            ..self.clone()
        }
    }

    pub fn set(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
            || (interruption().is_some() && !self.outlasts_interrupt)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: a null action only reads the disposition, into a struct for which zero is valid.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
