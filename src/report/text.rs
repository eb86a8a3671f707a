//! The reports for people at a terminal.

use std::fmt::{self, Display};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::View;
use super::snippet::{Excerpts, Mark};
use crate::config::{is_configuration, is_variables};
use crate::finding::Finding;
use crate::gap::GapKind;
use crate::level::Severity;
use crate::source::Location;
use crate::words::{few, printable};

const WIDTH: usize = 100;
/// How many related resources a finding shows.
const RELATED: usize = 5;

pub(super) fn concise(view: &View) -> String {
    view.report.findings.iter().map(|finding| line(view, finding)).collect()
}

pub(super) fn full(view: &View) -> String {
    let (notes, others): (Vec<&Finding>, Vec<&Finding>) =
        view.report.findings.iter().partition(|it| it.severity == Severity::Note);
    let mut text: String = notes.iter().map(|note| line(view, note)).collect();
    text += if notes.is_empty() { "" } else { "\n" };
    text.extend(others.iter().map(|finding| in_full(view, finding) + "\n"));
    text + &view.summary()
}

/// The inputs that could not be checked.
pub(crate) fn failures(view: &View) -> String {
    let describe = |gap: &crate::gap::Gap| {
        // A link may lead to any file, whose content is not ours to print.
        let is_terraform = |it: &&Location| {
            it.file
                .path
                .file_name()
                .map(|name| name.to_string_lossy())
                .is_some_and(|name| is_configuration(&name) || is_variables(&name))
        };
        let mark =
            gap.location.iter().filter(is_terraform).map(|location| mark(view, location, "here"));
        match mark
            .filter(|mark| gap.kind == GapKind::SyntaxError && mark.fits())
            .collect::<Vec<_>>()
        {
            marks if marks.is_empty() => format!("error: {}\n", printable(&view.describe(gap))),
            marks => draw(view, Severity::Error, gap.kind.name(), &gap.message, &marks, &[]) + "\n",
        }
    };
    view.report.gaps.iter().filter(|gap| gap.kind.is_failure()).map(describe).collect()
}

fn line(view: &View, finding: &Finding) -> String {
    let label = format!("{}[{}]", finding.severity.name(), finding.rule);
    let color = match finding.severity {
        Severity::Error => 31,
        Severity::Warning => 33,
        Severity::Note => 36,
    };
    let label = if view.color { format!("\x1b[{color}m{label}\x1b[0m") } else { label };
    // GitHub Actions would take a line that starts with `::` for a command.
    let place = printable(&view.place_of(finding));
    let guard = if place.trim_start().starts_with("::") { "./" } else { "" };
    format!("{guard}{place}: {label} {}\n", printable(&finding.message))
}

fn mark<'a>(view: &View, location: &'a Location, label: &str) -> Mark<'a> {
    Mark { location, name: view.path(&location.file.path), label: label.to_owned() }
}

fn in_full(view: &View, finding: &Finding) -> String {
    let mut marks: Vec<Mark> = finding
        .location
        .iter()
        .map(|location| mark(view, location, &finding.label))
        .filter(Mark::fits)
        .collect();
    let mut notes = vec![finding.help.clone()];
    for related in finding.related.iter().take(RELATED) {
        let is_shown = |it: &Mark| {
            marks
                .iter()
                .any(|known| known.location.key() == it.location.key() && known.label == it.label)
        };
        match related
            .location
            .as_ref()
            .map(|location| mark(view, location, &related.message))
            .filter(Mark::fits)
        {
            Some(mark) if is_shown(&mark) => {}
            Some(mark) => marks.push(mark),
            None => notes.push(format!("- {}: {}", related.address, related.message)),
        }
    }
    notes.extend((finding.related.len() > RELATED).then(|| {
        format!("- and {} more; --format json lists them", finding.related.len() - RELATED)
    }));
    let mut origins: Vec<String> = finding
        .resources
        .iter()
        .map(|it| it.input.clone().unwrap_or_else(|| view.path(&it.root)))
        .collect();
    origins.dedup();
    let is_in_its_root = finding
        .location
        .as_ref()
        .is_some_and(|it| it.file.path.parent() == Some(&finding.resources[0].root));
    if marks.is_empty() && finding.location.is_some() {
        notes.push(format!("At {}.", view.place_of(finding)));
    } else if view.report.summary.plans > 1
        || origins.len() > 1
        || (view.report.summary.roots > 1 && !is_in_its_root)
    {
        notes.push(format!("Found in {}.", few(origins)));
    }
    draw(view, finding.severity, &finding.rule, &finding.message, &marks, &notes)
}

fn draw(
    view: &View,
    severity: Severity,
    name: &str,
    message: &str,
    marks: &[Mark],
    notes: &[String],
) -> String {
    let help = notes
        .iter()
        .filter(|note| !note.is_empty())
        .map(|note| printable(note).replace(" ::", " :\u{200b}:"))
        .collect::<Vec<_>>()
        .join("\n");
    let shown = Shown {
        severity,
        code: format!("{}[{name}]", severity.name()),
        message: printable(message),
        help,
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
    help: String,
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

    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        (!self.help.is_empty()).then(|| Box::new(&self.help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpts)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpts.labels.iter().cloned()))
    }
}
