//! `rkefix collect`.

use std::cell::RefCell;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::arguments::Common;
use super::doctor::Gatherer;
use super::survey::survey_with;
use super::{Console, Exit, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::counted;
use crate::doctor::bundle::{Writer, inventory_secrets, node_secrets};
use crate::report::JSON_VERSION;

#[derive(Args)]
#[command(after_help = "\
Reads only. Keys, tokens and passwords are left out. Host names and addresses are not.

Examples:
  rkefix collect -i hosts.yaml --to evidence.tar.gz
  rkefix doctor --bundle evidence.tar.gz")]
pub struct Arguments {
    /// The archive to write, as .tar.gz with the mode 0600
    #[arg(long, value_name = "FILE")]
    to: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { to, common }: &Arguments, console: &Console) -> Outcome {
    let (inventory, hosts) = common.hosts.load(console)?;
    let path = to.display().to_string();
    let cannot_write = |error: std::io::Error| Diagnostic::new(format!("cannot write {path}: {error}"));
    let writer = RefCell::new(Writer::begin(to, &console.redactor).map_err(cannot_write)?);
    inventory_secrets(&inventory).iter().for_each(|secret| console.redactor.learn_found(secret));
    let (fleet, gatherer) = (common.reach.fleet(inventory, console)?, Gatherer::default());
    let collect = async |id| {
        let mut evidence = gatherer.gather(&fleet, id).await?;
        Gatherer::ask_containerd(&fleet, id, &mut evidence).await?;
        fleet.query(id, node_secrets).await?.iter().for_each(|secret| console.redactor.learn_found(secret));
        Ok(writer.borrow_mut().add(id, &fleet.host(id).name, evidence))
    };
    let survey = survey_with(&fleet, &hosts, collect).await;
    let read = survey.answers.len();
    if read == 0 || console.interrupt.is_raised() {
        survey.silent.print(console);
        console.error(&format!("{path} was not written"));
        return Ok(survey.silent.exit());
    }
    let added = survey.answers.into_iter().try_for_each(|(_, added)| added);
    let bytes = match added.and_then(|()| writer.into_inner().finish(survey.silent.0.clone())) {
        Ok(bytes) => bytes,
        Err(error) => {
            console.error(&cannot_write(error).message);
            return Ok(Exit::Failed);
        }
    };
    if common.output.is_json() {
        let errors = survey.silent.to_json();
        console.print_json(
            &json!({"version": JSON_VERSION, "file": path, "bytes": bytes, "hosts": read, "errors": errors}),
        );
    } else {
        survey.silent.print(console);
        let path = console.redactor.clean_masked(&path);
        console.print(&format!(
            "Wrote the evidence of {} to {path} ({} KiB).\n",
            counted(read, "host"),
            bytes.div_ceil(1024)
        ));
    }
    Ok(survey.silent.exit())
}
