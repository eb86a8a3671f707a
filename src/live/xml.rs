//! AWS's XML replies as JSON values, so that every service's reply is read in one way.

use roxmltree::{Document, Node};
use serde_json::Value;

/// No reply is nested nearly this deep.
const DEPTH: usize = 24;

/// The name of the root element, and its content.
pub(super) fn parse(text: &str) -> Option<(String, Value)> {
    let document = Document::parse(text).ok()?;
    let root = document.root_element();
    Some((root.tag_name().name().to_owned(), convert(root, 0)))
}

fn convert(node: Node, depth: usize) -> Value {
    let children = || node.children().filter(|child| child.is_element() && depth < DEPTH);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().into(),
        Some("item" | "member") => children().map(|child| convert(child, depth + 1)).collect(),
        Some(_) => {
            children().map(|child| (child.tag_name().name(), convert(child, depth + 1))).collect()
        }
    }
}

/// The text of a field; empty if it is absent.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
