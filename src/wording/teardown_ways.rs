//! Words the ways out of the problems beyond the network.

use super::Wording;
use crate::catalog::{Field, LinkName};
use crate::finding::{Advice, TeardownWay};
use crate::graph::Node;
use crate::model::{InstanceId, kind};

impl Wording<'_, '_> {
    /// `None` if there is no place for it.
    pub(super) fn teardown_way(&self, way: &TeardownWay) -> Option<Advice> {
        Some(match way {
            TeardownWay::Empty(store) => Advice::new(
                "empty",
                format!(
                    "Empty {} by hand before the apply, and leave its flag off.",
                    self.name(*store)
                ),
            ),
            TeardownWay::Rename(instance) => self.rename(*instance),
            TeardownWay::DropCreateLogGroup { policies, attachments } => {
                self.drop_create_log_group(policies, attachments)
            }
            TeardownWay::AskOwner => Advice::new(
                "ask-owner",
                "Ask whoever owns what AWS lists to take it off before the apply.",
            ),
            TeardownWay::RestoreSecret(secret) => self.restore_secret(*secret),
            TeardownWay::StopManaging(group) => self.stop_managing(*group),
            TeardownWay::AttachEach(list) => self.attach_each(*list)?,
            TeardownWay::FetchTokens { provider, token } => self.fetch_tokens(*provider, *token),
        })
    }

    fn rename(&self, instance: InstanceId) -> Advice {
        let block = self.block(instance);
        let argument = self.model.entry(instance).path(Field::Name).unwrap_or("name");
        let title = if self.model.has_changes() && !self.model.destroys_all() {
            format!("Give {block} another `{argument}` in the same apply.")
        } else {
            format!("Give {block} another `{argument}` each time that it is made again.")
        };
        Advice::new("rename", title).step("Change whatever finds it by the old one.")
    }

    fn drop_create_log_group(&self, policies: &[InstanceId], attachments: &[InstanceId]) -> Advice {
        let places = self.blocks([policies, attachments].concat());
        let mut advice =
            Advice::new("drop-permission", format!("Take `logs:CreateLogGroup` out of {places}."));
        if !attachments.is_empty() {
            advice = advice.step(
                "Where the policy is AWS's or is made elsewhere, attach a copy of it without that \
                 action, and keep `logs:CreateLogStream` and `logs:PutLogEvents`.",
            );
        }
        advice.caution("Whatever else has that role can then log only to groups that exist.")
    }

    fn restore_secret(&self, secret: InstanceId) -> Advice {
        let title = "Restore the deleted secret, and import it.";
        Advice::new("restore", title)
            .step("Run `aws secretsmanager restore-secret --secret-id NAME`, which prints its ARN.")
            .snippet(format!("import {{\n  to = {}\n  id = \"ARN\"\n}}", self.name(secret)))
            .caution("It comes back with its old value.")
    }

    fn stop_managing(&self, group: InstanceId) -> Advice {
        const UNMANAGED: &str = "Its retention and its tags are then no longer managed.";
        let (model, block) = (self.model, self.block(group));
        let title = format!("Leave {block} to the service, whose role cannot be changed.");
        let advice = Advice::new("stop-managing", title);
        let call = model.node(group).and_then(|(unit, _)| model.source.tree.user_call(unit));
        let Some(call) = call else {
            let own = &model.address(group).resource;
            return advice
                .step("Put this in place of its block, and remove what refers to it.")
                .snippet(format!(
                    "removed {{\n  from = {own}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}"
                ))
                .caution(UNMANAGED);
        };
        // An input of a module further in is not the user's to set.
        let units = &model.source.tree.units;
        let node = model.node(group).filter(|node| units[node.0].caller == Some(call));
        let switch = node.and_then(|node| self.placer.switch_of(node, kind::LOG_GROUP));
        let call = self.describe(call);
        let advice = advice.step(format!(
            "Where the environment is up, first run `terraform state rm {block}`, or the next \
             apply deletes its logs."
        ));
        match switch {
            Some(switch) => advice.snippet(format!("# In {call}:\n{switch} = false")),
            None => advice.step(format!("Turn off the input of {call} that creates it.")),
        }
        .caution(UNMANAGED)
    }

    fn attach_each(&self, list: InstanceId) -> Option<Advice> {
        let (entry, block) = (self.model.entry(list), self.block(list));
        let attachment = entry.attached_by.as_ref()?;
        let title = format!("Beside {block}, add an `{attachment}` for each of its policies.");
        let advice = Advice::new("attach-each", title)
            .step("Apply that first: the delete of such an attachment detaches its policy.");
        let advice = match self.attachments(list, attachment) {
            Some(snippet) => advice.snippet(snippet),
            None => advice,
        };
        Some(self.in_block_of(list, advice))
    }

    /// `None` where the list's arguments cannot be copied as they are.
    fn attachments(&self, list: InstanceId, attachment: &str) -> Option<String> {
        let (entry, node) = (self.model.entry(list), self.model.node(list)?);
        if !self.model.is_editable(list) || self.placer.repeat(node).is_some() {
            return None;
        }
        let principal_of = |entry: &crate::catalog::Type| {
            entry
                .links
                .iter()
                .find(|link| link.name == LinkName::Principal)
                .map(|it| it.path.clone())
        };
        let plain = self.model.catalog.get(attachment)?;
        let (principal, policy) = (principal_of(plain)?, plain.path(Field::Policies)?);
        let who = self.placer.text_of(node, &principal_of(entry)?)?;
        let arns = self.placer.text_of(node, entry.path(Field::Policies)?)?;
        // The keys of `for_each` must be known when planning, which a new policy's ARN is not.
        let (repeat, each) = if self.model.field(list, Field::Policies).is_known() {
            (format!("for_each = toset({arns})"), "each.value".to_owned())
        } else {
            (format!("count = length({arns})"), format!("tolist({arns})[count.index]"))
        };
        let (name, width) = (&self.model.address(list).resource.name, policy.len());
        Some(format!(
            "resource \"{attachment}\" \"{name}_each\" {{\n  {repeat}\n\n  \
             {principal:width$} = {who}\n  {policy} = {each}\n}}"
        ))
    }

    fn fetch_tokens(&self, provider: Node, token: Node) -> Advice {
        let item = self.placer.item(provider);
        let title = format!("Have the {} provider fetch a token for each call.", item.type_name);
        let mut advice = Advice::new("fetch-tokens", title);
        let written = if provider.0 == token.0 { self.placer.text_of(token, "name") } else { None };
        let cluster = written.unwrap_or_else(|| {
            advice.steps.push("CLUSTER is the name of the cluster.".into());
            "CLUSTER".into()
        });
        // Version 3 of the Helm provider takes objects where version 2 takes blocks.
        let equals = if item.declaration.attribute("kubernetes").is_some() { " =" } else { "" };
        advice
            .snippet(format!(
                "# In place of its `token`:\nexec{equals} {{\n  \
                 api_version = \"client.authentication.k8s.io/v1beta1\"\n  \
                 command     = \"aws\"\n  \
                 args        = [\"eks\", \"get-token\", \"--cluster-name\", {cluster}]\n}}"
            ))
            .caution(
                "This needs the `aws` program, signed in as the AWS provider is. Add `--region`, \
                 `--profile` or `--role-arn` to match.",
            )
    }
}
