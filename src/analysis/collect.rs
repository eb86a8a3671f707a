//! Turns drafts into findings: places them, applies suppressions, and merges the repeats that
//! instances and callers cause.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::Selected;
use super::{Analysis, Report, Summary, unknown_rule};
use crate::config::{Item, Module, Origin, Suppressed, Tree};
use crate::files::relative;
use crate::finding::{Draft, Finding, Mention, Related, Subject, fingerprint};
use crate::gap::Gap;
use crate::level::Confidence;
use crate::model::{InstanceId, Model};
use crate::rules::UNUSED_SUPPRESSION;
use crate::source::{Name, Span};

/// How many assumptions a message spells out.
const ASSUMPTIONS: usize = 3;

/// The root that a model is of, and the plan or state it came from.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub root: &'a Path,
    pub input: Option<&'a str>,
}

/// What some roots and plans gave. Collectors are joined in a fixed order, so the report does not
/// depend on the number of threads.
#[derive(Default)]
pub(crate) struct Collector {
    findings: BTreeMap<String, Finding>,
    hidden: FxHashSet<String>,
    suppressed: FxHashSet<String>,
    /// Each comment, by file and place, with a rule that it suppressed.
    used: FxHashSet<(PathBuf, Span, Name)>,
    /// The modules that were read, and whether their suppressions had the chance to be used.
    modules: FxHashMap<PathBuf, (Arc<Module>, bool)>,
    pub(super) roots: Vec<PathBuf>,
    pub(super) summary: Summary,
    pub gaps: Vec<Gap>,
}

impl Collector {
    pub(super) fn add_tree(&mut self, tree: &Tree, judges_suppressions: bool) {
        self.gaps.extend(tree.gaps.iter().cloned());
        let is_whole =
            tree.units.iter().all(|unit| !unit.module.gaps.iter().any(|gap| gap.kind.is_failure()));
        for unit in tree
            .units
            .iter()
            .filter(|unit| matches!(unit.origin, Origin::Local | Origin::Downloaded))
        {
            let is_judged = judges_suppressions && is_whole && unit.origin == Origin::Local;
            self.modules
                .entry(unit.module.dir.clone())
                .or_insert_with(|| (Arc::clone(&unit.module), is_judged))
                .1 &= is_judged;
        }
        // An outline of the user's can be broken too.
        let outlines = tree.units.iter().filter(|unit| unit.origin == Origin::Outline);
        self.gaps.extend(outlines.flat_map(|unit| &unit.module.gaps).cloned());
    }

    pub(super) fn add(
        &mut self,
        analysis: &Analysis,
        scope: Scope,
        model: &Model,
        selected: &Selected,
        draft: Draft,
    ) {
        let (rule, subject) = (&*selected.rule.name, draft.subject.instance);
        let fingerprint = fingerprint(&key(analysis, scope, model, rule, &draft));
        // A block that is gone has no line, so the finding is shown at what still holds it.
        let site = |mention: &Mention| model.site(mention.instance, mention.path.as_deref());
        let shown = std::iter::once(&draft.subject)
            .chain(&draft.related)
            .find_map(|it| Some((it, site(it)?)));
        let mut comments = model.suppressions(subject, rule);
        comments.extend(
            shown
                .iter()
                .filter(|(it, _)| it.instance != subject)
                .flat_map(|(it, _)| model.suppressions(it.instance, rule)),
        );
        self.used.extend(
            comments.iter().map(|it| (it.comment.file.path.clone(), it.comment.span, rule.into())),
        );

        let path = shown.as_ref().map_or(scope.root, |(_, location)| &location.file.path);
        let confidence = draft.basis.confidence();
        if !comments.is_empty() || analysis.project.settings.ignores(rule, path) {
            self.suppressed.insert(fingerprint);
        } else if confidence < analysis.selection.min_confidence {
            self.hidden.insert(fingerprint);
        } else {
            let mut assumptions = model.assumptions(&draft.basis);
            if assumptions.len() > ASSUMPTIONS + 1 {
                assumptions[ASSUMPTIONS] = format!("and {} more", assumptions.len() - ASSUMPTIONS);
                assumptions.truncate(ASSUMPTIONS + 1);
            }
            let assuming = if assumptions.is_empty() {
                String::new()
            } else {
                format!(" (assuming {})", assumptions.join("; "))
            };
            let related = |it: &Mention| Related {
                address: model.name(it.instance),
                message: it.label.clone(),
                location: site(it),
                is_holder: it.is_holder,
            };
            self.merge(Finding {
                rule: rule.into(),
                severity: if draft.live.as_ref().is_some_and(|live| !live.confirmed) {
                    draft.severity
                } else {
                    selected.severity(draft.severity, draft.is_triggered)
                },
                confidence,
                is_triggered: draft.is_triggered,
                message: draft.message.clone() + &assuming,
                label: shown.as_ref().map_or(&draft.subject, |(it, _)| it).label.clone(),
                help: help(model, rule, &draft),
                fingerprint,
                resources: vec![Subject {
                    root: scope.root.to_owned(),
                    address: model.name(subject),
                    input: scope.input.map(str::to_owned),
                }],
                location: shown.map(|(_, location)| location),
                related: draft.related.iter().map(related).collect(),
                remedies: draft.cure.remedies,
                live: draft.live,
            });
        }
    }

    /// The graver of two findings with one fingerprint speaks for both.
    fn merge(&mut self, mut other: Finding) {
        match self.findings.entry(other.fingerprint.clone()) {
            Entry::Vacant(slot) => drop(slot.insert(other)),
            Entry::Occupied(slot) => {
                let known = slot.into_mut();
                if (other.severity, other.confidence) > (known.severity, known.confidence) {
                    std::mem::swap(known, &mut other);
                }
                known.resources.append(&mut other.resources);
                known.related.append(&mut other.related);
                known.remedies.append(&mut other.remedies);
            }
        }
    }

    pub fn join(mut self, other: Collector) -> Self {
        other.findings.into_values().for_each(|finding| self.merge(finding));
        self.hidden.extend(other.hidden);
        self.suppressed.extend(other.suppressed);
        self.used.extend(other.used);
        for (dir, (module, is_judged)) in other.modules {
            self.modules.entry(dir).or_insert((module, is_judged)).1 &= is_judged;
        }
        self.roots.extend(other.roots);
        self.summary.resources += other.summary.resources;
        self.summary.plans += other.summary.plans;
        self.gaps.extend(other.gaps);
        self
    }

    pub fn finish(mut self, analysis: &Analysis) -> Report {
        let modules = std::mem::take(&mut self.modules);
        self.gaps.extend(modules.values().flat_map(|(module, _)| &module.gaps).cloned());
        Gap::tidy(&mut self.gaps);
        let mut judged: Vec<&Arc<Module>> = modules
            .values()
            .filter(|(module, is_judged)| *is_judged && !module.suppressions.all.is_empty())
            .map(|(module, _)| module)
            .collect();
        judged.sort_by_key(|module| &module.dir);
        for module in judged {
            let places = module.items.iter().rev().filter_map(|item| {
                let base = &item.declaration.base;
                Some(((base.file.as_ref()?.path.as_os_str(), base.block.header.start), item))
            });
            let items: BTreeMap<_, _> = places.collect();
            for suppression in &module.suppressions.all {
                let path = suppression.comment.file.path.as_os_str();
                let item = suppression
                    .covers
                    .and_then(|span| items.range((path, span.start)..(path, span.end)).next());
                self.judge_suppression(analysis, module, suppression, item.map(|(_, item)| *item));
            }
        }

        let unreported = |keys: &FxHashSet<String>| {
            keys.iter().filter(|key| !self.findings.contains_key(*key)).count()
        };
        self.roots.sort();
        self.roots.dedup();
        let files: FxHashSet<&Path> = modules
            .values()
            .flat_map(|(module, _)| &module.files)
            .map(|file| file.path.as_path())
            .collect();
        let summary = Summary {
            files: files.len(),
            roots: self.roots.len(),
            hidden: unreported(&self.hidden),
            suppressed: unreported(&self.suppressed),
            ..self.summary
        };
        let mut findings: Vec<Finding> = self.findings.into_values().collect();
        let broken: FxHashSet<&Path> = self
            .gaps
            .iter()
            .filter(|gap| gap.kind.is_failure())
            .filter_map(|gap| Some(gap.location.as_ref()?.file.path.as_path()))
            .collect();
        for finding in &mut findings {
            finding.tidy();
            if !finding.remedies.iter().all(|remedy| {
                remedy.block.file.as_ref().is_some_and(|file| {
                    is_editable(&file.path) && !broken.contains(file.path.as_path())
                })
            }) {
                finding.remedies.clear();
            }
        }
        findings.sort_by(|a, b| a.order().cmp(&b.order()));
        Report { findings, gaps: self.gaps, summary, roots: self.roots }
    }

    fn judge_suppression(
        &mut self,
        analysis: &Analysis,
        module: &Module,
        suppression: &Suppressed,
        item: Option<&Item>,
    ) {
        let Suppressed { rules, comment, covers } = suppression;
        let Analysis { selection, project, .. } = analysis;
        let Some(selected) = selection.get(UNUSED_SUPPRESSION) else { return };
        let fault = |name: &Name| {
            // A comment for a rule that did not run here may be meant for plans.
            let had_chance = selection.get(name).is_some_and(Selected::runs_on_source);
            let is_unused = had_chance
                && !self.used.contains(&(comment.file.path.clone(), comment.span, name.clone()));
            unknown_rule(selection.known(), name).or_else(|| {
                is_unused.then(|| format!("this comment suppresses no finding of `{name}`"))
            })
        };
        let fault = match covers {
            _ if rules.is_empty() => Some("this comment names no rule".to_owned()),
            None => Some(
                "this comment is not above or inside a `resource` or `module` block".to_owned(),
            ),
            Some(_) => rules.iter().find_map(fault),
        };
        let Some(message) =
            fault.filter(|_| !project.settings.ignores(UNUSED_SUPPRESSION, &comment.file.path))
        else {
            return;
        };
        let address = item.map(Item::label).unwrap_or_default();
        self.merge(Finding {
            rule: UNUSED_SUPPRESSION.into(),
            severity: selected.severity(selected.rule.severity, false),
            confidence: Confidence::Certain,
            is_triggered: false,
            message,
            label: "has no effect".into(),
            help: "Correct the comment, or remove it.".into(),
            fingerprint: fingerprint(&format!(
                "{UNUSED_SUPPRESSION}\n{}:{address}\n{}",
                relative(&module.dir, &project.base),
                rules.join(",")
            )),
            resources: vec![Subject { root: module.dir.clone(), address, input: None }],
            location: Some(comment.clone()),
            related: Vec::new(),
            remedies: Vec::new(),
            live: None,
        });
    }
}

/// What findings are merged by. Baselines store its hash, so its form must never change.
fn key(analysis: &Analysis, scope: Scope, model: &Model, rule: &str, draft: &Draft) -> String {
    let base = &analysis.project.base;
    let is_blocked_delete =
        draft.cause == Some(draft.subject.instance) || draft.related.iter().any(|it| it.is_holder);
    let place = |instance: InstanceId| match model.declaring_place(instance, base) {
        Some(place) if !draft.is_triggered => place,
        _ if is_blocked_delete => {
            format!("{}:{}", relative(scope.root, base), model.address(instance))
        }
        _ => format!("{}:{}", relative(scope.root, base), model.address(instance).block()),
    };
    let stage = if draft.is_triggered { "planned" } else { "" };
    format!(
        "{rule}\n{}\n{}\n{stage}",
        place(draft.subject.instance),
        draft.cause.map(place).unwrap_or_default()
    )
}

/// The rule's cure, and what the catalog adds for the provider version in use.
fn help(model: &Model, rule: &str, draft: &Draft) -> String {
    let involves = |name: &Name| {
        std::iter::once(&draft.subject)
            .chain(&draft.related)
            .any(|it| model.address(it.instance).resource.type_name == *name)
    };
    let advice = model.catalog.advice.iter().filter(|advice| {
        advice.rules.iter().any(|name| name == rule)
            && (advice.types.is_empty() || advice.types.iter().any(involves))
            && model.source.tree.aws_versions().resolves_within(advice.provider)
    });
    advice.fold(draft.cure.advice.clone(), |help, advice| format!("{help} {}", advice.text))
}

/// A fix never touches JSON, which a program wrote, or a copy that Terraform will overwrite.
fn is_editable(path: &Path) -> bool {
    path.extension().is_none_or(|ending| ending != "json")
        && !path.iter().any(|part| part == ".terraform" || part == ".terragrunt-cache")
}
