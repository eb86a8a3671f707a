//! The language server. It keeps no incremental state but the parse cache: each change checks
//! again the roots that reach the open files. It never calls AWS.

mod actions;
mod bases;
mod checked;
mod client;
mod diagnostics;
mod documents;
mod hover;
mod protocol;
mod session;

pub(crate) use protocol::serve;
