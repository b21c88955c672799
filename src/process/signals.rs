//! What signals do to offrepro, and through it to its children.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{clock, environment, group};

/// The signals that ask offrepro to stop. Batch systems send the last three before a time limit.
const STOP_REQUESTS: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU];

/// The last of those signals that has come, or 0.
static INTERRUPTION: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Prepares the process for running children. Call it once, before any thread starts.
///
/// From here on, a request to stop does not kill offrepro. It cancels all work, so that the best
/// result can still be saved. Ctrl-Z stops the children too.
pub fn supervise() -> io::Result<()> {
    environment::ensure_path();
    group::mark_children();
    for signal in STOP_REQUESTS {
        let is_under_nohup = signal == SIGHUP && is_ignored(signal);
        if !is_under_nohup {
            signal_hook::flag::register_usize(signal, Arc::clone(&INTERRUPTION), signal as usize)?;
        }
    }
    // With any handler for this signal, a write past the limit on file size fails as on a full disk,
    // instead of killing offrepro.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    if !is_ignored(SIGTSTP) {
        pass_on_suspensions()?;
    }
    Ok(())
}

/// The signal that has asked offrepro to stop, if one has.
pub fn interruption() -> Option<u8> {
    match INTERRUPTION.load(Ordering::Relaxed) {
        0 => None,
        signal => Some(signal as u8),
    }
}

/// The terminal sends Ctrl-Z to offrepro's process group only, and each child has another.
fn pass_on_suspensions() -> io::Result<()> {
    let mut requests = Signals::new([SIGTSTP])?;
    std::thread::spawn(move || {
        for _ in &mut requests {
            clock::suspended_during(|| group::stopped_during(stop_until_continued));
        }
    });
    Ok(())
}

fn stop_until_continued() {
    // Raising a valid signal cannot fail.
    let _ = signal_hook::low_level::raise(SIGSTOP);
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with a null action, the call only reads the present one, into a struct for which all
    // zeros are valid.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
