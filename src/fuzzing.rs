//! What the targets in `fuzz/` call. None may panic, whatever its input. Only a fuzzer's build has
//! this module, and the tests, which keep it compiling.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::analysis::{Analysis, PlanInput, Report, entry_points};
use crate::level::FailOn;
use crate::log::{Ledger, Operation, Reader};
use crate::plan::Plan;
use crate::report::{Format, View};
use crate::testing::{MemoryFiles, ROOT, with_diff};

/// Checks a repository and an edit of it, written as [`with_diff`] takes them. The names of its
/// files choose between Terraform, JSON, variables and Terragrunt.
pub fn source(diff: &str) {
    let files = MemoryFiles::split(diff);
    let mut dirs: Vec<PathBuf> =
        files.0.keys().filter_map(|it| Some(it.parent()?.into())).collect();
    dirs.sort();
    dirs.dedup();
    with_diff(diff, |analysis| {
        let roots = entry_points(analysis.loader, analysis.project, &dirs);
        let found = analysis.check_links(&roots, &roots).join(analysis.check_roots(&roots));
        render(analysis, &analysis.add_holders_of_edits(found, || roots.clone()).finish(analysis));
    });
}

/// Checks a text as a plan, and as a state.
pub fn plan(text: &str) {
    for plan in [Plan::read(text), Plan::read_state(text)].into_iter().flatten() {
        let input = PlanInput { plan: &plan, name: "plan.json", source: None, nearby: &[] };
        MemoryFiles::default().with(|analysis| {
            render(analysis, &analysis.check_plan(&input, None).finish(analysis));
        });
    }
}

/// Reads a log, which must come out the same wherever its bytes are cut.
pub fn log(bytes: &[u8]) {
    assert_eq!(read_in_pieces(bytes, usize::MAX), read_in_pieces(bytes, 1 + bytes.len() % 61));
}

fn read_in_pieces(bytes: &[u8], size: usize) -> String {
    let (mut reader, mut ledger) = (Reader::default(), Ledger::default());
    for piece in bytes.chunks(size) {
        reader.feed(piece, &mut ledger);
    }
    let pending = ledger.pending();
    reader.finish(&mut ledger);
    let outcome = ledger.finish();
    // A code is printed, so it must not carry any other text of the log.
    for code in outcome.unresolved.iter().filter_map(Operation::code) {
        assert!(code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.'));
    }
    format!("{pending:?} {outcome:?}")
}

fn render(analysis: &Analysis, report: &Report) {
    let view = View {
        report,
        selection: analysis.selection,
        cwd: Path::new(ROOT),
        repository: Path::new(ROOT),
        color: false,
        fail_on: FailOn::Note,
        all_gaps: true,
        open_notes: &[],
    };
    for &format in Format::value_variants() {
        assert!(!view.render(format).contains('\x1b'), "{format:?} passes an escape on");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_target_takes_a_sample() {
        super::source(
            &include_str!("../fixtures/edit/main.tf").replace("  description", "+ description"),
        );
        super::plan(include_str!("../fixtures/plans/modules-sg-rename/plan.json"));
        super::log(include_bytes!("../fixtures/logs/several-errors.log"));
    }
}
