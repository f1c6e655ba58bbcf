//! Probes that share a process on the host get the answers that each would get alone.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::Sandbox;

fn exchanges(stderr: &str) -> usize {
    stderr.matches("exchange").count()
}

#[test]
fn each_query_keeps_its_own_output_status_and_shell() {
    let sandbox = Sandbox::new();
    let queries = [
        ("printf a; printf b >&2; cd /tmp; X=1", "a|b|0"),
        ("printf %s \"$X$PWD$#\"; exit 3", "/0||3"),
        ("echo exited 7; echo ended >&2", "exited 7|ended|0"),
        ("{ sleep 0.2; printf late; } & printf early", "earlylate||0"),
        ("true", "||0"),
        ("printf last", "last||0"),
    ];
    let step = |(at, (run, _)): (usize, &(&str, &str))| {
        format!("  - {{query: {{run: {run:?}, ok_codes: [0, 3]}}, register: q{at}}}\n")
    };
    let check = |(at, (_, expected)): (usize, &(&str, &str))| {
        format!("  - assert: \"[q{at}.stdout, q{at}.stderr, q{at}.code] | map('trim') | join('|') == '{expected}'\"\n")
    };
    let steps = queries.iter().enumerate().map(step).chain(queries.iter().enumerate().map(check));
    sandbox.playbook(&format!("steps:\n{}", steps.collect::<String>())).apply("").exits(0).has_hosts("here=ok");
}

#[test]
fn a_query_that_hangs_floods_or_kills_its_shell_takes_the_blame_alone() {
    let cases = [("sleep 600", "timed out after 3s"), ("yes", "over the limit"), ("yes >&2", "over the limit")];
    for (run, error) in cases.into_iter().chain([("kill -KILL $$", "status 137"), ("if", "status 2")]) {
        let steps = ["true", run, "echo"].map(|run| format!("  - {{query: {run:?}, timeout: 3s}}\n"));
        let sandbox = Sandbox::new();
        sandbox.playbook(&format!("steps:\n{}", steps.concat())).apply("").exits(1).has_steps("ok failed").says(error);
    }
}

#[test]
fn a_slow_query_takes_no_time_from_the_next() {
    let steps = ["sleep 3", "sleep 3 ", "sleep  3"].map(|run| format!("  - {{query: {run:?}, timeout: 6s}}\n"));
    Sandbox::new().playbook(&format!("steps:\n{}", steps.concat())).apply("").exits(0).has_steps("ok ok ok");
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
    let run = |options: &str| {
        let sandbox = Sandbox::new();
        sandbox.program("bin/curl", &format!("echo >>$ROOT/calls; {options} | PATH=${{PATH#*:}} curl \"$@\""));
        let ran = sandbox.playbook(&format!("steps:\n{}", steps.concat())).apply("-vv").exits(1);
        let ran = ran.has_steps("ok ok failed").says("onnect");
        (sandbox.read("calls").unwrap().lines().count(), exchanges(&ran.stderr))
    };
    let (shared, alone) = (run("cat"), run("sed 's/%{stderr}//'"));
    assert_eq!(shared.0, 1);
    assert_eq!(alone, (5, shared.1 + 1));
}
