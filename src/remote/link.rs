//! What the engine needs of a connection to a host. Tests put hosts that live in memory behind it.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::{Connector, FileWrite, JournalWrite, LinkError, Lock, Locked, Outcome, Shell, WriteFailure};
use crate::host::{Command, Observation, Output, Probe, Problem, Request};
use crate::inventory::Host;

pub type Answers = Vec<(Probe, Observation)>;

/// Takes one line of a response.
pub type Receiver<'r> = dyn FnMut(&[u8]) -> Result<(), Problem> + 'r;

/// What a host sends line by line, because it is too large to hold.
#[derive(Clone, Copy)]
pub enum Source<'s> {
    Response(&'s Request),
    /// In base64, and then a line with its SHA-256. A file that grows meanwhile is sent as long as it was at first.
    File(&'s str, Duration),
}

pub trait Transport {
    fn open<'a>(&'a self, host: &'a Host) -> LocalBoxFuture<'a, Result<Box<dyn Connection>, LinkError>>;
}

/// Dropping it frees its locks.
pub trait Connection {
    fn observe<'a>(&'a mut self, probes: &'a [Probe]) -> LocalBoxFuture<'a, Result<Answers, LinkError>>;
    /// Takes a lock, or says who holds it.
    fn lock<'a>(&'a mut self, lock: Lock, run: &'a str, holder: &'a str)
    -> LocalBoxFuture<'a, Outcome<Option<String>>>;
    fn record<'a>(&'a mut self, write: &'a JournalWrite) -> LocalBoxFuture<'a, Outcome<()>>;
    fn run<'a>(&'a mut self, command: &'a Command) -> LocalBoxFuture<'a, Outcome<Output>>;
    /// The host's lock may be free again once the command has ended.
    fn lock_and_run<'a>(
        &'a mut self,
        command: &'a Command,
        run: &'a str,
        holder: &'a str,
    ) -> LocalBoxFuture<'a, Outcome<Locked>>;
    fn write_files<'a>(
        &'a mut self,
        writes: &'a [FileWrite<'a>],
        then: &'a [Probe],
    ) -> LocalBoxFuture<'a, Result<Result<Answers, WriteFailure>, LinkError>>;
    fn stream<'a>(&'a mut self, source: Source<'a>, receive: &'a mut Receiver) -> LocalBoxFuture<'a, Outcome<()>>;
    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()>;
}

impl Transport for Connector {
    fn open<'a>(&'a self, host: &'a Host) -> LocalBoxFuture<'a, Result<Box<dyn Connection>, LinkError>> {
        async { Ok(Box::new(Connector::open(self, host).await?) as Box<dyn Connection>) }.boxed_local()
    }
}

impl Connection for Shell {
    fn observe<'a>(&'a mut self, probes: &'a [Probe]) -> LocalBoxFuture<'a, Result<Answers, LinkError>> {
        Shell::observe(self, probes).boxed_local()
    }

    fn lock<'a>(
        &'a mut self,
        lock: Lock,
        run: &'a str,
        holder: &'a str,
    ) -> LocalBoxFuture<'a, Outcome<Option<String>>> {
        Shell::lock(self, lock, run, holder).boxed_local()
    }

    fn record<'a>(&'a mut self, write: &'a JournalWrite) -> LocalBoxFuture<'a, Outcome<()>> {
        Shell::record(self, write).boxed_local()
    }

    fn run<'a>(&'a mut self, command: &'a Command) -> LocalBoxFuture<'a, Outcome<Output>> {
        Shell::run(self, command).boxed_local()
    }

    fn lock_and_run<'a>(
        &'a mut self,
        command: &'a Command,
        run: &'a str,
        holder: &'a str,
    ) -> LocalBoxFuture<'a, Outcome<Locked>> {
        Shell::lock_and_run(self, command, run, holder).boxed_local()
    }

    fn write_files<'a>(
        &'a mut self,
        writes: &'a [FileWrite<'a>],
        then: &'a [Probe],
    ) -> LocalBoxFuture<'a, Result<Result<Answers, WriteFailure>, LinkError>> {
        Shell::write_files(self, writes, then).boxed_local()
    }

    fn stream<'a>(&'a mut self, source: Source<'a>, receive: &'a mut Receiver) -> LocalBoxFuture<'a, Outcome<()>> {
        Shell::stream(self, source, receive).boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        Shell::close(*self).boxed_local()
    }
}
