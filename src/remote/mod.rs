//! Reaches hosts, over SSH or locally, and speaks to one long-lived `sh` on each. This is the only place that turns
//! data into shell text.

mod change;
mod error;
mod fleet;
mod http;
mod interrupt;
mod journal;
mod link;
mod login;
mod observe;
mod program;
mod reply;
mod shared;
mod shell;
mod write;

pub use change::{Lock, Locked, Outcome};
pub use error::HostError;
pub use fleet::Fleet;
pub use interrupt::Interrupt;
pub use journal::JournalWrite;
pub use link::{Answers, Connection, Receiver, Source, Transport};
pub use login::{Connector, Operator, Secrets, askpass_reply};
pub use shell::Shell;
pub use write::{FileWrite, Reached, WriteFailure};

use crate::host::Problem;

#[derive(Clone, Debug)]
pub enum LinkError {
    /// No connection could be made.
    Unreachable(Problem),
    /// The host answered, but gave no usable shell.
    Unusable(Problem),
    /// The connection broke; whatever was asked may or may not have happened.
    Lost(String),
}
