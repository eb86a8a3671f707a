//! What findings are merged by. Baselines store its hash, so its form must never change.

use std::path::Path;

use crate::catalog::RuleId;
use crate::config::Item;
use crate::files::relative;
use crate::finding::{Draft, MergeKey, fingerprint};
use crate::model::{InstanceId, Model};

/// `base` is the top of the repository.
pub(super) fn of(draft: &Draft, rule: RuleId, model: &Model, root: &Path, base: &Path) -> String {
    let subject = draft.subject.instance;
    let is_triggered = draft.is_triggered(model);
    let (cause, has_keys) = match draft.key {
        MergeKey::Block => (None, false),
        MergeKey::Cause(cause) => (Some(cause), false),
        MergeKey::Instance => (None, true),
        MergeKey::InstanceHeldNow => (Some(subject), true),
    };
    // A hazard in a shared module is one finding. What an apply runs into is one for each root.
    let place = |instance: InstanceId| match declaring_place(model, instance, base) {
        Some(place) if !is_triggered => place,
        _ if has_keys => format!("{}:{}", relative(root, base), model.address(instance)),
        _ => format!("{}:{}", relative(root, base), model.address(instance).block()),
    };
    let stage = if is_triggered { "planned" } else { "" };
    let cause = cause.map(place).unwrap_or_default();
    fingerprint(&format!("{rule}\n{}\n{cause}\n{stage}", place(subject)))
}

/// Where a block is declared, in a form that moving lines or files does not change.
fn declaring_place(model: &Model, instance: InstanceId, base: &Path) -> Option<String> {
    let tree = model.source.tree;
    // A configuration that is rebuilt from a plan is in no directory.
    if tree.units[0].module.files.is_empty() {
        return None;
    }
    let (unit, item) = model.node(instance)?;
    let owner = tree.user_call(unit).map_or(unit, |(owner, _)| owner);
    let inner_calls = tree.calls(unit).into_iter().skip(tree.calls(owner).len());
    let labels: Vec<String> = inner_calls.chain([tree.item(unit, item)]).map(Item::label).collect();
    Some(format!("{}:{}", relative(&tree.units[owner].module.dir, base), labels.join(".")))
}
