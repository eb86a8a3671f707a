//! The comments that suppress a finding, and the findings on comments that suppress nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::analysis::{Analysis, unknown_rule};
use crate::catalog::RuleId;
use crate::config::{Item, Module, Suppressed};
use crate::files::relative;
use crate::finding::{Finding, Subject, fingerprint};
use crate::graph::Node;
use crate::level::Confidence;
use crate::model::{InstanceId, Model};
use crate::source::Span;
use crate::wording::SuppressionFault;

/// A comment, by its place, and a rule of which it suppressed a finding.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Use {
    file: PathBuf,
    span: Span,
    rule: RuleId,
}

impl Use {
    pub fn new(suppression: &Suppressed, rule: RuleId) -> Self {
        Self { file: suppression.comment.file.path.clone(), span: suppression.comment.span, rule }
    }
}

/// The comments that suppress a rule on an instance's block, the calls above it, or their files.
pub(super) fn on<'m>(model: &Model<'m>, instance: InstanceId, rule: RuleId) -> Vec<&'m Suppressed> {
    let tree = model.source.tree;
    let mut comments = Vec::new();
    let mut next = model.node(instance).or_else(|| enclosing_call(model, instance));
    while let Some((unit, item)) = next {
        for layer in tree.item(unit, item).declaration.layers() {
            comments.extend(tree.units[unit].module.suppressions.on(layer, rule.name()));
        }
        next = tree.units[unit].caller;
    }
    comments
}

/// A block that is gone may still be inside a module that is there.
fn enclosing_call(model: &Model, instance: InstanceId) -> Option<Node> {
    let (tree, address) = (model.source.tree, model.address(instance));
    (1..=address.module.len()).rev().find_map(|depth| {
        let calls = address.module[..depth].iter().map(|(name, _)| name.as_str());
        tree.units[tree.descend(calls)?].caller
    })
}

/// The findings of `unused-suppression` in a module that every rule has seen whole.
pub(super) fn unused(analysis: &Analysis, module: &Module, used: &FxHashSet<Use>) -> Vec<Finding> {
    let rule = RuleId::UnusedSuppression;
    let mut findings = Vec::new();
    let Some(selected) = analysis.selection.get(rule.name()) else { return findings };
    let mut items: BTreeMap<_, &Item> = BTreeMap::new();
    for item in &module.items {
        let base = &item.declaration.base;
        if let Some(file) = &base.file {
            items.entry((file.path.as_os_str(), base.block.header.start)).or_insert(item);
        }
    }
    for suppression in &module.suppressions.all {
        let Suppressed { rules, comment, covers } = suppression;
        let Some(fault) = fault(analysis, suppression, used) else { continue };
        if analysis.project.settings.ignores(rule.name(), &comment.file.path) {
            continue;
        }
        let path = comment.file.path.as_os_str();
        let covered =
            covers.and_then(|span| items.range((path, span.start)..(path, span.end)).next());
        let address = covered.map(|(_, item)| item.label()).unwrap_or_default();
        let dir = relative(&module.dir, &analysis.project.base);
        findings.push(Finding {
            rule,
            severity: selected.level.unwrap_or(selected.rule.severity()),
            confidence: Confidence::Certain,
            is_triggered: false,
            question: None,
            message: fault.message(),
            label: SuppressionFault::LABEL.into(),
            ways: vec![SuppressionFault::advice()],
            remarks: Vec::new(),
            fingerprint: fingerprint(&format!("{rule}\n{dir}:{address}\n{}", rules.join(","))),
            resources: vec![Subject { root: module.dir.clone(), address, input: None }],
            location: Some(comment.clone()),
            related: Vec::new(),
            remedies: Vec::new(),
            live: None,
        });
    }
    findings
}

fn fault(
    analysis: &Analysis,
    suppression: &Suppressed,
    used: &FxHashSet<Use>,
) -> Option<SuppressionFault> {
    if suppression.rules.is_empty() {
        return Some(SuppressionFault::NamesNoRule);
    }
    if suppression.covers.is_none() {
        return Some(SuppressionFault::CoversNoBlock);
    }
    for name in &suppression.rules {
        if let Some(complaint) = unknown_rule(analysis.selection.known(), name) {
            return Some(SuppressionFault::UnknownRule(complaint));
        }
        // A comment for a rule that did not run here may be meant for plans.
        if let Some(selected) = analysis.selection.get(name)
            && selected.runs_on_source(analysis.selection.lifespan)
            && !used.contains(&Use::new(suppression, selected.rule.id))
        {
            return Some(SuppressionFault::Unused(name.clone()));
        }
    }
    None
}
