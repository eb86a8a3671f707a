//! Edits one block as text. Printing a parsed file would not reproduce it.

use super::{Splice, align, lifecycle, title};
use crate::finding::{Edit, Remedy};
use crate::source::Span;
use crate::syntax::{self, Attribute, Block, Dialect, Expr};

pub(super) fn of(remedy: &Remedy) -> Option<Splice> {
    let (file, block) = (remedy.block.file.as_ref()?, &*remedy.block.block);
    let old = &file.text[block.span.range()];
    let editor = Editor {
        block,
        text: old,
        newline: file.newline(),
        margin: indentation(file.line_before(block.span.start as usize)),
        comments: syntax::comments(old),
    };
    let new = match &remedy.edit {
        Edit::DependsOn(references) => match block.body.attribute("depends_on") {
            Some(list) => editor.extend(list, references)?,
            None => editor.add(&format!("depends_on = [{}]", references.join(", ")), None)?,
        },
        Edit::SetTrue(name) => match block.body.attribute(name) {
            Some(flag) => editor.set_true(flag.value_span),
            None => editor.add(&format!("{name} = true"), editor.last_leading_attribute())?,
        },
        Edit::AddMoves(moves) => lifecycle::with_moves(old, moves, file.newline()),
        Edit::CreateFirst(None) => editor.create_first()?,
        Edit::CreateFirst(Some(prefix)) => {
            // The second edit needs the places in the text that the first has made.
            let flagged = editor.create_first()?;
            let body = syntax::parse(&format!("{flagged}\n"), Dialect::Native).body;
            lifecycle::with_prefix(body.blocks.first()?, &flagged, prefix)?
        }
    };
    let new = if align::comments(old) == old { align::comments(&new) } else { new };

    let same = |pair: &(char, char)| pair.0 == pair.1;
    let start: usize =
        old.chars().zip(new.chars()).take_while(same).map(|pair| pair.0.len_utf8()).sum();
    let end: usize = old[start..]
        .chars()
        .rev()
        .zip(new[start..].chars().rev())
        .take_while(same)
        .map(|pair| pair.0.len_utf8())
        .sum();
    // An editor cannot address the middle of a line ending.
    let start = start - usize::from(old[..start].ends_with('\r'));
    let end = end - usize::from(old[..old.len() - end].ends_with('\r') && end > 0);
    let origin = block.span.start as usize;
    Some(Splice {
        location: file.at(Span::new(origin + start..origin + old.len() - end)),
        text: new[start..new.len() - end].to_owned(),
        summary: format!("{}, in {}", title(&remedy.edit), name(block)),
        block: block.span,
    })
}

/// A block as a reader would look for it in its file.
fn name(block: &Block) -> String {
    match block.kind.as_str() {
        "resource" => block.labels.join("."),
        kind => format!("{kind} \"{}\"", block.labels.join(".")),
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Offsets count from the start of the block.
struct Editor<'a> {
    block: &'a Block,
    text: &'a str,
    newline: &'a str,
    /// The indentation of the block itself.
    margin: &'a str,
    comments: Vec<Span>,
}

impl Editor<'_> {
    /// The block's text with `true` in place of a value.
    fn set_true(&self, value: Span) -> String {
        [&self.text[..self.offset(value.start)], "true", &self.text[self.offset(value.end)..]]
            .concat()
    }

    fn offset(&self, in_file: u32) -> usize {
        (in_file - self.block.span.start) as usize
    }

    fn is_code(&self, offset: usize) -> bool {
        !self.comments.iter().any(|comment| comment.range().contains(&offset))
    }

    /// The first `wanted` from an offset on that is not in a comment.
    fn find(&self, from: usize, wanted: char) -> Option<usize> {
        self.text[from..]
            .match_indices(wanted)
            .map(|(at, _)| from + at)
            .find(|&at| self.is_code(at))
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    fn indentation_at(&self, offset: usize) -> &str {
        indentation(&self.text[self.line_start(offset)..])
    }

    /// The indentation of the block's content.
    fn inside(&self) -> String {
        let body = &self.block.body;
        let first = body
            .attributes
            .iter()
            .map(|it| it.span.start)
            .chain(body.blocks.iter().map(|it| it.span.start))
            .min();
        match first.map(|start| self.offset(start)).filter(|&start| self.line_start(start) > 0) {
            Some(start) => self.indentation_at(start).to_owned(),
            None => format!("{}  ", self.margin),
        }
    }

    /// The last argument before the first nested block, if there are both.
    fn last_leading_attribute(&self) -> Option<&Attribute> {
        let first_block = self.block.body.blocks.first()?.span.start;
        self.block.body.attributes.iter().rfind(|it| it.span.start < first_block)
    }

    /// Adds an argument as a paragraph of its own, which leaves the others' alignment as it is.
    fn add(&self, argument: &str, after: Option<&Attribute>) -> Option<String> {
        let Editor { text, newline, margin, .. } = self;
        let (open, close, inside) =
            (self.find(self.offset(self.block.header.end), '{')?, text.len() - 1, self.inside());
        let Some(first_break) = self.find(open, '\n') else {
            let content = text[open + 1..close].trim();
            let content = if content.is_empty() {
                String::new()
            } else {
                format!("{inside}{content}{newline}{newline}")
            };
            return Some(format!(
                "{}{newline}{content}{inside}{argument}{newline}{margin}}}",
                &text[..=open]
            ));
        };
        let at = match after {
            Some(attribute) => self.find(self.offset(attribute.span.end), '\n')? + 1,
            None => text.match_indices('\n').map(|(at, _)| at).rfind(|&at| self.is_code(at))? + 1,
        };
        let is_blank = |line: Option<&str>| line.is_none_or(|line| line.trim().is_empty());
        let gap = |is_needless: bool| if is_needless { "" } else { newline };
        let above = gap(at == first_break + 1 || is_blank(text[..at].lines().next_back()));
        let below = gap(after.is_none() || is_blank(text[at..].lines().next()));
        Some(format!("{}{above}{inside}{argument}{newline}{below}{}", &text[..at], &text[at..]))
    }

    /// Turns `create_before_destroy` on, in the `lifecycle` block that there is or in a new one.
    fn create_first(&self) -> Option<String> {
        const FLAG: &str = "create_before_destroy";
        let (text, newline, inside) = (self.text, self.newline, self.inside());
        let Some(lifecycle) = self.block.body.blocks("lifecycle").next() else {
            let block =
                format!("lifecycle {{{newline}{inside}{inside}{FLAG} = true{newline}{inside}}}");
            return self.add(&block, None);
        };
        if let Some(flag) = lifecycle.body.attribute(FLAG) {
            return Some(self.set_true(flag.value_span));
        }
        let (start, end) = (self.offset(lifecycle.span.start), self.offset(lifecycle.span.end));
        let own = &text[start..end];
        let comments = syntax::comments(own);
        let editor = Editor { block: lifecycle, text: own, newline, margin: &inside, comments };
        let flagged = editor.add(&format!("{FLAG} = true"), None)?;
        Some([&text[..start], &flagged, &text[end..]].concat())
    }

    /// Adds to a list, in the style that it has.
    fn extend(&self, list: &Attribute, references: &[String]) -> Option<String> {
        let Editor { text, newline, .. } = self;
        let (open, close) =
            (self.offset(list.value_span.start), self.offset(list.value_span.end) - 1);
        if !matches!(list.expr, Expr::Tuple(_)) || text.get(close..=close) != Some("]") {
            return None;
        }
        let is_token =
            |&(at, character): &(usize, char)| !character.is_whitespace() && self.is_code(at);
        let (last, token) = text[..close].char_indices().rfind(is_token)?;
        let (end, needs_comma) = (last + token.len_utf8(), !matches!(token, '[' | ','));
        let comma = if needs_comma { "," } else { "" };
        if self.find(end, '\n').is_none_or(|line_end| line_end > close) {
            // `terraform fmt` has a space before the bracket only after a comma or a comment.
            let rest = if text[end..close].trim().is_empty() { close } else { end };
            return Some(format!(
                "{}{comma}{}{}{}",
                &text[..end],
                if last == open { "" } else { " " },
                references.join(", "),
                &text[rest..]
            ));
        }
        let is_on_first_line = self.line_start(last) == self.line_start(open);
        let indent =
            format!("{}{}", self.indentation_at(last), if is_on_first_line { "  " } else { "" });
        let lines = references
            .iter()
            .map(|reference| format!("{indent}{reference}"))
            .collect::<Vec<_>>()
            .join(&format!(",{newline}"));
        let at =
            text[..close].match_indices('\n').map(|(at, _)| at).rfind(|&at| self.is_code(at))? + 1;
        Some(format!(
            "{}{comma}{}{lines}{}{newline}{}",
            &text[..end],
            &text[end..at],
            if needs_comma { "" } else { "," },
            &text[at..]
        ))
    }
}
