//! Changes offrepro's own environment, which every child and every look-up on `PATH` then goes by.
//!
//! Changing a variable is undefined behaviour while another thread may read one. So this file first
//! checks that the calling thread is the only one.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::text;

/// Where programs are looked for when `PATH` is not set. It is what `sh` falls back on in Debian.
pub(super) const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Takes on the variables and the stack limit of another run: the one that is being resumed, or the
/// one that started this worker. A value of `None` removes the variable, or lifts the limit.
///
/// # Panics
///
/// If a second thread has been started.
pub fn adopt(variables: &[(String, Option<String>)], stack_limit_kib: Option<u64>) {
    let only_thread = OnlyThread::check().expect("variables are adopted before any thread starts");
    for (name, value) in variables {
        only_thread.set_variable(name, value.as_deref());
    }
    set_stack_limit(stack_limit_kib);
}

/// Sets `PATH` if there is none, as under cron or `env -i`. A shell finds programs without it, so a
/// command that works for the user must work for offrepro too.
pub(super) fn ensure_path() {
    let has_path = std::env::var_os("PATH").is_some_and(|path| !path.is_empty());
    if !has_path && let Some(only_thread) = OnlyThread::check() {
        only_thread.set_variable("PATH", Some(DEFAULT_PATH));
    }
}

/// Proof that the process has one thread. It never leaves this file, where nothing starts another.
struct OnlyThread;

impl OnlyThread {
    fn check() -> Option<Self> {
        let stat = procfs::process::Process::myself().ok()?.stat().ok()?;
        if stat.num_threads == 1 { Some(Self) } else { None }
    }

    fn set_variable(&self, name: &str, value: Option<&str>) {
        // The standard library panics on these, and they can come from a damaged checkpoint.
        let is_bad_name = name.is_empty() || name.contains(['=', '\0']);
        if is_bad_name || value.is_some_and(|value| value.contains('\0')) {
            tracing::debug!("the variable {name:?} cannot be set, and is left out");
            return;
        }
        // SAFETY: `self` shows that there is no other thread that could read the environment.
        unsafe {
            match value {
                Some(value) => std::env::set_var(name, text::to_os(value)),
                None => std::env::remove_var(name),
            }
        }
    }
}

/// Comes as close to the wanted limit as the hard limit allows.
fn set_stack_limit(kibibytes: Option<u64>) {
    let Ok((_, hard)) = getrlimit(Resource::RLIMIT_STACK) else { return };
    let soft = kibibytes.map_or(hard, |kibibytes| kibibytes.saturating_mul(1024).min(hard));
    if let Err(error) = setrlimit(Resource::RLIMIT_STACK, soft, hard) {
        tracing::debug!("the stack limit stays as it is: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::adopt;

    #[test]
    fn nothing_is_adopted_once_there_is_a_second_thread() {
        let variables = [("OFFREPRO_TEST_ADOPTED".to_owned(), Some("1".to_owned()))];
        let outcome = std::thread::spawn(move || adopt(&variables, None)).join();
        assert!(outcome.is_err());
        assert_eq!(std::env::var_os("OFFREPRO_TEST_ADOPTED"), None);
    }
}
