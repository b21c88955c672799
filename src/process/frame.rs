//! The registers of one function call in a stopped process, on x86-64 and on 64-bit Arm.
//! On any other processor there are no frames, and so no fault sites.

use gimli::{AArch64, Register, X86_64};
use nix::sys::ptrace;
use nix::unistd::Pid;

const IS_ARM: bool = cfg!(target_arch = "aarch64");

pub const STACK_POINTER: Register = if IS_ARM { AArch64::SP } else { X86_64::RSP };
pub const FRAME_POINTER: Register = if IS_ARM { AArch64::X29 } else { X86_64::RBP };

/// The size of a return address on the stack.
const WORD_BYTES: u64 = 8;
/// Linux loads code below this address. Arm's pointer authentication signs a return address in the bits above.
const ADDRESS_SPACE: u64 = 1 << 48;

/// The registers that are needed to find a function's caller.
pub struct Frame {
    pub instruction: u64,
    pub stack_pointer: u64,
    pub frame_pointer: u64,
    /// On Arm, a call leaves its return address in this register, and a function that calls no other never
    /// saves it. It is known only for the innermost frame.
    pub link_register: Option<u64>,
}

impl Frame {
    /// The frame of the function in which a thread has stopped.
    #[cfg(target_arch = "x86_64")]
    pub fn innermost(thread: Pid) -> Option<Self> {
        let registers = ptrace::getregs(thread).ok()?;
        Some(Self {
            instruction: registers.rip,
            stack_pointer: registers.rsp,
            frame_pointer: registers.rbp,
            link_register: None,
        })
    }

    #[cfg(target_arch = "aarch64")]
    pub fn innermost(thread: Pid) -> Option<Self> {
        let registers = ptrace::getregs(thread).ok()?;
        Some(Self {
            instruction: registers.pc,
            stack_pointer: registers.sp,
            frame_pointer: registers.regs[29],
            link_register: Some(registers.regs[30]),
        })
    }

    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    pub fn innermost(_thread: Pid) -> Option<Self> {
        None
    }

    /// The frame of a caller. Its instruction is an address inside the call.
    ///
    /// The return address itself will not do. If the call is the last instruction of its function, as a
    /// call of `abort` often is, that address already belongs to the next function.
    pub fn returning_to(return_address: u64, stack_pointer: u64, frame_pointer: u64) -> Option<Self> {
        let instruction = (return_address % ADDRESS_SPACE).checked_sub(1)?;
        Some(Self { instruction, stack_pointer, frame_pointer, link_register: None })
    }

    /// The caller, if this frame comes from a call through a bad pointer. No instruction has run since that
    /// call, so the return address is still in the link register, or on top of the stack.
    pub fn caller_of_wild_call(&self, thread: Pid) -> Option<Self> {
        if IS_ARM {
            return Self::returning_to(self.link_register?, self.stack_pointer, self.frame_pointer);
        }
        let return_address = read_word(thread, self.stack_pointer)?;
        Self::returning_to(return_address, self.stack_pointer + WORD_BYTES, self.frame_pointer)
    }
}

pub fn read_word(thread: Pid, address: u64) -> Option<u64> {
    let word = ptrace::read(thread, address as ptrace::AddressType).ok()?;
    Some(word as u64)
}
