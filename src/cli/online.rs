//! `tfsnag why`, and what `check --live` needs of AWS.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rustc_hash::FxHashSet;

use super::Exit;
use super::arguments::{AwsFlags, Why, WhyFormat};
use super::defaults::with_analysis;
use super::plans::Named;
use super::terminal::{Terminal, say};
use crate::address::Address;
use crate::analysis::Verifier;
use crate::live::{self, Answer, Aws, Options, Target, TargetKind, Verdict};
use crate::model::{Model, Source, Stored, Values};
use crate::report::Explanation;
use crate::words::{count, printable};
use crate::workspace::{decode, read_input};

fn connect(flags: &AwsFlags) -> Result<Aws, String> {
    Aws::new(&Options {
        profile: flags.profile.clone(),
        region: flags.region.clone(),
        timeout: Duration::from_secs(flags.timeout),
    })
}

/// Shows a spinner on a terminal while something runs.
fn waiting<T>(message: String, run: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(120));
    let result = run();
    spinner.finish_and_clear();
    result
}

pub(super) fn with_verifier<T>(
    flags: &AwsFlags,
    run: impl FnOnce(Verifier) -> T,
) -> Result<T, String> {
    let aws = connect(flags)?;
    Ok(run(&|model, drafts| waiting("Asking AWS".into(), || live::verify(&aws, model, drafts))))
}

pub(super) fn why(terminal: &Terminal, arguments: &Why) -> Result<Exit, String> {
    let inputs = arguments
        .plan
        .iter()
        .chain(&arguments.state)
        .map(|path| path.as_os_str())
        .chain(arguments.targets.iter().map(|it| it.as_ref()));
    if inputs.filter(|input| *input == "-").count() > 1 {
        return Err("only one input can come from standard input".into());
    }
    if arguments.plan.is_none() && arguments.state.is_none() {
        return explain(terminal, arguments, None);
    }
    let named =
        Named { plan: arguments.plan.as_deref(), state: arguments.state.as_deref(), source: None };
    with_analysis(terminal, &terminal.cwd, None, |analysis| {
        named.open(terminal, |plan, origin| {
            let (tree, catalog) =
                (analysis.planned_tree(&origin.input(&plan)).0, analysis.project.catalog());
            let (source, values) = (Source::new(&tree), Values::new(&plan, catalog));
            explain(
                terminal,
                arguments,
                Some(&Model::new(&Stored::new(&values, &source), &source, catalog)),
            )
        })?
    })
}

fn targets(arguments: &Why, model: Option<&Model>) -> Result<Vec<Target>, String> {
    const KINDS: &str = "subnet, security group, VPC, internet gateway or interface";
    let stored: Vec<Target> = model
        .into_iter()
        .flat_map(|model| model.stored_objects().filter_map(|it| live::target_of(model, it)))
        .collect();
    let mut all = Vec::new();
    for text in &arguments.targets {
        let found = match (text.parse::<Address>(), model) {
            _ if text == "-" => live::stuck_targets(&decode(
                &read_input(Path::new("-"))
                    .map_err(|error| format!("cannot read standard input: {error}"))?,
            )),
            (Ok(address), Some(model)) => {
                let is_named = |it: &&Target| {
                    it.instance
                        .map(|it| model.address(it))
                        .is_some_and(|own| *own == address || own.block() == address)
                };
                let named: Vec<Target> = stored.iter().filter(is_named).cloned().collect();
                if named.is_empty() {
                    return Err(format!("{address} is not a stored {KINDS}"));
                } else {
                    named
                }
            }
            (Ok(address), None) => {
                return Err(format!(
                    "the id of {address} is in the state: add --plan or --state, or give the id"
                ));
            }
            // A line that is pasted without quotes arrives word by word.
            (Err(_), _) => live::stuck_targets(text),
        };
        all.extend(
            found.into_iter().map(|target| {
                stored.iter().find(|it| it.id == target.id).cloned().unwrap_or(target)
            }),
        );
    }
    let mut seen = FxHashSet::default();
    all.retain(|target| seen.insert(target.id.clone()));
    if all.is_empty() {
        Err(format!("found no id of a {KINDS} that is still being deleted"))
    } else {
        Ok(all)
    }
}

fn explain(terminal: &Terminal, arguments: &Why, model: Option<&Model>) -> Result<Exit, String> {
    let (targets, aws) = (targets(arguments, model)?, connect(&arguments.aws)?);
    let ask = |targets: &[Target]| {
        let mut answers = waiting("Asking AWS".into(), || aws.survey(targets));
        model.into_iter().for_each(|model| live::attribute(model, &mut answers));
        answers
    };
    let mut answers = ask(&targets);
    if arguments.watch {
        let first = Explanation {
            answers: &answers,
            next: &[],
            has_state: model.is_some(),
            cwd: &terminal.cwd,
        }
        .text();
        super::terminal::show(&first);
        answers = watch(arguments, answers, || ask(&targets));
    }
    let next = if answers.iter().any(|it| it.vpc.is_some()) {
        look_ahead(&answers, model, ask)
    } else {
        Vec::new()
    };
    let explanation = Explanation {
        answers: &answers,
        next: &next,
        has_state: model.is_some(),
        cwd: &terminal.cwd,
    };
    terminal.print(&if arguments.format == WhyFormat::Json {
        explanation.json()
    } else {
        explanation.text()
    })?;
    if arguments.format == WhyFormat::Json {
        answers.iter().for_each(|answer| {
            answer
                .problems
                .iter()
                .for_each(|problem| say(&format!("{}: {problem}", answer.target.id)))
        });
    }
    let exit = |answer: &Answer| match answer.verdict() {
        Verdict::Clear => Exit::Clean,
        Verdict::Wait | Verdict::Act if answer.is_complete => Exit::Findings,
        _ => Exit::Incomplete,
    };
    Ok(answers.iter().map(exit).fold(Exit::Clean, Ord::max))
}

/// Asks again until all is clear or the deadline passes. What was there and is gone was deleted.
fn watch(arguments: &Why, mut answers: Vec<Answer>, ask: impl Fn() -> Vec<Answer>) -> Vec<Answer> {
    let (start, deadline) = (Instant::now(), Duration::from_secs(arguments.deadline));
    let existed: Vec<bool> =
        answers.iter().map(|answer| answer.is_complete || !answer.blockers.is_empty()).collect();
    let mut shown = String::new();
    loop {
        let pending = answers
            .iter()
            .zip(&existed)
            .filter(|(answer, existed)| **existed && answer.verdict() != Verdict::Clear);
        let status: Vec<String> = pending
            .map(|(it, _)| {
                format!(
                    "{}: {}",
                    it.target.id,
                    it.problems
                        .first()
                        .cloned()
                        .unwrap_or_else(|| count(it.blockers.len(), "blocker"))
                )
            })
            .collect();
        let Some(left) = deadline.checked_sub(start.elapsed()).filter(|_| !status.is_empty())
        else {
            return answers;
        };
        let status = printable(&status.join("; "));
        if status != shown || !std::io::stderr().is_terminal() {
            say(&format!("[{}s] {status}", start.elapsed().as_secs()));
        }
        waiting(format!("Watching for {} more seconds", left.as_secs()), || {
            std::thread::sleep(left.min(Duration::from_secs(arguments.interval)))
        });
        (shown, answers) = (status, ask());
        for (answer, _) in answers
            .iter_mut()
            .zip(&existed)
            .filter(|(answer, existed)| **existed && answer.is_missing)
        {
            (answer.is_complete, answer.problems) = (true, Vec::new());
        }
    }
}

/// What will block the other deletes of a plan, or else of the VPCs that the targets are in.
fn look_ahead(
    answers: &[Answer],
    model: Option<&Model>,
    ask: impl Fn(&[Target]) -> Vec<Answer>,
) -> Vec<Answer> {
    let vpc = |it: &Answer| {
        Some(Target {
            kind: TargetKind::Vpc,
            id: it.vpc.clone()?,
            instance: None,
            ..it.target.clone()
        })
    };
    let mut targets =
        model.map_or_else(|| answers.iter().filter_map(vpc).collect(), live::doomed_targets);
    targets.retain(|target| answers.iter().all(|answer| answer.target.id != target.id));
    targets.sort();
    targets.dedup();
    let mut seen: FxHashSet<String> = answers
        .iter()
        .flat_map(|it| it.blockers.iter().map(|it| it.id.clone()).chain([it.target.id.clone()]))
        .collect();
    let mut next = ask(&targets);
    for answer in &mut next {
        let is_expected = |blocker: &live::Blocker| {
            model.map_or(blocker.is_ordinary(), |model| blocker.goes_with_its_owner(model))
        };
        answer.blockers.retain(|blocker| !is_expected(blocker) && !seen.contains(&blocker.id));
        for blocker in &mut answer.blockers {
            seen.insert(blocker.id.clone());
            // Nobody has asked to free these.
            blocker.commands.clear();
        }
    }
    next.retain(|answer| {
        !answer.is_missing && (!answer.blockers.is_empty() || !answer.problems.is_empty())
    });
    next
}
