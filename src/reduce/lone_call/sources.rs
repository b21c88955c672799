//! Makes the user's code ready to be called by a new `main`.

use crate::case::PRINTF_HEADER;
use crate::lang::{Edit, Kind, Token, Unit, Zone, apply, tokens};

/// The words that only a kernel may have, each with arguments.
const KERNEL_ATTRIBUTES: [&str; 3] = ["__launch_bounds__", "__cluster_dims__", "__maxnreg__"];

/// The code of a unit that was preprocessed for the device, with every kernel turned into a device function.
///
/// No function is left to the host too, because its body may now hold what only the device can run.
pub fn as_device_functions(unit: &Unit) -> Vec<Token> {
    let mut edit = Edit::default();
    for (at, token) in unit.tokens.iter().enumerate().filter(|(_, token)| token.zone != Zone::Prelude) {
        match token.text.as_str() {
            "__host__" | "__grid_constant__" => edit.remove(at..at + 1),
            "__global__" => edit.replace(at..at + 1, vec![token.with_text("__device__")]),
            word if KERNEL_ATTRIBUTES.contains(&word) => edit.remove(at..unit.skip(at + 1)),
            _ => {}
        }
    }
    let converted = Unit::new(apply(&unit.tokens, [&edit]).tokens, unit.language);
    without_main(&converted)
}

/// The user's files as they are written, first without the headers of libraries, and then whole.
pub fn as_written(unit: &Unit) -> [Vec<Token>; 2] {
    let whole = without_main(unit);
    let mut light = whole.clone();
    light.retain(|token| !includes_library(token));
    [light, whole]
}

/// The new `main` prints, so the code also gets the header for that.
fn without_main(unit: &Unit) -> Vec<Token> {
    let mut code = unit.tokens.clone();
    if let Some(main) = unit.outline.declarations.iter().find(|declaration| declaration.is_main(unit)) {
        code.drain(main.span.clone());
    }
    let after_prelude = code.iter().position(|token| token.zone != Zone::Prelude).unwrap_or(code.len());
    code.splice(after_prelude..after_prelude, tokens(PRINTF_HEADER));
    code
}

/// The headers of C and of CUDA itself are cheap. They are such as `<cstdint>` and `<cuda_fp16.h>`.
fn includes_library(token: &Token) -> bool {
    if token.kind != Kind::Directive {
        return false;
    }
    let Some((_, rest)) = token.text.split_once("include") else { return false };
    let Some(header) = rest.trim_start().strip_prefix('<').and_then(|rest| rest.split('>').next()) else {
        return false;
    };
    let is_of_c_or_cuda = header.starts_with('c') || header.ends_with(".h");
    header.contains('/') || !is_of_c_or_cuda
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, spell};

    #[test]
    fn kernels_become_device_functions_and_nothing_is_left_to_the_host() {
        let source =
            "__host__ __device__ int f(); __global__ void __launch_bounds__(64, (2)) k(int); int main() {}";
        let code = as_device_functions(&Unit::new(tokens(source), Language::Cpp));
        assert_eq!(code[0].text, PRINTF_HEADER);
        assert_eq!(spell(&code[1..]), "__device__ int f(); __device__ void k(int);");
    }
}
