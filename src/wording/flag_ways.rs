//! Words the ways that change a resource's own arguments before its delete.

use super::Wording;
use crate::catalog::{Cure, Field};
use crate::config::Origin;
use crate::finding::{Advice, Edit, Remedy};
use crate::graph::Node;
use crate::model::{InstanceId, kind};
use crate::placing::{FlagPlace, Repeat};
use crate::source::Name;
use crate::syntax::Expr;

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
        let advice = Advice::new("set-argument", &cure.title);
        let (own, value) = cure.set.split_once(" = ").unwrap_or((&cure.set, ""));
        // Where a module passes an input down, the change belongs to the one call that is at fault.
        let units = &self.model.source.tree.units;
        let is_editable = |node: Node| units[node.0].origin == Origin::Local;
        let origin = self.model.flag_origin(on, own).filter(|(node, _)| is_editable(*node));
        // A cure of the user's may be a whole block, and so no one argument.
        let (Some((node, argument)), false) = (origin, value.is_empty() || value.contains('\n'))
        else {
            let name = &self.model.address(on).resource.name;
            let snippet =
                self.cure_snippet(cure, &cure.set, name, self.model.node(on), &self.block(on));
            return self.in_block_of(on, advice.snippet(snippet)).step(APPLY_FIRST);
        };

        let (item, mut place) = (self.placer.item(node), self.describe(node));
        let is_computed = matches!(self.placer.flag(on, own), FlagPlace::Computed { .. })
            && !matches!(item.declaration.expr(&argument), Some(Expr::Number(_)));
        // Someone made this depend on the environment, and a constant would reach the others too.
        if is_computed && cure.beside.is_none() {
            let step = format!(
                "`{argument}` of {place} is computed: make it come out as `{value}` here, and \
                 leave it as it is for the environments that stay."
            );
            return advice.step(step).step(APPLY_FIRST);
        }
        if item.declaration.layer_of(&argument).sets(&argument) {
            place += &format!(", in place of its `{argument}`");
        }
        let line = format!("{argument} = {value}");
        let advice = advice.snippet(self.cure_snippet(cure, &line, &item.name, Some(node), &place));
        if node.0 != 0 && !cure.saves_data {
            const SHARED: &str = "That changes it for every caller of the module. If one of them \
                                  is to stay as it is, make it an input.";
            return advice.step(APPLY_FIRST).caution(SHARED);
        }
        advice.step(APPLY_FIRST)
    }

    /// `line` goes into the block of `name`, which is `place` in words.
    fn cure_snippet(
        &self,
        cure: &Cure,
        line: &str,
        name: &str,
        block: Option<Node>,
        place: &str,
    ) -> String {
        let key = match block.and_then(|node| self.placer.repeat(node)) {
            None => "",
            Some(Repeat::Count) => "-${count.index}",
            // A key may hold characters that no name of AWS's takes.
            Some(Repeat::ForEach) => "-${substr(md5(each.key), 0, 8)}",
        };
        let fill = |hcl: &str| hcl.replace("%NAME%", name).replace("%KEY%", key);
        let mut snippet = format!("# In {place}:\n{}", fill(line));
        if let Some(beside) = &cure.beside {
            snippet += &format!("\n\n# Beside it:\n{}", fill(beside));
        }
        snippet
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
            "Delete the groups named ElasticMapReduce-* in {} yourself, once no cluster runs \
             there.",
            self.name(vpc)
        );
        Advice::new("manual", title).step("Revoke their rules first, since they name each other.")
    }
}
