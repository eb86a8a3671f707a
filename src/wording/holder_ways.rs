//! Words the ways out of a delete or a replacement that holders block.

use std::collections::BTreeSet;

use super::Wording;
use crate::catalog::{Field, Holder, TraitName};
use crate::finding::{Advice, Edit, Held, HeldBy, Prefix, Problem, Remedy, takes_prefix};
use crate::model::{InstanceId, Via, kind};

const CREATE_FIRST: &str = "lifecycle {\n  create_before_destroy = true\n}";

impl Wording<'_, '_> {
    /// Adds what it takes to put a snippet in a block that is gone, or is not the user's.
    pub(super) fn in_block_of(&self, instance: InstanceId, advice: Advice) -> Advice {
        let Some((unit, item)) = self.model.node(instance) else {
            return advice
                .step(format!("Put the block of {} back for this.", self.block(instance)));
        };
        if let Some(call) = self.model.source.tree.user_call(unit) {
            let call = self.describe(call);
            let step = format!("That block is inside {call}: use its inputs, if they allow this.");
            return advice.step(step);
        }
        let body = &self.placer.item((unit, item)).declaration.base.block.body;
        let adds_lifecycle = advice.snippet.as_ref().is_some_and(|it| it.contains("lifecycle {"));
        if adds_lifecycle && body.blocks("lifecycle").next().is_some() {
            return advice.step("Merge this into the `lifecycle` block that it has.");
        }
        advice
    }

    pub(super) fn create_first(&self, target: InstanceId, remedies: &mut Vec<Remedy>) -> Advice {
        let title = format!(
            "Replace {} create-first, so that its holders move before the old one goes.",
            self.block(target)
        );
        let mut advice = Advice::new("create-first", title).snippet(CREATE_FIRST);
        let has_name = self.model.field(target, Field::Name).is_blank() != Some(true);
        let is_generated = self.model.entry(target).path(Field::Prefix).is_some();
        if takes_prefix(self.model, target) {
            let (step, line) = self.prefix_for_name(target);
            advice = advice.step(step).snippet(format!("{line}\n\n{CREATE_FIRST}"));
        } else if let Some(unique) = &self.model.kind_of(target).unique
            && !is_generated
            && (has_name || self.model.entry(target).path(Field::Name).is_none())
        {
            // Only the user can choose that, so there is no fix.
            let step = format!("Whenever it is replaced, give the new one {unique}.");
            return self.in_block_of(target, advice.step(step));
        }
        remedies.extend(self.create_first_remedy(target));
        self.in_block_of(target, advice)
    }

    pub(super) fn use_prefix(&self, target: InstanceId, remedies: &mut Vec<Remedy>) -> Advice {
        if self.model.creates_first(target) {
            remedies.extend(self.create_first_remedy(target));
        }
        let (step, line) = self.prefix_for_name(target);
        let title = format!("Let the provider generate the name of {}.", self.block(target));
        let mut advice = Advice::new("use-prefix", title).step(step).snippet(line);
        let is_own = |node| self.placer.item(node).declaration.creates_before_destroying();
        // The other problems that have this way name the dependent in a remark, if there is one.
        if matches!(self.draft.problem, Problem::GroupNameClash)
            && !self.model.node(target).is_some_and(is_own)
        {
            advice = advice.caution("It inherits `create_before_destroy` from what depends on it.");
        }
        self.in_block_of(target, advice)
    }

    /// The edit that has a replacement create first, under a generated name if it has a fixed one.
    /// On source there is none, since a new name would itself replace the object.
    fn create_first_remedy(&self, target: InstanceId) -> Option<Remedy> {
        let declaration = &self.placer.item(self.model.node(target)?).declaration;
        // An override file would undo an edit of the block.
        if !self.model.is_replaced(target)
            || !self.model.is_editable(target)
            || !declaration.overrides.is_empty()
        {
            return None;
        }
        let mut caution = "`create_before_destroy` spreads to all that it depends on".to_owned();
        let mut prefix = None;
        if takes_prefix(self.model, target) {
            prefix =
                Some(self.prefix(target)).filter(|it| declaration.expr(&it.replaces).is_some());
        }
        if prefix.is_some() {
            caution.insert_str(0, "its name changes, and ");
        }
        let edit = Edit::CreateFirst(prefix);
        Some(Remedy { block: declaration.base.clone(), edit, caution: Some(caution) })
    }

    /// The step that drops a fixed name, and the line that takes its place.
    fn prefix_for_name(&self, target: InstanceId) -> (String, String) {
        let Prefix { replaces, argument, value } = self.prefix(target);
        let step = format!(
            "Use `{argument}` in place of `{replaces}`, and update whatever finds it by name."
        );
        (step, format!("{argument} = {value}"))
    }

    fn prefix(&self, target: InstanceId) -> Prefix {
        let entry = self.model.entry(target);
        let [name, prefix] =
            [Field::Name, Field::Prefix].map(|it| entry.path(it).unwrap_or_default());
        let mut written = None;
        if entry.longest_prefix.is_none() && self.model.is_editable(target) {
            written = self.model.node(target).and_then(|node| self.placer.text_of(node, name));
        }
        let value = written.unwrap_or_else(|| {
            let label = &self.model.address(target).resource.name;
            format!("\"{}\"", prefix_from(label, entry.longest_prefix.unwrap_or(usize::MAX)))
        });
        Prefix { replaces: name.into(), argument: prefix.into(), value }
    }

    pub(super) fn store_create_first(&self, target: InstanceId) -> Advice {
        let block = self.block(target);
        Advice::new(
            "store-create-first",
            format!("Apply `create_before_destroy` to {block} first."),
        )
        .step("Undo this change, give that block the flag, and apply.")
        .step("Make the change again, and apply. In one apply the flag does nothing.")
        .snippet(CREATE_FIRST)
    }

    pub(super) fn two_applies(&self, Held { target, holders }: &Held) -> Advice {
        let (name, kind) = (self.name(*target), self.model.kind_of(*target));
        let is_replaced = self.model.is_replaced(*target);
        let needs_twin = is_replaced && kind.exclusive.is_none();
        let mut advice = if self.model.is_deleted(*target) {
            let advice = Advice::new("two-applies", "Use two applies.");
            if needs_twin {
                advice.step(self.declare_twin(*target))
            } else {
                advice.step(format!("Undo the change to {name} for now."))
            }
        } else {
            Advice::new(
                "two-applies",
                format!("When you remove or replace {name}, use two applies."),
            )
        };
        let mut seen = BTreeSet::new();
        for holder in holders.iter().filter(|it| seen.insert(self.block(it.instance))) {
            advice = self.letting_go(advice, *target, holder, needs_twin);
        }
        let last = match (is_replaced, needs_twin) {
            (true, true) => format!("Apply. Then remove {name}, and apply again."),
            (true, false) => "Apply. Then make the change, name it there again, and apply.".into(),
            _ if !self.model.is_deleted(*target) => "Apply, and only then make the change.".into(),
            _ => format!("Apply. Then make the change to {name}, and apply again."),
        };
        advice = advice.step(last);
        match &kind.exclusive {
            Some(reason) => advice.caution(format!("The new one cannot come first: {reason}.")),
            None => advice,
        }
    }

    /// Adds the steps by which one holder lets go.
    pub(super) fn letting_go(
        &self,
        mut advice: Advice,
        target: InstanceId,
        by: &HeldBy,
        has_twin: bool,
    ) -> Advice {
        let HeldBy { instance, path, carrier, is_only, .. } = by;
        let (holder, entry) = (self.block(*instance), self.model.entry(*instance));
        if self.model.is_forgotten(*instance) {
            advice = advice.step(format!("Go on managing {holder} until then."));
        }
        if let Some(carrier) = carrier {
            let carrier = self.block(carrier.instance);
            advice = advice.step(format!("Move {holder} out of it. Changing {carrier} does not."));
            if entry.may_keep_data() {
                advice =
                    advice.caution(format!("{holder} keeps data: do not replace it to move it."));
            }
            return advice;
        }
        if self.model.ignores_changes(*instance, path) {
            advice = advice.step(stop_ignoring(path, &holder));
        }
        let noun = self.model.kind_of(target).noun();
        let is_list_of_its_own = self.model.kind_of(target).exclusive.is_some();
        advice.step(if has_twin {
            format!("Name the new one in `{path}` of {holder}.")
        } else if entry.holder() == Holder::Rule {
            format!("Remove the rule of {holder} that names it in `{path}`.")
        } else if *is_only && !is_list_of_its_own {
            // Leaving the argument out would be invalid, or would change nothing.
            format!("Name another {noun} in `{path}` of {holder}.")
        } else {
            format!("Take it out of `{path}` of {holder}.")
        })
    }

    pub(super) fn replace_holders(&self, Held { target, holders }: &Held) -> Advice {
        let blocks = self.blocks(holders.iter().map(|it| it.instance));
        let (address, name) = (self.model.address(*target), self.block(*target));
        let trigger = |on: &str| format!("lifecycle {{\n  replace_triggered_by = [{on}]\n}}");
        let mut advice =
            Advice::new("replace-holder", format!("Rebuild {blocks} along with {name}."));
        if self.model.is_replaced(*target) {
            let snippet = trigger(&format!("{}{}.id", address.resource, address.key));
            advice = advice.step(format!("Add this to {blocks}.")).snippet(snippet);
        } else {
            // A trigger does not fire for an instance that is removed, but does for a list of ids.
            let (resource, list) = (&address.resource, format!("{}_ids", address.resource.name));
            let ids = match self.model.node(*target).and_then(|node| self.placer.repeat(node)) {
                Some(_) => format!("[for it in {resource} : it.id]"),
                None => format!("[{resource}.id]"),
            };
            advice = advice
                .step("Undo this change, add this, and apply.")
                .step("Make the change again, so that the list shrinks, and apply.")
                .snippet(format!(
                    "resource \"terraform_data\" \"{list}\" {{\n  input = {ids}\n}}\n\n# In {blocks}:\n{}",
                    trigger(&format!("terraform_data.{list}"))
                ));
        }
        let advice = advice.caution("A new id can in turn replace what refers to it.");
        self.in_block_of(holders[0].instance, advice)
    }

    pub(super) fn follow_changes(&self, holders: &[HeldBy]) -> Advice {
        let blocks = self.blocks(holders.iter().map(|it| it.instance));
        let mut advice =
            Advice::new("follow-changes", format!("Let Terraform change the subnets of {blocks}."));
        for HeldBy { instance, path, carrier, via, .. } in holders {
            let (owner, path) = match carrier {
                Some(carrier) => (carrier.instance, carrier.path.as_ref().unwrap_or(path)),
                None => (*instance, path),
            };
            let block = self.block(owner);
            let step = match via {
                Via::Lookup(data) => format!(
                    "Give `{path}` of {block} the same subnets by reference, in place of {}.",
                    self.block(*data)
                ),
                _ => stop_ignoring(path, &block),
            };
            if !advice.steps.contains(&step) {
                advice.steps.push(step);
            }
        }
        let instances = holders.iter().map(|it| it.instance);
        let shrinking = self
            .blocks(instances.filter(|&it| self.model.has_trait(it, TraitName::ReplacedOnShrink)));
        if !shrinking.0.is_empty() {
            advice = advice.caution(format!(
                "{shrinking} {} then replaced when the list shrinks, and updated when a subnet is \
                 replaced.",
                shrinking.agree("is", "are")
            ));
        }
        advice.step(
            "To remove a subnet, take it out of that list and apply, and only then delete it.",
        )
    }

    /// The last resort, where every other way would replace something that keeps data.
    pub(super) fn keep(&self, target: InstanceId) -> Advice {
        let at_risk = self.draft.ways.iter().flat_map(|way| way.replaces(self.model));
        let at_risk = at_risk.map(|replaced| replaced.instance);
        let mut stores = self.blocks(at_risk.filter(|&it| self.model.entry(it).may_keep_data()));
        stores.0.extend(self.outside_stores());
        let (name, entry) = (self.block(target), self.model.entry(target));
        let mut advice = Advice::new("keep", format!("Keep {name} as it is."));
        if !stores.0.is_empty() {
            let keep = stores.agree("keeps", "keep");
            advice = advice.caution(format!(
                "Moving {stores} to another one can replace {}, and {} {keep} data.",
                stores.it(),
                stores.agree("it", "they")
            ));
        }
        if self.model.is_deleted(target) {
            return advice.step("Undo the change that deletes or replaces it.");
        }
        let is_subnet_group = entry.holder() == Holder::Carrier
            && entry.holds.iter().any(|hold| hold.kind == kind::SUBNET);
        match entry.path(Field::Name) {
            Some(name) if is_subnet_group => {
                let snippet = format!("lifecycle {{\n  ignore_changes = [{name}]\n}}");
                let advice = advice.step("Only a new name replaces it, so ignore one.");
                self.in_block_of(target, advice.snippet(snippet))
            }
            _ => advice,
        }
    }

    /// The step that lets the old and the new one exist side by side.
    pub(super) fn declare_twin(&self, target: InstanceId) -> String {
        let kind = self.model.kind_of(target);
        format!(
            "Undo the change to {}, and declare the new {} in a block of its own{}.",
            self.name(target),
            kind.noun(),
            kind.unique.as_ref().map(|it| format!(", with {it}")).unwrap_or_default()
        )
    }

    pub(super) fn replace_delete_first(&self, instance: InstanceId) -> Advice {
        let block = self.block(instance);
        let is_own = |node| self.placer.item(node).declaration.creates_before_destroying();
        let step = if self.model.node(instance).is_some_and(is_own) {
            "Remove its `create_before_destroy`, and that of anything that depends on it."
        } else {
            "It inherits `create_before_destroy`: remove that from whatever depends on it."
        };
        Advice::new("replace-delete-first", format!("Have {block} replaced delete-first."))
            .step(step)
    }
}

fn stop_ignoring(path: &str, block: &str) -> String {
    let argument = path.split('.').next().unwrap_or(path);
    format!("Take `{argument}` out of the `ignore_changes` of {block}.")
}

/// A prefix that every service accepts: lower-case words that start with a letter. EC2 keeps
/// `sg-` for ids.
fn prefix_from(label: &str, longest: usize) -> String {
    let word = label.split(|it: char| !it.is_ascii_alphanumeric()).next().unwrap_or_default();
    let word = word[..word.len().min(longest.saturating_sub(1))].to_ascii_lowercase();
    if word.starts_with(|it: char| it.is_ascii_lowercase()) && word != "sg" {
        format!("{word}-")
    } else {
        "tf-".to_owned()
    }
}
