//! A host made of tables, for tests of steps whose real counterpart no lab can offer.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Ending, Entry, Halt, Meta, Observation, Output, Probe, Response, Session, Unit, View};
use crate::base::hash::sha256_hex;

#[derive(Clone, Default)]
pub struct FakeHost {
    files: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
    /// Output by a fragment of the command. Any other command is not found.
    commands: Vec<(String, String)>,
    /// Responses by a fragment of the URL. Any other connection is refused.
    responses: Vec<(String, Response)>,
    units: Vec<Unit>,
}

impl FakeHost {
    /// An RKE2 server with no files yet.
    pub fn server() -> Self {
        Self::default().running("rke2-server", "/usr/local/bin/rke2 server", &[])
    }

    pub fn running(mut self, service: &str, command_line: &str, environment: &[&str]) -> Self {
        let unit = Unit {
            id: format!("{service}.service"),
            load_state: "loaded".into(),
            active_state: "active".into(),
            sub_state: "running".into(),
            file_state: "enabled".into(),
            command_line: command_line.split_whitespace().map(String::from).collect(),
            environment: environment.iter().map(ToString::to_string).collect(),
            ..Unit::default()
        };
        self.units.insert(0, unit);
        self
    }

    /// The unit that was added last has not come up yet.
    pub fn starting(mut self) -> Self {
        self.units[0].active_state = "activating".into();
        self
    }

    pub fn http(self, fragment: &str, status: u16, body: &str) -> Self {
        self.responding(fragment, Response { status: Some(status), body: body.into(), log: String::new() })
    }

    /// A registry's answer for an image that it has.
    pub fn manifest(self, fragment: &str) -> Self {
        let log = "< content-type: application/vnd.oci.image.index.v1+json".into();
        self.responding(fragment, Response { status: Some(200), body: Vec::new(), log })
    }

    /// A port that drops packets.
    pub fn silent(self, fragment: &str) -> Self {
        self.responding(fragment, no_response("curl: (28) Connection timed out after 3001 milliseconds".into()))
    }

    pub fn responding(mut self, fragment: &str, response: Response) -> Self {
        self.responses.insert(0, (fragment.into(), response));
        self
    }

    pub fn file(mut self, path: &str, content: impl ToString) -> Self {
        self.files.insert(path.into(), content.to_string());
        self
    }

    pub fn link(mut self, path: &str, target: &str) -> Self {
        self.links.insert(path.into(), target.into());
        self
    }

    pub fn command(mut self, fragment: &str, stdout: &str) -> Self {
        self.commands.insert(0, (fragment.into(), stdout.into()));
        self
    }

    pub fn answer<T>(&self, question: impl Fn(&View) -> Result<T, Halt>) -> Result<T, Halt> {
        let mut view = View::default();
        loop {
            let (answer, wanted) = (question(&view), view.take_wanted());
            if wanted.is_empty() {
                return answer;
            }
            view.learn(wanted.into_iter().map(|probe| (probe.clone(), self.observe(&probe))));
        }
    }

    fn children(&self, path: &str) -> Vec<String> {
        let prefix = super::join(path, "");
        self.files
            .keys()
            .chain(self.links.keys())
            .filter_map(|known| Some(known.strip_prefix(&prefix)?.split('/').next()?.to_owned()))
            .collect()
    }

    fn observe(&self, probe: &Probe) -> Observation {
        let meta = Meta { mode: 0o644, uid: 0, gid: 0 };
        match probe {
            Probe::Session => Observation::Session(Rc::new(Session::default())),
            Probe::Clock => Observation::Clock(Default::default()),
            Probe::Folder(path) if !self.children(path).is_empty() => Observation::Folder,
            Probe::Stat(path) | Probe::Folder(path) => {
                Observation::Entry(match (self.files.get(path), self.links.get(path)) {
                    (Some(content), _) => Entry::File { meta, len: content.len() as u64 },
                    (_, Some(target)) => Entry::Link { target: target.clone() },
                    _ if self.children(path).is_empty() => Entry::Absent,
                    _ => Entry::Directory { meta, searchable: true },
                })
            }
            Probe::Read(path) => Observation::Bytes(self.files.get(path).map_or("", String::as_str).as_bytes().into()),
            Probe::List(path) => Observation::Names(self.children(path).into()),
            Probe::Unit(name) | Probe::UnitIf(_, name) => {
                let known = self.units.iter().find(|unit| unit.id == name.as_str()).cloned();
                Observation::Unit(Rc::new(known.unwrap_or(Unit { load_state: "not-found".into(), ..Unit::default() })))
            }
            Probe::Active(_) => Observation::Active(false),
            Probe::Run(command) | Probe::Query(command) => {
                let known = self.commands.iter().find(|(fragment, _)| command.program.to_string().contains(fragment));
                let (code, stdout) = known.map_or((127, String::new()), |(_, stdout)| (0, stdout.clone()));
                Observation::Output(Rc::new(Output { ending: Ending::Exited(code), stdout, stderr: String::new() }))
            }
            Probe::Http(request) => {
                let known = self.responses.iter().find(|(fragment, _)| request.url.contains(fragment));
                let refused =
                    || no_response(format!("curl: (7) Failed to connect to {}: Connection refused", request.url));
                Observation::Response(Rc::new(known.map_or_else(refused, |(_, response)| response.clone())))
            }
            Probe::Digest(path) => {
                Observation::Digest(sha256_hex(self.files.get(path).map_or("", String::as_str).as_bytes()))
            }
        }
    }
}

fn no_response(log: String) -> Response {
    Response { status: None, body: Vec::new(), log }
}
