//! Careless playbooks against a three-member etcd.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::lab::{DATA, Lab, SERVERS, invocations, is_healthy, on, try_on};
use crate::support::{eventually, finish};

/// The marker makes the start replace etcd's pod too.
const RESTART: &str = "
hosts: servers
rollout: {settle: 2s}
steps:
  - file: {path: /var/lib/rancher/rke2/force-restart, content: ''}
  - service: {name: rke2-server, state: restarted}
";

fn etcd_process(server: &str) -> String {
    try_on(server, "pgrep -x etcd").stdout
}

#[test]
fn a_bad_config_is_rolled_back_and_never_reaches_the_second_server() {
    let lab = Lab::up("");
    let untouched = invocations(&SERVERS[1..]);
    let apply = lab.playbook(
        "bad",
        "
hosts: servers
rollout: {settle: 2s}
steps:
  - file: {path: /etc/rancher/rke2/config.yaml.d/90-bad.yaml, content: 'a: b: c'}
    notify: restart
handlers:
  - {name: restart, service: {name: rke2-server, state: restarted}, timeout: 12s}
",
    );
    let ran = lab.run(&apply).exits(1).has_hosts("server-1=rolled_back server-2=not_attempted server-3=not_attempted");
    ran.says("within 12s").says("level=fatal");
    assert!(is_healthy("server-1"));
    assert_eq!(invocations(&SERVERS[1..]), untouched);
    for server in SERVERS {
        on(server, "test ! -e /etc/rancher/rke2/config.yaml.d/90-bad.yaml");
    }
    lab.run("apply cert-rotate --dry-run --fail-on-change").exits(0);
}

#[test]
fn a_dead_member_blocks_the_others_or_goes_first() {
    let lab = Lab::up("");
    let apply = lab.playbook("restart", RESTART);
    on("server-3", "systemctl stop rke2-server; pkill -KILL -x etcd");
    eventually("the others to elect a leader", || is_healthy("server-1") && is_healthy("server-2"));
    let running = invocations(&SERVERS);
    lab.run(&format!("{apply} -l server-1,server-2 --recover-quorum"))
        .exits(1)
        .has_hosts("server-1=refused server-2=refused")
        .says("quorum");
    assert_eq!(invocations(&SERVERS), running);
    on("server-1", &format!("test ! -e {DATA}/force-restart"));
    lab.run(&apply).exits(0).says("order: server-3, then server-1, then server-2");
    assert!(SERVERS.iter().all(|server| is_healthy(server)));

    // A member that only SSH cannot reach is not down.
    on("server-3", "systemctl stop ssh");
    lab.run(&format!("{apply} --dry-run")).exits(4).has_hosts("server-1=changed server-2=changed server-3=unreachable");
    on("server-3", "systemctl start ssh");
}

#[test]
fn a_client_keeps_writing_while_all_servers_restart_and_a_second_run_is_locked_out() {
    let lab = Lab::up("");
    let (apply, before) = (lab.playbook("restart", RESTART), SERVERS.map(etcd_process));
    let put = format!(
        "cd {DATA}/server/tls/etcd && for attempt in 1 2 3 4 5 6 7 8 9 10; do for n in 1 2 3; do
            /opt/standin/kubernetes/etcdctl --cacert server-ca.crt --cert client.crt --key client.key \
                --dial-timeout 1s --command-timeout 1s --endpoints https://198.18.0.1$n:2379 put /written yes && exit
        done; done; exit 1"
    );
    let done = AtomicBool::new(false);
    let (ran, second, samples) = std::thread::scope(|scope| {
        let client = scope.spawn(|| {
            let mut samples = Vec::new();
            while !done.load(Ordering::Relaxed) {
                let members = SERVERS.iter().filter(|server| !etcd_process(server).is_empty()).count();
                samples.push((members, try_on("server-2", &put).code));
            }
            samples
        });
        let first_invocation = invocations(&SERVERS[..1]);
        let first = lab.command(&format!("{apply} --parallel 64")).env("SUDO_USER", "first-operator").spawn().unwrap();
        eventually("the first restart", || invocations(&SERVERS[..1]) != first_invocation);
        let second = lab.run(&format!("{} -l agent-1", lab.playbook("worker", "steps:\n  - rke2_restart:")));
        let ran = finish(first);
        done.store(true, Ordering::Relaxed);
        (ran, second, client.join().unwrap())
    });
    ran.exits(0).has_hosts("server-1=changed server-2=changed server-3=changed");
    second.exits(1).has_hosts("agent-1=refused").says("first-operator@").says("lock on this cluster");
    assert!(
        samples.len() > 10 && samples.iter().all(|&(members, wrote)| members >= 2 && wrote == Some(0)),
        "{samples:?}"
    );
    assert!(
        SERVERS.map(etcd_process).iter().zip(&before).all(|(now, then)| now != then),
        "an etcd member never restarted"
    );
}

#[test]
fn lost_quorum_needs_the_flag() {
    let lab = Lab::up("");
    for server in SERVERS {
        on(server, "systemctl stop rke2-server; pkill -KILL -x etcd");
    }
    let apply = lab.playbook("restart", "hosts: servers\nrollout: {settle: 1s}\nsteps:\n  - rke2_restart:");
    lab.run(&format!("{apply} -l server-1")).exits(1).says("2 of 3 etcd members").says("--recover-quorum");
    lab.run(&format!("{apply} --recover-quorum --parallel 1")).exits(0).says("restart together");
    lab.await_servers();
}
