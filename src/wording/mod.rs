//! The one place that words findings, for every format, the editor and `why`. Its sentences are
//! final: nothing appends to them, or parses them back. Backticks mark code.

mod across;
mod assumptions;
mod edits;
mod emr_ways;
mod flag_ways;
mod holder_ways;
mod kept;
mod order_ways;
mod problems;
mod renames;
mod suppressions;
mod teardown_problems;
mod teardown_ways;
mod ways;

use std::collections::BTreeSet;
use std::fmt;

pub(crate) use assumptions::stated;
pub(crate) use suppressions::SuppressionFault;

use crate::config::{Item, Kind};
use crate::finding::{Advice, Draft, Finding, Part, Remedy, Way};
use crate::graph::Node;
use crate::model::{InstanceId, Model};
use crate::placing::Placer;
use crate::rules::Rule;
use crate::words::few;

/// Words one draft of one rule.
pub(crate) struct Wording<'m, 'a> {
    model: &'m Model<'a>,
    placer: Placer<'m, 'a>,
    rule: &'m Rule,
    draft: &'m Draft,
}

/// The ways out that are shown, and the edits by which `fix` can follow one.
#[derive(Default)]
pub(crate) struct Ways {
    pub advice: Vec<Advice>,
    pub remedies: Vec<Remedy>,
}

/// Some names, sorted and each once, with the grammar that goes with their number.
struct Names(BTreeSet<String>);

impl Names {
    /// Picks the word that agrees with them.
    fn agree<'w>(&self, singular: &'w str, plural: &'w str) -> &'w str {
        if self.0.len() == 1 { singular } else { plural }
    }

    fn it(&self) -> &'static str {
        self.agree("it", "them")
    }
}

impl fmt::Display for Names {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&few(self.0.iter().cloned()))
    }
}

impl<'m, 'a> Wording<'m, 'a> {
    pub fn new(model: &'m Model<'a>, rule: &'m Rule, draft: &'m Draft) -> Self {
        Self { model, placer: Placer { model }, rule, draft }
    }

    /// What is wrong, what AWS said of it, and what it rests on.
    pub fn message(&self) -> String {
        [self.headline(), self.live_verdict(), self.assuming()].concat()
    }

    pub fn ways(&self) -> Ways {
        let mut ways = Ways::default();
        for way in Way::offered(&self.draft.ways, self.model) {
            ways.advice.extend(self.way(way, &mut ways.remedies));
        }
        ways
    }

    fn name(&self, instance: InstanceId) -> String {
        self.model.name(instance)
    }

    fn names(&self, instances: impl IntoIterator<Item = InstanceId>) -> Names {
        Names(instances.into_iter().map(|it| self.name(it)).collect())
    }

    /// The block of an instance, which is what a user edits.
    fn block(&self, instance: InstanceId) -> String {
        self.model.address(instance).block().to_string()
    }

    fn blocks(&self, instances: impl IntoIterator<Item = InstanceId>) -> Names {
        Names(instances.into_iter().map(|it| self.block(it)).collect())
    }

    /// The parties that play some parts.
    fn parties(&self, is_wanted: impl Fn(&Part) -> bool) -> Names {
        let wanted = self.draft.parties.iter().filter(|party| is_wanted(&party.part));
        self.names(wanted.map(|party| party.mention.instance))
    }

    /// A block as a reader would look for it.
    fn describe(&self, node: Node) -> String {
        let item = self.placer.item(node);
        let label = match item.kind {
            Kind::Output => format!("output \"{}\"", item.name),
            _ => item.label(),
        };
        let calls: Vec<String> =
            self.model.source.tree.calls(node.0).into_iter().map(Item::label).collect();
        if calls.is_empty() { label } else { format!("{label} in {}", calls.join(".")) }
    }
}

/// All that a way says, but for its snippet.
pub(crate) fn sentences(advice: &Advice) -> Vec<&str> {
    let all = [&advice.title].into_iter().chain(&advice.steps).chain(&advice.cautions);
    all.map(String::as_str).collect()
}

/// The message and the help, for the formats that have one field for both.
pub(crate) fn message_and_help(finding: &Finding) -> String {
    format!("{}.\n{}", finding.message, help(finding))
}

/// The ways and remarks of a finding in one text, with a line for each and for each line of HCL.
pub(crate) fn help(finding: &Finding) -> String {
    let mut lines = Vec::new();
    for (index, advice) in finding.ways.iter().enumerate() {
        let number =
            if finding.ways.len() > 1 { format!("{}. ", index + 1) } else { String::new() };
        lines.push(number + &sentences(advice).join(" "));
        for line in advice.snippet.iter().flat_map(|snippet| snippet.lines()) {
            lines.push(format!("    {line}").trim_end().to_owned());
        }
    }
    lines.extend(finding.remarks.iter().cloned());
    lines.join("\n")
}
