//! Reads and checks the plans and states that a command names.

use std::path::{Path, PathBuf};

use super::arguments::Check;
use super::online;
use super::terminal::Terminal;
use crate::analysis::{Analysis, Collector, PlanInput, Verifier};
use crate::gap::{Gap, GapKind};
use crate::plan::Plan;
use crate::words::few;
use crate::workspace::{decode, local_state, read_input};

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

impl Named<'_> {
    /// Calls `then` with the plan, which borrows from the text of its file.
    pub fn open<T>(
        self,
        terminal: &Terminal,
        then: impl FnOnce(Plan, &Origin) -> T,
    ) -> Result<T, String> {
        let Some(path) = self.plan.or(self.state) else {
            return Err("name a plan or a state".into());
        };
        let unusable =
            |path: &Path, cause: String| format!("cannot use {}: {cause}", terminal.name(path));
        let read =
            |path: &Path| read_input(path).map_err(|error| unusable(path, error.to_string()));
        let bytes = read(path)?;
        let text = decode(&bytes);
        let mut plan =
            if self.plan.is_some() { Plan::read(&text) } else { Plan::read_state(&text) }
                .map_err(|cause| unusable(path, cause))?;
        if let Some(path) = self.plan.and(self.state) {
            Plan::read_state(&decode(&read(path)?))
                .and_then(|state| plan.learn_from(&state))
                .map_err(|cause| unusable(path, cause))?;
        }
        let beside = terminal
            .cwd
            .join(path)
            .parent()
            .and_then(|dir| terminal.resolve(dir).ok())
            .filter(|dir| *dir != terminal.cwd);
        let nearby = beside.into_iter().chain([terminal.cwd.clone()]).collect();
        Ok(then(plan, &Origin { name: terminal.name(path), source: self.source, nearby }))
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
    if arguments.plan.iter().chain(&arguments.state).filter(|path| *path == Path::new("-")).count()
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
    let check = |verifier: Option<Verifier>| {
        let one = |named: &Named| {
            named
                .open(terminal, |mut plan, origin| {
                    origin.learn_from_base(analysis, &mut plan);
                    analysis.check_plan(&origin.input(&plan), verifier)
                })
                .unwrap_or_else(|message| {
                    let mut collector = Collector::default();
                    collector.gaps.push(Gap::new(GapKind::UnreadableInput, message));
                    collector
                })
        };
        all.iter().map(one).fold(Collector::default(), Collector::join)
    };
    if arguments.live && !all.is_empty() {
        online::with_verifier(&arguments.aws, |verifier| check(Some(verifier)))
    } else {
        Ok(check(None))
    }
}
