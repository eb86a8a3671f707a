//! What `--base` and `--new-only` add to a command.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::analysis::{Analysis, Project, Report};
use crate::workspace::Base;

/// The base that `--base` names, for the repository that `start` is in.
pub(super) fn open_base(
    project: &Project,
    start: &Path,
    wanted: Option<&str>,
) -> Result<Option<Base>, String> {
    wanted.map(|wanted| Base::open(start, wanted, project.settings.base.as_deref())).transpose()
}

/// Hides the findings that the base has too. What the edit runs into is never one of them.
pub(super) fn keep_new(report: &mut Report, analysis: &Analysis) {
    let Some(base) = analysis.of_base() else { return };
    if report.findings.iter().all(|finding| finding.is_triggered) {
        return;
    }
    let known = base.check_roots(&report.roots).finish(&base).findings;
    let known: FxHashSet<&str> = known.iter().map(|it| it.fingerprint.as_str()).collect();
    let all = report.findings.len();
    report.findings.retain(|finding| !known.contains(finding.fingerprint.as_str()));
    report.summary.in_base = all - report.findings.len();
}
