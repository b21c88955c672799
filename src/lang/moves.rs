//! Recognises the tokens that an edit has moved, as when it inlines a call. Each has a new identity afterwards.

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::{Kind, Token, TokenId, Zone};

/// Bounds the work for a word that has been removed in many places.
const MAX_CANDIDATES: usize = 32;
/// This many tokens are compared on each side of a word.
const NEIGHBOURS: usize = 4;

/// A token that was removed, and the new token that stands for it.
pub struct Move {
    pub from: TokenId,
    pub to: TokenId,
}

/// Pairs each of the user's words in `after` that is not known with a known one that has left `before`.
pub fn moved_tokens(before: &[Token], after: &[Token], is_known: &dyn Fn(&Token) -> bool) -> Vec<Move> {
    let is_own_word = |token: &&Token| token.zone == Zone::Own && token.kind != Kind::Punctuation;
    let staying: FxHashSet<TokenId> = after.iter().filter(is_own_word).map(|token| token.id).collect();
    let mut removed = FxHashMap::<Ustr, Vec<usize>>::default();
    for (at, token) in before.iter().enumerate() {
        if is_own_word(&token) && !staying.contains(&token.id) && is_known(token) {
            removed.entry(token.text).or_default().push(at);
        }
    }

    let mut moves = Vec::new();
    // Moved text keeps its order, so of equally good matches the one nearest to the last match is taken.
    let mut last_match = 0;
    for (new, token) in after.iter().enumerate() {
        if !is_own_word(&token) || is_known(token) {
            continue;
        }
        let Some(candidates) = removed.get(&token.text) else { continue };
        let merit = |&old: &usize| {
            (equal_neighbours(before, old, after, new), std::cmp::Reverse(old.abs_diff(last_match)))
        };
        let Some(old) = candidates.iter().copied().take(MAX_CANDIDATES).max_by_key(merit) else { continue };
        // Passes also make up keywords and numbers, so one of those must have brought its neighbours along.
        let is_distinctive = matches!(token.kind, Kind::Name | Kind::Quoted | Kind::Directive);
        if is_distinctive || equal_neighbours(before, old, after, new) >= 2 {
            moves.push(Move { from: before[old].id, to: token.id });
            last_match = old;
        }
    }
    moves
}

/// How many tokens next to two positions are spelled alike, counted outwards up to the first difference.
pub fn equal_neighbours(one: &[Token], in_one: usize, other: &[Token], in_other: usize) -> usize {
    let are_alike = |(first, second): &(&Token, &Token)| first.text == second.text;
    let leftwards = one[..in_one].iter().rev().zip(other[..in_other].iter().rev());
    let rightwards = one[in_one + 1..].iter().zip(&other[in_other + 1..]);
    leftwards.take(NEIGHBOURS).take_while(are_alike).count()
        + rightwards.take(NEIGHBOURS).take_while(are_alike).count()
}
