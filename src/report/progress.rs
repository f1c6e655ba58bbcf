//! Progress on stderr: one live bar on a terminal, plain lines elsewhere.

use std::cell::{Cell, RefCell};
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};

use crate::base::text::{counted, word};
use crate::event::{Event, HostStatus, Phase, Sink};
use crate::secret::Redacted;

/// Hosts whose activity shows under the bar.
const ACTIVE_SHOWN: usize = 5;
const ACTIVITY_CHARS: usize = 140;
/// Without a terminal: how often a long phase prints a line, and how many hosts may each have one.
const LINE_INTERVAL: Duration = Duration::from_secs(15);
const HOSTS_LISTED: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Display {
    Bar,
    Lines,
}

impl Display {
    pub fn of_stderr() -> Self {
        let is_live = std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        if is_live { Self::Bar } else { Self::Lines }
    }
}

pub struct Progress {
    display: Display,
    phase: RefCell<Option<Current>>,
    last_line: Cell<Instant>,
    /// Whether each host of a small run gets a line when it ends.
    pub lists_hosts: Cell<bool>,
}

struct Current {
    title: String,
    done: usize,
    total: usize,
    active: IndexMap<String, String>,
    bar: Option<ProgressBar>,
}

impl Sink for Progress {
    fn emit(&self, event: &Redacted<Event>) {
        match &**event {
            Event::PhaseStarted { run, phase, stage, hosts } => {
                let title = word(phase) + &stage.as_ref().map(|stage| format!(" stage {stage}")).unwrap_or_default();
                let run = if *phase == Phase::Applying { format!(", run {run}") } else { String::new() };
                self.begin(title.replace('\n', " "), *hosts, &run);
            }
            Event::PhaseEnded => self.end(),
            Event::Activity { host, text } if self.display == Display::Bar => {
                self.update(|phase| drop(phase.active.insert(host.clone(), text.clone())));
            }
            Event::Activity { host, text } if self.is_line_due() => self.host_line(host, text),
            Event::Notice { host, text } => self.host_line(host, text),
            Event::HostRead { host } => self.host_done(host),
            Event::HostEnded { host, status, .. } => {
                let is_listed = self.phase.borrow().as_ref().is_some_and(|phase| phase.total <= HOSTS_LISTED);
                if self.lists_hosts.get() && is_listed && *status != HostStatus::NotAttempted {
                    self.host_line(host, &word(status));
                }
                self.host_done(host);
            }
            Event::Activity { .. } | Event::ChangeStarted { .. } | Event::StepEnded { .. } => {}
        }
    }
}

impl Progress {
    pub fn new(display: Display) -> Self {
        Self { display, phase: RefCell::default(), last_line: Cell::new(Instant::now()), lists_hosts: true.into() }
    }

    fn begin(&self, title: String, total: usize, detail: &str) {
        let bar = (self.display == Display::Bar).then(|| {
            let style = ProgressStyle::with_template("{prefix} [{wide_bar}] {pos}/{len} {elapsed}{msg}")
                .expect("the template is a constant");
            let bar = ProgressBar::new(total as u64).with_prefix(title.clone()).with_style(style.progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        if bar.is_none() {
            self.line(&format!("{title}: {}{detail}", counted(total, "host")));
        }
        self.phase.replace(Some(Current { title, done: 0, total, active: IndexMap::new(), bar }));
    }

    pub fn end(&self) {
        if let Some(bar) = self.phase.take().and_then(|phase| phase.bar) {
            bar.finish_and_clear();
        }
    }

    fn is_line_due(&self) -> bool {
        self.display == Display::Lines && self.last_line.get().elapsed() >= LINE_INTERVAL
    }

    fn host_line(&self, host: &str, text: &str) {
        self.line(&format!("{host}: {}", text.lines().next().unwrap_or_default()));
    }

    fn host_done(&self, host: &str) {
        let mut counts = String::new();
        self.update(|phase| {
            phase.done += 1;
            phase.active.shift_remove(host);
            counts = format!("{}: {} of {} done", phase.title, phase.done, phase.total);
        });
        if self.is_line_due() {
            self.line(&counts);
        }
    }

    /// Takes the bar off the screen while `work` has it.
    pub fn suspend<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.phase.borrow().as_ref().and_then(|phase| phase.bar.as_ref()) {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }

    pub fn line(&self, text: &str) {
        self.last_line.set(Instant::now());
        match self.phase.borrow().as_ref().and_then(|phase| phase.bar.as_ref()) {
            Some(bar) => bar.println(text),
            None => drop(writeln!(std::io::stderr(), "{text}")),
        }
    }

    fn update(&self, change: impl FnOnce(&mut Current)) {
        let mut phase = self.phase.borrow_mut();
        let Some(phase) = phase.as_mut() else { return };
        change(phase);
        if let Some(bar) = &phase.bar {
            let line = |(host, doing): (&String, &String)| {
                let doing = doing.lines().next().unwrap_or_default();
                let cut = if doing.chars().count() > ACTIVITY_CHARS { "..." } else { "" };
                format!("\n  {host}: {doing:.ACTIVITY_CHARS$}{cut}")
            };
            bar.set_message(phase.active.iter().take(ACTIVE_SHOWN).map(line).collect::<String>());
            bar.set_position(phase.done as u64);
        }
    }
}
