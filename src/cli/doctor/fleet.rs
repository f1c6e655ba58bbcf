//! Reads every host, and each cluster's API through one of them.

use std::cell::RefCell;
use std::collections::HashSet;

use super::Examination;
use super::visit::{self, Visit};
use crate::cli::survey::survey_with;
use crate::doctor::facts::{Evidence, Gaps};
use crate::doctor::{self, Gap};
use crate::host::View;
use crate::inventory::HostId;
use crate::remote::{Fleet, HostError};

#[derive(Default)]
pub struct Gatherer {
    /// The clusters whose API some host has taken on.
    asked: RefCell<HashSet<Option<String>>>,
}

impl Gatherer {
    pub async fn gather(&self, fleet: &Fleet, id: HostId) -> Result<Evidence, HostError> {
        let mut evidence = fleet.survey(id, Evidence::gather).await?;
        let facts = &evidence.own.facts;
        facts.secret_texts().for_each(|text| drop(fleet.events.redactor.mask(&text)));
        let cluster = facts.node.as_ref().and_then(|node| node.cluster.clone());
        if facts.has_api() && self.asked.borrow_mut().insert(cluster.clone()) {
            match fleet.query(id, Evidence::ask_api).await {
                Ok(answer) => evidence.api = Some(answer),
                Err(error) => {
                    self.asked.borrow_mut().remove(&cluster);
                    let why = error.problem().evidence.pop().unwrap_or(error.problem().why);
                    evidence.workloads.gaps.push(Gap::new("the API", why));
                }
            }
        }
        Ok(evidence)
    }

    pub async fn ask_containerd(fleet: &Fleet, id: HostId, evidence: &mut Evidence) -> Result<(), HostError> {
        let ask = |view: &View| {
            let gaps = Gaps::default();
            Ok((evidence.own.facts.ask_containerd(view, &gaps)?, gaps))
        };
        let (said, gaps) = fleet.query(id, ask).await?;
        evidence.own.facts.add_containerd(said);
        evidence.own.gaps.extend(gaps.into_list());
        Ok(())
    }
}

/// Logs are reduced host by host, so that only findings are kept.
pub async fn examine(fleet: &Fleet, hosts: &[HostId]) -> Examination {
    let gatherer = Gatherer::default();
    let visit = async |id| {
        let mut evidence = gatherer.gather(fleet, id).await?;
        let digest = evidence.own.digest();
        if doctor::needs_containerd(&digest) {
            Gatherer::ask_containerd(fleet, id, &mut evidence).await?;
        }
        Ok(Visit::of(&fleet.host(id).name, evidence, &digest))
    };
    let survey = survey_with(fleet, hosts, visit).await;
    let visits = survey.answers.into_iter().map(|(id, visit)| (fleet.host(id).name.clone(), visit));
    visit::examination(visits.collect(), survey.silent)
}
