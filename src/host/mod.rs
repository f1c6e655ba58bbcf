//! A host as data: what can be read ([`Probe`]), what can be done ([`Op`]), and what is known so far ([`View`]).
//! Nothing here does I/O.

mod batch;
mod command;
mod component;
#[cfg(test)]
pub mod fake;
mod file;
mod files;
mod inverse;
mod op;
mod probe;
mod problem;
mod view;

pub use command::{Command, Ending, Output, Program, Request, Response, Route, Trust};
pub use component::Component;
pub use file::{Blob, Entry, FileState, Meta, Storage, join, split};
pub use files::LastLink;
pub use inverse::{Inverse, Proof, Rebuild, Reversal, Revert};
pub use op::{Action, Awaits, Backup, Disruption, Fetch, FileChange, Op, ServiceChange, Touches, Verb};
pub use probe::{Clock, Observation, PendingAction, Probe, Session, Sign, Unit, systemd_time};
pub use problem::{Halt, Problem};
pub use view::{Certainty, Layout, Probes, View, is_within};
