//! The edits that change how a block is replaced, or where its objects are.

use std::ops::Range;

use crate::finding::{MovedBlock, Prefix};
use crate::syntax::{Attribute, Block};

/// A block's text, followed by `moved` blocks.
pub(super) fn with_moves(block: &str, moves: &[MovedBlock], newline: &str) -> String {
    let added = moves.iter().map(|moved| format!("{newline}{newline}{}", moved.text(newline)));
    [block.to_owned()].into_iter().chain(added).collect()
}

/// A block's text with a prefix in place of its name. The `=` of the lines around it stay aligned,
/// as `terraform fmt` has them.
pub(super) fn with_prefix(block: &Block, text: &str, prefix: &Prefix) -> Option<String> {
    let within = |range: Range<usize>| {
        let origin = block.span.start as usize;
        range.start - origin..range.end - origin
    };
    let line_of = |offset: usize| text[..offset].matches('\n').count();
    let lines = |it: &Attribute| {
        let span = within(it.span.range());
        line_of(span.start)..=line_of(span.end)
    };
    let is_aligned_with = |upper: &Attribute, lower: &Attribute| {
        let (upper, lower) = (lines(upper), lines(lower));
        upper.start() == upper.end()
            && lower.start() == lower.end()
            && upper.end() + 1 == *lower.start()
    };
    let mut paragraphs = block.body.attributes.chunk_by(is_aligned_with);
    let paragraph = paragraphs.find(|all| all.iter().any(|it| it.name == prefix.replaces))?;
    let new_name = |it: &Attribute| {
        if it.name == prefix.replaces { prefix.argument.clone() } else { it.name.clone() }
    };
    let width = paragraph.iter().map(|it| new_name(it).len()).max()?;
    let mut new = text.to_owned();
    for attribute in paragraph.iter().rev() {
        let (span, value) = (within(attribute.span.range()), within(attribute.value_span.range()));
        let start = format!("{:width$} = ", new_name(attribute).as_str());
        if attribute.name == prefix.replaces {
            new.replace_range(span, &(start + &prefix.value));
        } else if text[span.start + attribute.name.len()..value.start].trim() == "=" {
            new.replace_range(span.start..value.start, &start);
        }
    }
    Some(new)
}
