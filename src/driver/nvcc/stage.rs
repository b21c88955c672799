//! The stages of nvcc that can be run by themselves on preprocessed text.

/// One of the tools that nvcc runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// cudafe++, which reads the source as it was preprocessed for the host.
    HostFrontEnd,
    /// cicc, which compiles the source as it was preprocessed for a device to PTX.
    DeviceCompiler,
    /// ptxas, which compiles that PTX.
    Assembler,
}

impl Stage {
    const ALL: [Self; 3] = [Self::HostFrontEnd, Self::DeviceCompiler, Self::Assembler];

    /// The stage after which these options make nvcc stop.
    pub fn of_phase(phase: &[String]) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| phase == [stage.phase()])
    }

    pub fn of_tool(tool: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.tool() == tool)
    }

    /// The option that makes nvcc stop as soon as it can after this stage. Going further is not only
    /// slower: the host's stages may refuse text that was preprocessed for a device, and the other way round.
    pub fn phase(self) -> &'static str {
        match self {
            Self::HostFrontEnd => "-cuda",
            Self::DeviceCompiler => "-ptx",
            Self::Assembler => "-cubin",
        }
    }

    pub fn tool(self) -> &'static str {
        match self {
            Self::HostFrontEnd => "cudafe++",
            Self::DeviceCompiler => "cicc",
            Self::Assembler => "ptxas",
        }
    }

    /// Whether a tool must run to get from preprocessed text to the end of this stage.
    pub fn needs(self, tool: &str) -> bool {
        tool == self.tool() || (self == Self::Assembler && tool == Self::DeviceCompiler.tool())
    }
}
