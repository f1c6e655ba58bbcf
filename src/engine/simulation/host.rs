//! Connections to simulated machines.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::time::sleep;

use super::membership;
use super::replies::{self, exited};
use super::world::{HeldLock, Machine, UnitState, World};
use crate::base::hash::sha256_hex;
use crate::host::{Command, Entry, Meta, Observation, Output, Probe, Problem, Response, Session};
use crate::inventory::Host;
use crate::remote::{
    Answers, Connection, FileWrite, JournalWrite, LinkError, Lock, Locked, Outcome, Receiver, Transport, WriteFailure,
};

const LATENCY: Duration = Duration::from_millis(30);
const SSH_TIMEOUT: Duration = Duration::from_secs(2);
const META: Meta = Meta { mode: 0o644, uid: 0, gid: 0 };

pub struct Network {
    pub world: Rc<RefCell<World>>,
    pub operator: usize,
}

struct Shell {
    world: Rc<RefCell<World>>,
    operator: usize,
    at: usize,
    epoch: u32,
    number: usize,
}

impl Transport for Network {
    fn open<'a>(&'a self, host: &'a Host) -> LocalBoxFuture<'a, Result<Box<dyn Connection>, LinkError>> {
        let connect = || {
            let mut world = self.world.borrow_mut();
            let at = world.advance().machines.iter().position(|machine| machine.name == host.name).unwrap();
            let Machine { ssh_lost, epoch, .. } = world.machines[at];
            let number = world.next_number();
            (!ssh_lost).then(|| Shell { world: self.world.clone(), operator: self.operator, at, epoch, number })
        };
        async move {
            sleep(LATENCY).await;
            let Some(shell) = connect() else {
                sleep(SSH_TIMEOUT).await;
                return Err(LinkError::Unreachable(Problem::new("the connection timed out")));
            };
            Ok(Box::new(shell) as Box<dyn Connection>)
        }
        .boxed_local()
    }
}

impl Shell {
    fn world(&self) -> RefMut<'_, World> {
        RefMut::map(self.world.borrow_mut(), World::advance)
    }

    /// Half of an exchange.
    async fn travel(&self) -> Result<(), LinkError> {
        sleep(LATENCY).await;
        if self.world().machines[self.at].epoch == self.epoch {
            return Ok(());
        }
        sleep(SSH_TIMEOUT).await;
        Err(LinkError::Lost("it was closed".into()))
    }

    fn holder(&self, lock: Lock) -> Option<HeldLock> {
        let world = self.world();
        world.machines[self.at].locks[lock as usize]
            .clone()
            .filter(|held| held.until.is_none_or(|until| until > world.now))
    }

    /// None for a request that runs into its time limit.
    fn answer(&self, probe: &Probe) -> Option<Observation> {
        if *probe == Probe::Session {
            let locked_by = self.holder(Lock::Host).map(|held| format!("{} someone", held.run));
            let pending = self.world().machines[self.at].pending.clone();
            return Some(Observation::Session(Rc::new(Session { locked_by, pending, ..Session::default() })));
        }
        let mut world = self.world.borrow_mut();
        let Machine { files, modes, .. } = &world.machines[self.at];
        let below = |path: &str| {
            let prefix = crate::host::join(path, "");
            let paths = files.range::<String, _>(&prefix..);
            paths.map_while(move |(path, _)| path.strip_prefix(&prefix)?.split('/').next())
        };
        Some(match probe {
            Probe::Session | Probe::Clock => Observation::Clock(Default::default()),
            Probe::Stat(path) | Probe::Folder(path) => Observation::Entry(match files.get(path) {
                Some(bytes) => Entry::File {
                    meta: Meta { mode: modes.get(path).copied().unwrap_or(META.mode), ..META },
                    len: bytes.len() as u64,
                },
                None if below(path).next().is_some() => Entry::Directory { meta: META, searchable: true },
                None => Entry::Absent,
            }),
            Probe::Read(path) => Observation::Bytes(files.get(path).cloned().unwrap_or_default()),
            Probe::Digest(path) => Observation::Digest(sha256_hex(&files.get(path).cloned().unwrap_or_default())),
            Probe::List(path) => Observation::Names(below(path).map(String::from).collect()),
            Probe::Unit(name) | Probe::UnitIf(_, name) => {
                Observation::Unit(Rc::new(replies::unit(&world.machines[self.at], name)))
            }
            Probe::Active(name) => Observation::Active(replies::unit(&world.machines[self.at], name).is_active()),
            Probe::Run(command) | Probe::Query(command) => {
                Observation::Output(Rc::new(replies::inspect(&world, self.at, command)))
            }
            Probe::Http(request) => Observation::Response(Rc::new(replies::http(world.advance(), self.at, request)?)),
        })
    }

    async fn answers(&self, probes: &[Probe]) -> Result<Vec<(Probe, Observation)>, LinkError> {
        let mut answers = Vec::new();
        for probe in probes {
            let answer = match (self.answer(probe), probe) {
                (Some(answer), _) => answer,
                (None, Probe::Http(request)) => {
                    sleep(request.timeout).await;
                    let log = "curl: (28) Operation timed out".into();
                    Observation::Response(Rc::new(Response { status: None, body: Vec::new(), log }))
                }
                (None, _) => unreachable!(),
            };
            answers.push((probe.clone(), answer));
        }
        Ok(answers)
    }

    fn keep(&self, write: &JournalWrite) {
        let pending = &mut self.world().machines[self.at].pending;
        pending
            .extend(write.pending.iter().map(|(file, record)| (file.clone(), serde_json::from_str(record).unwrap())));
        pending.retain(|(file, _)| !write.cleared.contains(file));
    }

    async fn execute(&self, command: &Command) -> Output {
        let text = command.program.to_string();
        let repair = membership::execute(&mut self.world(), self.at, command);
        if let Some(output) = repair {
            sleep(Duration::from_secs(2)).await;
            return output;
        }
        let has = |fragment| text.contains(fragment);
        if let Some(seconds) = text.strip_prefix("sleep ") {
            sleep(Duration::from_secs(seconds.parse().unwrap())).await;
        } else if has("systemctl restart") || has("systemctl start") || has("/opt/bounce") {
            let mut world = self.world();
            world.restart(self.at, self.operator);
            replies::install(&mut world, self.at);
        } else if has("systemctl stop") {
            let mut world = self.world();
            let name = world.machines[self.at].name.clone();
            world.log(format!("operator {} stops {name}", self.operator));
            world.machines[self.at].unit = UnitState::Stopped;
        } else if has("/opt/wipe") {
            self.world().machines[self.at].files.retain(|path, _| !path.starts_with("/d/server/db/"));
        } else {
            assert!(has("systemctl reset-failed") || text.starts_with("true"), "the simulation does not know `{text}`");
        }
        exited(0, "")
    }
}

impl Connection for Shell {
    fn observe<'a>(
        &'a mut self,
        probes: &'a [Probe],
    ) -> LocalBoxFuture<'a, Result<Vec<(Probe, Observation)>, LinkError>> {
        async {
            self.travel().await?;
            self.answers(probes).await
        }
        .boxed_local()
    }

    fn lock<'a>(&'a mut self, lock: Lock, run: &'a str, _: &'a str) -> LocalBoxFuture<'a, Outcome<Option<String>>> {
        async move {
            self.travel().await?;
            let other = self.holder(lock).filter(|held| held.run != run);
            if other.is_none() {
                let held = HeldLock { connection: self.number, run: run.into(), until: None };
                self.world().machines[self.at].locks[lock as usize] = Some(held);
            }
            Ok(Ok(other.map(|held| format!("{} someone", held.run))))
        }
        .boxed_local()
    }

    fn record<'a>(&'a mut self, write: &'a JournalWrite) -> LocalBoxFuture<'a, Outcome<()>> {
        async {
            self.travel().await?;
            self.keep(write);
            Ok(Ok(()))
        }
        .boxed_local()
    }

    fn run<'a>(&'a mut self, command: &'a Command) -> LocalBoxFuture<'a, Outcome<Output>> {
        async {
            self.travel().await?;
            let output = self.execute(command).await;
            self.travel().await.map(|()| Ok(output))
        }
        .boxed_local()
    }

    fn lock_and_run<'a>(
        &'a mut self,
        command: &'a Command,
        run: &'a str,
        holder: &'a str,
    ) -> LocalBoxFuture<'a, Outcome<Locked>> {
        async {
            match self.lock(Lock::Host, run, holder).await? {
                Ok(None) => Ok(self.run(command).await?.map(Locked::Ran)),
                Ok(Some(other)) => Ok(Ok(Locked::By(other))),
                Err(problem) => Ok(Err(problem)),
            }
        }
        .boxed_local()
    }

    fn write_files<'a>(
        &'a mut self,
        writes: &'a [FileWrite<'a>],
        then: &'a [Probe],
    ) -> LocalBoxFuture<'a, Result<Result<Answers, WriteFailure>, LinkError>> {
        async move {
            self.travel().await?;
            for FileWrite { change, journal } in writes {
                self.keep(journal);
                let Machine { files, modes, .. } = &mut self.world().machines[self.at];
                modes.extend(change.after.meta().map(|meta| (change.path.clone(), meta.mode)));
                match change.after.content().and_then(|content| content.bytes()) {
                    Some(bytes) => files.insert(change.path.clone(), bytes.clone()),
                    // A directory exists only through the files in it.
                    None if change.after.meta().is_some() => {
                        files.insert(format!("{}/.keep", change.path), Rc::default())
                    }
                    None => files.remove(&change.path),
                };
            }
            self.answers(then).await.map(Ok)
        }
        .boxed_local()
    }

    fn stream<'a>(&'a mut self, _: crate::remote::Source<'a>, _: &'a mut Receiver) -> LocalBoxFuture<'a, Outcome<()>> {
        unreachable!("the simulation takes no backup")
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        async {}.boxed_local()
    }
}

impl Drop for Shell {
    /// A host that SSH has lost does not learn that the connection is gone.
    fn drop(&mut self) {
        let Ok(mut world) = self.world.try_borrow_mut() else { return };
        for lock in &mut world.machines[self.at].locks {
            lock.take_if(|held| held.connection == self.number && held.until.is_none());
        }
    }
}
