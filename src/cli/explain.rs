//! `tfsnag explain`.

use super::Exit;
use super::arguments::Explain;
use super::terminal::Terminal;
use crate::analysis::unknown_rule;
use crate::diagnosis::{Row, meanings_of};
use crate::rules::{self, Level, Rule};
use crate::words::printable;
use crate::workspace::{Disk, open_project};

pub(super) fn run(terminal: &Terminal, arguments: &Explain) -> Result<Exit, String> {
    let project =
        open_project(&Disk::default(), &terminal.cwd, &terminal.cwd, arguments.config.as_deref())?;
    let rules = rules::all(project.extended.as_ref());
    let lines: Vec<String> = match &arguments.rule {
        Some(name) => match rules.iter().find(|rule| rule.id.name() == name) {
            Some(rule) => rule.page.lines().map(str::to_owned).collect(),
            None => match meanings_of(name).as_slice() {
                [] if name.starts_with(char::is_uppercase) => {
                    return Err(format!("no rule is known for the AWS error code `{name}`"));
                }
                [] => return Err(unknown_rule(&rules, name).unwrap_or_default()),
                meanings => code_page(name, meanings),
            },
        },
        None => {
            let width = rules.iter().map(|rule| rule.id.name().len()).max().unwrap_or_default();
            rules
                .iter()
                .map(|rule| format!("{:width$}  {:7}  {}", rule.id, level(rule), rule.summary()))
                .collect()
        }
    };
    terminal
        .print(&lines.iter().map(|line| printable(line) + "\n").collect::<String>())
        .map(|()| Exit::Clean)
}

/// What an error code can mean, and the rules that report each meaning beforehand.
fn code_page(code: &str, meanings: &[&Row]) -> Vec<String> {
    let mut lines = vec![format!("# {code}")];
    for row in meanings {
        lines.extend([String::new(), row.cause.clone()]);
        if !row.types.is_empty() {
            lines.push(format!("  types: {}", row.types.join(", ")));
        }
        if row.rule.is_some() {
            lines.push(format!("  rules: {}", row.rules().collect::<Vec<_>>().join(", ")));
        }
        lines.push(format!("  next time: {}", row.prevent));
    }
    let more = "`tfsnag explain RULE` prints a rule's page. `tfsnag why LOG` gives the ways out.";
    lines.extend([String::new(), more.into()]);
    lines
}

fn level(rule: &Rule) -> &'static str {
    match rule.latent {
        Level::On(severity) => severity.name(),
        Level::OptIn(_) | Level::Teardown | Level::Replacement => "opt-in",
        Level::TeardownOnly | Level::Off => "plan",
    }
}
