//! Runs the binary as a user does.

mod across;
mod advice;
mod check;
mod disposable;
mod edits;
mod fixes;
mod formats;
mod graph;
mod left_behind;
mod limits;
#[cfg(feature = "live")]
mod live;
mod logs;
mod lsp;
#[cfg(feature = "live")]
mod mock_aws;
mod plans;
#[cfg(unix)]
mod run;
mod sandbox;
mod screen;
mod settings;
mod shared_fixes;
mod silence;
mod terragrunt;
mod together;
