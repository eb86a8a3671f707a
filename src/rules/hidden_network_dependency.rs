//! See `rules/hidden-network-dependency.md`.

use std::collections::BTreeMap;

use super::Rule;
use super::shapes::{list, must_outlive};
use crate::catalog::Holder;
use crate::finding::{Draft, Mention};
use crate::model::{Holding, InstanceId, Model, Via};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let kinds = model.catalog.kinds().filter(|(name, kind)| {
        kind.network && model.of_kind(name).into_iter().any(|it| model.goes(it))
    });
    let holdings: Vec<_> = kinds.map(|(name, _)| model.holdings(name)).collect();
    let mut holders: BTreeMap<InstanceId, Vec<&Holding>> = BTreeMap::new();
    for holding in holdings.iter().flat_map(|all| all.iter()) {
        // A reference is a path, so on source only the others need a search. In a plan every link
        // is an id. A holder that survives is the subject of the in-use rules instead.
        let may_be_hidden =
            (holding.via != Via::Directly || model.has_real_ids()) && model.goes(holding.holder);
        let is_lasting =
            matches!(model.entry(holding.holder).holder, Holder::Service | Holder::Resident);
        if may_be_hidden
            && is_lasting
            && model.outliving(holding.holder, holding.target, &holding.basis).is_some()
        {
            holders.entry(holding.holder).or_default().push(holding);
        }
    }
    holders
        .into_iter()
        .filter_map(|(holder, holdings)| hidden(rule, model, holder, holdings))
        .collect()
}

fn hidden(
    rule: &Rule,
    model: &Model,
    holder: InstanceId,
    mut holdings: Vec<&Holding>,
) -> Option<Draft> {
    // Depending on a subnet group brings its subnets along, so name only the group.
    let targets: Vec<InstanceId> = holdings.iter().map(|it| it.target).collect();
    holdings.retain(|it| it.through.is_none_or(|(carrier, _)| !targets.contains(&carrier)));
    let first = holdings.iter().min_by_key(|it| std::cmp::Reverse(it.basis.confidence()))?;
    let needed = must_outlive::unordered(
        model,
        holder,
        holdings.iter().map(|it| (it.target, it.basis.clone())),
    );
    let how = match first.via {
        Via::Lookup(data) => format!("through {}", model.name(data)),
        Via::Name => "by name".to_owned(),
        Via::Directly => "by id".to_owned(),
    };
    let held = list(
        model,
        holdings
            .iter()
            .filter(|it| it.basis.confidence() == first.basis.confidence())
            .map(|it| it.target),
    );
    let message = format!(
        "{} uses {held} {how} and does not depend on it, so that delete can start while it is still in use",
        model.name(holder)
    );
    let subject =
        Mention::new(holder, "Terraform sees no dependency here").at(first.hold.path.as_str());
    let mut draft = must_outlive::draft(model, rule.severity, subject, holder, &needed, message)?;
    if !draft.is_triggered {
        draft.cure.advice += " Better still, refer to it directly.";
    }
    Some(draft)
}
