//! The JSON report. `docs/output.md` describes it; no field may go or change its meaning.

use serde::Serialize;

use super::{SCHEMA_VERSION, View, to_json};
use crate::analysis::Summary;
use crate::catalog::RuleId;
use crate::finding::{self, Advice, Question, Verification};
use crate::fix;
use crate::level::{Confidence, Severity};
use crate::source;
use crate::wording;

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    findings: Vec<Finding<'a>>,
    gaps: Vec<Gap<'a>>,
    summary: &'a Summary,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: RuleId,
    severity: Severity,
    confidence: Confidence,
    triggered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stops: Option<Question>,
    message: &'a str,
    help: String,
    ways: &'a [Advice],
    fingerprint: &'a str,
    resources: Vec<Resource<'a>>,
    location: Option<Location>,
    related: Vec<Related<'a>>,
    fix: Option<Fix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    live: Option<&'a Verification>,
}

#[derive(Serialize)]
struct Resource<'a> {
    root: String,
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<&'a str>,
}

#[derive(Serialize)]
struct Location {
    path: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    address: &'a str,
    message: &'a str,
    location: Option<Location>,
}

#[derive(Serialize)]
struct Fix {
    message: String,
    safe: bool,
    caution: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Serialize)]
struct Edit {
    location: Location,
    content: String,
}

#[derive(Serialize)]
struct Gap<'a> {
    kind: &'static str,
    message: &'a str,
    location: Option<Location>,
}

pub(super) fn render(view: &View) -> String {
    let report = view.report;
    let gaps = report.gaps.iter().map(|gap| Gap {
        kind: gap.kind.name(),
        message: &gap.message,
        location: gap.location.as_ref().map(|it| location(view, it)),
    });
    let findings = report.findings.iter().map(|it| finding(view, it));
    to_json(&Document {
        schema_version: SCHEMA_VERSION,
        findings: findings.collect(),
        gaps: gaps.collect(),
        summary: &report.summary,
    })
}

fn location(view: &View, location: &source::Location) -> Location {
    let [(line, column), (end_line, end_column)] = location.bounds();
    Location { path: view.path(&location.file.path), line, column, end_line, end_column }
}

fn finding<'a>(view: &View, finding: &'a finding::Finding) -> Finding<'a> {
    let place = |it: &Option<source::Location>| it.as_ref().map(|it| location(view, it));
    let edit = |splice: fix::Splice| Edit {
        location: location(view, &splice.location),
        content: splice.text,
    };
    let fix = |fix: fix::Fix| Fix {
        message: fix.title,
        safe: fix.caution.is_none(),
        caution: fix.caution,
        edits: fix.splices.into_iter().map(edit).collect(),
    };
    Finding {
        rule: finding.rule,
        severity: finding.severity,
        confidence: finding.confidence,
        triggered: finding.is_triggered,
        stops: finding.question,
        message: &finding.message,
        help: wording::help(finding),
        ways: &finding.ways,
        fingerprint: &finding.fingerprint,
        resources: finding
            .resources
            .iter()
            .map(|it| Resource {
                root: view.path(&it.root),
                address: &it.address,
                input: it.input.as_deref(),
            })
            .collect(),
        location: place(&finding.location),
        related: finding
            .related
            .iter()
            .map(|it| Related {
                root: it.root.as_ref().map(|root| view.path(root)),
                address: &it.address,
                message: &it.message,
                location: place(&it.location),
            })
            .collect(),
        fix: fix::Fix::of(finding).map(fix),
        live: finding.live.as_ref(),
    }
}
