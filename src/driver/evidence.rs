//! What the first run of the user's command has shown, from which a driver chooses its approaches.

use super::command::Command;
use super::flags::{Flag, Purpose};
use super::forwarded::whole_options;
use super::source::Source;
use crate::failure::Failure;
use crate::process::{Process, Run};

/// Tools that run only when a program is linked.
const LINKERS: [&str; 14] = [
    "ld",
    "lld",
    "collect2",
    "lto-wrapper",
    "lto1",
    "nvlink",
    "nvjitlink",
    "nvvm",
    "clang-linker-wrapper",
    "clang-nvlink-wrapper",
    // These compile SYCL's device code.
    "sycl-post-link",
    "llvm-foreach",
    "llvm-spirv",
    "ocloc",
];

/// Text that is in the output only if the link has begun.
const SIGNS_OF_LINK: [&str; 6] =
    ["linker command failed", "lto-wrapper", "collect2: ", "/ld: ", "lld: ", "nvlink warning"];

/// The run in which the failure was first seen.
#[derive(Clone, Copy)]
pub struct FirstRun<'a> {
    pub failure: &'a Failure,
    pub run: &'a Run,
    /// The process that failed.
    pub process: &'a Process,
    /// Whether the failure may be an ordinary error or warning, so that options such as `-Werror` matter.
    pub reads_diagnostics: bool,
}

/// The first run, with its command and the source that is to be reduced.
pub struct Evidence<'a> {
    pub command: &'a Command,
    /// Its name is empty if the approaches are for the link itself, which has no source.
    pub source: &'a Source,
    pub first: FirstRun<'a>,
    /// What the source must be compiled to, if it does not fail itself but is an input of a link that does.
    pub product: Option<Product>,
}

/// What an input of a link is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Object,
    /// A relocatable cubin, which takes less than half the time of an object.
    DeviceCode,
}

impl FirstRun<'_> {
    /// Whether the failure came only when `command` linked the compiled code.
    pub(super) fn is_in_link_of(&self, command: &Command) -> bool {
        if !command.links() {
            return false;
        }
        let is_failed_linker = |process: &Process| process.has_failed() && LINKERS.contains(&process.name());
        LINKERS.contains(&self.failure.tool.as_str())
            || self.run.processes.iter().any(is_failed_linker)
            || SIGNS_OF_LINK.iter().any(|sign| self.run.output.contains(sign))
    }
}

impl Evidence<'_> {
    /// Whether a recipe must go as far as the link.
    pub(super) fn is_in_link(&self) -> bool {
        let is_link_itself = self.command.links() && self.source.name.is_empty();
        is_link_itself || self.first.is_in_link_of(self.command)
    }

    /// The places at which a recipe may stop, each as the options that say so, the cheapest first.
    pub(super) fn phases(&self) -> Vec<Vec<String>> {
        if !self.command.links() {
            return vec![self.command.words_for(&[Purpose::Phase]).collect()];
        }
        // Unlike a program, a shared library can be linked without a `main`.
        let cheapest: &[&str] = if self.is_in_link() { &["-shared", "-fPIC"] } else { &["-c"] };
        let mut phases = vec![cheapest.iter().map(ToString::to_string).collect(), self.own_phase()];
        // A recipe has no `-L`, so an installed library that the command finds by one may be out of its reach.
        let within_reach = self.own_phase_with(|flag| self.command.library_in_named_folder(flag).is_none());
        if !phases.contains(&within_reach) {
            phases.push(within_reach);
        }
        phases
    }

    /// The command's own options for where it stops and how it links. Those that name a folder, or a
    /// library that is among the inputs, are left out.
    pub(super) fn own_phase(&self) -> Vec<String> {
        self.own_phase_with(|_| true)
    }

    fn own_phase_with(&self, is_wanted: impl Fn(&Flag) -> bool) -> Vec<String> {
        let inputs = self.command.link_inputs();
        let is_portable = |flag: &&Flag| {
            let spelled = flag.words.concat();
            let is_input = inputs.iter().any(|(input, _)| *input == spelled);
            !self.command.names_path(flag) && flag.name != "-L" && !is_input && is_wanted(flag)
        };
        let mut options = whole_options(&self.command.flags);
        options.retain(|option| matches!(option.purpose, Purpose::Phase | Purpose::Link));
        options.iter().filter(is_portable).flat_map(|flag| flag.words.clone()).collect()
    }
}
