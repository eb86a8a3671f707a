//! Words what concerns other roots: their holders, and the order in which to apply them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Names, Wording};
use crate::catalog::OnChange;
use crate::finding::{Advice, Held, Outsider, Problem, Tie, Way};

fn in_its_root(outsider: &Outsider) -> String {
    format!("{} in {}", outsider.address, outsider.root.name)
}

/// What it takes to move a holder. Those that are alike share one step.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Move<'o> {
    root: &'o str,
    path: &'o str,
    carrier: Option<&'o str>,
    cost: Cost,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Nothing,
    MayReplace,
    Replaces,
    MustNotReplace,
}

impl<'o> Move<'o> {
    fn of(outsider: &'o Outsider) -> Self {
        let cost = match outsider.change {
            _ if outsider.carrier.is_some() && outsider.may_keep_data => Cost::MustNotReplace,
            _ if !outsider.is_replaced_by_moving() => Cost::Nothing,
            OnChange::Replace => Cost::Replaces,
            _ => Cost::MayReplace,
        };
        let Outsider { root, path, carrier, .. } = outsider;
        Self { root: &root.name, path, carrier: carrier.as_deref(), cost }
    }
}

impl Wording<'_, '_> {
    fn outsiders(&self, tie: Tie) -> impl Iterator<Item = &Outsider> {
        self.draft.outsiders.iter().filter(move |it| it.tie == tie)
    }

    fn roots(&self, tie: Tie) -> Names {
        Names(self.outsiders(tie).map(|it| it.root.name.clone()).collect())
    }

    /// Some parties, and those in other roots.
    pub(super) fn with_outsiders(&self, mut names: Names) -> Names {
        names.0.extend(self.draft.outsiders.iter().map(in_its_root));
        names
    }

    pub(super) fn others_go_first(&self) -> String {
        let holders = self.with_outsiders(Names(BTreeSet::new()));
        format!(
            "apply {} first: {holders} {} {} until then",
            self.roots(Tie::LetsGo),
            holders.agree("holds", "hold"),
            self.name(self.draft.subject.instance)
        )
    }

    pub(super) fn unordered_unit(&self) -> String {
        let (held, units) = (self.with_outsiders(Names(BTreeSet::new())), self.roots(Tie::IsHeld));
        format!(
            "{} uses {held}, but its unit does not depend on {units}, so `run --all destroy` will \
             not order them",
            self.name(self.draft.subject.instance)
        )
    }

    /// What to say at a party in another root.
    pub fn outsider(&self, outsider: &Outsider) -> String {
        let through = outsider.carrier.as_ref().map(|it| format!(" through {it}"));
        let (through, root) = (through.unwrap_or_default(), &outsider.root.name);
        match outsider.tie {
            Tie::IsHeld => format!("this can be destroyed first, with {root}"),
            Tie::LetsGo => format!("holds it{through} until {root} is applied"),
            Tie::Stays => {
                format!("holds it{through} from {root}, and no apply of this root moves it")
            }
        }
    }

    pub(super) fn remarks_on_outsiders(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let first = self.roots(Tie::LetsGo);
        if !first.0.is_empty() && !matches!(self.draft.problem, Problem::OthersGoFirst) {
            remarks.push(format!("Apply {first} before this root, whichever way you take."));
        }
        let staying = self.roots(Tie::Stays);
        let offered = Way::offered(&self.draft.ways, self.model);
        if staying.0.is_empty() {
            return remarks;
        }
        if !self.model.has_changes() || self.model.destroys_all() {
            remarks.push(format!("To destroy everything, destroy {staying} first."));
        } else if !offered.iter().any(|way| matches!(way, Way::MoveOthers(_))) {
            remarks.push(format!(
                "If it has to go, first move the data, and apply {staying} without it."
            ));
        }
        remarks
    }

    pub(super) fn apply_others_first(&self) -> Advice {
        let roots = self.roots(Tie::LetsGo);
        Advice::new("apply-order", format!("Apply {roots} first, and this root afterwards."))
            .caution(
                "`terragrunt run --all apply` applies a dependency first, which is the other way.",
            )
    }

    pub(super) fn move_others(&self, Held { target, holders }: &Held) -> Advice {
        let (name, kind) = (self.name(*target), self.model.kind_of(*target));
        let roots = self.roots(Tie::Stays);
        let needs_twin = self.model.is_replaced(*target) && kind.exclusive.is_none();
        let title = if self.model.is_deleted(*target) {
            format!("Free it in {roots} first, and delete it afterwards.")
        } else {
            format!("When you remove or replace {name}, free it in {roots} first.")
        };
        let mut advice = Advice::new("other-root-first", title);
        if needs_twin {
            advice = advice
                .step(self.declare_twin(*target))
                .step("Publish the new one in place of the old, and apply this root.");
        } else if self.model.is_deleted(*target) {
            advice = advice.step(format!("Undo the change to {name} for now."));
        }
        let mut alike: BTreeMap<Move, BTreeSet<String>> = BTreeMap::new();
        for outsider in self.outsiders(Tie::Stays) {
            alike
                .entry(Move::of(outsider))
                .or_default()
                .insert(outsider.address.block().to_string());
        }
        for (Move { root, path, carrier, cost }, blocks) in alike {
            let holders = format!("{} in {root}", Names(blocks.clone()));
            advice = advice.step(match carrier {
                Some(carrier) => format!("Move {holders} out of it. Changing {carrier} does not."),
                None if needs_twin => format!("See that `{path}` of {holders} gets the new one."),
                None => format!("Have `{path}` of {holders} no longer name it."),
            });
            match cost {
                Cost::Nothing => {}
                Cost::MustNotReplace => {
                    advice =
                        advice.caution(format!("Do not replace {holders}: data is kept there."));
                }
                Cost::MayReplace | Cost::Replaces => {
                    let verb = if cost == Cost::Replaces { "replaces" } else { "can replace" };
                    advice = advice.caution(format!("This {verb} {holders}."));
                    advice.replaces.extend(blocks);
                }
            }
        }
        let mut seen = BTreeSet::new();
        advice = advice.step(format!("Apply {roots}."));
        for holder in holders.iter().filter(|it| seen.insert(self.block(it.instance))) {
            advice = self.letting_go(advice, *target, holder, needs_twin);
        }
        if !holders.is_empty() {
            advice = advice.step("Apply this root.");
        }
        advice.step(if needs_twin {
            format!("Then remove {name}, and apply this root again.")
        } else {
            format!("Then make the change to {name}, and apply this root.")
        })
    }

    /// `paths` lead from the holder's unit to those that it is to depend on.
    pub(super) fn depend_on_units(&self, paths: &[String]) -> Advice {
        let units = self.roots(Tie::IsHeld);
        if paths.is_empty() {
            let title = format!("Destroy this unit before {units}, by hand.");
            return Advice::new("manual", title).caution("A dependency would make a cycle.");
        }
        let quoted = |path: &String| format!("{path:?}").replace("${", "$${").replace("%{", "%%{");
        let list: Vec<String> = paths.iter().map(quoted).collect();
        Advice::new("unit-dependency", format!("Have the unit depend on {units}."))
            .step("Add this to its terragrunt.hcl, or the paths to the block that it has.")
            .snippet(format!("dependencies {{\n  paths = [{}]\n}}", list.join(", ")))
    }

    /// The outsiders that a move could cost their data.
    pub(super) fn outside_stores(&self) -> impl Iterator<Item = String> {
        self.outsiders(Tie::Stays).filter(|it| it.may_keep_data).map(in_its_root)
    }
}
