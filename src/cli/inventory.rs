//! `rkefix inventory`.

use clap::Args;
use serde_json::{Value, json};

use super::arguments::{self, Hosts, Output};
use super::{Console, Exit, Outcome};
use crate::inventory::{Connection, Host};
use crate::report::style::{PLAIN, table};
use crate::report::{JSON_VERSION, without_empty};

#[derive(Args)]
#[command(after_help = "Examples:\n  rkefix inventory -i hosts.yaml --limit 'prod,!cp-1'")]
pub struct Arguments {
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let inventory = arguments::load_inventory(&arguments.hosts.inventory, console)?;
    let selected =
        arguments::limited(&inventory, (0..inventory.hosts.len()).collect(), arguments.hosts.limit.as_deref())?;
    let hosts = selected.iter().map(|&id| &*inventory.hosts[id]);
    if arguments.output.is_json() {
        console.print_json(&json!({"version": JSON_VERSION, "hosts": hosts.map(to_json).collect::<Value>()}));
    } else {
        let row = |host: &Host| {
            let address = if host.connection == Connection::Local { "(local)".into() } else { host.address.clone() };
            let port = host.ssh.port.map_or("-".into(), |port| port.to_string());
            (
                PLAIN,
                [host.name.clone(), address, port, host.ssh.user.clone().unwrap_or("-".into()), host.groups.join(", ")],
            )
        };
        console.print(&table(["NAME", "ADDRESS", "PORT", "USER", "GROUPS"], &hosts.map(row).collect::<Vec<_>>()));
    }
    Ok(Exit::Done)
}

fn to_json(host: &Host) -> Value {
    let local = (host.connection == Connection::Local).then_some("local");
    let mut fields = without_empty(
        json!({"name": host.name, "address": host.address, "port": host.ssh.port, "user": host.ssh.user, "connection": local}),
    );
    fields["groups"] = json!(host.groups);
    fields
}
