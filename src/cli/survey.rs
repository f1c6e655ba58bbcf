//! What the read-only commands share: one question to every host, and the hosts that gave no answer.

use serde_json::{Value, json};

use super::{Console, Exit};
use crate::engine::Fleet;
use crate::host::{Halt, View};
use crate::inventory::HostId;
use crate::report::{HostStatus, text};

pub struct Survey<T> {
    pub answers: Vec<(HostId, T)>,
    /// Name, status and error.
    pub silent: Vec<(String, HostStatus, String)>,
}

pub async fn survey<T>(fleet: &Fleet, hosts: &[HostId], question: impl Fn(&View) -> Result<T, Halt>) -> Survey<T> {
    fleet.progress.begin("reading", hosts.len());
    let ask = async |id| {
        let answer = fleet.look(id, &question).await;
        fleet.release(id).await;
        fleet.progress.host_done(&fleet.host(id).name);
        (id, answer)
    };
    let mut survey = Survey { answers: Vec::new(), silent: Vec::new() };
    for (id, answer) in fleet.each(hosts, ask).await {
        match answer {
            Ok(answer) => survey.answers.push((id, answer)),
            Err(stop) => survey.silent.push((
                fleet.host(id).name.clone(),
                stop.status(),
                fleet.redactor.clean(&stop.problem().to_string()),
            )),
        }
    }
    fleet.progress.end();
    survey
}

impl<T> Survey<T> {
    pub fn errors_as_json(&self) -> Value {
        self.silent
            .iter()
            .map(|(host, status, error)| json!({"host": host, "status": status, "error": error}))
            .collect()
    }

    pub fn print_errors(&self, console: &Console) {
        console.print(&text::host_errors(self.silent.iter().map(|(host, status, error)| (&**host, *status, &**error))));
    }

    pub fn exit(&self, findings: bool) -> Exit {
        Exit::of(self.silent.iter().map(|(_, status, _)| *status), findings)
    }
}
