//! Checks a plan or a state. The rules run twice: on the stored objects, for what the apply runs
//! into, and on the world after it, for the hazards that stay or are built in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rustc_hash::FxHashSet;

use super::collect::{Checking, Scope};
use super::selection::Selected;
use super::{Analysis, Collector, Holders, OtherModels, Others};
use crate::address::{Address, Mode};
use crate::catalog::RuleId;
use crate::config::{Kind, Origin, Tree};
use crate::eval::{Environment, RootId};
use crate::files::relative;
use crate::finding::Drafted;
use crate::gap::{Gap, GapKind};
use crate::model::{Configured, Model, Source, Stored, Values};
use crate::plan::{Configuration, Plan};
use crate::rules::across;

/// Revises the drafts of a plan by what AWS says.
pub(crate) type Verifier<'v> = &'v dyn Fn(&Model, OtherModels, &mut Vec<Drafted>) -> Vec<Gap>;

/// The rule and the subject of each finding that an apply runs into.
type Triggered = FxHashSet<(RuleId, String)>;

pub(crate) struct PlanInput<'a> {
    pub plan: &'a Plan<'a>,
    /// The file, as reports name it.
    pub name: &'a str,
    /// The directory that is said to be its source.
    pub source: Option<&'a Path>,
    /// Otherwise, those that may be. If none is, the first in the repository stands for the root.
    pub nearby: &'a [PathBuf],
}

/// The configuration behind a plan.
pub(crate) struct PlannedTree<'a> {
    pub tree: Tree,
    /// The directory that stands for it.
    pub root: &'a Path,
    /// Present if the named source is some other plan's.
    mismatch: Option<Gap>,
}

impl Analysis<'_> {
    pub fn planned_tree<'i>(&self, input: &PlanInput<'i>) -> PlannedTree<'i> {
        let planned = |calls: &[&str]| {
            input.plan.configuration.as_ref()?.module(calls, self.project.catalog())
        };
        let verified = |dir: &'i Path| {
            let module = self.loader.module(dir).map_err(|error| error.to_string())?;
            let tree = self.tree(module, Some(&planned));
            mismatch(&tree, input.plan)
                .map_or(Ok(PlannedTree { tree, root: dir, mismatch: None }), Err)
        };
        let unverified =
            |root, mismatch| PlannedTree { tree: Tree::planned(&planned), root, mismatch };
        let inside = input.nearby.iter().find(|dir| dir.starts_with(&self.project.base));
        let fallback = inside.or(input.nearby.last()).map_or(Path::new(""), PathBuf::as_path);
        match input.source {
            Some(dir) => verified(dir).unwrap_or_else(|cause| {
                let message = format!(
                    "{} is not the source of {}: {cause}",
                    relative(dir, &self.project.base),
                    input.name
                );
                unverified(dir, Some(Gap::new(GapKind::SourceMismatch, message)))
            }),
            None => input
                .nearby
                .iter()
                .find_map(|dir| verified(dir).ok())
                .unwrap_or_else(|| unverified(fallback, None)),
        }
    }

    /// Checks a plan or a state alone.
    pub fn check_plan(&self, input: &PlanInput, verifier: Option<Verifier>) -> Collector {
        let others = Others { own: RootId(0), holders: &Holders::default(), models: &|_| {} };
        self.check_plan_among(input, others, verifier)
    }

    pub fn check_plan_among(
        &self,
        input: &PlanInput,
        others: Others,
        verifier: Option<Verifier>,
    ) -> Collector {
        let PlannedTree { tree, root, mismatch } = self.planned_tree(input);
        let scope = Scope { root, input: Some(input.name), lifespan: self.lifespan(root) };
        let mut collector = Collector::default();
        collector.roots.push(root.to_owned());
        collector.add_lifespan(root, scope.lifespan);
        (collector.summary.plans, collector.summary.resources) = (1, input.plan.objects.len());
        collector.add_tree(&tree, Checking::Plan);
        collector.gaps.extend(mismatch.into_iter().chain(incompleteness(input)));
        let (mut afterwards, (sender, receiver)) = (Collector::default(), mpsc::channel());
        rayon::in_place_scope(|threads| {
            threads.spawn(|_| {
                self.check_afterwards(input.plan, &tree, scope, receiver, &mut afterwards)
            });
            let _ = { sender }.send(self.check_stored(
                input.plan,
                &tree,
                scope,
                others,
                verifier,
                &mut collector,
            ));
        });
        collector.join(afterwards)
    }

    /// Reports what the apply runs into, and gives the rule and the subject of each finding.
    fn check_stored(
        &self,
        plan: &Plan,
        tree: &Tree,
        scope: Scope,
        others: Others,
        verifier: Option<Verifier>,
        collector: &mut Collector,
    ) -> Triggered {
        let catalog = self.project.catalog();
        let (source, values) = (Source::new(tree), Values::new(plan, catalog));
        let stored = Stored::new(&values, &source);
        let model = Model::new(&stored, &source, catalog);
        let mut drafts = Vec::new();
        for Selected { rule, .. } in self.selection.enabled() {
            let triggered = rule.run(&model).into_iter().filter(|it| it.is_triggered(&model));
            drafts.extend(triggered.map(|draft| Drafted { rule: rule.id, draft }));
        }
        let holders_of = |instance| others.holders.of_stored(&model, others.own, instance);
        across::add_blockers(&model, &mut drafts, &holders_of);
        if let Some(verify) = verifier {
            collector.gaps.extend(verify(&model, others.models, &mut drafts));
        }
        let mut triggered = Triggered::default();
        for Drafted { rule, draft } in drafts {
            if let Some(selected) = self.selection.get(rule.name()) {
                triggered.insert((rule, model.name(draft.subject.instance)));
                collector.add(self, scope, &model, selected, draft);
            }
        }
        triggered
    }

    /// Reports the hazards that stay after the apply, or that it builds in, but not those that
    /// it also runs into.
    fn check_afterwards(
        &self,
        plan: &Plan,
        tree: &Tree,
        scope: Scope,
        triggered: mpsc::Receiver<Triggered>,
        collector: &mut Collector,
    ) {
        let Some(configuration) = &plan.configuration else { return };
        let catalog = self.project.catalog();
        let (source, values) = (Source::new(tree), Values::new(plan, catalog));
        let (inputs, keys) =
            (configuration.inputs(), |module: &_, item: &_| values.keys(module, item));
        let facts = Configured::new(
            &source,
            Environment { planned_keys: Some(&keys), ..self.environment(&inputs) },
            Some(&values),
        );
        let model = Model::new(&facts, &source, catalog);
        let rules = self.selection.enabled().filter(|it| it.runs_on_source(scope.lifespan));
        let drafts: Vec<_> = rules.map(|selected| (selected, selected.rule.run(&model))).collect();
        let triggered = triggered.recv().unwrap_or_default();
        for (selected, drafts) in drafts {
            for draft in drafts {
                if !triggered.contains(&(selected.rule.id, model.name(draft.subject.instance))) {
                    collector.add(self, scope, &model, selected, draft);
                }
            }
        }
        collector.gaps.extend(model.gaps.take().into_iter().chain(facts.take_gaps()));
    }
}

fn incompleteness(PlanInput { plan, name, .. }: &PlanInput) -> Option<Gap> {
    if plan.is_errored {
        return Some(Gap::new(
            GapKind::ErroredPlan,
            format!(
                "{name} is a plan that failed, and holds only some of the changes; mend what \
                 `terraform plan` reports"
            ),
        ));
    }
    if plan.has_unknown_action {
        let message = format!(
            "{name} has an action that this tfsnag does not know; its object is taken to stay"
        );
        return Some(Gap::new(GapKind::PartialPlan, message));
    }
    plan.is_targeted.then(|| {
        Gap::new(
            GapKind::PartialPlan,
            format!(
                "{name} covers only part of its configuration; what it leaves out is taken to stay"
            ),
        )
    })
}

/// Why a configuration cannot be the one that a plan or state was made from.
fn mismatch(tree: &Tree, plan: &Plan) -> Option<String> {
    if tree.units[0].module.files.is_empty() {
        return Some("it has no Terraform files".into());
    }
    match &plan.configuration {
        Some(configuration) => {
            (0..tree.units.len()).find_map(|unit| difference(tree, unit, configuration))
        }
        // A state may be older than its source, so most of it, not all, must be declared.
        None => {
            let is_declared = |address: &Address| match address.module.first() {
                Some((call, _)) => tree.descend([call.as_str()].into_iter()).is_some(),
                None => tree.find(address).is_some(),
            };
            let declared =
                plan.objects.iter().filter(|object| is_declared(&object.address)).count();
            (2 * declared < plan.objects.len())
                .then(|| "it declares less than half of the stored resources".into())
        }
    }
}

fn difference(tree: &Tree, unit: usize, configuration: &Configuration) -> Option<String> {
    let module = &tree.units[unit].module;
    if tree.units[unit].origin != Origin::Local || module.is_broken() {
        return None;
    }
    let calls: Vec<&str> = tree.calls(unit).iter().map(|call| call.name.as_str()).collect();
    let theirs: BTreeSet<String> = configuration.declared(&calls)?.into_iter().collect();
    let ours = module.of_kind(Kind::Resource(Mode::Managed)).chain(module.of_kind(Kind::Call));
    let ours: BTreeSet<String> = ours.map(|(_, item)| item.label()).collect();
    let odd = ours.symmetric_difference(&theirs).next()?;
    let prefix: String = calls.iter().map(|call| format!("module.{call}.")).collect();
    Some(format!(
        "only the {} has {prefix}{odd}",
        if ours.contains(odd) { "source" } else { "plan" }
    ))
}
