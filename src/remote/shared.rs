//! Several read-only commands under one supervisor, and several HTTP requests from one curl. Starting those costs a
//! host more than most of the work that they do.
//!
//! A reply that is not exactly as expected gives None, and each probe is then asked again by itself.

use std::time::Duration;

use super::program::{curl_options, output, response, supervised, text_of, with_ca};
use super::reply::Section;
use crate::base::limits;
use crate::base::shell::{print_bytes, quote};
use crate::host::{Command, Ending, Output, Program, Request, Response, Trust};

/// No command starts later than this, and the deadline is that much longer, so each has its whole time.
const STARTS_WITHIN: Duration = Duration::from_secs(2);
/// The fields that end a command's stdout and its stderr.
const EXITED: &str = "exited ";
const ENDED: &str = "ended";

/// The late output of a job in the background would count as the next command's.
pub fn can_run_together(one: &Command, other: &Command) -> bool {
    let is_plain = |command: &Command| {
        let has_job = |text: &str| text.replace("&&", "").replace(">&", "").contains('&');
        command.stdin.is_none() && !matches!(&command.program, Program::Script(text) if has_job(text))
    };
    one.timeout == other.timeout && is_plain(one) && is_plain(other)
}

pub fn run_script(commands: &[&Command], marker: &str) -> String {
    let field = format!(r"\nrk-{marker}-f\n");
    let each: Vec<String> = commands.iter().map(|it| format!("(eval {}); rk_next", quote(&text_of(it)))).collect();
    let script = format!(
        "read -r rk_start _ </proc/uptime\nrk_next() {{\n\
         printf '{field}{EXITED}%s{field}' $?; printf '{field}{ENDED}{field}' >&2; read -r rk_now _ </proc/uptime\n\
         [ ${{rk_now%.*}} -lt $((${{rk_start%.*}} + {})) ] || exit 0\n}}\n{}",
        STARTS_WITHIN.as_secs(),
        each.join("\n"),
    );
    supervised(&script, commands[0].timeout + STARTS_WITHIN)
}

/// The outputs of the commands that were started, of which there is at least one.
pub fn outputs(commands: &[&Command], section: &Section) -> Option<Vec<Output>> {
    let tagged = |from: usize, tag: &str| {
        (from..section.0.len()).step_by(2).take_while(|at| section.bytes(at + 1).starts_with(tag.as_bytes())).count()
    };
    let ended = tagged(0, EXITED);
    let errors = 2 * ended + 1;
    if ended > commands.len() || tagged(errors, ENDED) != ended {
        return None;
    }
    let of = |at: usize| {
        let ending = Ending::Exited(section.text(2 * at + 1).strip_prefix(EXITED)?.parse().ok()?);
        Some(Output { ending, stdout: section.text(2 * at), stderr: section.text(errors + 2 * at) })
    };
    let mut outputs: Vec<Output> = (0..ended).map(of).collect::<Option<_>>()?;
    let rest = section.0.get(errors - 1).into_iter().chain(section.0.get(errors + 2 * ended..)?);
    let rest = output(commands[0], &Section(rest.cloned().collect())).ok()?;
    match rest.ending {
        Ending::TimedOut(_) if ended < commands.len() => outputs.push(rest),
        Ending::Exited(0) if ended > 0 && rest.stdout.is_empty() && rest.stderr.is_empty() => {}
        _ => return None,
    }
    Some(outputs)
}

/// Only requests that do no harm if they are repeated. Two to one port, or through one proxy, could share a connection,
/// and the second would show no handshake. There is one pipe for a CA.
pub fn can_fetch_together(one: &Request, other: &Request) -> bool {
    let is_plain = |it: &Request| it.body.is_none() && it.route.proxy().is_none();
    let needs_pipe = [one, other].map(|it| matches!(it.trust, Trust::CaPem(_)));
    let origin = |it: &Request| url::Url::parse(&it.url).ok().map(|url| url.origin());
    needs_pipe != [true; 2]
        && is_plain(one)
        && is_plain(other)
        && origin(one).zip(origin(other)).is_some_and(|(one, other)| one != other)
}

/// curl has `%{stderr}` from 7.63 on.
pub fn fetch_script(requests: &[&Request], marker: &str) -> String {
    let field = format!(r"\nrk-{marker}-f\n");
    let each = format!(
        "silent\nshow-error\ngloboff\nwrite-out = \"{field}%{{http_code}}{field}%{{stderr}}{field}{ENDED}{field}\"\n"
    );
    let options: Vec<String> = requests.iter().map(|request| curl_options(request) + &each).collect();
    let fed = format!("{} | rk_http_many {}", print_bytes(options.join("next\n").as_bytes()), limits::OUTPUT_BYTES);
    requests.iter().fold(fed, |fed, request| with_ca(request, fed))
}

pub fn responses(requests: &[&Request], section: &Section) -> Option<Vec<Response>> {
    let logs = 2 * requests.len() + 1;
    let of = |(at, request): (usize, &&Request)| {
        // The shell has taken the line break off the last separator, which so stays in the field before it.
        section.bytes(logs + 2 * at + 1).starts_with(ENDED.as_bytes()).then_some(())?;
        let log = section.text(logs + 2 * at);
        // One verbose request makes all of them so.
        let lines = log.lines().filter(|line| request.verbose || !line.starts_with(['*', '<', '>', '{', '}']));
        let log = lines.collect::<Vec<_>>().join("\n").into_bytes();
        Some(response(&Section(vec![section.bytes(2 * at).to_vec(), section.bytes(2 * at + 1).to_vec(), log])))
    };
    (section.0.len() == logs + 2 * requests.len()).then(|| requests.iter().enumerate().map(of).collect())?
}
