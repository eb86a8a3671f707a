//! What was checked, what was hidden and what could not be seen, in a few lines.

use super::View;
use crate::level::Severity;
use crate::words::count;

pub(super) fn lines(view: &View) -> Vec<String> {
    let report = view.report;
    let summary = &report.summary;
    let nonzero = |parts: &[(usize, String)]| {
        parts.iter().filter(|part| part.0 > 0).map(|part| part.1.clone()).collect::<Vec<_>>()
    };
    let counted = |number, noun| (number, count(number, noun));

    let of = |severity: Severity| {
        counted(
            report.findings.iter().filter(|it| it.severity == severity).count(),
            severity.name(),
        )
    };
    let found = match nonzero(&[Severity::Error, Severity::Warning, Severity::Note].map(of)) {
        found if !found.is_empty() => format!("Found {}", found.join(", ")),
        _ if report.is_incomplete() => "The check is incomplete. Nothing found".to_owned(),
        _ => "Nothing found".to_owned(),
    };
    let inputs = nonzero(&[
        counted(summary.plans, "plan or state file"),
        counted(summary.files, "file"),
        counted(summary.roots.min(summary.files), "root"),
    ]);
    let inputs =
        if inputs.is_empty() { String::new() } else { format!(" ({})", inputs.join(", ")) };
    let mut lines = vec![format!("{found} in {}{inputs}.", count(summary.resources, "resource"))];

    let fixable = report.findings.iter().filter(|it| summary.plans == 0 && !it.remedies.is_empty());
    let (risky, safe): (Vec<_>, Vec<_>) =
        fixable.partition(|it| it.remedies.iter().any(|remedy| remedy.caution.is_some()));
    let fixes = nonzero(&[
        (summary.fixed, format!("{} fixed", summary.fixed)),
        (safe.len(), format!("{} fixable with --fix", safe.len())),
        (risky.len(), format!("{} fixable with --fix --unsafe-fixes", risky.len())),
    ]);
    lines.extend((!fixes.is_empty()).then(|| format!("{}.", fixes.join(", "))));
    let hidden = nonzero(&[
        (summary.hidden, format!("{} less sure (--min-confidence possible)", summary.hidden)),
        (summary.suppressed, format!("{} suppressed", summary.suppressed)),
        (summary.in_base, format!("{} that the base has too", summary.in_base)),
        (summary.baselined, format!("{} in the baseline", summary.baselined)),
    ]);
    lines.extend((!hidden.is_empty()).then(|| format!("Hidden: {}.", hidden.join(", "))));

    if view.all_gaps {
        lines.extend(
            report
                .gaps
                .iter()
                .map(|gap| format!("gap[{}] {}", gap.kind.name(), view.describe(gap))),
        );
    } else if let [only] = &report.gaps[..] {
        lines.push(format!("Not seen: {}.", view.describe(only)));
    } else if !report.gaps.is_empty() {
        let kinds = report.gaps.chunk_by(|a, b| a.kind == b.kind);
        let kinds: Vec<String> = kinds.map(|gaps| gaps[0].kind.tally(gaps.len())).collect();
        lines.push(format!("Not seen: {} (--show-gaps).", kinds.join(", ")));
    }
    lines
}
