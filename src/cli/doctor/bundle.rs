//! `doctor --bundle`.

use std::io::{self, Read};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::Examination;
use super::visit::{self, Visit};
use crate::base::diagnostic::Diagnostic;
use crate::cli::survey::Silent;
use crate::doctor::bundle::{self, Content};

pub fn examine(paths: &[PathBuf]) -> Result<Examination, Diagnostic> {
    let (mut visits, mut silent) = (IndexMap::new(), Silent::default());
    for path in paths {
        let name = super::saved::name_of(path);
        let mut twice = None;
        let take = |content| {
            let (visit, host) = match content {
                Content::Host(host, evidence) => {
                    let digest = evidence.own.digest();
                    (Visit::of(&host, *evidence, &digest), host)
                }
                Content::Collected { host, cases, gaps } => (Visit::of_collector(cases, gaps), host),
                Content::Unread(host, status, error) => return silent.0.push((host, status, error)),
            };
            if visits.insert(host.clone(), visit).is_some() {
                twice = Some(host);
            }
        };
        let archive: io::Result<Box<dyn Read>> = super::saved::open(path);
        let read = archive.and_then(|archive| bundle::read(archive, &name, take));
        read.map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
        if let Some(host) = twice {
            let error = Diagnostic::new(format!("{name} has a second host that is named {host}"));
            return Err(error.hint("diagnose the archives one at a time"));
        }
    }
    silent.0.retain(|(host, ..)| !visits.contains_key(host));
    Ok(visit::examination(visits, silent))
}
