//! `check --fix` and `check --diff`.

use similar::TextDiff;

use super::arguments::Check;
use super::terminal::{Terminal, say};
use crate::analysis::Report;
use crate::finding::Finding;
use crate::fix::{self, Fix, Outcome, Texts};
use crate::gap::{Gap, GapKind};
use crate::report::Baseline;
use crate::words::{is_unprintable, printable};
use crate::workspace::{self, Disk};

/// The report of what is on disk afterwards, and the patch if that is all that was asked for.
pub(super) fn run(
    terminal: &Terminal,
    arguments: &Check,
    baseline: Option<&Baseline>,
    check: impl Fn(&Disk) -> Report,
) -> (Report, Option<String>) {
    let known = baseline.map(Baseline::fingerprints).unwrap_or_default();
    let is_wanted = |finding: &Finding, fix: &Fix| {
        (arguments.unsafe_fixes || fix.caution.is_none())
            && !known.contains(finding.fingerprint.as_str())
    };
    let with = |texts: &Texts| check(&Disk { overlay: texts.clone().into_iter().collect() });
    let first = with(&Texts::new());
    let found = first.findings.len();
    let outcome = fix::cure(&first, is_wanted, with);
    if arguments.diff {
        outcome.applied.iter().for_each(|(finding, fix)| announce("Would fix", finding, fix));
        return (without_rejected(first, &outcome), Some(patch(terminal, &outcome)));
    }

    let mut refused = Vec::new();
    for (path, text) in &outcome.after {
        let written = workspace::rewrite(path, &outcome.before[path], text);
        refused.extend(
            written
                .err()
                .map(|error| (path, format!("cannot fix {}: {error}", terminal.name(path)))),
        );
    }
    let is_written = |fix: &Fix| {
        fix.splices
            .iter()
            .all(|splice| refused.iter().all(|(path, _)| **path != splice.location.file.path))
    };
    outcome
        .applied
        .iter()
        .filter(|(_, fix)| is_written(fix))
        .for_each(|(finding, fix)| announce("Fixed", finding, fix));
    let last = if outcome.after.is_empty() { first } else { with(&Texts::new()) };
    let mut report = without_rejected(last, &outcome);
    report.summary.fixed = found.saturating_sub(report.findings.len());
    report.gaps.extend(
        refused.into_iter().map(|(_, message)| Gap::new(GapKind::UnreadableInput, message)),
    );
    Gap::tidy(&mut report.gaps);
    (report, None)
}

/// Says which fixes were tried in vain, and no longer offers them.
fn without_rejected(mut report: Report, outcome: &Outcome) -> Report {
    for finding in
        report.findings.iter_mut().filter(|it| outcome.rejected.contains(&it.fingerprint))
    {
        finding.remedies.clear();
        say(&format!(
            "Cannot fix {} on {}: the edit would leave the finding, or bring another or a cycle.",
            finding.rule, finding.resources[0].address
        ));
    }
    report
}

fn announce(verb: &str, finding: &Finding, fix: &Fix) {
    let caution =
        fix.caution.as_ref().map(|caution| format!(" Unsafe: {caution}.")).unwrap_or_default();
    say(&format!(
        "{verb} {} on {}: {}.{caution}",
        finding.rule, finding.resources[0].address, fix.title
    ));
}

fn patch(terminal: &Terminal, outcome: &Outcome) -> String {
    let of_file = |(path, after): (&std::path::PathBuf, &String)| {
        // The patch must match the bytes on disk.
        let mark = workspace::byte_order_mark(path, &outcome.before[path]).unwrap_or_default();
        let (before, after, name) = (
            format!("{mark}{}", outcome.before[path]),
            format!("{mark}{after}"),
            printable(&terminal.name(path)),
        );
        TextDiff::from_lines(&before, &after)
            .unified_diff()
            .header(&format!("a/{name}"), &format!("b/{name}"))
            .to_string()
    };
    let patch: String = outcome.after.iter().map(of_file).collect();
    let is_shown = std::io::IsTerminal::is_terminal(&std::io::stdout());
    patch.replace(
        |character| is_shown && is_unprintable(character) && !matches!(character, '\n' | '\t'),
        "",
    )
}
