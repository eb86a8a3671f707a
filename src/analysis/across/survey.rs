//! What linking adds to a check of source: holders in the notes on subnets, the note on units that
//! nothing orders, and one gap for the subnets that come from out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::linker::Linker;
use super::lookups::is_unlinked_lookup;
use super::source::Kinds;
use crate::address::Mode;
use crate::analysis::collect::Scope;
use crate::analysis::{Analysis, Collector};
use crate::catalog::{Holder, RuleId};
use crate::config::Terragrunt;
use crate::eval::RootId;
use crate::files::relative;
use crate::finding::{Outsider, Tie, Way};
use crate::gap::{Gap, GapKind};
use crate::model::{Configured, Handle, InstanceId, Model, Source, Use, Value, kind};
use crate::rules::across;
use crate::source::Location;
use crate::wording::stated;
use crate::words::count;

/// The blocks whose subnets come from no root in sight.
#[derive(Default)]
struct Unseen {
    blocks: usize,
    roots: BTreeSet<PathBuf>,
    first: Option<Location>,
}

impl Analysis<'_> {
    /// Whether the roots in other directories could add anything to a check of these.
    pub fn needs_other_roots(&self, checked: &[PathBuf]) -> bool {
        let (linker, catalog) = (Linker::new(*self, checked), self.project.catalog());
        let is_subnet = |type_name: &str| {
            catalog.get(type_name).is_some_and(|it| it.kind.as_deref() == Some(kind::SUBNET))
        };
        linker
            .ids()
            .any(|id| linker.may_read(id) || linker.root(id).declares(Mode::Managed, is_subnet))
    }

    /// Links the roots in sight, and reports on those that are checked.
    pub fn check_links(&self, checked: &[PathBuf], in_sight: &[PathBuf]) -> Collector {
        let (linker, catalog) = (Linker::new(*self, in_sight), self.project.catalog());
        let checked: BTreeSet<RootId> =
            checked.iter().flat_map(|dir| linker.runs_in(dir)).collect();
        let has_units = checked.iter().any(|&id| linker.unit(id).is_some());
        let kinds = Kinds::new(self, |name| {
            name == kind::SUBNET || (has_units && catalog.kind(name).is_network())
        });
        let (mut collector, mut unseen) = (Collector::default(), Unseen::default());
        let holders = linker.holders(&kinds, |id, model, uses| {
            if checked.contains(&id) {
                unseen.add(model, &linker.root(id).dir);
                linker.note_unordered_units(id, model, uses, &mut collector);
            }
            Vec::new()
        });
        if let Some(selected) = self.selection.get(RuleId::SubnetInUse.name()) {
            for &id in holders.held_roots().intersection(&checked) {
                let root = linker.root(id);
                let source = Source::new(&root.tree);
                let facts = Configured::new(&source, self.environment(linker.inputs(id)), None);
                let model = Model::new(&facts, &source, catalog);
                let holders_of = |subnet| {
                    holders.of_declared(&model, id, subnet, (*model.address(subnet)).clone())
                };
                for draft in across::subnet_notes(&model, selected.rule.run(&model), &holders_of) {
                    collector.add(
                        self,
                        Scope {
                            root: &root.dir,
                            input: None,
                            lifespan: linker.inputs(id).lifespan,
                        },
                        &model,
                        selected,
                        draft,
                    );
                }
            }
        }
        collector.gaps.extend(unseen.gap());
        collector.gaps.extend(linker.unusable_links());
        collector.gaps.extend(linker.gaps.take());
        collector
    }
}

impl Unseen {
    fn add(&mut self, model: &Model, root: &Path) {
        // A root that makes subnets itself is the network, and the rules judge its lookups.
        let counts_lookups = !model.has_any(kind::SUBNET);
        let unseen = Value::out_of_sight();
        let is_out_of_sight = |value: &Value| {
            let mut found = counts_lookups && is_unlinked_lookup(value);
            value.walk(&mut |part| found |= part.same(&unseen));
            found
        };
        let mut blocks = BTreeSet::new();
        for holder in model.instances(|entry| entry.holds.iter().any(|it| it.kind == kind::SUBNET))
        {
            for hold in model.entry(holder).holds.iter().filter(|it| it.kind == kind::SUBNET) {
                if is_out_of_sight(&model.value(holder, &hold.path))
                    && blocks.insert(model.address(holder).block())
                {
                    self.roots.insert(root.to_owned());
                    self.first = self.first.take().or_else(|| model.site(holder, Some(&hold.path)));
                }
            }
        }
        self.blocks += blocks.len();
    }

    fn gap(self) -> Option<Gap> {
        if self.blocks == 0 {
            return None;
        }
        let message = format!(
            "the subnets of {} in {} come from a root that is not in sight; name it under \
             `[[links]]` in .tfsnag.toml, or check its plan with --other-state",
            count(self.blocks, "resource"),
            count(self.roots.len(), "root")
        );
        Some(Gap::new(GapKind::RootNotInSight, message).at(self.first))
    }
}

impl Linker<'_> {
    pub(super) fn unit(&self, id: RootId) -> Option<&Terragrunt> {
        self.root(id).tree.units[0].module.terragrunt.as_deref()
    }

    /// The entries of `[[links]]` whose producer is no root.
    pub(super) fn unusable_links(&self) -> Vec<Gap> {
        let settings = &self.analysis.project.settings;
        let mut gaps = Vec::new();
        for producer in settings.links().iter().filter_map(|link| link.producer.as_ref()) {
            if self.runs_of_producer(producer).is_empty() {
                let message = format!(
                    "the producer `{}` of the settings is no root in sight",
                    producer.display()
                );
                gaps.push(Gap::new(GapKind::ModuleNotFound, message));
            }
        }
        gaps
    }

    /// Whether `run --all` may order one unit after another, directly or not.
    fn may_depend_on(&self, unit: RootId, other: RootId) -> bool {
        let (mut pending, mut seen) = (vec![unit], BTreeSet::new());
        while let Some(id) = pending.pop() {
            let Some(unit) = self.unit(id) else { continue };
            if unit.has_unknown_dependencies || unit.dependencies.contains(&self.root(other).dir) {
                return true;
            }
            let next = unit.dependencies.iter().flat_map(|dir| self.runs_in(dir));
            pending.extend(next.filter(|&id| seen.insert(id)));
        }
        false
    }

    fn note_unordered_units(
        &self,
        id: RootId,
        model: &Model,
        uses: &[Use],
        collector: &mut Collector,
    ) {
        let analysis = &self.analysis;
        let rule = analysis.selection.get(RuleId::HiddenNetworkDependency.name());
        let (Some(selected), Some(unit)) = (rule, self.unit(id)) else { return };
        let mut unordered: BTreeMap<RootId, bool> = BTreeMap::new();
        let mut by_holder: BTreeMap<InstanceId, Vec<(RootId, Outsider)>> = BTreeMap::new();
        for used in uses {
            let Handle::Declared(target) = &used.target else { continue };
            let is_unordered = || {
                self.unit(target.root).is_some_and(|other| other.dir != unit.dir)
                    && !self.may_depend_on(id, target.root)
            };
            // A job ends by itself. A rule does not: nothing deletes it while the delete retries.
            if !model.catalog.kind(&target.kind).is_network()
                || model.entry(used.holder).holder() == Holder::Transient
                || !*unordered.entry(target.root).or_insert_with(is_unordered)
            {
                continue;
            }
            let tree = &self.root(target.root).tree;
            let node =
                tree.find(&target.address).map(|node| tree.user_call(node.0).unwrap_or(node));
            let held = Outsider {
                root: self.other_root(target.root),
                address: target.address.block(),
                location: node.and_then(|(unit, item)| tree.item(unit, item).location()),
                tie: Tie::IsHeld,
                path: used.hold.path.clone(),
                change: used.hold.change,
                carrier: None,
                may_keep_data: false,
                evidence: stated(model, &used.evidence),
            };
            by_holder.entry(used.holder).or_default().push((target.root, held));
        }
        for (holder, held) in by_holder {
            let (units, held): (BTreeSet<RootId>, Vec<Outsider>) = held.into_iter().unzip();
            let mut paths: Vec<String> =
                units.iter().map(|&it| relative(&self.root(it).dir, &unit.dir)).collect();
            if units.iter().any(|&other| self.may_depend_on(other, id)) {
                paths.clear();
            }
            if let Some(draft) = across::unordered_units(holder, held, Way::DependOnUnits(paths)) {
                collector.add(
                    analysis,
                    Scope { root: &unit.dir, input: None, lifespan: self.inputs(id).lifespan },
                    model,
                    selected,
                    draft,
                );
            }
        }
    }
}
