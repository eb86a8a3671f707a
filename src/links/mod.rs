//! Which root a read leads to: the names of states and parameters, and how one root is chosen
//! among several that fit. It is plain data, and evaluates nothing.

mod channels;
mod choice;
mod ends;
mod pattern;
mod state;

pub(crate) use channels::{Channels, Parameter, StateReader};
pub(crate) use choice::{Neighbourhood, words};
pub(crate) use ends::{Candidates, EndIndex, Ends};
pub(crate) use pattern::{Fit, Pattern};
pub(crate) use state::StateName;
