//! Markdown for a pull request comment or a step summary.

use super::drawing::mermaid_label;
use super::{View, summary};
use crate::finding::Finding;
use crate::level::Severity;
use crate::words::{count, printable};

/// GitHub refuses a comment of more than 65,536 characters.
const BUDGET: usize = 55_000;
/// How many related resources a finding shows.
const RELATED: usize = 8;

pub(super) fn render(view: &View) -> String {
    let summary = summary::lines(&View { all_gaps: false, ..*view });
    let mut page = format!(
        "## tfsnag\n\n{}\n\n",
        summary.iter().map(|line| plain(line)).collect::<Vec<_>>().join("  \n")
    );
    for gap in view.report.gaps.iter().filter(|gap| gap.kind.is_failure()).take(RELATED) {
        page += &format!("> **Not checked:** {}\n\n", prose(&view.describe(gap)));
    }
    let mut findings: Vec<&Finding> = view.report.findings.iter().collect();
    findings.sort_by_key(|it| std::cmp::Reverse((it.severity, it.is_triggered)));
    let mut has_notes = false;
    let mut left_out = 0;
    for finding in findings {
        if page.len() > BUDGET {
            left_out += 1;
        } else if finding.severity > Severity::Note {
            page += &section(view, finding);
        } else {
            page += if std::mem::replace(&mut has_notes, true) {
                ""
            } else {
                "<details><summary>Notes</summary>\n\n"
            };
            page += &format!(
                "- {} {}: {}\n",
                code(&finding.rule),
                code(&view.place_of(finding)),
                prose(&finding.message)
            );
        }
    }
    page += if has_notes { "\n</details>\n" } else { "" };
    if left_out > 0 {
        page += &format!("\nThe full report has {} more.\n", count(left_out, "finding"));
    }
    page
}

fn section(view: &View, finding: &Finding) -> String {
    let title = format!(
        "### {}: {} in {}",
        finding.severity.name(),
        code(&finding.rule),
        code(&view.place_of(finding))
    );
    let mut text = format!("{title}\n\n{}.\n\n", prose(&finding.message));
    for related in finding.related.iter().take(RELATED) {
        text += &format!("- {}: {}\n", code(&related.address), prose(&related.message));
    }
    text += if finding.related.is_empty() { "" } else { "\n" };
    let holders: Vec<_> = finding.related.iter().filter(|it| it.is_holder).take(RELATED).collect();
    if !holders.is_empty() {
        text += &format!(
            "```mermaid\nflowchart LR\n  blocked[\"delete {}\"]\n",
            mermaid_label(&finding.resources[0].address)
        );
        text.extend(holders.iter().enumerate().map(|(index, it)| {
            format!("  holder{index}[\"{}\"] -- holds --> blocked\n", mermaid_label(&it.address))
        }));
        text += "  style blocked stroke:#d73a49,stroke-width:3px\n```\n\n";
    }
    text + &format!("**What to do:** {}\n\n", prose(&finding.help))
}

/// A code span that no content can close.
pub(crate) fn code(text: &str) -> String {
    let text = printable(text);
    let fence = "`".repeat(
        text.split(|character| character != '`').map(str::len).max().unwrap_or_default() + 1,
    );
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Text with nothing left that Markdown acts on. GitHub links addresses and names even when they
/// are escaped, but not in code.
fn plain(text: &str) -> String {
    let word = |word: &str| {
        let is_inert = word.chars().all(|it| it.is_alphanumeric() || "(),.;:'-/".contains(it))
            && !word.contains("://")
            && !word.contains("www.");
        let core = word.trim_end_matches([',', '.', ';', ':']);
        if is_inert { word.to_owned() } else { code(core) + &word[core.len()..] }
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A message, in which backticks mark code.
fn prose(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    // Two code spans that touch would run their fences together.
    let part = |(index, part): (usize, &&str)| match (index % 2, part.is_empty()) {
        (_, true) => String::new(),
        (0, _) => plain(part),
        _ => code(part),
    };
    parts.iter().enumerate().map(part).fold(String::new(), |all, next| {
        let gap = if all.ends_with('`') && next.starts_with('`') { " " } else { "" };
        all + gap + &next
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_the_input_stays_text() {
        assert_eq!(
            prose("add `a = [b]` to m[\"<img src=x>\"], @team"),
            "add `a = [b]` to `m[\"<img` `src=x>\"]`, `@team`"
        );
        assert_eq!(prose("a[\"``![x](http://x)\"]"), "`a[\"` `![x](http://x)\"]`");
        assert_eq!(code("a``b\n"), "``` a``b\\n ```");
    }
}
