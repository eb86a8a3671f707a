//! `rules/links.toml`: the backends, and the types through which roots read each other.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Channels {
    pub states: BTreeMap<String, StateReader>,
    pub parameters: BTreeMap<String, Parameter>,
    backends: BTreeMap<String, Backend>,
}

/// A data source that reads a state.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateReader {
    #[serde(rename = "source")]
    _source: String,
    pub backend: Option<String>,
    pub backend_argument: Option<String>,
    /// The argument that holds the backend's own arguments.
    pub settings: Option<String>,
    /// Without `settings`, the arguments that stand for the backend's store and key.
    pub store: Option<String>,
    pub key: Option<String>,
    pub workspace: Option<String>,
    /// The attributes that are the map of the other root's outputs.
    pub results: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parameter {
    #[serde(rename = "source")]
    _source: String,
    pub name: String,
    /// The resource sets one of these, and the data source gives it under each.
    pub values: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Backend {
    #[serde(rename = "source")]
    _source: String,
    #[serde(default)]
    aliases: Vec<String>,
    pub store: Option<String>,
    pub key: String,
    pub default_key: Option<String>,
    /// The key is a path from the root's directory.
    #[serde(default)]
    pub is_path: bool,
    pub prefix: Option<String>,
    pub default_prefix: Option<String>,
    pub in_workspace: Vec<String>,
}

impl Channels {
    pub fn get() -> &'static Self {
        static CHANNELS: OnceLock<Channels> = OnceLock::new();
        CHANNELS.get_or_init(|| {
            toml::from_str(include_str!("../../rules/links.toml"))
                .unwrap_or_else(|error| panic!("the bundled links.toml: {error}"))
        })
    }

    /// A backend by any of its names, with the first of them.
    pub(super) fn backend(&self, name: &str) -> Option<(&str, &Backend)> {
        let is_named = |(own, backend): &(&String, &Backend)| {
            *own == name || backend.aliases.iter().any(|alias| alias == name)
        };
        self.backends.iter().find(is_named).map(|(name, backend)| (name.as_str(), backend))
    }
}
