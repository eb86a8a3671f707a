//! Checks plans and states together: the objects of each can hold what another deletes.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::arguments::Check;
use super::online;
use super::plans::{Named, Texts};
use super::terminal::Terminal;
use crate::analysis::{Analysis, Collector, Holders, Others, Verifier};
use crate::eval::RootId;
use crate::finding::OtherRoot;
use crate::gap::{Gap, GapKind};
use crate::model::Model;
use crate::plan::{Artifact, Plan};
use crate::words::few;
use crate::workspace::{local_state, possible_states};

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

/// A state that `--other-state` names, itself or by its directory.
struct OtherState {
    path: PathBuf,
    /// The directory, in which a file that is no state is no fault.
    found_in: Option<PathBuf>,
}

fn other_states(terminal: &Terminal, paths: &[PathBuf]) -> Result<Vec<OtherState>, String> {
    let mut states = Vec::new();
    for path in paths {
        if !path.is_dir() {
            states.push(OtherState { path: path.clone(), found_in: None });
            continue;
        }
        let files = possible_states(path)
            .map_err(|cause| format!("cannot use {}: {cause}", terminal.name(path)))?;
        if files.is_empty() {
            return Err(no_state_in(terminal, path));
        }
        states.extend(
            files.into_iter().map(|file| OtherState { path: file, found_in: Some(path.clone()) }),
        );
    }
    Ok(states)
}

fn no_state_in(terminal: &Terminal, dir: &Path) -> String {
    format!("there is no state in {}", terminal.name(dir))
}

impl OtherState {
    fn read(&self, terminal: &Terminal) -> Result<Option<Texts<'_>>, String> {
        let mut texts = Named::state(&self.path).read(terminal)?;
        if self.found_in.is_some() && texts.artifact() != Some(Artifact::State) {
            return Ok(None);
        }
        // The working directory is more likely the source of the plan.
        texts.origin.keep_only_beside();
        Ok(Some(texts))
    }
}

/// What is checked. An input that cannot be used is a gap, and the others are checked without it.
struct Together<'a> {
    terminal: &'a Terminal,
    analysis: &'a Analysis<'a>,
    checked: &'a [Named<'a>],
    others: &'a [OtherState],
}

impl Together<'_> {
    fn check(&self, verifier: Option<Verifier>) -> Collector {
        let Together { terminal, analysis, .. } = *self;
        let mut faults = Vec::new();
        let mut texts = Vec::new();
        for named in self.checked {
            named.read(terminal).map_or_else(|fault| faults.push(fault), |it| texts.push(it));
        }
        let mut plans = Vec::new();
        for texts in &texts {
            match texts.parse() {
                Ok(mut plan) => {
                    texts.origin.learn_from_base(analysis, &mut plan);
                    plans.push((texts, plan));
                }
                Err(fault) => faults.push(fault),
            }
        }

        // Plans come first, since one knows more than a state of the same root.
        let mut holders = Holders::default();
        if plans.len() + self.others.len() > 1 {
            for (index, (texts, plan)) in plans.iter().enumerate() {
                holders.add(texts.summarise(analysis, plan, RootId(index)));
            }
        }
        let kept = self.add_states(plans.len(), &mut holders, &mut faults, verifier);

        let mut all = Collector::default();
        for (index, (texts, plan)) in plans.iter().enumerate() {
            let models = |visit: &mut dyn FnMut(&OtherRoot, &Model)| {
                for (other, (texts, plan)) in plans.iter().enumerate() {
                    if other != index {
                        texts.with_model(analysis, plan, &mut *visit);
                    }
                }
                for texts in &kept {
                    if let Ok(state) = texts.parse() {
                        texts.with_model(analysis, &state, &mut *visit);
                    }
                }
            };
            let others = Others { own: RootId(index), holders: &holders, models: &models };
            all = all.join(analysis.check_plan_among(&texts.origin.input(plan), others, verifier));
        }
        all.gaps.extend(faults.into_iter().map(|fault| Gap::new(GapKind::UnreadableInput, fault)));
        all
    }

    /// Summarises the other states. Their texts are kept only to name the owners of what AWS lists.
    fn add_states(
        &self,
        first_id: usize,
        holders: &mut Holders,
        faults: &mut Vec<String>,
        verifier: Option<Verifier>,
    ) -> Vec<Texts<'_>> {
        let is_live = verifier.is_some();
        let summarise = |index: usize| -> Result<_, String> {
            let Some(texts) = self.others[index].read(self.terminal)? else { return Ok(None) };
            let plan: Plan = texts.parse()?;
            let summary = texts.summarise(self.analysis, &plan, RootId(first_id + index));
            drop(plan);
            Ok(Some((summary, if is_live { Some(texts) } else { None })))
        };
        let results: Vec<_> = (0..self.others.len()).into_par_iter().map(summarise).collect();
        let mut kept = Vec::new();
        let mut barren: Vec<&PathBuf> =
            self.others.iter().filter_map(|it| it.found_in.as_ref()).collect();
        barren.dedup();
        for (state, result) in self.others.iter().zip(results) {
            match result {
                Ok(None) => continue,
                Ok(Some((summary, texts))) => {
                    holders.add(summary);
                    kept.extend(texts);
                }
                Err(fault) => faults.push(fault),
            }
            barren.retain(|&dir| Some(dir) != state.found_in.as_ref());
        }
        faults.extend(barren.into_iter().map(|dir| no_state_in(self.terminal, dir)));
        kept
    }
}
