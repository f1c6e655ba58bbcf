//! Probes as shell text, and replies as observations. Probes of one kind share a fork.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use memchr::memmem;

use super::LinkError;
use super::http;
use super::program::{output, run_script};
use super::reply::{Section, split};
use super::shared::{self, Author};
use super::shell::{Place, Shell};
use crate::base::limits;
use crate::base::shell::{quote, quote_all};
use crate::host::{Clock, Command, Entry, Meta, Observation, Probe, Request, Session, Sign, Unit, systemd_time};

/// Paths per fork. The shell's argument handling is quadratic.
const CHUNK: usize = 200;
/// Files per fork, so that the answer fits its limit even if each is as large as can be. The rest is for separators.
const READ_CHUNK: usize = limits::ANSWER_BYTES / limits::TEXT_FILE_BYTES - 4;
/// Programs or requests per process.
const SHARED_CHUNK: usize = 24;
const UNIT_PROPERTIES: &str = "Id,LoadState,ActiveState,SubState,UnitFileState,InvocationID,NRestarts,NeedDaemonReload,\
                               Type,Result,Job,ExecStart,Environment,EnvironmentFiles,ExecMainStartTimestamp";

/// Probes that one piece of shell text answers.
pub struct Batch<'p>(Vec<&'p Probe>);

impl Shell {
    /// A program or a request may get no answer, if it shared a process with others. It must then be asked again.
    pub async fn observe(&mut self, probes: &[Probe]) -> Result<Vec<(Probe, Observation)>, LinkError> {
        Ok(self.change_then_observe(&[], Duration::ZERO, probes).await?.1)
    }

    pub async fn change_then_observe(
        &mut self,
        changes: &[String],
        takes: Duration,
        probes: &[Probe],
    ) -> Result<(Vec<Section>, Vec<(Probe, Observation)>), LinkError> {
        let batches = batches(probes, &self.unshared);
        let scripts = batches.iter().map(|batch| batch.script(&self.marker));
        let scripts: Vec<String> = changes.iter().cloned().chain(scripts).collect();
        let place = match (changes, probes) {
            // It cannot take long, so it is not worth a fork.
            ([], [Probe::Session]) => Place::Shell,
            ([], _) => Place::Child,
            _ => Place::Writer,
        };
        let asked = Timestamp::now();
        let mut sections =
            self.exchange(place, &scripts, takes + probes.iter().map(deadline).sum::<Duration>()).await?;
        let mut observed = Vec::new();
        for (batch, section) in batches.iter().zip(sections.split_off(changes.len())) {
            match batch.parse(&section, &self.marker, asked) {
                Some(answers) => observed.extend(batch.0.iter().map(|probe| (*probe).clone()).zip(answers)),
                None => self.unshared.push(discriminant(batch.0[0])),
            }
        }
        Ok((sections, observed))
    }
}

fn deadline(probe: &Probe) -> Duration {
    match probe {
        Probe::Run(command) | Probe::Query(command) => command.timeout + Duration::from_secs(2),
        Probe::Http(request) => request.timeout,
        Probe::Digest(_) => Duration::from_secs(120),
        _ => Duration::ZERO,
    }
}

fn batches<'p>(probes: &'p [Probe], unshared: &[Discriminant<Probe>]) -> Vec<Batch<'p>> {
    let mut of_kind: [Vec<&Probe>; 4] = Default::default();
    let mut others: Vec<Batch> = Vec::new();
    for probe in probes {
        match probe {
            Probe::Stat(_) | Probe::Folder(_) => of_kind[0].push(probe),
            Probe::Read(_) => of_kind[1].push(probe),
            Probe::Unit(_) | Probe::UnitIf(..) => of_kind[2].push(probe),
            Probe::Active(_) => of_kind[3].push(probe),
            _ => {
                let may_share = !unshared.contains(&discriminant(probe));
                match others.iter_mut().find(|batch| may_share && batch.has_room_for(probe)) {
                    Some(batch) => batch.0.push(probe),
                    None => others.push(Batch(vec![probe])),
                }
            }
        }
    }
    let chunks = of_kind.iter().zip([CHUNK, READ_CHUNK, CHUNK, CHUNK]).flat_map(|(kind, size)| kind.chunks(size));
    chunks.map(|chunk| Batch(chunk.to_vec())).chain(others).collect()
}

impl Batch<'_> {
    fn subjects(&self) -> Vec<&str> {
        let subjects = self.0.iter().filter_map(|probe| match probe {
            Probe::Stat(path) | Probe::Folder(path) | Probe::List(path) => Some(path.as_str()),
            Probe::Read(path) | Probe::Digest(path) => Some(path.as_str()),
            Probe::Unit(name) | Probe::UnitIf(_, name) | Probe::Active(name) => Some(name.as_str()),
            _ => None,
        });
        subjects.collect()
    }

    fn has_room_for(&self, probe: &Probe) -> bool {
        let fits = |other: &&Probe| match (other, probe) {
            (Probe::Run(one), Probe::Run(other)) | (Probe::Query(one), Probe::Query(other)) => {
                shared::can_run_together(one, other)
            }
            (Probe::Http(one), Probe::Http(other)) => http::shared::can_fetch_together(one, other),
            _ => false,
        };
        self.0.len() < SHARED_CHUNK && self.0.iter().all(fits)
    }

    fn commands(&self) -> Vec<&Command> {
        let commands = self.0.iter().filter_map(|probe| match probe {
            Probe::Run(command) | Probe::Query(command) => Some(&**command),
            _ => None,
        });
        commands.collect()
    }

    fn requests(&self) -> Vec<&Request> {
        self.0.iter().filter_map(|probe| if let Probe::Http(it) = probe { Some(&**it) } else { None }).collect()
    }

    fn script(&self, marker: &str) -> String {
        let subjects = quote_all(self.subjects());
        match self.0[0] {
            Probe::Session => "rk_session".into(),
            Probe::Clock => "date '+%s %z'".into(),
            Probe::Stat(_) | Probe::Folder(_) => {
                let letters: String =
                    self.0.iter().map(|probe| if matches!(probe, Probe::Folder(_)) { 'f' } else { 's' }).collect();
                format!("rk_stat {letters} {subjects}")
            }
            Probe::Read(_) => format!("rk_read {} {subjects}", limits::TEXT_FILE_BYTES + 1),
            Probe::Digest(_) => format!("rk_digest {subjects}"),
            Probe::List(_) => format!("rk_list {subjects}"),
            Probe::Unit(_) | Probe::UnitIf(..) => {
                let letters = |probe: &&Probe| match probe {
                    Probe::UnitIf(Sign::InUse, _) => "y",
                    Probe::UnitIf(Sign::Installed, _) => "yi",
                    _ => "yin",
                };
                let units = self.0.iter().map(letters).zip(self.subjects());
                let units: Vec<String> = units.map(|(letters, name)| quote(&format!("{letters}:{name}"))).collect();
                format!("rk_units {UNIT_PROPERTIES} {}", units.join(" "))
            }
            Probe::Active(_) => format!("rk_list_units {subjects}"),
            Probe::Run(_) if self.0.len() > 1 => shared::run_script(&self.commands(), Author::Rkefix, marker),
            Probe::Query(_) if self.0.len() > 1 => shared::run_script(&self.commands(), Author::User, marker),
            Probe::Http(_) if self.0.len() > 1 => http::shared::fetch_script(&self.requests(), marker),
            Probe::Run(command) | Probe::Query(command) => run_script(command),
            Probe::Http(request) => http::fetch_script(request),
        }
    }

    fn parse(&self, section: &Section, marker: &str, asked: Timestamp) -> Option<Vec<Observation>> {
        let subjects = self.subjects();
        let (ran, answered) = (|it| Observation::Output(Rc::new(it)), |it| Observation::Response(Rc::new(it)));
        let one = match self.0[0] {
            Probe::Stat(_) | Probe::Folder(_) => return Some(entries(&subjects, section)),
            Probe::Read(_) => return Some(contents(&subjects, section, marker)),
            Probe::Unit(_) | Probe::UnitIf(..) => return Some(units(&subjects, section)),
            Probe::Active(_) => return Some(active(&subjects, &section.text(0))),
            Probe::Run(_) | Probe::Query(_) if self.0.len() > 1 => {
                return Some(shared::outputs(&self.commands(), section)?.into_iter().map(ran).collect());
            }
            Probe::Http(_) if self.0.len() > 1 => {
                return Some(http::shared::responses(&self.requests(), section)?.into_iter().map(answered).collect());
            }
            Probe::Session => session(section).map(|session| Observation::Session(Rc::new(session))),
            Probe::Clock => {
                clock(&section.text(0), asked).map(Observation::Clock).ok_or("cannot read the host's clock".into())
            }
            Probe::Digest(path) => section
                .text(0)
                .get(..64)
                .map(|hash| Observation::Digest(hash.into()))
                .ok_or(format!("cannot read {path}")),
            Probe::List(path) if !section.bytes(0).is_empty() => Err(format!("permission denied in {path}")),
            Probe::List(_) => {
                let name = |field| crate::host::split(&section.text(field)).1.to_owned();
                Ok(Observation::Names((1..section.0.len()).map(name).collect()))
            }
            Probe::Run(command) | Probe::Query(command) => output(command, section).map(ran),
            Probe::Http(_) => Ok(answered(http::response(section))),
        };
        Some(vec![one.unwrap_or_else(Observation::Failed)])
    }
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
fn clock(reply: &str, asked: Timestamp) -> Option<Clock> {
    let (seconds, zone) = reply.trim().split_once(' ')?;
    let theirs = seconds.parse::<i64>().ok()?;
    let utc_offset = jiff::fmt::strtime::parse("%z", zone).ok()?.offset()?.seconds();
    let nearest = theirs.max(asked.as_second()).min(Timestamp::now().as_second());
    Timestamp::from_second(theirs).ok()?;
    Some(Clock { skew: jiff::SignedDuration::from_secs(theirs - nearest), utc_offset })
}

fn entries(paths: &[&str], section: &Section) -> Vec<Observation> {
    if let Some(numbers) = section.text(0).strip_prefix("folders") {
        let folders: HashSet<usize> = numbers.split(' ').filter_map(|number| number.parse().ok()).collect();
        let of =
            |number| if folders.contains(&number) { Observation::Folder } else { Observation::Entry(Entry::Absent) };
        return (0..paths.len()).map(of).collect();
    }
    let found: HashMap<&[u8], (u32, Meta, u64)> = section
        .0
        .iter()
        .filter_map(|record| {
            let mut words = record.splitn(5, |&byte| byte == b' ');
            let mut number = |radix| u64::from_str_radix(std::str::from_utf8(words.next()?).ok()?, radix).ok();
            let (mode, uid, gid, len) = (number(16)? as u32, number(10)? as u32, number(10)? as u32, number(10)?);
            Some((words.next()?, (mode >> 12, Meta { mode: mode & 0o7777, uid, gid }, len)))
        })
        .collect();
    let remarks: Vec<&Vec<u8>> = section.0.iter().filter(|field| matches!(field.first(), Some(b'l' | b'x'))).collect();
    let entry = |(index, path): (usize, &&str)| {
        let remark = |kind| remarks.iter().find_map(|field| field.strip_prefix(format!("{kind}{index} ").as_bytes()));
        Observation::Entry(match (remark('l'), found.get(path.as_bytes())) {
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
            (None, Some(&(0o04, meta, _))) => Entry::Directory { meta, searchable: remark('x').is_none() },
            (None, Some(_)) => Entry::Special,
        })
    };
    paths.iter().enumerate().map(entry).collect()
}

/// The stream starts and ends with the environment of `head`, which holds the marker once.
fn environment(stream: &[u8], marker: &str) -> Option<Vec<u8>> {
    let variable = format!("RKEFIX_MARKER={marker}");
    let (first, last) = (memmem::find(stream, variable.as_bytes())?, memmem::rfind(stream, variable.as_bytes())?);
    Some([&stream[..first], &stream[last..]].concat())
}

fn contents(paths: &[&str], section: &Section, marker: &str) -> Vec<Observation> {
    let (flags, stream) = (section.bytes(0), section.bytes(1));
    let parts = environment(stream, marker).map(|separator| split(stream, &separator)).unwrap_or_default();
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
        Observation::Unit(Rc::new(
            block.map_or_else(|| Unit::unloaded(name, if *flag == b'i' { Unit::STUB } else { "not-found" }), unit),
        ))
    };
    names.iter().zip(flags).map(described).collect()
}

fn active(names: &[&str], list: &str) -> Vec<Observation> {
    let is_listed =
        |name: &str| list.lines().any(|line| line.split_whitespace().take(3).eq([name, "loaded", "active"]));
    names.iter().map(|name| Observation::Active(is_listed(name))).collect()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::shell::tests::run_here;

    #[test]
    fn stat_is_left_out_only_if_nothing_is_there_but_folders_on_the_way() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| format!("{}/{name}", top.path().display());
        std::fs::create_dir_all(path("d*/sub")).unwrap();
        std::fs::write(path("d*/file"), "").unwrap();
        std::os::unix::fs::symlink("d*", path("link")).unwrap();
        // A name that ends in a slash is asked for as a folder.
        let cases = [
            ("d*/ d*/sub/ d*/sub/gone", "folder folder absent"),
            ("d/ d/sub/ d*/ gone/ gone/sub", "absent absent folder absent absent"),
            ("*/ d*/sub/", "absent folder"),
            ("d*/ d*/sub", "directory directory"),
            ("d*/ d*/file", "directory file"),
            ("d*/ d*/file/ d*/file/below", "directory file absent"),
            ("link/ link/sub/ link/gone", "link directory absent"),
        ];
        for (names, expected) in cases {
            let probe =
                |name: &str| name.strip_suffix('/').map_or(Probe::Stat(path(name)), |it| Probe::Folder(path(it)));
            let probes: Vec<Probe> = names.split(' ').map(probe).collect();
            let batch = Batch(probes.iter().collect());
            let answers = batch.parse(&run_here(&batch.script("m")), "m", Timestamp::now()).unwrap();
            let kinds = answers.iter().map(|answer| match answer {
                Observation::Folder => "folder",
                Observation::Entry(Entry::Directory { .. }) => "directory",
                Observation::Entry(Entry::File { .. }) => "file",
                Observation::Entry(Entry::Link { .. }) => "link",
                Observation::Entry(Entry::Absent) => "absent",
                other => panic!("{other:?}"),
            });
            assert_eq!(kinds.collect::<Vec<_>>().join(" "), expected, "{names}");
        }
    }

    #[test]
    fn the_clock_gives_the_time_zone_too() {
        let now = Timestamp::now();
        let offset = |zone: &str| Some(clock(&format!("{} {zone}\n", now.as_second()), now)?.utc_offset);
        assert_eq!(["+0000", "-0000", "+0545", "-0330", "+1400"].map(offset), [0, 0, 20700, -12600, 50400].map(Some));
        assert_eq!(["", "%z", "+9999"].map(offset), [None; 3]);
    }
}
