//! Probes as shell text, and replies as observations. Probes of one kind share a fork.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;

use super::LinkError;
use super::program::{feed_curl, output, response, run_script, shared_outputs, shared_script};
use super::reply::{Section, split};
use super::shell::{Place, Shell};
use crate::base::limits;
use crate::base::shell::{quote, quote_all};
use crate::host::{Command, Entry, Meta, Observation, Output, Probe, Session, Unit, systemd_time};

/// Paths per fork. The shell's argument handling is quadratic.
const CHUNK: usize = 200;
/// Files per fork, so that the answer fits its limit even if each is as large as can be. The rest is for separators.
const READ_CHUNK: usize = limits::ANSWER_BYTES / limits::TEXT_FILE_BYTES - 4;
/// Programs per deadline, so that their text fits the limit of one command.
const RUN_CHUNK: usize = 24;
const UNIT_PROPERTIES: &str = "Id,LoadState,ActiveState,SubState,UnitFileState,InvocationID,NRestarts,NeedDaemonReload,\
                               Type,Result,Job,ExecStart,Environment,EnvironmentFiles,ExecMainStartTimestamp";

/// Probes that one piece of shell text answers.
pub struct Batch<'p>(Vec<&'p Probe>);

impl Shell {
    pub async fn observe(&mut self, probes: &[Probe]) -> Result<Vec<(Probe, Observation)>, LinkError> {
        Ok(self.change_then_observe(&[], Duration::ZERO, probes).await?.1)
    }

    pub async fn change_then_observe(
        &mut self,
        changes: &[String],
        takes: Duration,
        probes: &[Probe],
    ) -> Result<(Vec<Section>, Vec<(Probe, Observation)>), LinkError> {
        let batches = batches(probes);
        let scripts: Vec<String> = changes.iter().cloned().chain(batches.iter().map(Batch::script)).collect();
        let place = if changes.is_empty() { Place::Child } else { Place::Writer };
        let asked = Timestamp::now();
        let mut sections =
            self.exchange(place, &scripts, takes + probes.iter().map(deadline).sum::<Duration>()).await?;
        let answers = sections.split_off(changes.len());
        let observed = batches.iter().zip(answers).flat_map(|(batch, section)| {
            batch.0.iter().map(|probe| (*probe).clone()).zip(batch.parse(&section, asked))
        });
        Ok((sections, observed.collect()))
    }
}

fn deadline(probe: &Probe) -> Duration {
    match probe {
        Probe::Run(command) | Probe::SharedRun(command) => command.timeout + Duration::from_secs(2),
        Probe::Http(request) => request.timeout,
        Probe::Digest(_) => Duration::from_secs(120),
        _ => Duration::ZERO,
    }
}

fn batches(probes: &[Probe]) -> Vec<Batch<'_>> {
    let mut shared: [Vec<&Probe>; 4] = Default::default();
    let mut alone = Vec::new();
    for probe in probes {
        match probe {
            Probe::Stat(_) => shared[0].push(probe),
            Probe::Read(_) => shared[1].push(probe),
            Probe::Unit(_) | Probe::InstalledUnit(_) => shared[2].push(probe),
            Probe::SharedRun(_) => shared[3].push(probe),
            _ => alone.push(Batch(vec![probe])),
        }
    }
    let chunks = shared.iter().zip([CHUNK, READ_CHUNK, CHUNK, RUN_CHUNK]).flat_map(|(kind, size)| kind.chunks(size));
    chunks.map(|chunk| Batch(chunk.to_vec())).chain(alone).collect()
}

impl Batch<'_> {
    fn subjects(&self) -> Vec<&str> {
        let subjects = self.0.iter().filter_map(|probe| match probe {
            Probe::Stat(path) | Probe::Read(path) | Probe::Digest(path) | Probe::List(path) => Some(path.as_str()),
            Probe::Unit(name) | Probe::InstalledUnit(name) => Some(name.as_str()),
            _ => None,
        });
        subjects.collect()
    }

    fn commands(&self) -> Vec<&Command> {
        self.0.iter().filter_map(|probe| if let Probe::SharedRun(it) = probe { Some(&**it) } else { None }).collect()
    }

    fn script(&self) -> String {
        let subjects = quote_all(self.subjects());
        match self.0[0] {
            Probe::Session => "rk_session".into(),
            Probe::Clock => "date +%s".into(),
            Probe::Stat(_) => format!("rk_stat {subjects}"),
            Probe::Read(_) => format!("rk_read {} {subjects}", limits::TEXT_FILE_BYTES + 1),
            Probe::Digest(_) => format!("rk_digest {subjects}"),
            Probe::List(_) => format!("rk_list {subjects}"),
            Probe::Unit(_) | Probe::InstalledUnit(_) => {
                let mark = |probe: &&Probe| if matches!(probe, Probe::Unit(_)) { "" } else { "?" };
                let marked =
                    self.0.iter().map(mark).zip(self.subjects()).map(|(mark, name)| quote(&[mark, name].concat()));
                format!("rk_units {UNIT_PROPERTIES} {}", marked.collect::<Vec<_>>().join(" "))
            }
            Probe::SharedRun(_) => shared_script(&self.commands()),
            Probe::Run(command) => run_script(command),
            Probe::Http(request) => feed_curl(request, &format!("rk_http {}", limits::OUTPUT_BYTES)),
        }
    }

    /// The last probes get no observation if a program before them had to be stopped. They are then asked again.
    fn parse(&self, section: &Section, asked: Timestamp) -> Vec<Observation> {
        let subjects = self.subjects();
        let one = match self.0[0] {
            Probe::Stat(_) => return entries(&subjects, section),
            Probe::Read(_) => return contents(&subjects, section),
            Probe::Unit(_) | Probe::InstalledUnit(_) => return units(&subjects, section),
            Probe::SharedRun(_) => return shared_outputs(&self.commands(), section).into_iter().map(ran).collect(),
            Probe::Session => session(section).map(|session| Observation::Session(Rc::new(session))),
            Probe::Clock => clock(&section.text(0), asked).ok_or("cannot read the host's clock".into()),
            Probe::Digest(path) => section
                .text(0)
                .get(..64)
                .map(|hash| Observation::Digest(hash.into()))
                .ok_or(format!("cannot read {path}")),
            Probe::List(path) if !section.bytes(0).is_empty() => Err(format!("permission denied in {path}")),
            Probe::List(_) => Ok(Observation::Names((1..section.0.len()).map(|field| section.text(field)).collect())),
            Probe::Run(command) => Ok(ran(output(command, section))),
            Probe::Http(_) => Ok(Observation::Response(Rc::new(response(section)))),
        };
        vec![one.unwrap_or_else(Observation::Failed)]
    }
}

fn ran(output: Result<Output, String>) -> Observation {
    output.map_or_else(Observation::Failed, |output| Observation::Output(Rc::new(output)))
}

fn session(section: &Section) -> Result<Session, String> {
    let mut session = identity(&section.text(0)).ok_or("the host has no /proc")?;
    session.locked_by = Some(section.text(1)).filter(|holder| !holder.is_empty());
    for text in (2..section.0.len()).map(|field| section.text(field)) {
        let (name, record) = text.split_once(' ').unwrap_or((&text, ""));
        let damaged = |_| {
            let path = format!("{}/owed/{name}", session.state_dir);
            format!("{path} records a pending restart or handler, but is damaged; remove it, and restart what needs it")
        };
        let pending = serde_json::from_str(record).map_err(damaged)?;
        session.pending.push((name.to_owned(), pending));
    }
    Ok(session)
}

fn identity(lines: &str) -> Option<Session> {
    let mut words = lines.split('\n');
    Some(Session {
        uid: words.next()?.parse().ok()?,
        gid: words.next()?.parse().ok()?,
        state_dir: words.next()?.to_owned(),
        home: words.next()?.to_owned(),
        machine_id: words.next()?.to_owned(),
        ..Session::default()
    })
}

/// The host read its clock at some time during the exchange, so only what lies outside it is skew.
fn clock(reply: &str, asked: Timestamp) -> Option<Observation> {
    let theirs = reply.trim().parse::<i64>().ok()?;
    let nearest = theirs.max(asked.as_second()).min(Timestamp::now().as_second());
    Timestamp::from_second(theirs).ok()?;
    Some(Observation::Clock(jiff::SignedDuration::from_secs(theirs - nearest)))
}

fn entries(paths: &[&str], section: &Section) -> Vec<Observation> {
    let found: HashMap<&[u8], (u32, Meta, u64)> = section
        .0
        .iter()
        .skip(paths.len())
        .filter_map(|record| {
            let mut words = record.splitn(5, |&byte| byte == b' ');
            let mut number = |radix| u64::from_str_radix(std::str::from_utf8(words.next()?).ok()?, radix).ok();
            let (mode, uid, gid, len) = (number(16)? as u32, number(10)? as u32, number(10)? as u32, number(10)?);
            Some((words.next()?, (mode >> 12, Meta { mode: mode & 0o7777, uid, gid }, len)))
        })
        .collect();
    let entry = |(index, path): (usize, &&str)| {
        let extra = section.bytes(index);
        Observation::Entry(match (extra.strip_prefix(b"l"), found.get(path.as_bytes())) {
            // Without this, a host with no usable `stat` would look empty.
            _ if !found.contains_key(b"/".as_slice()) => {
                return Observation::Failed("the host's `stat -c` does not work".into());
            }
            (Some(target), _) => match std::str::from_utf8(target).ok().and_then(|text| text.strip_suffix('\n')) {
                Some(target) => Entry::Link { target: target.to_owned() },
                None => return Observation::Failed(format!("cannot follow the link {path}")),
            },
            (None, None) => Entry::Absent,
            (None, Some(&(0o10, meta, len))) => Entry::File { meta, len },
            (None, Some(&(0o04, meta, _))) => Entry::Directory { meta, searchable: extra != b"x" },
            (None, Some(_)) => Entry::Special,
        })
    };
    paths.iter().enumerate().map(entry).collect()
}

fn contents(paths: &[&str], section: &Section) -> Vec<Observation> {
    let (flags, stream) = (section.bytes(0), section.bytes(1));
    let separator = stream.iter().position(|&byte| byte == 0).map(|nul| &stream[..=nul]);
    let parts = separator.map(|separator| split(stream, separator)).unwrap_or_default();
    let readable = flags.iter().filter(|&&flag| flag == b'y').count();
    let sound = section.bytes(2) == b"0" && parts.len() == readable + 2;
    let mut parts = parts.into_iter().skip(1);
    let content = |(index, path): (usize, &&str)| match flags.get(index) {
        Some(b'y') => match parts.next().filter(|_| sound) {
            Some(bytes) => Observation::Bytes(bytes.into()),
            None => {
                Observation::Failed(format!("an error occurred while {path} or a file read with it was being read"))
            }
        },
        _ => Observation::Failed(format!("cannot read {path}: permission denied")),
    };
    paths.iter().enumerate().map(content).collect()
}

fn units(names: &[&str], section: &Section) -> Vec<Observation> {
    let (flags, reply) = (section.bytes(0), section.text(1));
    let blocks: Vec<&str> = reply.split("\n\n").filter(|block| block.contains("LoadState=")).collect();
    if flags.len() != names.len() || blocks.len() != flags.iter().filter(|&&flag| flag == b'y').count() {
        let said = reply.lines().next().unwrap_or("it does not answer");
        return vec![Observation::Failed(format!("cannot ask systemd: {said}")); names.len()];
    }
    let mut blocks = blocks.into_iter();
    let described = |(name, flag): (&&str, &u8)| {
        let block = if *flag == b'y' { blocks.next() } else { None };
        Observation::Unit(Rc::new(block.map_or_else(|| Unit::not_found(name), unit)))
    };
    names.iter().zip(flags).map(described).collect()
}

fn unit(block: &str) -> Unit {
    let mut unit = Unit::default();
    let words = |text: &str| text.split_whitespace().map(String::from).collect();
    for (name, value) in block.lines().filter_map(|line| line.split_once('=')) {
        match name {
            "Id" => unit.id = value.into(),
            "LoadState" => unit.load_state = value.into(),
            "ActiveState" => unit.active_state = value.into(),
            "SubState" => unit.sub_state = value.into(),
            "UnitFileState" => unit.file_state = value.into(),
            "InvocationID" => unit.invocation = value.into(),
            "NRestarts" => unit.restarts = value.parse().unwrap_or(0),
            "NeedDaemonReload" => unit.needs_reload = value == "yes",
            "Type" => unit.kind = value.into(),
            "Result" => unit.result = value.into(),
            "Job" => unit.has_job = !matches!(value, "" | "0"),
            "ExecMainStartTimestamp" => unit.started = systemd_time(value),
            "ExecStart" => {
                let argv = value.split_once("argv[]=").and_then(|(_, rest)| rest.split(" ; ").next());
                unit.command_line = words(argv.unwrap_or_default());
            }
            "Environment" => unit.environment = words(value),
            "EnvironmentFiles" | "EnvironmentFile" => unit
                .environment_files
                .extend(value.split(" (").next().filter(|path| path.starts_with('/')).map(String::from)),
            _ => {}
        }
    }
    unit
}
