//! One declaration with its overrides applied, as
//! <https://developer.hashicorp.com/terraform/language/files/override> describes.

use std::sync::Arc;

use crate::source::{Location, SourceFile, Span};
use crate::syntax::{Attribute, Block, Expr};

/// A block and the file it is in. A block rebuilt from a plan has no file.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub file: Option<Arc<SourceFile>>,
    pub block: Arc<Block>,
}

impl Layer {
    pub fn at(&self, span: Span) -> Option<Location> {
        self.file.as_ref().map(|file| file.at(span))
    }

    pub fn sets(&self, name: &str) -> bool {
        let body = &self.block.body;
        body.attribute(name).is_some() || body.blocks.iter().any(|block| block.produces() == name)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub base: Layer,
    pub overrides: Vec<Layer>,
}

impl Declaration {
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        std::iter::once(&self.base).chain(&self.overrides)
    }

    /// The layer that decides an argument or a type of nested block.
    pub fn layer_of(&self, name: &str) -> &Layer {
        self.overrides.iter().rfind(|layer| layer.sets(name)).unwrap_or(&self.base)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.layer_of(name).block.body.attribute(name)
    }

    pub fn expr(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.expr)
    }

    /// `lifecycle` is merged argument by argument.
    pub fn lifecycle(&self, name: &str) -> Option<(&Layer, &Attribute)> {
        self.layers().rev().find_map(|layer| {
            let attribute = layer
                .block
                .body
                .blocks("lifecycle")
                .find_map(|block| block.body.attribute(name))?;
            Some((layer, attribute))
        })
    }

    pub fn creates_before_destroying(&self) -> bool {
        self.lifecycle("create_before_destroy").is_some_and(|(_, flag)| {
            matches!(flag.expr, Expr::Bool(true)) || flag.expr.as_str() == Some("true")
        })
    }

    /// Whether `ignore_changes` covers the attribute at a dotted path.
    pub fn ignores_changes(&self, path: &str) -> bool {
        self.lifecycle("ignore_changes").is_some_and(|(_, ignored)| {
            ignored.expr.elements().iter().any(|entry| {
                let names = entry.names();
                let names = names.iter().map(|name| name.split('[').next().unwrap_or(name));
                let names: Vec<&str> = names.filter(|name| name.parse::<u32>().is_err()).collect();
                matches!(names[..], ["all" | "*"])
                    || (!names.is_empty() && path.split('.').take(names.len()).eq(names))
            })
        })
    }

    pub fn header(&self) -> Option<Location> {
        self.base.at(self.base.block.header)
    }

    /// The argument at a dotted path, or the nearest thing around it.
    pub fn locate(&self, path: &str) -> Option<Location> {
        let layer = self.layer_of(path.split('.').next().unwrap_or(path));
        let mut block = &layer.block;
        let mut span = block.header;
        for name in path.split('.') {
            if let Some(attribute) = block.body.attribute(name) {
                return layer.at(attribute.span);
            }
            let Some(nested) = block.body.blocks.iter().find(|nested| nested.produces() == name)
            else {
                break;
            };
            span = nested.header;
            block = match nested.body.blocks("content").next() {
                Some(content) if nested.kind == "dynamic" => content,
                _ => nested,
            };
        }
        layer.at(span)
    }
}
