//! Terraform configuration: modules, the calls between them, and their inputs. It evaluates
//! nothing and knows nothing of AWS.

mod declaration;
mod inputs;
mod legacy;
mod loader;
mod module;
mod references;
mod remote;
mod suppressions;
mod terragrunt;
mod tree;

pub(crate) use declaration::{Declaration, Layer};
pub(crate) use inputs::{Assignment, Input, Inputs, UnreadFiles};
pub(crate) use loader::{Loader, ParseCache, is_configuration, is_variables};
pub(crate) use module::{Item, ItemId, Kind, Module};
pub(crate) use references::{Target, resolve};
pub(crate) use suppressions::Suppressed;
pub(crate) use terragrunt::{Generated, TERRAGRUNT_FILE, Terragrunt, UnitSource, is_hcl};
pub(crate) use tree::{
    Constant, Origin, PlannedModules, Sources, Tree, Unit, UnitId, is_local_source,
    without_credentials,
};
