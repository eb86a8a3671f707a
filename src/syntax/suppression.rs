//! Reads `tfsnag:ignore` comments. Which block one covers is decided in `config`.

use crate::source::{Name, Span};

pub(super) const MARKER: &str = "tfsnag:ignore";

#[derive(Clone, Debug)]
pub(crate) struct Suppression {
    pub rules: Vec<Name>,
    pub whole_file: bool,
    pub span: Span,
}

impl Suppression {
    pub(super) fn read_all(text: &str, comments: Vec<Span>) -> Vec<Self> {
        comments.into_iter().filter_map(|span| Self::read(text, span)).collect()
    }

    pub(super) fn read(text: &str, span: Span) -> Option<Self> {
        let comment = text.get(span.range())?.trim_end();
        let content =
            comment.trim_start_matches(['#', '/', '*', '"']).trim_end_matches(['*', '/', '"']);
        let rest = content.trim_start().strip_prefix(MARKER)?;
        let (whole_file, rest) =
            rest.strip_prefix("-file").map_or((false, rest), |rest| (true, rest));
        if !rest.is_empty() && !rest.starts_with(char::is_whitespace) {
            return None;
        }
        // The list goes on for as long as commas join it. The reason follows.
        let mut rules = Vec::new();
        for item in rest.split(',') {
            let mut words = item.split_whitespace();
            rules.extend(words.next().map(|rule| Name::from(rule.trim_end_matches(':'))));
            if words.next().is_some() {
                break;
            }
        }
        let start = span.start as usize;
        Some(Self { rules, whole_file, span: Span::new(start..start + comment.len()) })
    }
}
