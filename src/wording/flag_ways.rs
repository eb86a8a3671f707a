//! Words the ways that change a resource's own arguments before its delete.

use super::Wording;
use crate::catalog::{Cure, Field};
use crate::finding::{Advice, Edit, Remedy};
use crate::model::{InstanceId, kind};
use crate::placing::{FlagPlace, Repeat};
use crate::source::Name;

const APPLY_FIRST: &str = "Apply that on its own first: a delete sees only the stored value.";

const REVOKING: &str = "on delete this also removes rules that name the group from other groups, \
                        and it must be applied before the destroy";

impl Wording<'_, '_> {
    pub(super) fn revoke_rules(
        &self,
        group: InstanceId,
        flag: &str,
        remedies: &mut Vec<Remedy>,
    ) -> Advice {
        let advice = match self.placer.flag(group, flag) {
            FlagPlace::Literal { block, argument, is_overridden } => {
                let title = format!("Set `{argument}` on {}.", self.describe(block));
                let advice =
                    Advice::new("set-argument", title).snippet(format!("{argument} = true"));
                // An override file would undo an edit of the block.
                if !is_overridden {
                    remedies.push(Remedy {
                        block: self.placer.item(block).declaration.base.clone(),
                        edit: Edit::SetTrue(argument),
                        caution: Some(REVOKING.to_owned()),
                    });
                }
                advice
            }
            FlagPlace::Computed { block, argument } => Advice::new(
                "set-argument",
                format!("Make `{argument}` true for {}.", self.describe(block)),
            ),
            FlagPlace::Undeclared => {
                let title = format!("Put {} back, with `{flag}` on.", self.block(group));
                Advice::new("set-argument", title).snippet(format!("{flag} = true"))
            }
        };
        advice.step(APPLY_FIRST)
    }

    pub(super) fn apply_flag_first(&self, on: InstanceId, flag: &str) -> Advice {
        let block = self.block(on);
        let title =
            format!("`{flag} = true` is in the configuration of {block}, but not yet applied.");
        Advice::new("apply-first", title).step(APPLY_FIRST)
    }

    pub(super) fn apply_help(&self, text: &str) -> Advice {
        Advice::new("manual", text).step(APPLY_FIRST)
    }

    pub(super) fn cure(&self, on: InstanceId, cure: &Cure) -> Advice {
        let address = self.model.address(on);
        let key = match self.model.node(on).and_then(|node| self.placer.repeat(node)) {
            None => "",
            Some(Repeat::Count) => "-${count.index}",
            // A key may hold characters that no name of AWS's takes.
            Some(Repeat::ForEach) => "-${substr(md5(each.key), 0, 8)}",
        };
        let fill = |hcl: &str| hcl.replace("%NAME%", &address.resource.name).replace("%KEY%", key);
        let argument = cure.set.split(' ').next().unwrap_or_default();
        let sets_it = |node| self.placer.item(node).declaration.layer_of(argument).sets(argument);
        let mut place = self.block(on);
        if self.model.node(on).is_some_and(sets_it) {
            place += &format!(", in place of its `{argument}`");
        }
        let mut snippet = format!("# In {place}:\n{}", fill(&cure.set));
        if let Some(beside) = &cure.beside {
            snippet += &format!("\n\n# Beside it:\n{}", fill(beside));
        }
        let advice = Advice::new("set-argument", &cure.title).snippet(snippet);
        self.in_block_of(on, advice).step(APPLY_FIRST)
    }

    /// The arguments are ignored on a cluster that exists, since a change would replace it.
    pub(super) fn own_emr_groups(
        &self,
        cluster: InstanceId,
        vpc: InstanceId,
        paths: &[Name],
    ) -> Option<Advice> {
        let catalog = self.model.catalog;
        let mut types = catalog.types_of_kind(kind::SECURITY_GROUP);
        let (group_type, scope, revoke) = types.find_map(|name| {
            let entry = catalog.get(name)?;
            Some((name, entry.path(Field::Scope)?, entry.path(Field::Revoke)?))
        })?;
        let block = self.block(cluster);
        let mut advice = Advice::new("own-groups", format!("Give {block} groups of your own."));
        let is_single = self.model.node(vpc).is_some_and(|node| self.placer.repeat(node).is_none());
        let vpc_id = if is_single && self.model.are_in_one_module(cluster, vpc) {
            format!("{}.id", self.model.address(vpc).resource)
        } else {
            advice = advice.step(format!("VPC_ID is the id of {}.", self.block(vpc)));
            "VPC_ID".to_owned()
        };

        let (mut groups, mut arguments, mut ignored) = (String::new(), String::new(), Vec::new());
        let (outer, _) = paths.first()?.split_once('.')?;
        for link in self.model.entry(cluster).links.iter().filter(|it| paths.contains(&it.path)) {
            let (_, argument) = link.path.split_once('.')?;
            let label = link.label.as_deref().unwrap_or(argument);
            let name = format!("{}_{label}", self.model.address(cluster).resource.name);
            let width = revoke.len();
            groups += &format!(
                "resource \"{group_type}\" \"{name}\" {{\n  {scope:width$} = {vpc_id}\n  \
                 {revoke} = true\n}}\n\n"
            );
            arguments += &format!("{argument} = {group_type}.{name}.id\n");
            ignored.push(format!("    {outer}[0].{argument},\n"));
        }
        let snippet = format!(
            "{groups}# In `{outer}` of {block}:\n{arguments}\n# In {block}:\n\
             lifecycle {{\n  ignore_changes = [\n{}  ]\n}}",
            ignored.concat()
        );
        let advice = advice
            .step("In a private subnet, give it a service access group too, in the same way.")
            .caution(
                "`ignore_changes` leaves a running cluster as it is, so this helps the next one.",
            );
        Some(self.in_block_of(cluster, advice.snippet(snippet)))
    }

    pub(super) fn delete_emr_groups(&self, vpc: InstanceId) -> Advice {
        let title = format!(
            "Delete the groups named ElasticMapReduce-* in {} yourself, once no cluster runs there.",
            self.name(vpc)
        );
        Advice::new("manual", title).step("Revoke their rules first, since they name each other.")
    }
}
