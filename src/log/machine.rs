//! Lines of JSON: Terraform's `-json` output, and the logs of Terragrunt and Atlantis.

use std::time::Duration;

use serde::Deserialize;

use super::{Diagnostic, Event, Stage, Step, Verb};

/// The fields that are read, of all three formats.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// Terraform's and OpenTofu's `terraform.ui` or `tofu.ui`.
    #[serde(rename = "@module")]
    module: String,
    #[serde(rename = "type")]
    kind: String,
    hook: Hook,
    changes: Changes,
    diagnostic: Said,

    /// Terragrunt's and Atlantis's, which may hold several of Terraform's lines.
    pub msg: Option<String>,
    pub level: String,
    #[serde(rename = "working-dir")]
    pub unit: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    resource: Resource,
    action: String,
    id_value: Option<String>,
    elapsed_seconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    addr: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Changes {
    operation: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<serde::de::IgnoredAny>,
}

impl Record {
    pub fn event(&self) -> Option<Event<'_>> {
        if !self.module.ends_with(".ui") {
            return None;
        }
        let Hook { resource, id_value, elapsed_seconds, .. } = &self.hook;
        Some(match self.kind.as_str() {
            "apply_start" => self.step(Stage::Started),
            "apply_progress" => {
                self.step(Stage::Waiting(Duration::from_secs(*elapsed_seconds as u64)))
            }
            "apply_complete" => self.step(Stage::Complete),
            "apply_errored" => self.step(Stage::Errored),
            "refresh_start" => {
                Event::Refreshed { address: &resource.addr, id: id_value.as_deref() }
            }
            "version" => Event::Planning,
            "change_summary" if self.changes.operation == "plan" => Event::Planning,
            "change_summary" => Event::Succeeded,
            "diagnostic" if self.diagnostic.severity == "error" => Event::Error(self.error()),
            _ => Event::Other,
        })
    }

    fn step(&self, stage: Stage) -> Event<'_> {
        let verb = match self.hook.action.as_str() {
            "create" => Verb::Create,
            "update" => Verb::Update,
            "delete" => Verb::Delete,
            _ => return Event::Other,
        };
        let Hook { resource, id_value, .. } = &self.hook;
        Event::Step(Step { address: &resource.addr, verb, stage, id: id_value.as_deref() })
    }

    fn error(&self) -> Diagnostic {
        let Said { summary, detail, address, range, .. } = &self.diagnostic;
        let mut error = Diagnostic::new(summary, detail);
        error.address = address.as_deref().and_then(|address| address.parse().ok());
        error.has_source = range.is_some();
        error
    }
}
