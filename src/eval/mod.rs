//! Use: what an argument really holds. It evaluates lazily, with unknown values, and never
//! decides an order. It knows of AWS only which attributes the catalog calls identities.

mod blocks;
mod defaults;
mod evaluator;
mod expand;
mod expression;
mod files;
mod frame;
mod functions;
mod guard;
mod members;
mod operators;
mod portable;
mod queries;
mod rewrite;
mod terragrunt;
mod types;
mod value;

pub(crate) use evaluator::{Environment, Evaluator};
pub(crate) use files::reads_files;
pub(crate) use functions::decode_json;
pub(crate) use guard::Guard;
pub(crate) use portable::{Exported, Exporter, OtherRoots, RootId, is_of_other_root};
pub(crate) use value::{InstanceId, Term, Value, is_description};

#[cfg(test)]
mod tests;
