//! The disk, the environment and git. Nothing below this layer touches them.

mod discovery;
mod disk;
mod project;
mod walk;

pub(crate) use discovery::{Callers, Discovery, deleted_files};
pub(crate) use disk::{Disk, byte_order_mark, decode, place_of, read_input, rewrite, write};
pub(crate) use project::{invocation, local_state, open_project, repository_of};
