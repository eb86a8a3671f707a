//! Explains an operation that a log leaves unresolved: its cause, whether to act or wait, and the
//! ways out. It needs only `rules/errors.toml`; the source and AWS add to it when they are at hand.

mod source;
mod table;

pub(crate) use source::add_source;
pub(crate) use table::{Row, meanings_of};

use self::table::TABLE;
use crate::finding::{Advice, Finding};
use crate::live::{Answer, Blocker, Probe, Probed, Target, Verdict};
use crate::log::Operation;
use crate::source::Location;
use crate::words::printable;

/// The way that `why` takes itself when it can ask AWS.
const FIND_HOLDER: &str = "find-holder";

#[derive(Clone, Debug)]
pub(crate) struct Diagnosis {
    pub operation: Operation,
    /// `None` for an error that is not known, and for a delete that may just be slow.
    pub row: Option<&'static Row>,
    pub verdict: Verdict,
    pub reason: String,
    pub ways: Vec<Advice>,
    /// What AWS can be asked about, to learn who holds it.
    pub target: Option<Target>,
    /// The same, to learn whether it still has contents or a user.
    pub probe: Option<Probe>,
    pub probed: Option<Probed>,
    /// The block that declares it.
    pub location: Option<Location>,
    /// The finding that foretold it.
    pub finding: Option<Finding>,
}

impl Diagnosis {
    pub fn of(operation: Operation) -> Self {
        let known = table::for_error(&operation);
        // An error with no code, such as a timeout or an interrupt, only ended the wait.
        let usual = match operation.code() {
            None => table::for_waiting(&operation),
            Some(_) => None,
        };
        let (verdict, reason) = match (known, usual) {
            (Some(row), _) => (row.verdict, row.cause.clone()),
            (None, Some(row)) => {
                let reason = "The provider retries this delete for as long as AWS refuses it.";
                (Verdict::Unknown, format!("{reason} The usual cause: {}", lower(&row.cause)))
            }
            (None, None) => (Verdict::Unknown, unexplained(&operation).into()),
        };
        let row = known.or(usual);
        // Who holds it is beside the point where a permission was missing, say.
        let is_about_holders =
            row.is_none_or(|row| row.rule.is_some() || row.ways.iter().any(|it| it == FIND_HOLDER));
        Self {
            ways: ways(&operation, row),
            target: if is_about_holders { Target::of_operation(&operation) } else { None },
            probe: if is_about_holders { Probe::of_operation(&operation) } else { None },
            probed: None,
            operation,
            row,
            verdict,
            reason,
            location: None,
            finding: None,
        }
    }

    pub fn rule(&self) -> Option<&'static str> {
        self.row?.rule.as_deref()
    }

    pub fn answer<'a>(&self, answers: &'a [Answer]) -> Option<&'a Answer> {
        let target = self.target.as_ref()?;
        answers.iter().find(|answer| answer.target.id == target.id)
    }

    /// Takes in the answer to its probe.
    pub fn settle(&mut self, probed: Probed) {
        match &probed {
            // Nothing is left to force or to free, so no way that loses data is offered.
            Ok(seen) if seen.is_clear() => {
                self.verdict = Verdict::Clear;
                self.ways = Vec::from_iter(advice("run-again", &self.operation, None));
            }
            Ok(_) => self.verdict = Verdict::Act,
            Err(_) => {}
        }
        self.probed = Some(probed);
    }

    /// Takes in what AWS says now.
    pub fn learn(&mut self, answers: &[Answer]) {
        let Some(answer) = self.answer(answers).filter(|it| it.has_news()) else { return };
        self.verdict = answer.verdict();
        let is_held = matches!(self.verdict, Verdict::Act | Verdict::Unknown);
        // No change to the configuration helps against a leftover, or against nothing.
        if is_held && answer.blockers.iter().any(Blocker::may_be_declared) {
            self.ways.retain(|way| way.kind != FIND_HOLDER);
        } else {
            self.ways.clear();
        }
        let first = advice(if is_held { "release" } else { "let-it-run" }, &self.operation, None);
        self.ways.splice(..0, first);
    }
}

fn unexplained(operation: &Operation) -> &'static str {
    match (&operation.error, operation.has_failed) {
        (Some(_), _) => "tfsnag does not know this error.",
        (None, true) => "The log ends before it gives the error.",
        (None, false) => {
            "The log has neither its end nor its error. Some deletes take a long time."
        }
    }
}

/// A sentence as the second half of another.
fn lower(sentence: &str) -> String {
    let mut characters = sentence.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}

fn ways(operation: &Operation, row: Option<&'static Row>) -> Vec<Advice> {
    let Some(row) = row else {
        let name = if operation.error.is_some() { "read-the-error" } else { "let-it-run" };
        return advice(name, operation, None).into_iter().collect();
    };
    let mut ways = Vec::new();
    if let (Some(look), Some(_)) = (&row.look, plain_id(operation)) {
        ways.push(Advice {
            kind: FIND_HOLDER,
            title: "See what is in the way.".into(),
            steps: vec![format!("Run `{}`.", command(look, operation))],
            ..Advice::default()
        });
    }
    ways.extend(row.ways.iter().filter_map(|name| advice(name, operation, Some(row))));
    ways
}

fn advice(name: &str, operation: &Operation, row: Option<&Row>) -> Option<Advice> {
    let (kind, template) = TABLE.ways.get_key_value(name)?;
    let address = operation.address.as_ref().map(ToString::to_string);
    let value = |name: &str| match name {
        "address" => Some(address.clone().unwrap_or_else(|| "the resource".into())),
        "quoted" => Some(quote(address.as_deref().unwrap_or("ADDRESS"))),
        "id" => Some(quote(plain_id(operation).unwrap_or("ID"))),
        "flag" => row?.flag.clone(),
        _ => None,
    };
    Some(Advice {
        kind,
        title: template.title.clone(),
        steps: template.steps.iter().map(|step| fill(step, value)).collect(),
        snippet: template.snippet.as_deref().map(|snippet| fill(snippet, value)),
        loses_data: template.loses_data,
        ..Advice::default()
    })
}

/// Fills in one pass, so that a value is never taken for a placeholder.
fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut parts = template.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => text += &(value + rest),
            None => text += &format!("{{{part}"),
        }
    }
    text
}

/// The id, unless the AWS CLI would take it for a flag or for a file to read.
fn plain_id(operation: &Operation) -> Option<&str> {
    operation.id.as_deref().filter(|id| !id.starts_with('-') && !id.contains("://"))
}

/// Words are split before they are filled and quoted, so the id cannot add one.
fn command(template: &str, operation: &Operation) -> String {
    let id = plain_id(operation).unwrap_or_default();
    let mut words: Vec<String> =
        template.split(' ').map(|word| quote(&word.replace("{id}", id))).collect();
    if let Some(region) = operation.region() {
        words.extend(["--region".to_owned(), quote(region)]);
    }
    words.join(" ")
}

fn quote(word: &str) -> String {
    shlex::try_quote(&printable(word)).map(Into::into).unwrap_or_default()
}

#[cfg(test)]
mod tests;
