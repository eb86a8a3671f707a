//! The formats that CI systems read: GitHub annotations, GitLab Code Quality and JUnit. An input
//! that could not be checked appears in each, so that none reads as clean.

use serde_json::json;

use super::{View, paragraphs, to_json};
use crate::level::Severity;
use crate::source::Location;
use crate::wording;
use crate::words::{printable, printable_lines};

/// <https://docs.github.com/actions/reference/workflows-and-actions/workflow-commands>
pub(super) fn github(view: &View) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(&printable(text)).replace(':', "%3A").replace(',', "%2C");
    let annotation = |level: &str, title: &str, location: &Option<Location>, text: &str| {
        let place = location.as_ref().map(|location| {
            let [(line, column), (end_line, end_column)] = location.bounds();
            // GitHub drops an annotation that has columns and several lines.
            let columns = if line == end_line {
                format!(",col={column},endColumn={end_column}")
            } else {
                String::new()
            };
            format!(
                ",file={},line={line},endLine={end_line}{columns}",
                property(&view.repository_path(&location.file.path))
            )
        });
        format!(
            "::{level} title={}{}::{}\n",
            property(&format!("tfsnag ({title})")),
            place.unwrap_or_default(),
            data(text)
        )
    };
    let findings = view.report.findings.iter().map(|finding| {
        let level =
            if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
        annotation(level, finding.rule.name(), &finding.location, &paragraphs(finding).join("\n"))
    });
    view.report
        .failures()
        .map(|gap| annotation("error", gap.kind.name(), &gap.location, &printable(&gap.message)))
        .chain(findings)
        .collect()
}

/// <https://docs.gitlab.com/ci/testing/code_quality/#code-quality-report-format>
pub(super) fn gitlab(view: &View) -> String {
    let issue = |name: &str,
                 text: String,
                 fingerprint: &str,
                 severity: &str,
                 path: String,
                 location: &Option<Location>| {
        let begin = location.as_ref().map_or(1, Location::line);
        json!({
            "check_name": name,
            "description": printable_lines(&text),
            "fingerprint": fingerprint,
            "severity": severity,
            "location": { "path": path, "lines": { "begin": begin } },
        })
    };
    let gaps = view.report.failures().map(|gap| {
        let path = gap
            .location
            .as_ref()
            .map_or_else(|| ".".to_owned(), |it| view.repository_path(&it.file.path));
        issue(
            gap.kind.name(),
            gap.message.clone(),
            &crate::finding::fingerprint(&view.describe(gap)),
            "blocker",
            path,
            &gap.location,
        )
    });
    let findings = view.report.findings.iter().map(|it| {
        let severity = match it.severity {
            Severity::Error => "critical",
            Severity::Warning => "major",
            Severity::Note => "info",
        };
        issue(
            it.rule.name(),
            wording::message_and_help(it),
            &it.fingerprint,
            severity,
            view.repository_file_of(it),
            &it.location,
        )
    });
    to_json(&gaps.chain(findings).collect::<Vec<_>>())
}

/// A finding below `--fail-on` is a test that passes, with the finding as its output.
pub(super) fn junit(view: &View) -> String {
    let escape = |text: &str| {
        let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let case = |class: &str, name: &str, content: String| {
        format!(
            "    <testcase classname=\"tfsnag.{}\" name=\"{}\">{content}</testcase>\n",
            escape(class),
            escape(name)
        )
    };
    let mut cases: Vec<String> = view
        .report
        .failures()
        .map(|gap| {
            case(
                gap.kind.name(),
                &view.describe(gap),
                format!("<error message=\"{}\"/>", escape(&gap.message)),
            )
        })
        .collect();
    let (errors, mut failed) = (cases.len(), 0);
    for finding in &view.report.findings {
        let text =
            paragraphs(finding).iter().map(|line| escape(line)).collect::<Vec<_>>().join("\n");
        let content = if view.fail_on.includes(finding.severity) {
            failed += 1;
            format!(
                "<failure type=\"{}\" message=\"{}\">{text}</failure>",
                finding.severity.name(),
                escape(&finding.message)
            )
        } else {
            format!("<system-out>{text}</system-out>")
        };
        cases.push(case(
            finding.rule.name(),
            &format!("{} at {}", finding.subject().address, view.place_of(finding)),
            content,
        ));
    }
    cases.extend(cases.is_empty().then(|| case("check", "no destroy hazard", String::new())));
    let counts = format!(
        "name=\"tfsnag\" tests=\"{}\" failures=\"{failed}\" errors=\"{errors}\"",
        cases.len()
    );
    let suite = format!("  <testsuite {counts}>\n{}  </testsuite>\n", cases.concat());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n{suite}</testsuites>\n"
    )
}
