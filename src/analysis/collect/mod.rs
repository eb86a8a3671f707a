//! Turns drafts into findings: places them, applies suppressions, and merges the repeats that
//! instances and callers cause.

mod fingerprints;
mod suppressions;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::suppressions::Use;
use super::selection::Selected;
use super::{Analysis, Report, Summary};
use crate::address::Address;
use crate::config::{Module, Origin, Tree};
use crate::finding::{Draft, Finding, Mention, Question, Related, Risk, Subject, Tie};
use crate::gap::Gap;
use crate::level::Lifespan;
use crate::model::Model;
use crate::source::{Location, Name};
use crate::wording::Wording;

/// The root that a model is of, and the plan or state it came from.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub root: &'a Path,
    pub input: Option<&'a str>,
    pub lifespan: Lifespan,
}

/// The edit of a root deletes something of a kind.
pub(super) struct Deleting {
    pub root: PathBuf,
    pub kind: Name,
}

/// What some roots and plans gave. Collectors are joined in a fixed order, so the report does not
/// depend on the number of threads.
#[derive(Default)]
pub(crate) struct Collector {
    findings: BTreeMap<String, Finding>,
    hidden: FxHashSet<String>,
    suppressed: FxHashSet<String>,
    used: FxHashSet<Use>,
    /// By directory.
    modules: FxHashMap<PathBuf, ReadModule>,
    pub(super) roots: Vec<PathBuf>,
    disposable: FxHashSet<PathBuf>,
    /// What edits delete that other roots may hold.
    pub(super) deleting: Vec<Deleting>,
    pub(super) summary: Summary,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checking {
    Source,
    Plan,
}

struct ReadModule {
    module: Arc<Module>,
    /// Its suppressions had the chance to be used, under every root that calls it.
    is_judged: bool,
}

impl Collector {
    pub(super) fn add_tree(&mut self, tree: &Tree, subject: Checking) {
        self.gaps.extend(tree.gaps.iter().cloned());
        // A suppression looks unused also where its finding could not be made.
        let judges_suppressions =
            subject == Checking::Source && !tree.units.iter().any(|unit| unit.module.is_broken());
        for unit in &tree.units {
            if matches!(unit.origin, Origin::Local | Origin::Downloaded) {
                let is_judged = judges_suppressions && unit.origin == Origin::Local;
                self.add_module(ReadModule { module: Arc::clone(&unit.module), is_judged });
            }
        }
        // An outline of the user's can be broken too.
        let outlines = tree.units.iter().filter(|unit| unit.origin == Origin::Outline);
        self.gaps.extend(outlines.flat_map(|unit| &unit.module.gaps).cloned());
    }

    fn add_module(&mut self, read: ReadModule) {
        let is_judged = read.is_judged;
        self.modules.entry(read.module.dir.clone()).or_insert(read).is_judged &= is_judged;
    }

    pub(super) fn add_lifespan(&mut self, root: &Path, lifespan: Lifespan) {
        if lifespan == Lifespan::Disposable {
            self.disposable.insert(root.to_owned());
        }
    }

    pub(super) fn add(
        &mut self,
        analysis: &Analysis,
        scope: Scope,
        model: &Model,
        selected: &Selected,
        mut draft: Draft,
    ) {
        let (rule, subject) = (selected.rule.id, draft.subject.instance);
        // A root that is destroyed for good has no next apply.
        if draft.risk == Risk::IfCreatedAgain && scope.lifespan == Lifespan::Lasting {
            return;
        }
        // A predicted delete carries its own doubt.
        if let Some(change) = model.change(draft.deletes) {
            let Some(evidence) = draft.evidence.and(&change.evidence) else { return };
            draft.evidence = evidence;
        }
        let fingerprint = fingerprints::of(&draft, rule, model, scope.root, &analysis.project.base);
        let shown = Shown::of(&draft, model);

        let mut comments = suppressions::on(model, subject, rule);
        if let Some(index) = shown.as_ref().and_then(|it| it.party) {
            comments.extend(suppressions::on(model, draft.parties[index].mention.instance, rule));
        }
        self.used.extend(comments.iter().map(|comment| Use::new(comment, rule)));
        let path = shown.as_ref().map_or(scope.root, |it| &it.location.file.path);
        if !comments.is_empty() || analysis.project.settings.ignores(rule.name(), path) {
            self.suppressed.insert(fingerprint);
            return;
        }
        if draft.evidence.confidence() < analysis.selection.min_confidence {
            self.hidden.insert(fingerprint);
            return;
        }

        let wording = Wording::new(model, &selected.rule, &draft);
        let mut related = Vec::new();
        for party in &draft.parties {
            related.push(Related {
                root: None,
                address: model.name(party.mention.instance),
                message: wording.part(party),
                location: site(model, &party.mention),
                is_holder: party.part.is_blocker(),
            });
        }
        for outsider in &draft.outsiders {
            related.push(Related {
                root: Some(outsider.root.path.clone()),
                address: outsider.address.to_string(),
                message: wording.outsider(outsider),
                location: outsider.location.clone(),
                is_holder: outsider.tie != Tie::IsHeld && model.has_changes(),
            });
        }
        let label = match shown.as_ref().and_then(|it| it.party) {
            Some(index) => related[index].message.clone(),
            None => wording.label(),
        };
        let (is_triggered, ways) = (draft.is_triggered(model), wording.ways());
        self.merge(Finding {
            rule,
            severity: selected.severity(&draft, model, scope.lifespan),
            confidence: draft.evidence.confidence(),
            is_triggered,
            question: question(&draft, model, scope.lifespan),
            message: wording.message(),
            label,
            ways: ways.advice,
            remarks: wording.remarks(),
            fingerprint,
            resources: vec![Subject {
                root: scope.root.to_owned(),
                address: model.name(subject),
                input: scope.input.map(str::to_owned),
            }],
            location: shown.map(|it| it.location),
            related,
            remedies: ways.remedies,
            live: draft.live.clone(),
        });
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
                known.question = known.question.or(other.question);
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
        other.modules.into_values().for_each(|read| self.add_module(read));
        self.roots.extend(other.roots);
        self.deleting.extend(other.deleting);
        self.disposable.extend(other.disposable);
        self.summary.resources += other.summary.resources;
        self.summary.plans += other.summary.plans;
        self.gaps.extend(other.gaps);
        self
    }

    /// Joins findings that take the place of those with their fingerprints, and of the hazard
    /// that they run into.
    pub(super) fn overruled_by(mut self, other: Collector) -> Self {
        let block = |it: &Subject| it.address.parse::<Address>().ok().map(|it| it.block());
        let mut subjects = FxHashSet::default();
        for finding in other.findings.values() {
            self.findings.remove(&finding.fingerprint);
            subjects.extend(finding.resources.iter().map(|it| (finding.rule, &it.root, block(it))));
        }
        self.findings.retain(|_, finding| {
            let is_run_into =
                |it: &Subject| subjects.contains(&(finding.rule, &it.root, block(it)));
            finding.is_triggered || !finding.resources.iter().all(is_run_into)
        });
        self.join(other)
    }

    pub fn finish(mut self, analysis: &Analysis) -> Report {
        let modules = std::mem::take(&mut self.modules);
        self.gaps.extend(modules.values().flat_map(|it| &it.module.gaps).cloned());
        Gap::tidy(&mut self.gaps);
        let mut judged: Vec<&Arc<Module>> = modules
            .values()
            .filter(|it| it.is_judged && !it.module.suppressions.all.is_empty())
            .map(|it| &it.module)
            .collect();
        judged.sort_by_key(|module| &module.dir);
        for module in judged {
            for finding in suppressions::unused(analysis, module, &self.used) {
                self.merge(finding);
            }
        }

        let unreported = |keys: &FxHashSet<String>| {
            keys.iter().filter(|key| !self.findings.contains_key(*key)).count()
        };
        self.roots.sort();
        self.roots.dedup();
        let files: FxHashSet<&Path> = modules
            .values()
            .flat_map(|it| &it.module.files)
            .map(|file| file.path.as_path())
            .collect();
        let summary = Summary {
            files: files.len(),
            roots: self.roots.len(),
            disposable: self.disposable.len(),
            hidden: unreported(&self.hidden),
            suppressed: unreported(&self.suppressed),
            ..self.summary
        };
        let mut findings: Vec<Finding> = self.findings.into_values().collect();
        let mut untouchable: FxHashSet<&Path> = self
            .gaps
            .iter()
            .filter(|gap| gap.kind.is_failure())
            .filter_map(|gap| Some(gap.location.as_ref()?.file.path.as_path()))
            .collect();
        untouchable.extend(legacy_files(modules.values().map(|it| &*it.module), &findings));
        for finding in &mut findings {
            finding.tidy();
            if !finding.remedies.iter().all(|remedy| {
                remedy.block.file.as_ref().is_some_and(|file| {
                    is_editable(&file.path) && !untouchable.contains(file.path.as_path())
                })
            }) {
                finding.remedies.clear();
            }
        }
        findings.sort_by(|a, b| a.order().cmp(&b.order()));
        Report { findings, gaps: self.gaps, summary, roots: self.roots }
    }
}

fn question(draft: &Draft, model: &Model, lifespan: Lifespan) -> Option<Question> {
    // What an ordinary apply runs into is about that apply.
    let is_about_teardown = !model.has_changes() || model.destroys_all();
    if lifespan == Lifespan::Disposable && is_about_teardown {
        draft.problem.question()
    } else {
        None
    }
}

/// Where a finding is shown. A block that is gone has no line, so a party may stand in for it.
struct Shown {
    location: Location,
    /// Its position among the draft's parties, if it is not the subject.
    party: Option<usize>,
}

impl Shown {
    fn of(draft: &Draft, model: &Model) -> Option<Self> {
        // What an edit runs into is shown at the line that was changed.
        let subject = draft.subject.instance;
        let edited = if subject == draft.deletes { model.edited(subject) } else { None };
        if let Some(location) =
            edited.and_then(|it| it.location).or_else(|| site(model, &draft.subject))
        {
            return Some(Shown { location, party: None });
        }
        draft.parties.iter().enumerate().find_map(|(index, party)| {
            Some(Shown { location: site(model, &party.mention)?, party: Some(index) })
        })
    }
}

fn site(model: &Model, mention: &Mention) -> Option<Location> {
    model.site(mention.instance, mention.path.as_deref())
}

/// The files of the modules with a remedy that Terraform 0.11 may run, which could not read it.
fn legacy_files<'m>(
    modules: impl Iterator<Item = &'m Module>,
    findings: &[Finding],
) -> Vec<&'m Path> {
    let remedies = findings.iter().flat_map(|finding| &finding.remedies);
    let edited: FxHashSet<&Path> =
        remedies.filter_map(|remedy| Some(remedy.block.file.as_ref()?.path.as_path())).collect();
    let mut legacy = Vec::new();
    for module in modules {
        let files = module.files.iter().map(|file| file.path.as_path());
        if files.clone().any(|file| edited.contains(file)) && module.is_legacy() {
            legacy.extend(files);
        }
    }
    legacy
}

/// A fix never touches JSON, which a program wrote, or a copy that Terraform will overwrite.
fn is_editable(path: &Path) -> bool {
    path.extension().is_none_or(|ending| ending != "json")
        && !path.iter().any(|part| part == ".terraform" || part == ".terragrunt-cache")
}
