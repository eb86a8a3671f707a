//! Words the ways that change a resource's own arguments before its delete.

use super::Wording;
use crate::catalog::Cure;
use crate::config::Origin;
use crate::finding::{Advice, Edit, Remedy};
use crate::graph::Node;
use crate::model::InstanceId;
use crate::placing::{FlagPlace, Repeat};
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
        // A cure may be a whole block, and so no one argument.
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
        let (unit, _) = node;
        if units[unit].caller.is_some() && !cure.saves_data {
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
}
