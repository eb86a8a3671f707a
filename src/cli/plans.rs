//! Reads the plans and states that a command names.

use std::path::{Path, PathBuf};

use super::terminal::Terminal;
use crate::analysis::{Analysis, PlanInput, RootSummary};
use crate::eval::RootId;
use crate::finding::OtherRoot;
use crate::model::Model;
use crate::plan::{Artifact, Plan};
use crate::workspace::{decode, place_of, read_input};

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
            let root = analysis.planned_tree(&self.input(plan)).root.to_owned();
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
    state: Option<StateText>,
}

struct StateText {
    text: String,
    name: String,
}

impl<'a> Named<'a> {
    pub fn plan(path: &'a Path) -> Self {
        Self { plan: Some(path), state: None, source: None }
    }

    pub fn state(path: &'a Path) -> Self {
        Self { plan: None, state: Some(path), source: None }
    }

    pub fn read(self, terminal: &Terminal) -> Result<Texts<'a>, String> {
        let Some(path) = self.plan.or(self.state) else {
            return Err("name a plan or a state".into());
        };
        let read = |path: &Path| match read_input(path) {
            Ok(bytes) => Ok(decode(&bytes).into_owned()),
            Err(error) => Err(unusable(&terminal.name(path), &error.to_string())),
        };
        let plan = self.plan.map(read).transpose()?;
        let state = match self.state {
            Some(path) => Some(StateText { text: read(path)?, name: terminal.name(path) }),
            None => None,
        };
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
        let Some(StateText { text, name }) = &self.state else {
            return Ok(plan.unwrap_or_default());
        };
        let state = Plan::read_state(text).map_err(|cause| unusable(name, &cause))?;
        let Some(mut plan) = plan else { return Ok(state) };
        plan.learn_from(&state).map_err(|cause| unusable(name, &cause))?;
        Ok(plan)
    }

    /// What the state looks like.
    pub fn artifact(&self) -> Option<Artifact> {
        Artifact::recognize(&self.file, &self.state.as_ref()?.text)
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
