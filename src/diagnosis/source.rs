//! Finds the block behind an operation, and the finding that foretold its failure.

use std::path::{Path, PathBuf};

use super::Diagnosis;
use crate::address::Address;
use crate::analysis::Analysis;
use crate::config::{ItemId, Origin, Tree, UnitId};
use crate::finding::Finding;
use crate::source::Location;

/// `roots` are those that the log may be from, and `planned` the findings of the plans at hand.
pub(crate) fn add_source(
    analysis: &Analysis,
    roots: &[PathBuf],
    planned: &[Finding],
    diagnoses: &mut [&mut Diagnosis],
) {
    let mut trees = Vec::new();
    for root in roots {
        if let Ok(module) = analysis.loader.module(root) {
            trees.push((root, analysis.tree(module, None)));
        }
    }
    let mut checked: Vec<(&Path, Vec<Finding>)> = Vec::new();
    for diagnosis in diagnoses {
        let Some(address) = diagnosis.operation.address.clone() else { continue };
        diagnosis.finding = foretelling(planned, diagnosis, &address);
        let mut declaring =
            trees.iter().filter_map(|(root, tree)| Some((root, site(tree, &address)?)));
        // Where two roots declare the address, the log does not say whose it is.
        let (Some((root, location)), None) = (declaring.next(), declaring.next()) else { continue };
        diagnosis.location = Some(location);
        if diagnosis.finding.is_some() || diagnosis.rule().is_none() {
            continue;
        }
        if checked.iter().all(|(known, _)| known != root) {
            let report = analysis.check_roots(std::slice::from_ref(root)).finish(analysis);
            checked.push((root, report.findings));
        }
        for (_, findings) in checked.iter().filter(|(known, _)| known == root) {
            diagnosis.finding = foretelling(findings, diagnosis, &address);
        }
    }
}

/// The block's first line. For code that is not the user's, it is their `module` block.
fn site(tree: &Tree, address: &Address) -> Option<Location> {
    let (mut unit, mut item) = tree.find(address).or_else(|| unread_call(tree, address))?;
    while tree.units[unit].origin != Origin::Local {
        (unit, item) = tree.units[unit].caller?;
    }
    tree.item(unit, item).declaration.header()
}

/// The call of a module that is not installed, and so may declare anything.
fn unread_call(tree: &Tree, address: &Address) -> Option<(UnitId, ItemId)> {
    let calls = |depth| address.module.iter().take(depth).map(|(name, _)| name.as_str());
    let deepest = (1..=address.module.len()).rev().find_map(|depth| tree.descend(calls(depth)))?;
    if tree.units[deepest].origin == Origin::Local { None } else { tree.units[deepest].caller }
}

/// The gravest finding on this block, of a rule that is about this error.
fn foretelling(findings: &[Finding], diagnosis: &Diagnosis, address: &Address) -> Option<Finding> {
    let row = diagnosis.row?;
    let is_this =
        |other: &String| other.parse().is_ok_and(|it: Address| it.block() == address.block());
    let is_about_it = |finding: &&Finding| {
        let subjects = finding.resources.iter().map(|subject| &subject.address);
        // A holder fails for a reason of its own, if it fails.
        let others = finding.related.iter().filter(|it| !it.is_holder).map(|it| &it.address);
        row.rules().any(|rule| finding.rule.name() == rule) && subjects.chain(others).any(is_this)
    };
    findings.iter().filter(is_about_it).max_by_key(|it| (it.is_triggered, it.severity)).cloned()
}
