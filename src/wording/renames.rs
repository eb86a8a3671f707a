//! Words a rename that has no `moved` block, and that block.

use super::Wording;
use crate::address::Key;
use crate::catalog::Field;
use crate::config::{Kind, Origin};
use crate::finding::{Advice, Edit, MovedBlock, Remedy};
use crate::graph::Node;
use crate::model::{End, Likeness, Move, Rename};

impl Wording<'_, '_> {
    pub(super) fn renamed(&self, rename: &Rename) -> String {
        let (from, to) = (self.name(rename.from), self.name(rename.to));
        let entry = self.model.entry(rename.from);
        let deleted = if entry.keeps_data() { "deleted with its data" } else { "deleted" };
        let (Likeness::Name, Some(unique), Some(name)) =
            (rename.likeness, &entry.unique, entry.path(Field::Name))
        else {
            return format!(
                "{from} looks renamed to {to}; with no `moved` block it is {deleted}, and a new \
                 one is created"
            );
        };
        let outcome = match &unique.error {
            Some(error) if !unique.overwrites => format!("the create can fail with {error}"),
            _ => "the delete can take the new one with it".to_owned(),
        };
        format!(
            "{from} is renamed to {to} with no `moved` block, so it is {deleted} while another \
             with the same `{name}` is created, and {outcome}"
        )
    }

    pub(super) fn add_moved_block(&self, rename: &Rename, remedies: &mut Vec<Remedy>) -> Advice {
        let statement = self.model.move_for(rename);
        let depth = self.depth_of_home(&statement);
        let block =
            MovedBlock { from: written(&statement.from, depth), to: written(&statement.to, depth) };
        let calls = statement.to.parent()[..depth].iter().map(|(call, _)| format!("module.{call}"));
        let home = match calls.collect::<Vec<_>>().join(".") {
            root if root.is_empty() => "the root module".to_owned(),
            module => format!("the source of {module}"),
        };
        let title = format!("Keep the object: add a `moved` block to {home}.");
        let advice = Advice::new("moved", title).snippet(block.text("\n"));
        if !rename.is_only {
            let to = self.name(rename.to);
            return advice.caution(format!("Others are as much alike: make sure that it is {to}."));
        }
        if let Some(anchor) = self.anchor(&statement.to, depth) {
            remedies.push(Remedy {
                block: self.placer.item(anchor).declaration.base.clone(),
                edit: Edit::AddMoves(vec![block]),
                caution: self.doubt_of_move(rename, &statement),
            });
        }
        advice
    }

    /// How many calls down the block is written. A new name is every caller's, so it goes in the
    /// module that has both ends. A key may be one caller's, and others would be refused.
    fn depth_of_home(&self, statement: &Move) -> usize {
        if !statement.is_whole {
            return 0;
        }
        let tree = self.model.source.tree;
        let (from, to) = (statement.from.parent(), statement.to.parent());
        let shared = from.iter().zip(to).take_while(|(from, to)| from == to).count();
        let is_editable = |depth: &usize| {
            let unit = tree.descend(to[..*depth].iter().map(|(call, _)| call.as_str()));
            unit.is_some_and(|unit| tree.units[unit].origin == Origin::Local)
        };
        (0..=shared).rev().find(is_editable).unwrap_or_default()
    }

    /// The block in that module by which the new address goes.
    fn anchor(&self, to: &End, depth: usize) -> Option<Node> {
        let tree = self.model.source.tree;
        let calls = match to {
            End::Module(path) => path,
            End::Resource(address) if address.module.len() == depth => return tree.find(address),
            End::Resource(address) => &address.module,
        };
        let unit = tree.descend(calls[..depth].iter().map(|(call, _)| call.as_str()))?;
        Some((unit, tree.units[unit].module.find(Kind::Call, "", &calls[depth].0)?))
    }

    fn doubt_of_move(&self, rename: &Rename, statement: &Move) -> Option<String> {
        if rename.likeness == Likeness::Arguments {
            return Some("it keeps the old object, where a new one may be meant".into());
        }
        let root = &self.model.source.tree.units[0].module;
        let has_environments =
            root.terragrunt.is_some() || !root.optional_variable_files.is_empty();
        let is_still_declared = self.model.node(rename.from).is_some();
        if !statement.is_whole && is_still_declared && has_environments {
            return Some(
                "Terraform refuses it in an environment that still has the old key".into(),
            );
        }
        None
    }
}

/// An address as the module so many calls down writes it.
fn written(end: &End, depth: usize) -> String {
    let call = |(name, key): &(_, Key)| format!("module.{name}{key}");
    match end {
        End::Module(path) => path[depth..].iter().map(call).collect::<Vec<_>>().join("."),
        End::Resource(address) => {
            let own = format!("{}{}", address.resource, address.key);
            address.module[depth..].iter().map(call).chain([own]).collect::<Vec<_>>().join(".")
        }
    }
}
