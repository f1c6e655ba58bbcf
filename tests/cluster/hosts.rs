//! Hosts that cannot be reached, and runs that end badly, over real sshd and systemd.

use std::process::{Child, Command};

use crate::lab::{Lab, lab, on, try_on};
use crate::support::{eventually, finish, items, run, signal, text};

#[test]
fn unreachable_hosts_give_their_reason_and_hold_up_nobody() {
    let lab = Lab::up("");
    let access = lab.inventory.rsplit_once('/').unwrap().0;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    lab.sandbox.write(
        "no-keys",
        &format!(
            "User ops\nIdentityFile {access}/id_ed25519\nUserKnownHostsFile /dev/null\nGlobalKnownHostsFile /dev/null\n"
        ),
    );
    lab.sandbox.write(
        "hosts.yaml",
        &format!(
            "
ssh: {{config: {access}/ssh_config}}
hosts:
  agent-1: {{}}
  refused: {{address: 198.18.0.21, ssh: {{port: 23}}}}
  silent: {{address: 127.0.0.1, ssh: {{port: {}}}}}
  unknown-key: {{address: 198.18.0.21, ssh: {{config: no-keys}}}}
  denied: {{address: 198.18.0.21, ssh: {{user: nobody}}}}
",
            silent.local_addr().unwrap().port()
        ),
    );
    let json = lab
        .sandbox
        .write("play.yaml", "steps:\n  - query: test $(id -u) = 0")
        .apply("--connect-timeout 2s")
        .exits(4)
        .json();
    let reasons = ["", "connection refused", "timed out", "host key", "ssh-copy-id -F"];
    for (host, reason) in items(&json["hosts"]).zip(reasons) {
        assert_eq!(host["status"], if reason.is_empty() { "ok" } else { "unreachable" }, "{host}");
        assert!(reason.is_empty() || text(&host["error"]).contains(reason), "{host}");
    }
}

const SERVICE: &str = r#"
  - file:
      path: /etc/systemd/system/example.service
      content: "[Service]\nExecStart=/bin/sh -ec 'cp /etc/example /run/loaded; ! grep -q bad /run/loaded || exit 1; exec sleep infinity'\n[Install]\nWantedBy=multi-user.target\n"
  - service: {name: example, state: started, enabled: true}
"#;

/// Sets `/etc/example`, pauses in a command on request, and only then restarts the service that reads it.
fn example(lab: &Lab, host: &str) -> String {
    let apply = lab.playbook(
        host,
        &format!(
            "
inputs: {{value: {{}}, pause: {{default: 'true'}}}}
steps:
  - file: {{path: /etc/example, content: '{{{{ value }}}}'}}
    notify: restart{SERVICE}
  - command: {{run: 'touch /run/paused; {{{{ pause }}}}', always: true}}
    when: pause != 'true'
    timeout: 100s
handlers:
  - {{name: restart, service: {{name: example, state: restarted}}}}
"
        ),
    );
    format!("{apply} -l {host} --connect-timeout 3s")
}

fn paused(lab: &Lab, host: &str, apply: &str, value: &str) -> Child {
    on(host, "rm -f /run/paused");
    let pause = "pause=while test -e /run/paused; do sleep 1; done";
    let child = lab.command(&format!("{apply} -e value={value}")).args(["-e", pause]).spawn().unwrap();
    eventually("the run to pause", || try_on(host, "test -e /run/paused").code == Some(0));
    child
}

/// The paused command holds the host's lock for as long as it runs.
fn end_pause(lab: &Lab, host: &str, apply: &str, value: &str) {
    on(host, "rm -f /run/paused");
    eventually("the lock to go", || {
        !lab.run(&format!("{apply} -e value={value} --dry-run")).all().contains("holds the lock")
    });
}

/// The write is there and its restart is not, which shows as drift until a run makes up for it.
fn next_run_converges(lab: &Lab, host: &str, apply: &str, value: &str) {
    end_pause(lab, host, apply, value);
    lab.run(&format!("{apply} -e value={value} --dry-run --fail-on-change")).exits(3).says("restart example");
    lab.run(&format!("{apply} -e value={value}")).exits(0);
    assert_eq!(on(host, "cat /run/loaded"), value);
    lab.run(&format!("{apply} -e value={value} --fail-on-change")).exits(0);
}

fn killed(lab: &Lab, host: &str, apply: &str) {
    let child = paused(lab, host, apply, "killed");
    let ssh = run(Command::new("pgrep").args(["-a", "-x", "ssh", "-P", &child.id().to_string()])).exits(0).stdout;
    let (process, socket) =
        (ssh.split(' ').next().unwrap(), ssh.split(" -S ").nth(1).unwrap().split(' ').next().unwrap());
    signal(&child, "KILL");
    finish(child);
    let gone = || std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty();
    eventually("ssh and its socket to go", || gone() && !std::path::Path::new(socket).parent().unwrap().exists());
    assert_eq!(on(host, "cat /run/loaded"), "first");
    lab.run(&format!("{apply} -e value=killed")).exits(1).says("whose command still runs");
    end_pause(lab, host, apply, "killed");
    // Any playbook makes up for a restart.
    let other = lab.playbook("other", "steps:\n  - query: id");
    lab.run(&format!("{other} -l {host} --dry-run")).exits(0).says("Finish an earlier run: restart example");
    let unfinished = lab.run(&format!("history -o json -l {host}")).json()["runs"][0]["run"].clone();
    next_run_converges(lab, host, apply, "killed");
    lab.run(&format!("undo {} -l {host} --dry-run", text(&unfinished))).exits(0).says("restart example");

    lab.run(&format!("{apply} -e value=bad")).exits(1).says("rolled_back").says("did not stay up");
    assert_eq!(on(host, "cat /run/loaded; systemctl is-active example"), "killedactive");
    let later = lab.run(&format!("{apply} -e value=later")).exits(0).json();
    lab.run(&format!("undo {} -l {host}", text(&later["run"]))).exits(0).says("restart example");
    assert_eq!(on(host, "cat /run/loaded"), "killed");
}

fn partitioned(lab: &Lab, host: &str, apply: &str) {
    let child = paused(lab, host, apply, "partitioned");
    // Only this connection stays cut, so sshd never learns that it is gone and the lock must time out.
    let port = on(host, "ss -Htn state established '( sport = :22 )' | sed 's/.*://'");
    let rules = |action| {
        format!("for p in {}; do iptables {action} INPUT -p tcp --sport $p -j DROP; done", port.replace('\n', " "))
    };
    on(host, &rules("-I"));
    finish(child).exits(1).has_steps("changed ok ok unknown").says("outcome is unknown");
    next_run_converges(lab, host, apply, "partitioned");
    on(host, &rules("-D"));
}

fn rebooted(cluster: &Lab, host: &str, apply: &str) {
    let child = paused(cluster, host, apply, "rebooted");
    lab(&["reboot", host]).exits(0);
    finish(child).exits(1).has_steps("changed ok ok unknown");
    next_run_converges(cluster, host, apply, "rebooted");
}

fn disk_fills(lab: &Lab, host: &str, _: &str) {
    on(host, "mkdir -p /small && mount -t tmpfs -o size=1m none /small && echo old >/small/f");
    lab.sandbox.write_bytes("large", &vec![b'x'; 3 << 20]);
    let apply = format!("{} -l {host}", lab.playbook("large", "steps:\n  - file: {path: /small/f, src: large}"));
    lab.run(&apply).exits(1).says("No space left");
    assert_eq!(on(host, "ls -A /small; cat /small/f"), "f\nold");
    on(host, "mount -o remount,size=8m /small; mount -t tmpfs -o ro none /var/lib/rkefix");
    lab.run(&format!("{apply} --dry-run")).exits(0);
    lab.run(&apply).exits(1).says("--no-journal");
    lab.run(&format!(
        "{} -l {host}",
        lab.playbook("saves-nothing", "steps:\n  - command: {run: 'true', always: true}")
    ))
    .exits(0);
    lab.run(&format!("{apply} --no-journal")).exits(0);
    assert_eq!(on(host, "wc -c </small/f; umount /small /var/lib/rkefix"), (3 << 20).to_string());
}

/// systemd's short list is enough only for a unit that is loaded and active.
fn started_is_judged_by_systemd(lab: &Lab, host: &str) {
    let apply = format!("{} -l {host}", lab.playbook("started", "steps: [service: {name: example, state: started}]"));
    let with = |change: &str| {
        on(host, change);
        lab.run(&format!("{apply} --dry-run -vv"))
    };
    assert_eq!(with("true").has_steps("ok").stderr.matches("exchange").count(), 1);
    with("systemctl stop example").has_steps("changed");
    with("systemctl start example; mv /etc/systemd/system/example.service /run; systemctl mask example")
        .says("is masked");
    with("mv /run/example.service /etc/systemd/system; systemctl daemon-reload").has_steps("ok");
}

#[test]
pub fn a_run_that_ends_badly_reports_the_truth_and_the_next_one_converges() {
    type Mishap = fn(&Lab, &str, &str);
    let lab = Lab::up("");
    let mishaps: [(&str, Mishap); 4] =
        [("server-1", killed), ("server-2", partitioned), ("agent-1", rebooted), ("server-3", disk_fills)];
    std::thread::scope(|scope| {
        for (host, mishap) in mishaps {
            let lab = &lab;
            scope.spawn(move || {
                let apply = example(lab, host);
                let first = lab.run(&format!("{apply} -e value=first")).exits(0).json();
                if host == "server-3" {
                    started_is_judged_by_systemd(lab, host);
                }
                mishap(lab, host, &apply);
                on(host, "printf first >/etc/example");
                lab.run(&format!("undo {} -l {host}", text(&first["run"]))).exits(0).says("stop example");
                on(host, "test ! -e /etc/example && ! systemctl is-active example && ! systemctl is-enabled example");
            });
        }
    });
    eventually("the rebooted agent", || try_on("agent-1", "systemctl is-active rke2-agent").code == Some(0));
}
