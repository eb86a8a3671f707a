//! What can be learned from the text of one error: its AWS code, its verb and what it names.

use std::sync::LazyLock;

use regex::Regex;

use super::Verb;
use crate::address::Address;

/// This much of an error is kept. The code and the id come early.
pub(super) const TEXT_BYTES: usize = 4096;

static CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:(?:RequestID|HostID): [^ ]*,|api error) ([A-Z][A-Za-z0-9.]{2,80}):")
});
/// The SDK of older providers puts nothing in front of the code.
static BARE_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|: |\* )([A-Z]+[a-z]+[0-9]*(?:\.?[A-Z][A-Za-z0-9]{1,30}){1,8}): ")
});
static CALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"operation error ([A-Za-z0-9 ]+: [A-Za-z0-9]+),"));
static SUBJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^:(]*\(([^ ()]+)\)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap_or_else(|error| panic!("{error}"))
}

/// How the names of API calls and the first words of errors begin.
const VERBS: [(Verb, &[&str]); 3] = [
    (
        Verb::Delete,
        &["delet", "destroy", "detach", "terminat", "uninstall", "deregist", "drain", "empty"],
    ),
    (Verb::Create, &["creat"]),
    (Verb::Update, &["updat", "modif"]),
];

/// Words of an error, or of its call, that show it to be from a refresh or a data source.
const READS: [&str; 6] = ["reading", "listing", ": Get", ": Describe", ": List", ": Head"];

/// Errors of the run as a whole, or of a wrapper around it, in lower case.
const OF_THE_RUN: [&str; 9] = [
    "execution halted",
    "operation canceled",
    "state lock",
    "failed to save state",
    "failed to persist state",
    "exited with code",
    "completed with exit code",
    "error asking for approval",
    "saved plan is stale",
];

#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    /// The summary and the detail as one line in lower case. It may hold secrets.
    text: String,
    /// The letters and digits of the words that may say which type of resource it is about.
    pub(super) type_words: String,
    pub code: Option<String>,
    pub(super) verb: Option<Verb>,
    /// The id or name in `deleting EC2 Subnet (subnet-1)`.
    pub(super) subject: Option<String>,
    /// From `with ADDRESS,`, which no failed delete of the AWS provider has.
    pub(super) address: Option<Address>,
    /// It points at a line of source.
    pub(super) has_source: bool,
    pub(super) is_of_the_run: bool,
    pub(super) is_of_a_script: bool,
    is_of_a_read: bool,
}

impl Diagnostic {
    pub(super) fn new(summary: &str, detail: &str) -> Self {
        let is_of_a_script = summary.ends_with("provisioner error");
        // A script's output is no word of AWS's or of the provider's.
        let detail = if is_of_a_script { "" } else { detail };
        let mut text = String::new();
        for word in summary.split_whitespace().chain(detail.split_whitespace()) {
            if text.len() + word.len() > TEXT_BYTES {
                break;
            }
            text.push_str(word);
            text.push(' ');
        }
        let capture = |pattern: &Regex| Some(pattern.captures(&text)?[1].to_owned());
        let call = capture(&CALL).unwrap_or_default();
        let opening = opening(summary);
        let verb = verb_of(&opening).or_else(|| verb_of(&call.rsplit(' ').next()?.to_lowercase()));
        let is_from_old_sdk = call.is_empty() && (verb.is_some() || text.contains("status code: "));
        // S3 puts a host's id between the request's and the code.
        let after_ids = &text[text.find("HostID: ").unwrap_or_default()..];
        let code = match CODE.captures(after_ids).map(|found| found[1].to_owned()) {
            None if is_from_old_sdk => capture(&BARE_CODE),
            code => code,
        };
        let mut type_words = format!("{opening}{}", call.to_lowercase());
        type_words.retain(|character| character.is_ascii_alphanumeric());
        Self {
            subject: SUBJECT.captures(summary).map(|found| found[1].to_owned()),
            is_of_the_run: OF_THE_RUN.iter().any(|words| opening.contains(words)),
            is_of_a_read: READS.iter().any(|word| opening.contains(word) || call.contains(word)),
            text: text.to_lowercase(),
            type_words,
            code,
            verb,
            address: None,
            has_source: false,
            is_of_a_script,
        }
    }

    /// Whether the error has these words, in any case.
    pub fn says(&self, words: &str) -> bool {
        self.text.contains(&words.to_lowercase())
    }

    /// Whether it has this id or name, and not just as part of a longer one.
    pub(super) fn names(&self, id: &str) -> bool {
        let is_part = |it: char| it.is_alphanumeric() || matches!(it, '-' | '_');
        let id = id.to_lowercase();
        self.text.match_indices(&id).any(|(start, _)| {
            !self.text[..start].ends_with(is_part)
                && !self.text[start + id.len()..].starts_with(is_part)
        })
    }

    /// Whether the two say the same of two objects.
    pub(super) fn is_alike(&self, other: &Self) -> bool {
        (&self.type_words, &self.code) == (&other.type_words, &other.code)
    }

    /// Whether it shows by itself that an operation failed, in a log that lacks the operation.
    pub(super) fn is_of_an_operation(&self) -> bool {
        let has_object = self.subject.is_some() || self.code.is_some() || self.address.is_some();
        // There are more ways to write than VERBS lists, such as `putting` and `attaching`.
        let is_write = self.address.is_some() && self.code.is_some() && !self.is_of_a_read;
        self.is_of_a_script
            || is_write
            || (self.verb.is_some() && has_object && !self.is_of_the_run)
    }
}

/// The summary up to its first colon, in lower case and without what is in parentheses.
fn opening(summary: &str) -> String {
    let mut words = String::new();
    let mut depth = 0_usize;
    for character in summary.chars().take(TEXT_BYTES) {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ':' if depth == 0 => break,
            _ if depth == 0 => words.push(character.to_ascii_lowercase()),
            _ => {}
        }
    }
    words
}

/// The verb of `deleting X`, `error deleting X`, `waiting for X delete` or `deletesubnet`.
fn verb_of(opening: &str) -> Option<Verb> {
    let opening = opening.trim_start_matches("error ").trim();
    let word =
        if opening.starts_with("waiting for ") { opening.rsplit(' ').next()? } else { opening };
    let (verb, _) = VERBS.iter().find(|(_, stems)| stems.iter().any(|it| word.starts_with(it)))?;
    Some(*verb)
}
