//! Words the ways out of the security groups that EMR makes for itself.

use super::Wording;
use crate::catalog::Field;
use crate::finding::Advice;
use crate::model::{InstanceId, kind};
use crate::source::Name;

impl Wording<'_, '_> {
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
