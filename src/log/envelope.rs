//! Takes off what terminals, CI systems and Terragrunt put around a line of Terraform's output.

use memchr::{memchr, memrchr};

/// How far into a line a prefix may reach.
pub(super) const PREFIX_BYTES: usize = 300;

/// Copies a line without its colours, and without what a carriage return has overwritten.
pub(super) fn strip_escapes(line: &str, plain: &mut String) {
    plain.clear();
    let line = line.trim_end_matches('\r');
    let mut rest = memrchr(b'\r', line.as_bytes()).map_or(line, |last| &line[last + 1..]);
    // Colours come every few bytes, for which a plain scan is quicker than `memchr`.
    while let Some(start) = rest.bytes().position(|byte| matches!(byte, b'\x1b' | b'^')) {
        let (text, skipped) = match &rest.as_bytes()[start..] {
            [b'\x1b', b'[', sequence @ ..] => (start, 2 + sequence_length(sequence)),
            // `gh run view --log` spells the escape character out.
            [b'^', b'[', b'[', sequence @ ..] => (start, 3 + sequence_length(sequence)),
            _ => (start + 1, 0),
        };
        if text > 0 {
            plain.push_str(&rest[..text]);
        }
        rest = &rest[text + skipped..];
    }
    plain.push_str(rest);
}

/// The length of an escape sequence's parameters, with the letter that ends them.
fn sequence_length(bytes: &[u8]) -> usize {
    let parameters = bytes.iter().take_while(|it| matches!(it, b'0'..=b'9' | b';' | b'?')).count();
    parameters + usize::from(bytes.get(parameters).is_some_and(u8::is_ascii_alphabetic))
}

/// A line, and the Terragrunt unit that printed it.
pub(super) struct Opened<'a> {
    pub unit: Option<&'a str>,
    pub text: &'a str,
}

pub(super) fn open(line: &str) -> Opened<'_> {
    let mut text = without_job_and_step(line.trim_start_matches('\u{feff}'));
    while let Some(rest) = without_time(text) {
        text = without_gitlab_stream(rest);
    }
    let Some(rest) = text.strip_prefix("STDOUT ").or_else(|| text.strip_prefix("STDERR ")) else {
        return in_unit(text);
    };
    // `[unit] terraform: LINE`. There is a unit only with `--all`.
    let Opened { unit, text } = in_unit(rest);
    let text = text.split_once(':').map_or(text, |(_program, text)| text);
    Opened { unit, text: text.strip_prefix(' ').unwrap_or(text) }
}

/// Takes off `[unit] `, which is also how many scripts label the roots that they run.
fn in_unit(text: &str) -> Opened<'_> {
    match text.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        // A build tool labels the two streams with these.
        Some(("INFO" | "WARN" | "WARNING" | "ERROR", text)) => Opened { unit: None, text },
        Some((unit, text)) if unit.len() < PREFIX_BYTES => Opened { unit: Some(unit), text },
        _ => Opened { unit: None, text },
    }
}

/// `gh run view --log` puts these before the time, each with a tab.
fn without_job_and_step(line: &str) -> &str {
    let Some(end_of_job) = memchr(b'\t', line.as_bytes()) else { return line };
    let Some((_step, rest)) = line[end_of_job + 1..].split_once('\t') else { return line };
    let rest = rest.trim_start_matches('\u{feff}');
    if without_time(rest).is_some() { rest } else { line }
}

/// Takes off `2026-01-15T09:02:58.14Z `, `[2026-01-15T09:02:58Z] ` or `10:51:15.633 `.
fn without_time(line: &str) -> Option<&str> {
    let is_part = |byte: u8| byte.is_ascii_digit() || b":-+.TZ[]".contains(&byte);
    let (time, rest) = line.split_at(line.bytes().take_while(|&byte| is_part(byte)).count());
    if time.bytes().filter(|&byte| byte == b':').count() < 2 {
        return None;
    }
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') }
}

/// After its time, GitLab's runner names the stream: `01O `, `01E ` or, to continue a line, `01O+`.
fn without_gitlab_stream(line: &str) -> &str {
    match line.as_bytes() {
        [b'0'..=b'9', b'0'..=b'9', b'O' | b'E', b' ' | b'+', ..] => &line[4..],
        [b'0'..=b'9', b'0'..=b'9', b'O' | b'E'] => "",
        _ => line,
    }
}

/// The directory that a heading of an Atlantis comment names. The lines after it ran there.
pub(super) fn atlantis_directory(line: &str) -> Option<&str> {
    if !line.starts_with("### ") && !line.starts_with("Ran ") {
        return None;
    }
    let (_, rest) = line.split_once("dir: `")?;
    Some(rest.split_once("` workspace: `")?.0)
}
