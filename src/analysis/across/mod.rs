//! Across roots. Two states share no schedule, so their graphs are never merged: each root gives a
//! plain summary of what it holds, and one join serves source, plans and states.
//!
//! Source is linked in a pass of its own, in which a reader sees the values of the roots that it
//! reads. The rules' own pass never does, so a guessed link changes no other finding.

mod edits;
mod findable;
mod graph;
mod holders;
mod linker;
mod lookups;
mod parameters;
mod source;
mod states;
mod stored;
mod survey;

pub(crate) use holders::{Holders, Summary as RootSummary};
pub(crate) use linker::Linker;
pub(crate) use stored::{OtherModels, Others};
