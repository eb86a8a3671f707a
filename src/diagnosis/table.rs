//! The rows of `rules/errors.toml`, and which of them explains an operation.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::live::Verdict;
use crate::log::{Diagnostic, Operation, Verb};

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/errors.toml"))
        .unwrap_or_else(|error| panic!("rules/errors.toml: {error}"))
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    pub errors: Vec<Row>,
    pub ways: BTreeMap<String, Template>,
}

/// The file's header says what each field means.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Row {
    verb: Option<Verb>,
    #[serde(default)]
    codes: Vec<String>,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    pub types: Vec<String>,
    #[serde(default)]
    nouns: Vec<String>,
    #[serde(default)]
    waits: bool,
    pub rule: Option<String>,
    #[serde(default)]
    also: Vec<String>,
    #[serde(default)]
    pub(super) verdict: Verdict,
    pub cause: String,
    pub(super) look: Option<String>,
    pub(super) flag: Option<String>,
    pub(super) ways: Vec<String>,
    pub prevent: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    pub title: String,
    pub steps: Vec<String>,
    pub snippet: Option<String>,
    #[serde(default)]
    pub loses_data: bool,
}

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new_case_insensitive(pattern).matches(text))
}

impl Row {
    /// The rules whose findings can foretell this error, its own first.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rule.iter().chain(&self.also).map(String::as_str)
    }

    fn explains(&self, operation: &Operation, error: &Diagnostic) -> bool {
        let says_any = |all: &[String]| all.iter().any(|words| error.says(words));
        let has_verb = self.verb.is_none() || operation.verb.is_none_or(|it| self.verb == Some(it));
        let has_code = any_matches(&self.codes, operation.code().unwrap_or_default());
        let has_type = match operation.type_name() {
            Some(name) => any_matches(&self.types, name),
            None => says_any(&self.nouns),
        };
        has_verb
            && (self.codes.is_empty() || has_code)
            && (self.says.is_empty() || says_any(&self.says))
            && (self.types.is_empty() || has_type)
    }
}

/// The row for an operation's error.
pub(super) fn for_error(operation: &Operation) -> Option<&'static Row> {
    let error = operation.error.as_ref()?;
    TABLE.errors.iter().find(|row| row.explains(operation, error))
}

/// The row for what usually keeps a delete of this type waiting.
pub(super) fn for_waiting(operation: &Operation) -> Option<&'static Row> {
    let name = operation.type_name()?;
    if operation.verb != Some(Verb::Delete) {
        return None;
    }
    TABLE.errors.iter().find(|row| row.waits && any_matches(&row.types, name))
}

/// Everything that an AWS error code can mean.
pub(crate) fn meanings_of(code: &str) -> Vec<&'static Row> {
    // A rule's name, such as `subnet-in-use`, is no code, however it is misspelt.
    if code.contains('-') {
        return Vec::new();
    }
    // A row that needs certain words as well says little about a code that it has only by `*`.
    let is_meant = |row: &&Row| {
        let is_listed = row.codes.iter().any(|listed| listed.eq_ignore_ascii_case(code));
        is_listed || (row.says.is_empty() && any_matches(&row.codes, code))
    };
    TABLE.errors.iter().filter(is_meant).collect()
}
