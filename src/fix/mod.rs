//! Turns remedies into edits of the original text, and keeps those that prove to cure.

mod align;
mod splice;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::analysis::Report;
use crate::finding::{Edit, Finding, Remedy};
use crate::gap::GapKind;
use crate::source::{Location, Span};

/// Text to put in the place of a span.
#[derive(Clone, Debug)]
pub(crate) struct Splice {
    pub location: Location,
    pub text: String,
    /// The block that it changes. Two splices of one block may not be applied together.
    block: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Fix {
    pub title: String,
    /// What it changes besides order, which makes it unsafe.
    pub caution: Option<String>,
    pub splices: Vec<Splice>,
}

impl Fix {
    /// The edits that cure a finding, if every one of them can be made.
    pub fn of(finding: &Finding) -> Option<Fix> {
        let mut remedies: Vec<Remedy> = Vec::new();
        for remedy in &finding.remedies {
            let place =
                |it: &Remedy| Some((it.block.file.as_ref()?.path.clone(), it.block.block.span));
            match (
                remedies
                    .iter_mut()
                    .find(|known| place(known) == place(remedy))
                    .map(|known| &mut known.edit),
                &remedy.edit,
            ) {
                (None, _) => remedies.push(remedy.clone()),
                (Some(Edit::DependsOn(known)), Edit::DependsOn(more)) => known.extend(
                    more.iter().filter(|it| !known.contains(it)).cloned().collect::<Vec<_>>(),
                ),
                _ => return None,
            }
        }
        let title = match &remedies.first()?.edit {
            Edit::DependsOn(references) => format!("Add {} to depends_on", references.join(", ")),
            Edit::SetTrue(name) => format!("Set {name} = true"),
        };
        let caution = finding.remedies.iter().find_map(|remedy| remedy.caution.clone());
        Some(Fix {
            title,
            caution,
            splices: remedies.iter().map(splice::of).collect::<Option<_>>()?,
        })
    }

    /// The title, with the reason why it is unsafe.
    pub fn description(&self) -> String {
        match &self.caution {
            Some(caution) => format!("{} (unsafe: {caution})", self.title),
            None => self.title.clone(),
        }
    }
}

/// The new text of each file that has been edited.
pub(crate) type Texts = BTreeMap<PathBuf, String>;

#[derive(Default)]
pub(crate) struct Outcome {
    /// The text of each of those files as it was read.
    pub before: Texts,
    pub after: Texts,
    pub applied: Vec<(Finding, Fix)>,
    /// The fingerprints of the findings whose fix did not prove to cure.
    pub rejected: FxHashSet<String>,
}

/// Applies fixes in memory until none is left. `analyse` checks the code with some files' texts
/// replaced. A fix is kept only if its finding goes, and no finding, cycle or error comes.
pub(crate) fn cure(
    first: &Report,
    is_wanted: impl Fn(&Finding, &Fix) -> bool,
    analyse: impl Fn(&Texts) -> Report,
) -> Outcome {
    let mut outcome = Outcome::default();
    let mut latest = None;
    let mut tried = FxHashSet::default();
    let mut batch_size = usize::MAX;
    loop {
        let report = latest.as_ref().unwrap_or(first);
        let mut blocks = FxHashSet::default();
        let untried =
            report.findings.iter().filter(|finding| !tried.contains(&finding.fingerprint));
        let fixes = untried.filter_map(|finding| {
            Some((finding, Fix::of(finding).filter(|fix| is_wanted(finding, fix))?))
        });
        let is_apart = |(_, fix): &(&Finding, Fix)| {
            fix.splices.iter().all(|it| blocks.insert((it.location.file.path.clone(), it.block)))
        };
        let batch: Vec<(&Finding, Fix)> = fixes.filter(is_apart).take(batch_size).collect();
        if batch.is_empty() {
            return outcome;
        }
        let splices = || batch.iter().flat_map(|(_, fix)| &fix.splices);
        let mut texts = outcome.after.clone();
        texts.extend(apply(splices()));
        let next = analyse(&texts);
        let is_sound = is_cured(report, &next, &batch);
        if !is_sound && batch.len() > 1 {
            batch_size = batch.len() / 2;
            continue;
        }
        tried.extend(batch.iter().map(|(finding, _)| finding.fingerprint.clone()));
        batch_size = batch_size.saturating_mul(2);
        if is_sound {
            for file in splices().map(|it| &it.location.file) {
                outcome.before.entry(file.path.clone()).or_insert_with(|| file.text.to_string());
            }
            outcome.applied.extend(batch.into_iter().map(|(finding, fix)| (finding.clone(), fix)));
            (outcome.after, latest) = (texts, Some(next));
        } else {
            outcome.rejected.extend(batch.iter().map(|(finding, _)| finding.fingerprint.clone()));
        }
    }
}

fn is_cured(before: &Report, after: &Report, batch: &[(&Finding, Fix)]) -> bool {
    let mut allowed: FxHashSet<&str> =
        before.findings.iter().map(|it| it.fingerprint.as_str()).collect();
    batch.iter().for_each(|(finding, _)| _ = allowed.remove(finding.fingerprint.as_str()));
    let faults = |report: &Report| {
        report
            .gaps
            .iter()
            .filter(|gap| gap.kind.is_failure() || gap.kind == GapKind::DependencyCycle)
            .count()
    };
    after.findings.iter().all(|it| allowed.contains(it.fingerprint.as_str()))
        && faults(after) <= faults(before)
}

fn apply<'s>(splices: impl Iterator<Item = &'s Splice>) -> Texts {
    let mut splices: Vec<&Splice> = splices.collect();
    splices.sort_by_key(|it| std::cmp::Reverse(it.location.span));
    let mut texts = Texts::new();
    for Splice { location, text, .. } in splices {
        texts
            .entry(location.file.path.clone())
            .or_insert_with(|| location.file.text.to_string())
            .replace_range(location.span.range(), text);
    }
    texts
}

#[cfg(test)]
mod tests;
