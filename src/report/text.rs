//! The reports for people at a terminal.

use std::fmt::{self, Display};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::View;
use super::screen::{Cause, Entry, Screen};
use super::snippet::{Excerpts, Mark};
use crate::config::is_configuration;
use crate::finding::{Advice, Finding};
use crate::gap::{Gap, GapKind};
use crate::level::Severity;
use crate::source::Location;
use crate::words::{few, printable};

const WIDTH: usize = 100;
/// How many related resources a finding shows.
const RELATED: usize = 5;

pub(super) fn concise(view: &View) -> String {
    view.report.findings.iter().map(|finding| line(view, finding) + "\n").collect()
}

pub(super) fn full(view: &View) -> String {
    let screen = Screen::new(view);
    let mut text = String::new();
    for entry in &screen.entries {
        match entry {
            Entry::Full(cause) => {
                end_paragraph(&mut text);
                text += &in_full(view, cause);
                end_paragraph(&mut text);
            }
            Entry::Line(cause) => text += &in_a_line(view, cause),
            Entry::Question(answered) => {
                end_paragraph(&mut text);
                text += &if view.color {
                    format!("\x1b[1m{answered}\x1b[0m")
                } else {
                    answered.clone()
                };
                text += "\n\n";
            }
        }
    }
    end_paragraph(&mut text);
    for cause in &screen.notes {
        text += &in_a_line(view, cause);
    }
    for (rule, count) in screen.folded() {
        text += &format!("{} {count} (--show-notes)\n", tag(view, Severity::Note, rule));
    }
    end_paragraph(&mut text);
    text + &view.summary()
}

fn end_paragraph(text: &mut String) {
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
}

/// The inputs that could not be checked.
pub(crate) fn failures(view: &View) -> String {
    let failures = view.report.failures();
    failures.map(|gap| failure(view, gap)).collect()
}

fn failure(view: &View, gap: &Gap) -> String {
    // A variables file holds secrets, and a link may lead to any file.
    if gap.kind == GapKind::SyntaxError
        && let Some(location) = &gap.location
        && location.file.path.file_name().is_some_and(|it| is_configuration(&it.to_string_lossy()))
        && let mark = mark(view, location, "here")
        && mark.fits()
    {
        return draw(view, Severity::Error, gap.kind.name(), &gap.message, &[mark]) + "\n";
    }
    format!("error: {}\n", printable(&view.describe(gap)))
}

fn tag(view: &View, severity: Severity, rule: &str) -> String {
    let tag = format!("{}[{rule}]", severity.name());
    let color = match severity {
        Severity::Error => 31,
        Severity::Warning => 33,
        Severity::Note => 36,
    };
    if view.color { format!("\x1b[{color}m{tag}\x1b[0m") } else { tag }
}

fn line(view: &View, finding: &Finding) -> String {
    // GitHub Actions would take a line that starts with `::` for a command.
    let place = printable(&view.place_of(finding));
    let guard = if place.trim_start().starts_with("::") { "./" } else { "" };
    let tag = tag(view, finding.severity, finding.rule.name());
    format!("{guard}{place}: {tag} {}", printable(&finding.message))
}

fn in_a_line(view: &View, cause: &Cause) -> String {
    match cause.same_for() {
        Some(others) => format!("{}. {}\n", line(view, cause.first), printable(&others)),
        None => line(view, cause.first) + "\n",
    }
}

fn mark<'a>(view: &View, location: &'a Location, label: &str) -> Mark<'a> {
    Mark { location, name: view.path(&location.file.path), label: label.to_owned() }
}

fn in_full(view: &View, cause: &Cause) -> String {
    let finding = cause.first;
    let own = finding.location.iter().map(|location| mark(view, location, &finding.label));
    let mut marks: Vec<Mark> = own.filter(Mark::fits).collect();
    let mut facts = Vec::new();
    if marks.is_empty() && finding.location.is_some() {
        // The label of what an edit runs into has the values, which nothing else shows.
        let label =
            if finding.is_triggered { format!(": {}", finding.label) } else { String::new() };
        facts.push(format!("At {}{label}.", view.place_of(finding)));
    }
    for related in finding.related.iter().take(RELATED) {
        match related
            .location
            .as_ref()
            .map(|it| mark(view, it, &related.message))
            .filter(Mark::fits)
        {
            Some(mark) => {
                let is_same =
                    |it: &Mark| it.location.key() == mark.location.key() && it.label == mark.label;
                if !marks.iter().any(is_same) {
                    marks.push(mark);
                }
            }
            None => facts.push(format!("- {}: {}", related.address, related.message)),
        }
    }
    if finding.related.len() > RELATED {
        facts.push(format!(
            "- and {} more; --format json lists them",
            finding.related.len() - RELATED
        ));
    }
    facts.extend(origin(view, finding));
    facts.extend(cause.same_for());

    let mut text = draw(view, finding.severity, finding.rule.name(), &finding.message, &marks);
    if !facts.is_empty() {
        // Sentences run on, and each item of a list has its line.
        for run in facts.chunk_by(|a, b| !a.starts_with('-') && !b.starts_with('-')) {
            text += &wrapped(&run.join(" "), "  ");
        }
    }
    for (index, advice) in finding.ways.iter().enumerate() {
        text += &way(index + 1, advice);
    }
    if !finding.remarks.is_empty() {
        text += &wrapped(&finding.remarks.join(" "), "  ");
    }
    text
}

/// Names the roots or plans that a finding comes from, where its file does not.
fn origin(view: &View, finding: &Finding) -> Option<String> {
    let mut origins = Vec::new();
    for subject in &finding.resources {
        let origin = match (&subject.input, view.path(&subject.root)) {
            (Some(input), _) => input.clone(),
            (None, root) if root == "." => "this directory".to_owned(),
            (None, root) => format!("{root}/"),
        };
        if origins.last() != Some(&origin) {
            origins.push(origin);
        }
    }
    let root = finding.subject().root.as_path();
    let is_in_its_root =
        finding.location.as_ref().is_some_and(|it| it.file.path.parent() == Some(root));
    let summary = &view.report.summary;
    let is_unclear =
        summary.plans > 1 || origins.len() > 1 || (summary.roots > 1 && !is_in_its_root);
    is_unclear.then(|| format!("Found when checking {}.", few(origins)))
}

fn way(number: usize, advice: &Advice) -> String {
    // One step reads as part of the title.
    let (joined, listed) = match &advice.steps[..] {
        [only] => (format!("{} {only}", advice.title), &[][..]),
        steps => (advice.title.clone(), steps),
    };
    let mut text = wrapped(&joined, &format!("  {number}. "));
    for step in listed {
        text += &wrapped(step, "     - ");
    }
    for line in advice.snippet.iter().flat_map(|snippet| snippet.lines()) {
        text += inert(&format!("         {}", line.replace('\t', "  "))).trim_end();
        text.push('\n');
    }
    if !advice.cautions.is_empty() {
        text += &wrapped(&advice.cautions.join(" "), "     ");
    }
    text
}

/// GitHub Actions would take a line whose first word starts with `::` for a command.
fn inert(text: &str) -> String {
    printable(text).replace(" ::", " :\u{200b}:")
}

/// Lines that hang below the end of `lead`. An address is never split, so that it can be copied.
fn wrapped(text: &str, lead: &str) -> String {
    let margin = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&margin)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(inert(&format!(" {text}")).trim_start(), options) + "\n"
}

fn draw(view: &View, severity: Severity, name: &str, message: &str, marks: &[Mark]) -> String {
    let shown = Shown {
        severity,
        code: format!("{}[{name}]", severity.name()),
        message: printable(message),
        excerpts: Excerpts::new(marks),
    };
    let theme = if view.color {
        GraphicalTheme { styles: miette::ThemeStyles::ansi(), ..GraphicalTheme::unicode() }
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    // An address that is split at a hyphen can no longer be copied.
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(WIDTH)
        .with_links(false)
        .with_break_words(false);
    let handler = handler
        .with_word_separator(textwrap::WordSeparator::AsciiSpace)
        .with_word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut text = String::new();
    // Writing to a string fails only for a label outside its excerpt, and what came before stands.
    let _ = handler.render_report(&mut text, &shown);
    text.replacen("\n\n", "\n", 1)
}

#[derive(Debug)]
struct Shown {
    severity: Severity,
    code: String,
    message: String,
    excerpts: Excerpts,
}

impl Display for Shown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Shown {}

impl Diagnostic for Shown {
    fn code<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        Some(Box::new(&self.code))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.severity == Severity::Error {
            miette::Severity::Error
        } else {
            miette::Severity::Warning
        })
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpts)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpts.labels.iter().cloned()))
    }
}
