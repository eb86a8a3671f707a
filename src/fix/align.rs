//! Aligns trailing comments as `terraform fmt` does: those of consecutive lines start one space
//! after the longest of the lines.

use unicode_segmentation::UnicodeSegmentation;

use crate::syntax;

pub(super) fn comments(text: &str) -> String {
    let starts: Vec<usize> = syntax::comments(text)
        .iter()
        .map(|span| span.start as usize)
        .filter(|&at| !text[at..].starts_with("/*"))
        .collect();
    let mut offset = 0;
    let split = |line| -> (&str, Option<&str>) {
        let line: &str = line;
        let start = offset;
        offset += line.len();
        let comment =
            starts.get(starts.partition_point(|&at| at < start)).filter(|&&at| at < offset);
        match comment.map(|at| line.split_at(at - start)) {
            Some((code, comment)) if !code.trim().is_empty() => (code.trim_end(), Some(comment)),
            _ => (line, None),
        }
    };
    let lines: Vec<(&str, Option<&str>)> = text.split_inclusive('\n').map(split).collect();
    let width = |code: &str| code.graphemes(true).count();
    let mut aligned = String::with_capacity(text.len());
    for run in lines.chunk_by(|a, b| a.1.is_some() && b.1.is_some()) {
        let column = run.iter().map(|(code, _)| width(code)).max().unwrap_or_default() + 1;
        for (code, comment) in run {
            aligned.push_str(code);
            aligned.extend(comment.map(|comment| " ".repeat(column - width(code)) + comment));
        }
    }
    aligned
}
