//! The answer of `tfsnag why`.

use std::path::Path;

use serde_json::{Value, json};

use super::{SCHEMA_VERSION, file_and_line, file_and_line_json, to_json};
use crate::live::{Answer, Blocker, Verdict};
use crate::words::{count, few, printable};

pub(crate) struct Explanation<'a> {
    pub answers: &'a [Answer],
    /// What will block the deletes after these.
    pub next: &'a [Answer],
    /// Whether a plan or a state was given, so that a missing address means something.
    pub has_state: bool,
    pub cwd: &'a Path,
}

impl Explanation<'_> {
    pub fn json(&self) -> String {
        let blocker = |it: &Blocker| {
            json!({
                "id": it.id,
                "service": it.service,
                "description": it.what,
                "owner": it.owner,
                "account": it.account,
                "address": it.address,
                "location": file_and_line_json(&it.location, self.cwd),
                "verdict": it.verdict,
                "reason": it.reason,
                "commands": it.commands,
                "rule": it.rule,
            })
        };
        let target = |it: &Answer| {
            let blockers: Vec<Value> = it.blockers.iter().map(blocker).collect();
            json!({
                "id": it.target.id,
                "region": it.target.region,
                "verdict": it.verdict(),
                "blockers": blockers,
                "problems": it.problems,
            })
        };
        let [targets, next] =
            [self.answers, self.next].map(|answers| answers.iter().map(target).collect::<Vec<_>>());
        to_json(&json!({ "schema_version": SCHEMA_VERSION, "targets": targets, "next": next }))
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for answer in self.answers {
            let held = count(answer.blockers.len(), "blocker");
            let verdict = match answer.verdict() {
                Verdict::Clear => "clear. Nothing that tfsnag looks for holds it.".to_owned(),
                Verdict::Wait => format!("wait. It has {held}, which will go without you."),
                Verdict::Act => format!("act. It has {held}, and waiting will not free it."),
                Verdict::Unknown => "could not tell.".to_owned(),
            };
            lines.push(format!("{}: {verdict}", answer.target.id));
            lines.extend(self.details(answer));
        }
        for answer in self.next {
            lines.push(format!("Next, if {} is deleted too:", answer.target.id));
            lines.extend(answer.problems.iter().map(|problem| format!("  problem: {problem}")));
            // Nobody has asked to free these, so they are named and no more.
            for same in answer.blockers.chunk_by(|a, b| a.what == b.what) {
                let ids = few(same.iter().map(|blocker| blocker.id.clone()));
                lines.push(format!("  {ids}: {}", same[0].what));
            }
            lines.push(String::new());
        }
        lines.pop();
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    fn details(&self, answer: &Answer) -> Vec<String> {
        let mut lines: Vec<String> =
            answer.problems.iter().map(|problem| format!("  problem: {problem}")).collect();
        // A balancer has an interface in each zone, and one explanation serves them all.
        for same in answer.blockers.chunk_by(|a, b| {
            (&a.what, &a.reason, &a.commands, &a.address)
                == (&b.what, &b.reason, &b.commands, &b.address)
        }) {
            let blocker = &same[0];
            lines.push(String::new());
            lines.push(format!(
                "  {}: {} ({})",
                same.iter().map(|it| it.id.as_str()).collect::<Vec<_>>().join(", "),
                blocker.what,
                blocker.service
            ));
            let place = blocker
                .location
                .as_ref()
                .map(|it| format!(", {}", file_and_line(it, self.cwd)))
                .unwrap_or_default();
            let address = blocker.address.as_ref().map_or_else(
                || "in none of the given plans or states".to_owned(),
                |address| format!("{address}{place}"),
            );
            lines.extend(self.has_state.then(|| format!("    terraform: {address}")));
            let verdict = match blocker.verdict {
                Verdict::Act => "act",
                Verdict::Wait | Verdict::Clear => "wait",
                Verdict::Unknown => "unknown",
            };
            lines.push(format!("    {verdict}: {}", blocker.reason));
            lines.extend(blocker.commands.iter().map(|command| format!("      {command}")));
            lines.extend(blocker.rule.map(|rule| format!("    next time: tfsnag explain {rule}")));
        }
        lines.push(String::new());
        lines
    }
}
