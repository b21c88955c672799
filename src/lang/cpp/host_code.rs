//! Turns CUDA into C++ that any compiler can check for errors.

use crate::lang::{Kind, Token};

/// These say where code runs or where data lives, and mean nothing for whether the code is valid.
const MARKS: [&str; 6] =
    ["__global__", "__device__", "__host__", "__constant__", "__managed__", "__grid_constant__"];

/// Blanks out CUDA's own syntax, so that a kernel becomes a function and its launch a call.
///
/// Every token keeps its position, so that an error in the result points to the same tokens of the original.
pub fn as_host_code(tokens: &[Token]) -> Vec<Token> {
    let mut host = tokens.to_vec();
    for (position, token) in tokens.iter().enumerate() {
        match token.text.as_str() {
            // Shared memory is set by other threads, so it must not look like an unset local variable.
            "__shared__" if !has_storage_class(tokens, position) => {
                host[position] = token.with_text("static")
            }
            "__shared__" => blank(&mut host[position]),
            "__noinline__" if position == 0 || !matches!(&*tokens[position - 1].text, "(" | ",") => {
                blank(&mut host[position]);
            }
            "<<<" => {
                for token in &mut host[position..end_of_launch(tokens, position)] {
                    blank(token);
                }
            }
            word if MARKS.contains(&word) => blank(&mut host[position]),
            _ => {}
        }
    }
    host
}

fn blank(token: &mut Token) {
    *token = Token { kind: Kind::Name, ..token.with_text(" ") };
}

/// Whether the declaration around a position says `static` or `extern` already.
fn has_storage_class(tokens: &[Token], position: usize) -> bool {
    let is_inside = |token: &&Token| !matches!(&*token.text, ";" | "{" | "}");
    let before = tokens[..position].iter().rev().take_while(is_inside);
    let after = tokens[position..].iter().take_while(is_inside);
    before.chain(after).any(|token| matches!(&*token.text, "static" | "extern"))
}

/// The position after the `>>>` that belongs to the `<<<` at `start`. The lexer may have split that into parts.
fn end_of_launch(tokens: &[Token], start: usize) -> usize {
    let mut closers = 0;
    for (position, token) in tokens.iter().enumerate().skip(start) {
        match token.text.as_str() {
            "(" if closers >= 3 => return position,
            ";" => break,
            ">" | ">>" | ">>>" => closers += token.text.len(),
            _ => closers = 0,
        }
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[track_caller]
    fn check(cuda: &str, host: &str) {
        let original = tokens(cuda);
        let converted = as_host_code(&original);
        assert_eq!(converted.len(), original.len());
        assert_eq!(spell(&converted).replace(' ', ""), host.replace(' ', ""));
    }

    #[test]
    fn a_kernel_becomes_a_function_and_its_launch_a_call() {
        check(
            "__global__ void k(int); void f() { k<<<g(1), n<2>>>>(3); }",
            "void k(int); void f() { k(3); }",
        );
    }

    #[test]
    fn shared_memory_becomes_static_once() {
        check(
            "{ __shared__ int a; extern __shared__ int b[]; __shared__ static int c; }",
            "{ static int a; extern int b[]; static int c; }",
        );
    }

    #[test]
    fn noinline_goes_as_a_keyword_and_stays_as_an_attribute() {
        check(
            "__noinline__ void f(); __attribute__((__noinline__)) void g();",
            "void f(); __attribute__((__noinline__)) void g();",
        );
    }
}
