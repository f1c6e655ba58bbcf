//! `rkefix certs`.

use std::time::Duration;

use clap::Args;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::arguments::Common;
use super::survey::survey;
use super::{Console, Outcome};
use crate::base::scalar::Period;
use crate::base::text::{counted, word};
use crate::host::{Halt, View};
use crate::inventory::host_list;
use crate::node::Node;
use crate::node::certificate::Validity;
use crate::node::survey::{Flaw, certificates};
use crate::report::JSON_VERSION;
use crate::report::style::{BAD, NOTICE, PLAIN, table};

/// Rows of valid certificates that show without `-v`.
const VALID_SHOWN: usize = 60;

#[derive(Args)]
#[command(after_help = "\
Reads only. Exits with 3 if any certificate is not ok.

Examples:
  rkefix certs -i hosts.yaml --within 60d")]
pub struct Arguments {
    /// Count a certificate as expiring within this time
    #[arg(long, value_name = "TIME", default_value = "30d")]
    within: Period,
    #[command(flatten)]
    common: Common,
}

struct Row {
    path: String,
    subject: String,
    not_after: Option<Timestamp>,
    status: Validity,
    /// Why it is unreadable.
    error: Option<String>,
}

fn rows(view: &View, within: Duration) -> Result<Vec<Row>, Halt> {
    let (now, node) = (view.now(), Node::detect(view)?);
    let found = node.map(|node| certificates(view, &node)).transpose()?.unwrap_or_default();
    let now = now?;
    let row = |found: crate::node::survey::Found| match found.certificate {
        Ok(certificate) => {
            let status = certificate.validity(now, within);
            Row {
                path: found.place,
                subject: certificate.subject,
                not_after: Some(certificate.not_after),
                status,
                error: None,
            }
        }
        Err(flaw) => {
            let error = Some(if let Flaw::Unreadable(why) = flaw { why } else { "it is missing".into() });
            Row { path: found.place, subject: String::new(), not_after: None, status: Validity::Unreadable, error }
        }
    };
    Ok(found.into_iter().map(row).collect())
}

pub async fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let (inventory, hosts) = arguments.common.hosts.load(console)?;
    let fleet = arguments.common.reach.fleet(inventory, console)?;
    let survey = survey(&fleet, &hosts, |view| rows(view, arguments.within.0)).await;
    let mut all: Vec<(&str, &Row)> =
        survey.answers.iter().flat_map(|(id, rows)| rows.iter().map(|row| (&*fleet.host(*id).name, row))).collect();
    all.sort_by_key(|(_, row)| row.not_after);
    if arguments.common.output.is_json() {
        let clean = |text: &str| console.redactor.clean_masked(text);
        let certificate = |(host, row): &(&str, &Row)| {
            let mut fields = json!({"host": host, "path": clean(&row.path), "subject": clean(&row.subject), "not_after": row.not_after, "status": row.status});
            row.error.iter().for_each(|error| fields["error"] = clean(error).into());
            fields
        };
        console.print_json(&json!({"version": JSON_VERSION, "certificates": all.iter().map(certificate).collect::<Value>(), "errors": survey.silent.to_json()}));
    } else {
        console.print(&render(&all, console));
        survey.silent.print(console);
        console.print(&summary(&all, survey.answers.iter().filter(|(_, rows)| !rows.is_empty()).count()));
    }
    Ok(survey.silent.exit().or_findings(all.iter().filter(|(_, row)| row.status != Validity::Ok).count()))
}

/// One row for each place and day, however many hosts share it.
fn render(all: &[(&str, &Row)], console: &Console) -> String {
    let mut grouped: IndexMap<(String, String, &str), (Validity, Vec<&str>)> = IndexMap::new();
    for (host, row) in all {
        let day = row.not_after.map_or("-".into(), |time| time.strftime("%Y-%m-%d").to_string());
        grouped.entry((day, word(row.status), &row.path)).or_insert((row.status, Vec::new())).1.push(host);
    }
    grouped.sort_keys();
    let (mut rows, mut valid) = (Vec::new(), 0);
    for ((day, status, path), (validity, mut hosts)) in grouped {
        valid += usize::from(validity == Validity::Ok);
        if validity != Validity::Ok || valid <= VALID_SHOWN || console.verbosity.is_verbose() {
            hosts.sort_by_key(|host| (host.len(), *host));
            let style = match validity {
                Validity::Ok => PLAIN,
                Validity::Expiring => NOTICE,
                _ => BAD,
            };
            rows.push((
                style,
                [day, status, console.redactor.clean_masked(path).replace('\n', "\\n"), host_list(&hosts)],
            ));
        }
    }
    match valid.saturating_sub(VALID_SHOWN) {
        _ if rows.is_empty() => String::new(),
        hidden @ 1.. if !console.verbosity.is_verbose() => {
            table(HEADING, &rows) + &format!("… {hidden} more valid rows; -v shows them\n\n")
        }
        _ => table(HEADING, &rows) + "\n",
    }
}

const HEADING: [&str; 4] = ["EXPIRES", "STATUS", "CERTIFICATE", "HOSTS"];

fn summary(all: &[(&str, &Row)], nodes: usize) -> String {
    let statuses = [Validity::Expired, Validity::Expiring, Validity::NotYetValid, Validity::Unreadable, Validity::Ok];
    let counts = statuses.map(|status| (all.iter().filter(|(_, row)| row.status == status).count(), status));
    let parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, status)| format!("{count} {}", word(status)))
        .collect();
    if all.is_empty() {
        return "No certificates: no host that answered is an RKE2 or k3s node.\n".into();
    }
    format!("{} on {}: {}.\n", counted(all.len(), "certificate"), counted(nodes, "node"), parts.join(", "))
}
