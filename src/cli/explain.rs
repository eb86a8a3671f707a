//! `tfsnag explain`.

use super::Exit;
use super::arguments::Explain;
use super::terminal::Terminal;
use crate::analysis::unknown_rule;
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
            None => return Err(unknown_rule(&rules, name).unwrap_or_default()),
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

fn level(rule: &Rule) -> &'static str {
    match rule.latent {
        Level::On(severity) => severity.name(),
        Level::OptIn(_) => "opt-in",
        Level::Off => "plan",
    }
}
