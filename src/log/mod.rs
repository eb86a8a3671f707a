//! Reads what Terraform, OpenTofu and Terragrunt print, and tells which operations are unresolved.
//!
//! A [`Reader`] turns one stream into events, and a [`Ledger`] folds them. `why` feeds a whole log,
//! and `run` the same bytes as they arrive. Nothing here knows AWS's resource types or the network.
//!
//! A log can hold secrets. Only addresses, ids and error codes leave this module as text.

mod diagnostic;
mod envelope;
mod join;
mod ledger;
mod machine;
mod progress;
mod reader;

pub(crate) use diagnostic::Diagnostic;
pub(crate) use ledger::Ledger;
pub(crate) use reader::Reader;

use std::time::Duration;

use crate::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verb {
    Create,
    Update,
    Delete,
}

/// One thing that a log says.
#[derive(Debug)]
enum Event<'a> {
    Step(Step<'a>),
    /// A plan is being made, so any earlier run has ended.
    Planning,
    Refreshed {
        address: &'a str,
        id: Option<&'a str>,
    },
    /// The ARN of something that a plan deletes or replaces.
    Arn(&'a str),
    Error(Diagnostic),
    /// A run ended without an error.
    Succeeded,
    /// The line is Terraform's, and says nothing more.
    Other,
}

#[derive(Debug)]
struct Step<'a> {
    address: &'a str,
    verb: Verb,
    stage: Stage,
    id: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Started,
    Waiting(Duration),
    Complete,
    /// Only `-json` says this before the run ends.
    Errored,
}

/// A create, an update or a delete that has not completed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Operation {
    /// The Terragrunt unit or Atlantis directory that it ran in.
    pub unit: Option<String>,
    /// `None` if the log has only its error.
    pub address: Option<Address>,
    pub verb: Option<Verb>,
    pub id: Option<String>,
    /// Its ARN, if the log's plan shows that. It gives the region and the account.
    pub arn: Option<String>,
    /// How long it had waited when the log last said so.
    pub elapsed: Duration,
    pub has_failed: bool,
    pub error: Option<Diagnostic>,
}

impl Operation {
    pub fn code(&self) -> Option<&str> {
        self.error.as_ref()?.code.as_deref()
    }

    pub fn region(&self) -> Option<&str> {
        self.arn_field(3)
    }

    pub fn account(&self) -> Option<&str> {
        self.arn_field(4)
    }

    /// Many ids are ARNs themselves. CI may have masked a field.
    fn arn_field(&self, index: usize) -> Option<&str> {
        let arn = self.arn.as_ref().or(self.id.as_ref()).filter(|it| it.starts_with("arn:"))?;
        arn.split(':').nth(index).filter(|field| !field.is_empty() && !field.contains('*'))
    }

    pub fn type_name(&self) -> Option<&str> {
        Some(&self.address.as_ref()?.resource.type_name)
    }
}

/// What a log leaves at its end.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// Whether anything in the text was Terraform's output.
    pub is_log: bool,
    /// It passed [`crate::limits::LOG_OPERATIONS`] or [`crate::limits::LOG_ERRORS`].
    pub is_over_limit: bool,
    /// What failed, and the deletes that neither completed nor failed, in the order they began.
    pub unresolved: Vec<Operation>,
    /// The creates and updates that were still running.
    pub unfinished_writes: usize,
    /// The errors that belong to no operation, such as a failed validation, each as its AWS code.
    pub other_errors: Vec<Option<String>>,
}

impl Outcome {
    /// Past a limit the rest of a log is not read, and it may have resolved anything.
    pub fn check_limits(&self) -> Result<(), String> {
        if !self.is_over_limit {
            return Ok(());
        }
        Err(format!(
            "the log has more than {} errors or {} unresolved operations, which is the limit",
            crate::limits::LOG_ERRORS,
            crate::limits::LOG_OPERATIONS
        ))
    }
}

/// Reads a whole log.
pub(crate) fn read(text: &str) -> Outcome {
    let (mut reader, mut ledger) = (Reader::default(), Ledger::default());
    reader.feed(text.as_bytes(), &mut ledger);
    reader.finish(&mut ledger);
    ledger.finish()
}

#[cfg(test)]
mod tests;
