//! How far a command takes the build, and how the object of a compile can be linked by itself.

use std::path::Path;

use super::command::Command;
use super::flags::Purpose;
use crate::process::tool_name;
use crate::text;

impl Command {
    /// Whether the command makes a program or a shared library, so that no later link takes its output.
    pub fn makes_program(&self) -> bool {
        let is_partial = ["-dlink", "-lib", "-r"].iter().any(|option| self.has(option));
        let is_earlier_tool = matches!(tool_name(&self.name()), "ptxas" | "nvlink" | "llc" | "opt");
        self.links() && !is_partial && !is_earlier_tool && self.driver.library().is_none()
    }

    /// Whether the command compiles one source to an object for the host's linker.
    pub fn makes_host_object(&self) -> bool {
        let stops_at_object =
            self.of_purpose(&[Purpose::Phase]).all(|flag| matches!(flag.name.as_str(), "-c" | "-dc" | "-dw"));
        let is_device_only = self.flags.iter().any(|flag| flag.name.ends_with("-device-only"));
        let is_compiler = tool_name(&self.name()) != "ptxas" && self.driver.library().is_none();
        !self.links() && stops_at_object && !is_device_only && is_compiler && self.sources().len() == 1
    }

    /// The command that links `object`, which this command has compiled, with the same options and no other input.
    /// The host's linker is told to ignore what the rest of the program would define, such as `main`.
    pub fn linking_alone(&self, object: &Path) -> Self {
        let mut link = self.with_link_inputs(|_| vec![text::from_os(object)]);
        link.flags.retain(|flag| flag.purpose != Purpose::Phase);
        let options = self.driver.options();
        link.flags.push(options.parse_with_value("-Xlinker", "--unresolved-symbols=ignore-all"));
        // In a position-independent program, the linker cannot leave a reference to data undefined.
        if self.driver.traits().takes_pic_option {
            link.flags.push(options.parse_alone("-no-pie".to_owned()));
        }
        link
    }
}
