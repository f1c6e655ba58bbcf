//! What the read-only commands share: one question to every host, and the hosts that gave no answer.

use serde_json::{Value, json};

use super::{Console, Exit};
use crate::event::{Event, HostStatus, Phase};
use crate::host::{Halt, View};
use crate::inventory::HostId;
use crate::remote::{Fleet, HostError};
use crate::report::text;

pub struct Survey<T> {
    pub answers: Vec<(HostId, T)>,
    pub silent: Silent,
}

/// The name, status and error of each host that gave no answer.
#[derive(Default)]
pub struct Silent(pub Vec<(String, HostStatus, String)>);

pub async fn survey<T>(fleet: &Fleet, hosts: &[HostId], question: impl Fn(&View) -> Result<T, Halt>) -> Survey<T> {
    survey_with(fleet, hosts, async |id| fleet.survey(id, &question).await).await
}

/// For a visit that takes more than one question.
pub async fn survey_with<T>(
    fleet: &Fleet,
    hosts: &[HostId],
    visit: impl AsyncFn(HostId) -> Result<T, HostError>,
) -> Survey<T> {
    let ask = async |id| {
        let answer = visit(id).await;
        fleet.release(id).await;
        fleet.events.send(Event::HostRead { host: fleet.host(id).name.clone() });
        (id, answer)
    };
    let mut survey = Survey { answers: Vec::new(), silent: Silent::default() };
    for (id, answer) in fleet.phase(Phase::Reading, None, hosts.len(), fleet.each(hosts, ask)).await {
        match answer {
            Ok(answer) => survey.answers.push((id, answer)),
            Err(error) => survey.silent.0.push((
                fleet.host(id).name.clone(),
                error.status(),
                fleet.events.redactor.clean(&error.problem().to_string()),
            )),
        }
    }
    survey
}

impl Silent {
    pub fn to_json(&self) -> Value {
        self.0.iter().map(|(host, status, error)| json!({"host": host, "status": status, "error": error})).collect()
    }

    pub fn print(&self, console: &Console) {
        console.print(&text::host_errors(self.0.iter().map(|(host, status, error)| (&**host, *status, &**error))));
    }

    pub fn exit(&self) -> Exit {
        Exit::of(self.0.iter().map(|(_, status, _)| *status))
    }
}
