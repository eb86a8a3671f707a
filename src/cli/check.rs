//! `tfsnag check`.

use std::io;
use std::mem::ManuallyDrop;
use std::path::Path;

use super::arguments::Check;
use super::terminal::{Terminal, say, show};
use super::{Exit, edits, fixing, linking, scope, together};
use crate::analysis::{Analysis, Choice, Project, Report, Selection};
use crate::catalog::Catalog;
use crate::config::{Loader, ParseCache};
use crate::fix;
use crate::level::{FailOn, Lifespan};
use crate::report::{self, Baseline, Format, View};
use crate::words::count;
use crate::workspace::{self, Base, Checkout, Discovery, Disk, decode, open_project, read_input};

pub(super) fn run(terminal: &Terminal, arguments: &Check) -> Result<Exit, String> {
    let paths = scope::paths(terminal, arguments)?;
    if arguments.touched && paths.is_empty() {
        return Ok(Exit::Clean);
    }
    // Another thread reads the catalog while this one finds the files.
    rayon::spawn(|| _ = Catalog::builtin());
    let disk = Disk::default();
    let start = scope::common_dir(&paths).unwrap_or(&terminal.cwd);
    let project = open_project(&disk, start, &terminal.cwd, arguments.config.as_deref())?;
    let base = edits::open_base(&project, start, arguments.base.as_deref())?;
    let selection = Selection::new(&project, &choice(arguments))?;
    let mut invocation = workspace::invocation(arguments.variables.0.clone());
    invocation.named_variable_files = scope::variable_files(&paths);
    let baseline = match (&arguments.baseline, &arguments.write_baseline) {
        (Some(path), None) => Some(read_baseline(path)?),
        _ => None,
    };
    // The process is about to end, and freeing every syntax tree would take a tenth of the run.
    let cache = ManuallyDrop::new(ParseCache::default());
    let loader = ManuallyDrop::new(Loader::new(&disk, &cache));
    let base_loader = ManuallyDrop::new(base.as_ref().map(|files| Loader::new(files, &cache)));
    let analysis = Analysis {
        project: &project,
        selection: &selection,
        invocation: &invocation,
        loader: &loader,
        base: base_loader.as_ref(),
    };

    let has_ids = !arguments.plan.is_empty() || arguments.state.is_some() || arguments.live;
    if !arguments.other_state.is_empty() && !has_ids {
        return Err(
            "--other-state is joined by id, which source does not have; add --plan or --state"
                .into(),
        );
    }
    let mut patch = None;
    let mut report = if arguments.plan.is_empty() && arguments.state.is_none() {
        let discovery = Discovery::new(&project, &loader);
        let Some((roots, gaps)) = scope::roots(terminal, arguments, &analysis, &discovery, &paths)?
        else {
            return Ok(Exit::Clean);
        };
        let sight = linking::Sight::of(arguments, &paths, &terminal.cwd, &project.base);
        let check = |loader: &Loader| {
            let analysis = Analysis { loader, ..analysis };
            let collector = linking::check_source(&analysis, &discovery, &roots, sight);
            let mut collector =
                analysis.add_holders_of_edits(collector, || discovery.all_modules(base.as_ref()));
            collector.gaps.extend(gaps.iter().cloned());
            collector.gaps.extend(base.iter().flat_map(Base::gaps));
            let mut report = collector.finish(&analysis);
            if arguments.new_only {
                edits::keep_new(&mut report, &analysis);
            }
            report
        };
        let checkout = || Checkout::new(&project, &invocation, &disk, &cache, &roots);
        if arguments.fix || arguments.unsafe_fixes || arguments.diff {
            let report;
            (report, patch) =
                fixing::run(terminal, arguments, baseline.as_ref(), &checkout()?, |disk| {
                    check(&Loader::new(disk, &cache))
                });
            report
        } else if arguments.live {
            let mut collector =
                together::check_local_states(terminal, arguments, &analysis, &roots)?;
            collector.gaps.extend(gaps);
            collector.finish(&analysis)
        } else {
            let mut report = check(&loader);
            if shows_edits(arguments) {
                fix::review(&report, &checkout()?).mark(&mut report);
            }
            report
        }
    } else {
        together::check_named(terminal, arguments, &analysis, &paths)?.finish(&analysis)
    };

    if let (Some(path), Some(baseline)) = (&arguments.baseline, &baseline) {
        explain_misplaced(path, baseline, &report, &project);
    }
    let baseline = match &arguments.write_baseline {
        Some(path) => write_baseline(path, &report, &project.base)?,
        None => baseline,
    };
    for entry in baseline
        .map(|it| it.apply(&mut report, &selection, &project.base, |root| !root.exists()))
        .unwrap_or_default()
    {
        say(&format!("stale baseline entry: {entry}"));
    }
    let is_strict = arguments.strict || project.settings.strict;
    let fail_on = arguments.fail_on.or(project.settings.fail_on).unwrap_or(FailOn::Warning);
    let view = View {
        report: &report,
        selection: &selection,
        cwd: &terminal.cwd,
        repository: workspace::repository_of(&project.base).unwrap_or(&terminal.cwd),
        color: false,
        fail_on,
        all_gaps: is_strict || arguments.show_gaps,
        open_notes: &open_notes(arguments),
    };
    emit(terminal, arguments, view, patch.as_deref())?;
    Ok(if report.is_incomplete() {
        Exit::Incomplete
    } else if report.findings.iter().any(|it| fail_on.includes(it.severity))
        || (is_strict && report.gaps.iter().any(|gap| gap.kind.fails_strict()))
    {
        Exit::Findings
    } else {
        Exit::Clean
    })
}

/// Other programs apply the edits in these formats unread.
fn shows_edits(arguments: &Check) -> bool {
    let mut formats = arguments.output.iter().map(|(format, _)| format).chain([&arguments.format]);
    formats.any(|format| matches!(format, Format::Json | Format::Sarif))
}

fn choice(arguments: &Check) -> Choice {
    let trim = |names: &Vec<String>| names.iter().map(|name| name.trim().to_owned()).collect();
    Choice {
        select: arguments.select.as_ref().map(trim),
        extend_select: trim(&arguments.extend_select),
        ignore: trim(&arguments.ignore),
        min_confidence: arguments.min_confidence,
        lifespan: Lifespan::from_flag(arguments.disposable),
    }
}

/// Whoever names a rule on the command line wants to see its notes.
fn open_notes(arguments: &Check) -> Vec<String> {
    if arguments.show_notes {
        return vec!["all".to_owned()];
    }
    let Choice { select, extend_select, .. } = choice(arguments);
    select.into_iter().flatten().chain(extend_select).collect()
}

fn read_baseline(path: &Path) -> Result<Baseline, String> {
    let read = read_input(path)
        .map_err(|error| error.to_string())
        .and_then(|bytes| Baseline::read(&decode(&bytes)));
    read.map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

/// With neither git nor settings, fingerprints hold paths from the working directory.
fn explain_misplaced(path: &Path, baseline: &Baseline, report: &Report, project: &Project) {
    let has_top =
        workspace::repository_of(&project.base).is_some() || project.settings.dir().is_some();
    if !has_top && baseline.knows_under_other_paths(report) {
        say(&format!(
            "warning: {} seems to have been written in another directory, and so does not match. \
             Run tfsnag there, or mark the top with a .tfsnag.toml, which may be empty.",
            path.display()
        ));
    }
}

/// A run that missed some input would drop that input's entries, and so writes nothing.
fn write_baseline(path: &Path, report: &Report, base: &Path) -> Result<Option<Baseline>, String> {
    if report.is_incomplete() {
        say(&format!("error: {} was not written, because the check is incomplete", path.display()));
        return Ok(None);
    }
    let baseline = Baseline::of(report, base);
    save(path, &baseline.to_text())?;
    say(&format!("Wrote {} to {}.", count(report.findings.len(), "finding"), path.display()));
    Ok(Some(baseline))
}

fn save(path: &Path, text: &str) -> Result<(), String> {
    workspace::write(path, text.as_bytes())
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Writes every output, also after one has failed.
fn emit(
    terminal: &Terminal,
    arguments: &Check,
    view: View,
    patch: Option<&str>,
) -> Result<(), String> {
    show(&report::failures(&View { color: terminal.has_color(&io::stderr()), ..view }));
    let has_checked = view.report.summary.roots > 0;
    let printed = match patch {
        Some(patch) => terminal.print(patch),
        None if arguments.format == Format::Text && !has_checked => Ok(()),
        None => terminal.print(
            &View { color: terminal.has_color(&io::stdout()), ..view }.render(arguments.format),
        ),
    };
    if has_checked
        && (patch.is_some() || matches!(arguments.format, Format::Concise | Format::Github))
    {
        show(&view.summary());
    }
    arguments
        .output
        .iter()
        .map(|(format, path)| save(path, &view.render(*format)))
        .fold(printed, Result::and)
}
