//! The disk, the environment and git. Nothing below this layer touches them.

mod base;
mod checkout;
mod discovery;
mod disk;
mod git;
mod project;
mod revision;
mod states;
mod walk;

pub(crate) use base::Base;
pub(crate) use checkout::Checkout;
pub(crate) use discovery::{Callers, Discovery, deleted_files};
pub(crate) use disk::{Disk, byte_order_mark, decode, place_of, read_input, rewrite, write};
pub(crate) use project::{invocation, local_state, open_project, repository_of};
pub(crate) use revision::AUTO;
pub(crate) use states::possible_states;
