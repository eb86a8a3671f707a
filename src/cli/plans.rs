//! Reads and checks the plans and states that a command names.

use std::path::{Path, PathBuf};

use super::arguments::Check;
use super::online;
use super::terminal::Terminal;
use super::together::{Together, other_states};
use crate::analysis::{Analysis, Collector, PlanInput, RootSummary, Verifier};
use crate::eval::RootId;
use crate::finding::OtherRoot;
use crate::gap::{Gap, GapKind};
use crate::model::Model;
use crate::plan::{Artifact, Plan};
use crate::words::few;
use crate::workspace::{decode, local_state, place_of, read_input};

/// A plan, a plan with its state, or a state alone.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    pub plan: Option<&'a Path>,
    pub state: Option<&'a Path>,
    pub source: Option<&'a Path>,
}

/// What is known of a plan besides its content.
pub(super) struct Origin<'a> {
    name: String,
    source: Option<&'a Path>,
    nearby: Vec<PathBuf>,
}

impl Origin<'_> {
    /// Takes only the file's own directory for a possible source.
    pub fn keep_only_beside(&mut self) {
        self.nearby.truncate(1);
    }

    pub fn input<'i>(&'i self, plan: &'i Plan<'i>) -> PlanInput<'i> {
        PlanInput { plan, name: &self.name, source: self.source, nearby: &self.nearby }
    }

    /// Takes from the base, if there is one, what a plan hides.
    pub fn learn_from_base(&self, analysis: &Analysis, plan: &mut Plan) {
        if analysis.base.is_some() {
            let root = analysis.planned_tree(&self.input(plan)).1.to_owned();
            analysis.settle_stored_flags(&root, plan);
        }
    }
}

/// The files of a [`Named`], read.
pub(super) struct Texts<'a> {
    pub origin: Origin<'a>,
    /// Absolute.
    file: PathBuf,
    plan: Option<String>,
    /// With its name.
    state: Option<(String, String)>,
}

impl<'a> Named<'a> {
    pub fn read(self, terminal: &Terminal) -> Result<Texts<'a>, String> {
        let Some(path) = self.plan.or(self.state) else {
            return Err("name a plan or a state".into());
        };
        let read = |path: &Path| match read_input(path) {
            Ok(bytes) => Ok(decode(&bytes).into_owned()),
            Err(error) => Err(unusable(&terminal.name(path), &error.to_string())),
        };
        let plan = self.plan.map(read).transpose()?;
        let state = self.state.map(read).transpose()?.zip(self.state.map(|it| terminal.name(it)));
        let file = place_of(&terminal.cwd.join(path));
        let beside = file.parent().filter(|dir| *dir != terminal.cwd).map(Path::to_owned);
        let nearby = beside.into_iter().chain([terminal.cwd.clone()]).collect();
        let origin = Origin { name: terminal.name(path), source: self.source, nearby };
        Ok(Texts { origin, file, plan, state })
    }

    /// Calls `then` with the plan, which borrows from the text of its file.
    pub fn open<T>(
        self,
        terminal: &Terminal,
        then: impl FnOnce(Plan, &Origin) -> T,
    ) -> Result<T, String> {
        let texts = self.read(terminal)?;
        Ok(then(texts.parse()?, &texts.origin))
    }
}

fn unusable(name: &str, cause: &str) -> String {
    format!("cannot use {name}: {cause}")
}

impl Texts<'_> {
    pub fn parse(&self) -> Result<Plan<'_>, String> {
        let plan = self.plan.as_deref().map(Plan::read).transpose();
        let plan = plan.map_err(|cause| unusable(&self.origin.name, &cause))?;
        let Some((text, name)) = &self.state else { return Ok(plan.unwrap_or_default()) };
        let state = Plan::read_state(text).map_err(|cause| unusable(name, &cause))?;
        let Some(mut plan) = plan else { return Ok(state) };
        plan.learn_from(&state).map_err(|cause| unusable(name, &cause))?;
        Ok(plan)
    }

    /// What the state looks like.
    pub fn artifact(&self) -> Option<Artifact> {
        let (text, _) = self.state.as_ref()?;
        Artifact::recognize(&self.file, text)
    }

    pub fn summarise(&self, analysis: &Analysis, plan: &Plan, id: RootId) -> RootSummary {
        analysis.summarise_stored(&self.origin.input(plan), &self.file, id)
    }

    pub fn with_model(
        &self,
        analysis: &Analysis,
        plan: &Plan,
        visit: impl FnOnce(&OtherRoot, &Model),
    ) {
        analysis.with_stored_root(&self.origin.input(plan), &self.file, visit);
    }
}

pub(super) fn check_named(
    terminal: &Terminal,
    arguments: &Check,
    analysis: &Analysis,
    sources: &[PathBuf],
) -> Result<Collector, String> {
    let plans: Vec<Option<&Path>> = if arguments.plan.is_empty() {
        vec![None]
    } else {
        arguments.plan.iter().map(|it| Some(it.as_path())).collect()
    };
    if let Some(file) = sources.iter().find(|it| !it.is_dir()) {
        return Err(format!(
            "a plan's source is a directory, and {} is a file",
            terminal.name(file)
        ));
    }
    if !sources.is_empty() && sources.len() != plans.len() {
        return Err("give one source directory for each plan, in the same order, or none".into());
    }
    if plans.len() > 1 && arguments.state.is_some() {
        return Err("--state belongs to one plan; check the others in runs of their own".into());
    }
    if arguments
        .plan
        .iter()
        .chain(&arguments.state)
        .chain(&arguments.other_state)
        .filter(|path| *path == Path::new("-"))
        .count()
        > 1
    {
        return Err("only one input can come from standard input".into());
    }
    let named = |(index, plan): (usize, _)| Named {
        plan,
        state: arguments.state.as_deref(),
        source: sources.get(index).map(PathBuf::as_path),
    };
    check_all(
        terminal,
        arguments,
        analysis,
        &plans.into_iter().enumerate().map(named).collect::<Vec<_>>(),
    )
}

/// For `--live` on source, which has no ids: each root's local state, or else just its source.
pub(super) fn check_local_states(
    terminal: &Terminal,
    arguments: &Check,
    analysis: &Analysis,
    roots: &[PathBuf],
) -> Result<Collector, String> {
    let states = roots.iter().map(|root| (root, local_state(root, analysis.invocation)));
    let (stored, bare): (Vec<_>, Vec<_>) = states.partition(|(_, state)| state.is_some());
    let named: Vec<Named> = stored
        .iter()
        .map(|(root, state)| Named { plan: None, state: state.as_deref(), source: Some(root) })
        .collect();
    let bare: Vec<PathBuf> = bare.into_iter().map(|(root, _)| root.clone()).collect();
    let mut all =
        check_all(terminal, arguments, analysis, &named)?.join(analysis.check_roots(&bare));
    all.gaps.extend((!bare.is_empty()).then(|| {
        let roots = few(bare.iter().map(|root| terminal.name(root)));
        let how = "run `terraform state pull | tfsnag check --live --state -`, or pass --plan";
        Gap::new(
            GapKind::LiveCheckFailed,
            format!("source has no ids, and there is no local state in {roots}: {how}"),
        )
    }));
    Ok(all)
}

fn check_all(
    terminal: &Terminal,
    arguments: &Check,
    analysis: &Analysis,
    all: &[Named],
) -> Result<Collector, String> {
    let others = other_states(terminal, &arguments.other_state)?;
    let together = Together { terminal, analysis, checked: all, others: &others };
    let check = |verifier: Option<Verifier>| together.check(verifier);
    if arguments.live && !all.is_empty() {
        online::with_verifier(&arguments.aws, |verifier| check(Some(verifier)))
    } else {
        Ok(check(None))
    }
}
