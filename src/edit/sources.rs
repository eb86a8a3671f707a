//! Where in the text the value of an argument comes from: which line of that the edit has changed,
//! and whether any of it is secret. It follows references, and evaluates nothing.

use std::cell::RefCell;
use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Edit;
use super::side::{Side, arguments, same_node};
use crate::config::{Input, Item, Kind, Target, Tree};
use crate::eval::reads_files;
use crate::graph::Node;
use crate::source::{Location, Name};
use crate::syntax::{Expr, Step};

/// The answers of `Edit::edited_source` so far, by declaration and argument.
pub(super) type EditedSources = RefCell<FxHashMap<(Node, Option<Name>), Option<Location>>>;

/// A local, or one argument of any other declaration.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    node: Node,
    argument: Name,
}

/// The places that a value comes from, the nearest first.
struct Sources<'t> {
    tree: &'t Tree,
    seen: FxHashSet<Place>,
    pending: VecDeque<Place>,
}

impl<'t> Sources<'t> {
    /// Of one argument, or of all.
    fn of(tree: &'t Tree, node: Node, argument: Option<&str>) -> Self {
        let mut sources = Self { tree, seen: FxHashSet::default(), pending: VecDeque::new() };
        match argument {
            Some(argument) => sources.add(node, argument),
            None => sources.add_whole(node),
        }
        sources
    }

    fn add(&mut self, node: Node, argument: &str) {
        let place = Place { node, argument: argument.into() };
        if self.seen.insert(place.clone()) {
            self.pending.push_back(place);
        }
    }

    fn add_whole(&mut self, node @ (unit, item): Node) {
        let item = self.tree.item(unit, item);
        match item.kind {
            Kind::Local => self.add(node, ""),
            Kind::Variable => self.add(node, "default"),
            Kind::Output => self.add(node, "value"),
            _ => {
                for argument in arguments(item).into_iter().chain(["count", "for_each"]) {
                    self.add(node, argument);
                }
            }
        }
    }

    fn add_target(&mut self, unit: usize, target: &Target) {
        let (Target::Item(item) | Target::Output(item, _)) = *target else { return };
        let Some(&callee) = self.tree.units[unit].children.get(&item) else {
            return self.add_whole((unit, item));
        };
        let outputs = self.tree.units[callee].module.of_kind(Kind::Output);
        let is_named = |name: &Name| !matches!(target, Target::Output(_, named) if named != name);
        let named: Vec<usize> =
            outputs.filter(|(_, it)| is_named(&it.name)).map(|(output, _)| output).collect();
        // An output that was not read may come from any argument of the call.
        if named.is_empty() {
            self.add_whole((unit, item));
        }
        for output in named {
            self.add_whole((callee, output));
        }
    }
}

impl Iterator for Sources<'_> {
    type Item = Place;

    fn next(&mut self) -> Option<Place> {
        let place = self.pending.pop_front()?;
        let (unit, item) = place.node;
        let item = self.tree.item(unit, item);
        for reference in &item.references {
            if item.kind == Kind::Local || reference.argument == place.argument {
                self.add_target(unit, &reference.target);
            }
        }
        let mentions_repetition = || {
            let text = text_of(item, &place.argument);
            text.contains("count.index") || text.contains("each.")
        };
        match (item.kind, self.tree.units[unit].caller) {
            (Kind::Variable, Some(call)) => self.add(call, &item.name),
            (Kind::Resource(_) | Kind::Call, _) if mentions_repetition() => {
                self.add(place.node, "count");
                self.add(place.node, "for_each");
            }
            _ => {}
        }
        Some(place)
    }
}

/// The text of an argument without its spacing, or nothing if it is not set.
pub(super) fn text_of(item: &Item, argument: &str) -> String {
    let layer = item.declaration.layer_of(argument);
    let body = &layer.block.body;
    let attribute = item.local().or_else(|| body.attribute(argument));
    let blocks = body.blocks.iter().filter(|block| block.produces() == argument);
    let spans = attribute.map(|it| it.value_span).into_iter().chain(blocks.map(|it| it.span));
    spans.filter_map(|span| layer.at(span)).map(|place| unspaced(&place)).collect()
}

/// Whether any of what an argument comes from is marked as sensitive.
pub(super) fn is_sensitive(tree: &Tree, node: Node, argument: &str) -> bool {
    Sources::of(tree, node, Some(argument)).any(|Place { node: (unit, item), argument }| {
        let item = tree.item(unit, item);
        let flag = item.declaration.expr("sensitive");
        let is_marked = flag.is_some_and(|flag| !matches!(flag, Expr::Bool(false)));
        is_marked || text_of(item, &argument).contains("sensitive(")
    })
}

fn unspaced(location: &Location) -> String {
    let text = location.file.text.get(location.span.range()).unwrap_or_default();
    text.split_whitespace().collect()
}

impl Edit<'_> {
    /// The nearest place that an argument of the new configuration comes from, and that reads
    /// otherwise in the base.
    pub(super) fn edited_source(&self, node: Node, argument: Option<&str>) -> Option<Location> {
        let key = (node, argument.map(Name::from));
        if let Some(known) = self.edited_sources.borrow().get(&key) {
            return known.clone();
        }
        let mut sources = Sources::of(self.after.tree(), node, argument);
        let found = sources.find_map(|place| self.edit_at(&place));
        self.edited_sources.borrow_mut().insert(key, found.clone());
        found
    }

    fn edit_at(&self, Place { node: node @ (unit, item), argument }: &Place) -> Option<Location> {
        let (before, after) = (self.before.tree(), self.after.tree());
        let item = after.item(*unit, *item);
        if item.kind == Kind::Variable {
            if *unit == 0 && self.is_given_anew(&item.name) {
                return self
                    .after
                    .inputs
                    .places
                    .get(&item.name)
                    .cloned()
                    .or_else(|| item.location());
            }
            let of_unit = |tree: &Tree| tree.units[0].module.terragrunt.as_ref()?.input(&item.name);
            if *unit == 0
                && of_unit(before).as_ref().map(unspaced) != of_unit(after).as_ref().map(unspaced)
            {
                return of_unit(after).or_else(|| item.location());
            }
            // A default that is overridden is not where the value comes from.
            let is_given = match after.units[*unit].caller {
                Some((unit, call)) => after.item(unit, call).declaration.expr(&item.name).is_some(),
                None => self.after.inputs.places.contains_key(&item.name),
            };
            if is_given {
                return None;
            }
        }
        let old_item = same_node(after, *node, before).map(|(unit, item)| before.item(unit, item));
        let old_text = old_item.map(|item| text_of(item, argument)).unwrap_or_default();
        if old_text == text_of(item, argument) || after.user_call(*unit).is_some() {
            return None;
        }
        match item.kind {
            Kind::Local => item.location(),
            _ => item.declaration.locate(argument),
        }
    }

    /// Whether the variables files give a root's variable another text than they did.
    fn is_given_anew(&self, variable: &str) -> bool {
        let text = |side: &Side| side.inputs.places.get(variable).map(unspaced);
        text(&self.before) != text(&self.after)
    }

    /// Whether a report may quote the value of an argument, on one side of the edit. It may if
    /// all of it is text that the diff or the code shows anyway, and none is marked as sensitive.
    pub(super) fn may_show(&self, side: &Side, node: Node, argument: &str) -> bool {
        let is_public = |Place { node: (unit, item), argument }: Place| {
            let item = side.tree().item(unit, item);
            if unit == 0 && item.kind == Kind::Variable {
                return self.is_public_input(side, &item.name);
            }
            !reads_files(&text_of(item, &argument))
        };
        Sources::of(side.tree(), node, Some(argument)).all(is_public)
            && !is_sensitive(side.tree(), node, argument)
    }

    fn is_public_input(&self, side: &Side, variable: &str) -> bool {
        let is_in_file = |side: &Side| side.inputs.places.contains_key(variable);
        match side.inputs.values.get(variable) {
            Some(Input::Text(_)) => false,
            // A line that is unchanged, or in a new file, may be in one that git does not hold.
            Some(Input::Expr(_)) if is_in_file(side) => {
                is_in_file(&self.before) && self.is_given_anew(variable)
            }
            Some(Input::Expr(_)) => true,
            // A unit's inputs may come from anywhere.
            None => side.inputs.unit.is_none(),
        }
    }

    /// Whether the keys of a new block, or of a call above it, may come from the environment or
    /// from `--var`. A report must not show such a key unless the base has it too.
    pub(super) fn has_private_keys(&self, node: Node) -> bool {
        let (tree, values) = (self.after.tree(), &self.after.inputs.values);
        if !values.values().any(|input| matches!(input, Input::Text(_))) {
            return false;
        }
        let blocks = std::iter::successors(Some(node), |&(unit, _)| tree.units[unit].caller);
        blocks.flat_map(|block| Sources::of(tree, block, Some("for_each"))).any(|place| {
            let item = tree.item(place.node.0, place.node.1);
            let is_input = place.node.0 == 0 && item.kind == Kind::Variable;
            is_input && matches!(values.get(&item.name), Some(Input::Text(_)))
        })
    }

    /// Whether a list comes from a function whose whole result is unknown if one element is.
    pub(super) fn hides_its_length(&self, (mut unit, item): Node, argument: &str) -> bool {
        let tree = self.after.tree();
        let mut expr = tree.item(unit, item).declaration.expr(argument);
        // Locals that name each other would go on for ever.
        for _ in 0..crate::limits::NESTING {
            expr = match expr {
                Some(Expr::Call(call)) => match call.name.as_str() {
                    "compact" | "distinct" | "sort" => return true,
                    "tolist" | "toset" => call.arguments.first(),
                    _ => None,
                },
                Some(Expr::Traversal(reference)) => {
                    let (Expr::Variable(root), [Step::Attribute(name)]) =
                        (&reference.base, &reference.steps[..])
                    else {
                        return false;
                    };
                    let module = &tree.units[unit].module;
                    match (root.as_str(), tree.units[unit].caller) {
                        ("local", _) => module
                            .find(Kind::Local, "", name)
                            .and_then(|local| Some(&module.items[local].local()?.expr)),
                        ("var", Some((caller, call))) => {
                            unit = caller;
                            tree.item(caller, call).declaration.expr(name)
                        }
                        _ => None,
                    }
                }
                _ => return false,
            };
        }
        false
    }
}
