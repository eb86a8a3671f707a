//! Words a way out, with what it replaces or empties.

use super::Wording;
use crate::finding::{Advice, Remedy, Way};

impl Advice {
    pub fn new(kind: &'static str, title: impl Into<String>) -> Self {
        Self { kind, title: title.into(), ..Self::default() }
    }

    pub fn step(mut self, step: impl Into<String>) -> Self {
        self.steps.push(step.into());
        self
    }

    pub fn snippet(self, snippet: impl Into<String>) -> Self {
        Self { snippet: Some(snippet.into()), ..self }
    }

    pub fn caution(mut self, caution: impl Into<String>) -> Self {
        self.cautions.push(caution.into());
        self
    }
}

impl Wording<'_, '_> {
    /// `None` if there is no place for it. Adds to `remedies` what `fix` can do of it.
    pub(super) fn way(&self, way: &Way, remedies: &mut Vec<Remedy>) -> Option<Advice> {
        let advice = match way {
            Way::DependsOn { from, on, exported } => self.depends_on(from, on, *exported, remedies),
            Way::OutlastInterfaces { network, grants } => {
                self.outlast_interfaces(network, grants)?
            }
            Way::Refer { holder, targets } => self.refer(holder, targets)?,
            Way::FollowChanges(holders) => self.follow_changes(holders),
            Way::DeleteToo(user) => Advice::new(
                "delete-too",
                format!("Delete {} in this apply too, or before it.", self.name(*user)),
            ),
            Way::ReallyDelete(holder) => self.really_delete(*holder),
            Way::Restore(needed) => Advice::new(
                "keep",
                format!("Keep {}: undo the change that deletes it.", self.names(needed.clone())),
            ),
            Way::DeleteFirst(holders) => Advice::new(
                "delete-first",
                format!(
                    "Delete {} in an apply of its own, and then apply the rest.",
                    self.names(holders.clone())
                ),
            ),
            Way::Move(rename) => self.add_moved_block(rename, remedies),
            Way::MoveFirst(target) => Advice::new(
                "move-first",
                format!(
                    "Apply the `moved` block of {} on its own, which restores the stored order. \
                     Then delete it.",
                    self.block(*target)
                ),
            ),
            Way::CreateFirst(held) => self.create_first(held.target, remedies),
            Way::StoreCreateFirst(target) => self.store_create_first(*target),
            Way::TwoApplies(held) => self.two_applies(held),
            Way::MoveOthers(held) => self.move_others(held),
            Way::ApplyOthersFirst => self.apply_others_first(),
            Way::DependOnUnits(paths) => self.depend_on_units(paths),
            Way::ReplaceHolders(held) => self.replace_holders(held),
            Way::UsePrefix(held) => self.use_prefix(held.target, remedies),
            Way::Keep(target) => self.keep(*target),
            Way::ReplaceDeleteFirst(grant) => self.replace_delete_first(*grant),
            Way::ApplyAgain(grant) => Advice::new(
                "apply-again",
                format!("Apply a second time at once, which creates {} again.", self.name(*grant)),
            )
            .caution("The role lacks the permission in between."),
            Way::RevokeRules { group, flag } => self.revoke_rules(*group, flag, remedies),
            Way::ApplyFlagFirst { on, flag } => self.apply_flag_first(*on, flag),
            Way::Cure { on, cure } => self.cure(*on, cure),
            Way::ApplyHelp { text, .. } => self.apply_help(text),
            Way::Teardown(way) => self.teardown_way(way)?,
            Way::Follow(text) if text.is_empty() => return None,
            Way::Follow(text) => Advice::new("manual", text),
            Way::OwnEmrGroups { cluster, vpc, paths } => {
                self.own_emr_groups(*cluster, *vpc, paths)?
            }
            Way::DeleteEmrGroups(vpc) => self.delete_emr_groups(*vpc),
            Way::Release { id, reason, command, target } => {
                let mut advice = Advice::new("release", format!("{id}: {reason}"));
                if let Some(command) = command {
                    advice = advice.step(format!("The command is `{command}`."));
                }
                advice.step(format!("`tfsnag why {target}` explains each blocker."))
            }
        };
        Some(self.with_costs(way, advice))
    }

    fn with_costs(&self, way: &Way, mut advice: Advice) -> Advice {
        let replaced = way.replaces(self.model);
        for (is_sure, verb) in [(true, "replaces"), (false, "can replace")] {
            let those = replaced.iter().filter(|it| it.is_sure == is_sure);
            let names = self.names(those.map(|it| it.instance));
            if !names.0.is_empty() {
                advice.cautions.push(format!("This {verb} {names}."));
                advice.replaces.extend(names.0);
            }
        }
        if let Some(store) = way.empties(self.model) {
            advice.loses_data = true;
            advice.title = format!("This loses the data in {}. {}", self.name(store), advice.title);
        }
        advice
    }
}
