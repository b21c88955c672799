//! What signals do to offrepro, and through it to its children.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{clock, group};

static INTERRUPTION: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on, a request to stop cancels all work and leaves the process to wind up, and Ctrl-Z
/// stops the children too.
pub fn supervise() -> std::io::Result<()> {
    group::mark_children();
    // Under `nohup`, a hang-up must stay ignored. Batch systems send the last three before a time limit.
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU] {
        if signal != SIGHUP || !is_ignored(signal) {
            signal_hook::flag::register_usize(signal, Arc::clone(&INTERRUPTION), signal as usize)?;
        }
    }
    // Past a limit on file size, the write fails as on a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let mut stops = Signals::new([SIGTSTP].into_iter().filter(|&it| !is_ignored(it)))?;
    std::thread::spawn(move || {
        for _ in &mut stops {
            clock::suspended_during(|| {
                group::stopped_during(|| drop(signal_hook::low_level::raise(SIGSTOP)))
            });
        }
    });
    Ok(())
}

pub fn interruption() -> Option<u8> {
    Some(INTERRUPTION.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: a null action only reads the disposition, into a struct for which zero is valid.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
