//! A run's report for a person. Hosts with the same thing to say are shown once.

use std::fmt::Write;

use indexmap::IndexMap;

use super::style::{self, ASIDE, BAD, BOLD, DIM, GOOD, NOTICE, PLAIN, paint};
use crate::base::shell::quote;
use crate::base::text::word;
use crate::event::{HostStatus, Note, RunReport, StepReport, StepStatus};
use crate::inventory::{fold_names, host_list};
use crate::report::Verbosity;
use crate::secret::Redacted;

/// Lines of one diff, unless `-v` asks for all.
const DIFF_LINES: usize = 200;

pub fn render(report: &Redacted<RunReport>, verbosity: Verbosity) -> String {
    let has_steps = !outcomes(report, verbosity).is_empty();
    let mut text = details(report, verbosity) + &summary(report);
    text.insert_str(0, &first_failure(report).filter(|_| has_steps).unwrap_or_default());
    text
}

/// The start of one error, so that the cause stands above the diffs. The end of the report has every error in full.
fn first_failure(report: &RunReport) -> Option<String> {
    let host = report.hosts.iter().filter(|host| host.status.is_failure()).min_by_key(|host| host.status)?;
    let mut lines = host.error.as_deref()?.lines();
    let (why, evidence) = (lines.next()?, lines.next().filter(|line| line.trim_start().starts_with('|')));
    let status = paint(style::of_host(host.status), word(host.status));
    let evidence = evidence.map(|line| format!("{line}\n")).unwrap_or_default();
    Some(without_log_commands(&format!("{status} on {}: {why}\n{evidence}\n", paint(BOLD, &host.name))))
}

/// All but the summary.
pub fn details(report: &Redacted<RunReport>, verbosity: Verbosity) -> String {
    let mut text = steps(report, verbosity);
    for notice in &report.notices {
        text += &note(notice, "");
    }
    text += if report.notices.is_empty() { "" } else { "\n" };
    without_log_commands(&(text + &problems(report)))
}

/// A CI runner obeys a line of its log that starts with `::` or `##[`, so such a line of data gets a mark in front.
pub fn without_log_commands(text: &str) -> String {
    let marked = |line: &str| {
        let is_command = line.contains([':', '#'])
            && ["::", "##["].iter().any(|it| style::unstyled(line).trim_start().starts_with(it));
        let (indent, rest) = line.split_at(line.len() - line.trim_start_matches(' ').len());
        if is_command { format!("{indent}| {rest}") } else { line.to_owned() }
    };
    text.split_inclusive('\n').map(marked).collect()
}

pub fn has_changed(report: &RunReport) -> bool {
    !report.dry_run && report.hosts.iter().flat_map(|host| &host.steps).any(|step| step.diff.is_some())
}

/// What one step came to on some hosts.
pub struct Outcome<'r> {
    pub status: StepStatus,
    pub label: String,
    pub hosts: String,
    pub diff: Option<&'r str>,
    pub notes: &'r [Note],
}

/// Each step that has something to tell, by name.
pub fn outcomes(report: &Redacted<RunReport>, verbosity: Verbosity) -> Vec<(String, Vec<Outcome<'_>>)> {
    let mut grouped: IndexMap<(usize, _, _), IndexMap<_, Vec<&str>>> = IndexMap::new();
    let shows_proof = has_changed(report);
    let tells = |step: &StepReport| {
        verbosity.is_verbose()
            || step.diff.is_some()
            || !step.notes.is_empty()
            || !matches!(step.status, StepStatus::Ok | StepStatus::Skipped)
            || (shows_proof && step.verifies && step.status == StepStatus::Ok)
    };
    for host in &report.hosts {
        for step in host.steps.iter().filter(|step| tells(step)) {
            let outcome = (step.status, label(step, host.status, report), step.diff.as_deref(), &step.notes[..]);
            let heading = (step.position, &*step.name, step.stage.as_deref());
            grouped.entry(heading).or_default().entry(outcome).or_default().push(&host.name);
        }
    }
    grouped.sort_keys();
    let outcome = |((status, label, diff, notes), mut hosts): (_, Vec<&str>)| {
        hosts.dedup();
        Outcome { status, label, hosts: host_list(&hosts), diff, notes }
    };
    grouped
        .into_iter()
        .map(|((_, name, stage), each)| (title(name, stage), each.into_iter().map(outcome).collect()))
        .collect()
}

fn label(step: &StepReport, host: HostStatus, report: &RunReport) -> String {
    let has_warning = step.notes.iter().any(|note| matches!(note, Note::Warning(_)));
    match step.status {
        StepStatus::Changed if report.dry_run => "will change".into(),
        StepStatus::Failed if host == HostStatus::Refused => word(host),
        StepStatus::Maybe if step.verifies => "checked after the changes".into(),
        StepStatus::Maybe => "maybe, depending on earlier changes".into(),
        StepStatus::Ok if step.verifies && !has_warning => "verified".into(),
        status => word(status),
    }
}

fn title(step: &str, stage: Option<&str>) -> String {
    stage.map_or(step.to_owned(), |stage| format!("[{stage}] {step}")).replace('\n', " ")
}

fn steps(report: &Redacted<RunReport>, verbosity: Verbosity) -> String {
    let mut text = String::new();
    for (name, outcomes) in outcomes(report, verbosity) {
        let _ = writeln!(text, "{}", paint(BOLD, name));
        for Outcome { status, label, hosts, diff, notes } in outcomes {
            let _ = writeln!(text, "  {}: {hosts}", paint(style::of_step(status), label));
            text += &diff.map(|diff| coloured(diff, verbosity)).unwrap_or_default();
            text.extend(notes.iter().map(|one| note(one, "    ")));
        }
        text.push('\n');
    }
    text
}

fn coloured(diff: &str, verbosity: Verbosity) -> String {
    let shown = if verbosity.is_verbose() { usize::MAX } else { DIFF_LINES };
    let style = |line: &str| match line.as_bytes() {
        [b'-', b'-', b'-', b' ', b'/', ..] | [b'+', b'+', b'+', b' ', b'/', ..] => DIM,
        [b'-', ..] => BAD,
        [b'+', ..] => GOOD,
        [b'@', b'@', ..] => ASIDE,
        _ => PLAIN,
    };
    let mut text: String = diff.lines().take(shown).map(|line| format!("    {}\n", paint(style(line), line))).collect();
    if let hidden @ 1.. = diff.lines().count().saturating_sub(shown) {
        let _ = writeln!(text, "    {}", paint(NOTICE, format!("… {hidden} more lines; -v shows them")));
    }
    text
}

pub fn note(note: &Note, indent: &str) -> String {
    match note {
        Note::Info(text) => indented(text, indent),
        Note::Warning(text) => {
            indented(&format!("{} {}", paint(NOTICE, "warning:"), text.replace('\n', "\n  ")), indent)
        }
    }
}

pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{line}\n")).collect()
}

/// Hosts that ended the same way, each with its error.
pub fn host_errors<'e>(errors: impl IntoIterator<Item = (&'e str, HostStatus, &'e str)>) -> String {
    /// Kinds of error that are spelt out; with a fleet that is down, each host's differs only in its address.
    const SHOWN: usize = 3;
    let mut grouped: IndexMap<(String, &str), IndexMap<&str, Vec<&str>>> = IndexMap::new();
    let mut errors: Vec<_> = errors.into_iter().collect();
    errors.sort_by_key(|(_, status, _)| *status);
    for (name, status, error) in errors {
        let kind = (paint(style::of_host(status), word(status)), error.lines().next().unwrap_or_default());
        grouped.entry(kind).or_default().entry(error).or_default().push(name);
    }
    let mut text = String::new();
    for ((status, headline), variants) in grouped {
        for (error, hosts) in variants.iter().take(SHOWN) {
            let _ = writeln!(text, "{status}: {}\n{}", paint(BOLD, host_list(hosts)), indented(error, "  "));
        }
        let rest: Vec<&str> = variants.values().skip(SHOWN).flatten().copied().collect();
        if !rest.is_empty() {
            let _ = writeln!(
                text,
                "{status}: {}\n  {headline} (-o json has the details of each)\n",
                paint(BOLD, host_list(&rest))
            );
        }
    }
    text
}

pub fn problems(report: &Redacted<RunReport>) -> String {
    let mut unproved: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for host in &report.hosts {
        host.unproved.iter().for_each(|why| unproved.entry(why).or_default().push(&host.name));
    }
    let mut text =
        host_errors(report.hosts.iter().filter_map(|host| Some((&*host.name, host.status, host.error.as_deref()?))));
    for (why, hosts) in unproved {
        let why = indented(&format!("{why}\nhelp: `rkefix doctor` looks for what else is wrong"), "  ");
        let _ = writeln!(text, "{}: {}\n{why}", paint(NOTICE, "not proved"), paint(BOLD, host_list(&hosts)));
    }
    text
}

/// Such as "2 changed, 1 ok".
pub fn counts(report: &Redacted<RunReport>) -> String {
    let mut statuses: Vec<HostStatus> = report.hosts.iter().map(|host| host.status).collect();
    statuses.sort();
    statuses.dedup();
    let count = |&status: &HostStatus| {
        let label = if status == HostStatus::Changed && report.dry_run { "to change".into() } else { word(status) };
        paint(style::of_host(status), format!("{} {label}", report.count(status)))
    };
    let unproved = Some(report.hosts.iter().filter(|host| host.unproved.is_some()).count()).filter(|hosts| *hosts > 0);
    let unproved = unproved.map(|hosts| paint(NOTICE, format!("{hosts} not proved")));
    statuses.iter().map(count).chain(unproved).collect::<Vec<_>>().join(", ")
}

fn summary(report: &Redacted<RunReport>) -> String {
    let counts = counts(report);
    let ending = match (report.dry_run, has_changed(report)) {
        (true, _) => "Nothing has been changed.".to_owned(),
        (false, false) => "Nothing was changed.".to_owned(),
        (false, true) if report.is_journalled => format!("Run {}", report.run),
        (false, true) => "This run has no journal, and cannot be undone.".to_owned(),
    };
    let mut text = format!("{}: {counts}. {ending}\n", paint(BOLD, &report.playbook));
    let has_cause =
        report.hosts.iter().any(|host| !host.status.is_success() && host.status != HostStatus::NotAttempted);
    if report.count(HostStatus::NotAttempted) > 0 && !report.dry_run && (has_cause || has_changed(report)) {
        let unfinished = report.hosts.iter().filter(|host| !host.status.is_success());
        let names: Vec<&str> = unfinished.map(|host| &*host.name).collect();
        // A later stage may read what an earlier one registered on any host.
        let has_stages = report.hosts.iter().flat_map(|host| &host.steps).any(|step| step.stage.is_some());
        let limit =
            if has_stages { String::new() } else { format!(" with --limit {}", quote(&fold_names(&names).join(","))) };
        let first = if report.count(HostStatus::RolledBack) > 0 {
            "The same change would fail again, so correct it first. "
        } else if report.hosts.iter().any(|host| host.status.is_failure()) && !report.was_interrupted {
            "Remove the cause first. "
        } else {
            ""
        };
        let _ = writeln!(text, "{first}To resume, run it again{limit}");
    }
    text
}
