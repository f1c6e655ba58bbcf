//! Probes that share a process on the host get the answers that each would get alone.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::Sandbox;

fn exchanges(stderr: &str) -> usize {
    stderr.matches("exchange").count()
}

#[test]
fn the_late_output_of_a_query_is_not_the_next_ones() {
    let steps = "
steps:
  - {query: {run: [sh, -c, '(sleep 0.3; echo late) &']}, register: first}
  - {query: sleep 0.6, register: second}
  - assert: first.stdout == 'late' and second.stdout == ''";
    Sandbox::new().playbook(steps).apply("").exits(0).has_steps("ok ok ok");
}

#[test]
fn the_late_stderr_of_a_command_leaves_its_status_alone() {
    let steps = "
steps:
  - {command: {run: '(sleep 0.3; echo 7 late >&2) &', always: true}, register: ran}
  - assert: ran.code == 0 and ran.stderr == '7 late'";
    Sandbox::new().playbook(steps).apply("").exits(0).has_steps("changed ok");
}

#[test]
fn queries_share_one_supervisor() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/setsid", "echo >>$ROOT/calls; PATH=${PATH#*:} exec setsid \"$@\"");
    let steps: String = (0..12).map(|number| format!("  - query: test {number} -ge 0\n")).collect();
    sandbox.playbook(&format!("steps:\n{steps}")).apply("").exits(0);
    // A machine that stalls leaves some of them for a further exchange.
    assert!(sandbox.read("calls").unwrap().lines().count() <= 3);
}

#[test]
fn a_reader_of_the_output_that_starts_late_is_not_taken_for_a_job() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/head", "sleep 0.1; PATH=${PATH#*:} head \"$@\"; exit");
    let of = |steps: &str| exchanges(&sandbox.playbook(&format!("steps: [{steps}]")).apply("-vv").exits(0).stderr);
    let alone = of("query: echo");
    // A machine that stalls leaves the second for a further exchange, but not every time.
    assert!((0..10).any(|_| of("query: sleep 0.3, query: echo") == alone));
}

/// The URL of a server that answers every request with this status.
fn serve(status: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: 4\r\nConnection: close\r\n\r\nbody");
        }
    });
    url
}

#[test]
fn requests_share_one_curl_unless_it_is_too_old() {
    let closed = format!("http://{}/", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let steps = [serve(200), serve(200), closed, serve(503)].map(|url| format!("  - reach: {url}\n"));
    let run = |guard: &str| {
        let sandbox = Sandbox::new();
        sandbox.program("bin/curl", &format!("{guard}\necho >>$ROOT/calls; PATH=${{PATH#*:}} exec curl \"$@\""));
        let ran = sandbox.playbook(&format!("steps:\n{}", steps.concat())).apply("-vv").exits(1);
        let ran = ran.has_steps("ok ok failed").says("onnect");
        (sandbox.read("calls").unwrap().lines().count(), exchanges(&ran.stderr))
    };
    let (shared, alone) = (run(""), run("case $* in *--no-progress-meter*) exit 2 ;; esac"));
    assert_eq!(shared.0, 1);
    assert_eq!(alone, (4, shared.1 + 1));
}
