//! The connections of one run: opened on demand, shared by all who need a host, and reopened when they break.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use super::{Connection, HostError, Interrupt, LinkError, Lock, Locked, Outcome, Transport};
use crate::base::diagnostic::Diagnostic;
use crate::base::random::random_hex;
use crate::event::{Event, Events, Phase};
use crate::host::{Command, Halt, Observation, Output, Probe, Problem, Request, Response, View};
use crate::inventory::{Host, HostId, Inventory};
use crate::node::Node;

pub struct Fleet {
    pub inventory: Inventory,
    /// Sorts by time.
    pub run_id: String,
    /// `user@machine`.
    pub operator: String,
    pub parallel: usize,
    pub interrupt: Interrupt,
    pub events: Events,
    links: Vec<Link>,
    /// In the order in which they were found to be servers.
    servers: RefCell<Vec<HostId>>,
    // Last, so that it outlives the connections that it made.
    transport: Box<dyn Transport>,
}

type Shell = Box<dyn Connection>;

/// When the programs and requests that a question needs are run.
#[derive(Clone, Copy, PartialEq)]
enum Programs {
    AtOnce,
    /// Once no file is left to read, when most of them are known and can share processes.
    AfterFiles,
}

#[derive(Default)]
struct Link {
    shell: Mutex<Option<Shell>>,
    /// Taken again whenever the shell is.
    locks: RefCell<Vec<Lock>>,
    node: RefCell<Option<Option<Rc<Node>>>>,
    delegations: Mutex<()>,
}

impl Fleet {
    pub fn new(
        inventory: Inventory,
        transport: Box<dyn Transport>,
        parallel: usize,
        interrupt: Interrupt,
        events: Events,
    ) -> Result<Self, Diagnostic> {
        let run_id = format!("{}{}", Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"), random_hex(4)?);
        let links = inventory.hosts.iter().map(|_| Link::default()).collect();
        Ok(Self {
            inventory,
            run_id,
            operator: operator(),
            parallel,
            interrupt,
            events,
            links,
            servers: RefCell::default(),
            transport,
        })
    }

    pub fn host(&self, id: HostId) -> &Host {
        &self.inventory.hosts[id]
    }

    /// Does `work` as a phase of the run that concerns this many hosts.
    pub async fn phase<T>(&self, phase: Phase, stage: Option<&str>, hosts: usize, work: impl Future<Output = T>) -> T {
        if hosts == 0 {
            return work.await;
        }
        self.events.send(Event::PhaseStarted {
            run: self.run_id.clone(),
            phase,
            stage: stage.map(String::from),
            hosts,
        });
        let result = work.await;
        self.events.send(Event::PhaseEnded);
        result
    }

    pub fn notice(&self, id: HostId, text: impl Into<String>) {
        self.events.send(Event::Notice { host: self.host(id).name.clone(), text: text.into() });
    }

    pub fn activity(&self, id: HostId, text: impl Into<String>) {
        self.events.send(Event::Activity { host: self.host(id).name.clone(), text: text.into() });
    }

    /// Says what the host waits for, and how much time that has `left`.
    pub fn waiting(&self, id: HostId, left: Duration, what: impl Display) {
        let left = SignedDuration::from_secs(left.as_secs_f64().ceil() as i64);
        self.activity(id, format!("waiting up to {left:#} for {what}"));
    }

    /// Does `work` for each host, no more than `--parallel` at a time. The results are in the order of `ids`.
    pub async fn each<T>(&self, ids: &[HostId], work: impl AsyncFn(HostId) -> T) -> Vec<T> {
        let numbered = stream::iter(ids.iter().enumerate()).map(async |(place, &id)| (place, work(id).await));
        let mut results: Vec<(usize, T)> = numbered.buffer_unordered(self.parallel).collect().await;
        results.sort_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Answers a question about a host from fresh observations.
    pub async fn query<T>(&self, id: HostId, question: impl Fn(&View) -> Result<T, Halt>) -> Result<T, HostError> {
        self.answer(id, Programs::AtOnce, question).await
    }

    /// The same for a question with many parts, at less cost to the host and with an exchange or two more.
    pub async fn survey<T>(&self, id: HostId, question: impl Fn(&View) -> Result<T, Halt>) -> Result<T, HostError> {
        self.answer(id, Programs::AfterFiles, question).await
    }

    async fn answer<T>(
        &self,
        id: HostId,
        programs: Programs,
        question: impl Fn(&View) -> Result<T, Halt>,
    ) -> Result<T, HostError> {
        let mut view = Node::view_knowing(self.known_node(id));
        loop {
            let answer = question(&view);
            let mut wanted: Vec<Probe> = view.take_wanted().into_iter().collect();
            if programs == Programs::AfterFiles && !wanted.iter().all(Probe::runs_program) {
                wanted.retain(|probe| !probe.runs_program());
            }
            if wanted.is_empty() {
                self.remember_node(id, &view);
                return Ok(answer?);
            }
            view.learn(self.observe(id, &wanted).await?);
        }
    }

    pub async fn node(&self, id: HostId) -> Result<Option<Rc<Node>>, HostError> {
        self.query(id, Node::detect).await
    }

    /// What an earlier look found; None if nobody has looked.
    pub fn known_node(&self, id: HostId) -> Option<Option<Rc<Node>>> {
        self.links[id].node.borrow().clone()
    }

    /// The first result is kept, because it describes what is running and not what a step has configured since.
    pub fn remember_node(&self, id: HostId, view: &View) {
        let mut known = self.links[id].node.borrow_mut();
        if known.is_none() {
            *known = Node::known(view);
            self.servers.borrow_mut().extend(known.iter().flatten().filter(|node| node.is_server()).map(|_| id));
        }
    }

    /// The hosts that are known to be servers, without the first `skip` that were found.
    pub fn known_servers(&self, skip: usize) -> Vec<HostId> {
        self.servers.borrow()[skip..].to_vec()
    }

    /// Makes an HTTP request from the host that may change something, and does no harm if it arrives twice.
    pub async fn send(&self, id: HostId, request: Request) -> Result<Rc<Response>, HostError> {
        self.query(id, |view| view.http(&request)).await
    }

    pub async fn observe(&self, id: HostId, probes: &[Probe]) -> Result<Vec<(Probe, Observation)>, HostError> {
        let observing = self.repeatable(id, async |shell| shell.observe(probes).await);
        // On a host that is being changed, the operation under way must finish.
        if self.links[id].locks.borrow().is_empty() {
            self.interrupt.or_abandon(observing).await?
        } else {
            observing.await
        }
    }

    /// Takes a lock until the connection is released. Refuses if another run holds it.
    pub async fn lock(&self, id: HostId, lock: Lock) -> Result<(), HostError> {
        if self.links[id].locks.borrow().contains(&lock) {
            return Ok(());
        }
        let holder = self.holder();
        if let Some(other) = self.repeatable(id, async |shell| shell.lock(lock, &self.run_id, &holder).await).await?? {
            return Err(self.locked_out(id, lock, &other));
        }
        self.links[id].locks.borrow_mut().push(lock);
        Ok(())
    }

    /// The same, but a lock that was taken earlier is checked: it is lost with its shell, and must then be taken again.
    pub async fn confirm_lock(&self, id: HostId, lock: Lock) -> Result<(), HostError> {
        if self.links[id].locks.borrow().contains(&lock) {
            return self.observe(id, &[Probe::Clock]).await.map(drop);
        }
        self.lock(id, lock).await
    }

    pub fn holder(&self) -> String {
        format!("{} (process {})", self.operator, std::process::id())
    }

    /// `other` is a run and who started it.
    pub fn locked_out(&self, id: HostId, lock: Lock, other: &str) -> HostError {
        let (run, who) = other.split_once(' ').unwrap_or((other, "someone else"));
        let what = match lock {
            Lock::Host => "this host".to_owned(),
            Lock::Cluster => format!("this cluster (on {})", self.host(id).name),
        };
        let hint = "wait for that run; the lock is freed when it and its command have ended, or within a minute of losing its link";
        HostError::Refused(Problem::new(format!("{who} holds the lock on {what}, for run {run}")).hint(hint))
    }

    /// Makes one change. If the link breaks, it is not tried again.
    pub async fn change<T>(
        &self,
        id: HostId,
        change: impl AsyncFnOnce(&mut Shell) -> Outcome<T>,
    ) -> Result<T, HostError> {
        let mut slot = self.links[id].shell.lock().await;
        let mut shell = self.take_or_open(id, &mut slot).await?;
        match change(&mut shell).await {
            Ok(outcome) => {
                *slot = Some(shell);
                Ok(outcome?)
            }
            Err(error) => {
                let why = format!("{}, so the outcome is unknown", HostError::from(error).problem().why);
                Err(HostError::Unknown(Problem::new(why).hint("nothing was retried; check the host, then run again")))
            }
        }
    }

    /// Runs a command that changes the host. If this run holds no lock there, it takes the host's for the command alone.
    pub async fn run(&self, id: HostId, command: &Command) -> Result<Output, HostError> {
        if !self.links[id].locks.borrow().is_empty() {
            return self.change(id, async |shell| shell.run(command).await).await;
        }
        let holder = self.holder();
        match self.change(id, async |shell| shell.lock_and_run(command, &self.run_id, &holder).await).await? {
            Locked::Ran(output) => Ok(output),
            Locked::By(other) => Err(self.locked_out(id, Lock::Host, &other)),
        }
    }

    /// For work that does no harm if it happens twice. The shell is out of its slot meanwhile, so abandoning the work
    /// drops the shell and cannot leave half a reply for the next reader.
    async fn repeatable<T>(
        &self,
        id: HostId,
        work: impl AsyncFn(&mut Shell) -> Result<T, LinkError>,
    ) -> Result<T, HostError> {
        let mut slot = self.links[id].shell.lock().await;
        let mut again = true;
        loop {
            let mut shell = self.take_or_open(id, &mut slot).await?;
            match work(&mut shell).await {
                Ok(value) => {
                    *slot = Some(shell);
                    return Ok(value);
                }
                Err(LinkError::Lost(why)) if std::mem::take(&mut again) => {
                    tracing::info!(host = self.host(id).name, why, "reconnecting")
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn take_or_open(&self, id: HostId, slot: &mut Option<Shell>) -> Result<Shell, HostError> {
        if let Some(shell) = slot.take() {
            return Ok(shell);
        }
        let mut shell = self.transport.open(self.host(id)).await?;
        let locks = self.links[id].locks.borrow().clone();
        for lock in locks {
            if let Some(other) = shell.lock(lock, &self.run_id, &self.holder()).await?? {
                return Err(self.locked_out(id, lock, &other));
            }
            if lock == Lock::Cluster {
                self.notice(id, "the cluster's lock was lost with the connection, and is taken again");
            }
        }
        Ok(shell)
    }

    /// Held for a whole delegated step, so that two hosts do not plan on the same state of their delegate.
    pub async fn borrow(&self, id: HostId) -> tokio::sync::MutexGuard<'_, ()> {
        self.links[id].delegations.lock().await
    }

    pub fn is_connected(&self, id: HostId) -> bool {
        self.links[id].shell.try_lock().map_or(true, |slot| slot.is_some())
    }

    /// Closes the connection, unless it holds a cluster's lock.
    pub async fn release(&self, id: HostId) {
        if !self.links[id].locks.borrow().contains(&Lock::Cluster) {
            self.close(id).await;
        }
    }

    /// Closes the connection, unless it holds any lock.
    pub async fn release_if_idle(&self, id: HostId) {
        if self.links[id].locks.borrow().is_empty() {
            self.close(id).await;
        }
    }

    pub async fn close(&self, id: HostId) {
        let mut slot = self.links[id].shell.lock().await;
        self.links[id].locks.take();
        if let Some(shell) = slot.take() {
            shell.close().await;
        }
    }

    pub async fn close_all(&self) {
        self.each(&(0..self.links.len()).collect::<Vec<_>>(), async |id| self.close(id).await).await;
    }
}

fn operator() -> String {
    let user = ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let user = user
        .or_else(|| Some(std::env::home_dir()?.file_name()?.to_str()?.to_owned()))
        .unwrap_or_else(|| "someone".into());
    let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| std::env::var("HOSTNAME"));
    format!("{user}@{}", machine.as_deref().unwrap_or("unknown")).replace(char::is_whitespace, "")
}
