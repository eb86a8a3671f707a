//! Tells why `terraform destroy`, or a replace, will hang on AWS.
//!
//! The contract is the command line, so the library offers only [`run`]. `docs/architecture.md`
//! describes the modules and the order in which they may import each other.

mod address;
mod analysis;
mod catalog;
mod cli;
mod config;
mod diagnosis;
mod edit;
mod eval;
mod files;
mod finding;
mod fix;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gap;
mod graph;
mod level;
mod limits;
mod links;
mod live;
mod log;
mod lsp;
mod model;
mod placing;
mod plan;
mod report;
mod rules;
mod settings;
mod source;
mod syntax;
#[cfg(any(test, fuzzing))]
#[cfg_attr(fuzzing, expect(dead_code))]
mod testing;
mod version;
mod wording;
mod words;
mod workspace;
mod wrapper;

pub use cli::run;
