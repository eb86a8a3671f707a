//! Quick fixes, fix-all and "suppress here". Each fix is tried before it is offered.

use std::collections::HashMap;

use gen_lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, Uri, WorkspaceEdit};
use similar::{DiffTag, TextDiff};

use super::checked::Checked;
use super::diagnostics;
use super::session::Session;
use crate::catalog::RuleId;
use crate::finding::Finding;
use crate::fix::{self, Fix, Texts};
use crate::source::{Location, SourceFile, Span};
use crate::syntax::{self, Dialect};

pub(super) const FIX_ALL: &str = "source.fixAll.tfsnag";

type Edits = HashMap<Uri, Vec<TextEdit>>;

pub(super) fn answer(session: &mut Session, params: &CodeActionParams) -> Vec<CodeAction> {
    session.refresh();
    let session = &*session;
    let Some(document) =
        session.documents.get(&params.text_document.uri).filter(|it| it.error.is_none())
    else {
        return Vec::new();
    };
    let only: Option<Vec<&str>> = params
        .context
        .only
        .as_ref()
        .map(|kinds| kinds.iter().map(CodeActionKind::as_str).collect());
    let is_asked_for = |kind: &str| {
        only.as_ref().map(|kinds| {
            kinds.iter().any(|asked| format!("{kind}.").starts_with(&format!("{asked}.")))
        })
    };
    let is_here = |finding: &Finding| {
        finding.location.as_ref().is_some_and(|it| it.file.path == document.file.path)
    };
    let is_selected = |finding: &&Finding| {
        let range = finding
            .location
            .as_ref()
            .filter(|_| is_here(finding))
            .map(|it| session.documents.range(it));
        range.is_some_and(|range| {
            range.start.line <= params.range.end.line && params.range.start.line <= range.end.line
        })
    };
    let mut actions = Vec::new();
    for checked in &session.checked {
        let selected: Vec<&Finding> = checked.report.findings.iter().filter(is_selected).collect();
        for finding in selected.iter().filter(|_| is_asked_for("quickfix") != Some(false)) {
            let diagnostics =
                Some(diagnostics::of_finding(&session.documents, finding).into_iter().collect());
            let quick = |title, edits| CodeAction {
                diagnostics: diagnostics.clone(),
                ..action(title, CodeActionKind::QuickFix, edits)
            };
            if let Some(fix) = Fix::of(finding)
                && let Some(edits) =
                    cure(session, checked, |other, _| other.fingerprint == finding.fingerprint)
            {
                actions.push(CodeAction {
                    is_preferred: Some(fix.caution.is_none()),
                    ..quick(fix.description(), edits)
                });
            }
            actions.extend(
                suppress(session, finding)
                    .map(|edits| quick(format!("Suppress {} here", finding.rule), edits)),
            );
        }
        // Editors ask at every move of the cursor, and most lines need no answer.
        if is_asked_for(FIX_ALL).unwrap_or(!selected.is_empty()) {
            let edits =
                cure(session, checked, |finding, fix| fix.caution.is_none() && is_here(finding));
            actions.extend(edits.map(|edits| {
                action(
                    "Apply all safe tfsnag fixes for this file".into(),
                    CodeActionKind::Custom(FIX_ALL.into()),
                    edits,
                )
            }));
        }
    }
    actions
}

fn action(title: String, kind: CodeActionKind, edits: Edits) -> CodeAction {
    CodeAction {
        title,
        kind: Some(kind),
        edit: Some(WorkspaceEdit { changes: Some(edits), ..WorkspaceEdit::default() }),
        ..CodeAction::default()
    }
}

fn cure(
    session: &Session,
    checked: &Checked,
    is_wanted: impl Fn(&Finding, &Fix) -> bool,
) -> Option<Edits> {
    let analyse = |texts: &Texts| {
        let mut disk = session.disk.clone();
        disk.overlay.extend(texts.clone());
        session.analyse(checked, &disk, |analysis| {
            analysis.check_roots(&checked.roots).finish(analysis)
        })
    };
    let outcome = fix::cure(&checked.report, is_wanted, analyse);
    let of_file = |(path, after): (&std::path::PathBuf, &String)| {
        let file = SourceFile::new(path.clone(), outcome.before[path].as_str().into());
        let lines: Vec<&str> = after.split_inclusive('\n').collect();
        let diff =
            TextDiff::from_slices(&file.text.split_inclusive('\n').collect::<Vec<_>>(), &lines)
                .ops()
                .to_vec();
        let edits = diff.iter().filter(|step| step.tag() != DiffTag::Equal).map(|step| {
            let span = Span::new(
                file.line_start(step.old_range().start)..file.line_start(step.old_range().end),
            );
            TextEdit {
                range: session.documents.range(&file.at(span)),
                new_text: lines[step.new_range()].concat(),
            }
        });
        let is_whole =
            session.documents.open.get(path).is_none_or(|document| document.error.is_none());
        Some((session.documents.uri(path).filter(|_| is_whole)?, edits.collect()))
    };
    outcome.after.iter().map(of_file).collect::<Option<Edits>>().filter(|edits| !edits.is_empty())
}

fn suppress(session: &Session, finding: &Finding) -> Option<Edits> {
    let Location { file, span } =
        finding.location.as_ref().filter(|_| finding.rule != RuleId::UnusedSuppression)?;
    // JSON has no comments, and so no blocks when read this way.
    let body = syntax::parse(&file.text, Dialect::Native).body;
    let start = body.blocks.iter().find(|block| block.span.contains(*span))?.span.start as usize;
    let indentation =
        Some(file.line_before(start)).filter(|text| text.trim().is_empty()).unwrap_or_default();
    let new_text = format!("# tfsnag:ignore {}{}{indentation}", finding.rule, file.newline());
    Some(Edits::from([(
        session.documents.uri(&file.path)?,
        vec![TextEdit {
            range: session.documents.range(&file.at(Span::new(start..start))),
            new_text,
        }],
    )]))
}
