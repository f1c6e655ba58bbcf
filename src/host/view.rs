//! What is known about a host: observations, with the predicted effects of a dry run laid over them.
//!
//! A question that cannot be answered yet is noted and gives [`Halt::NeedsProbes`]. Ask several before using `?` on any,
//! and they travel in one exchange.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use indexmap::IndexSet;
use jiff::Timestamp;

use super::{
    Blob, Clock, Command, FileChange, FileState, Halt, Observation, Op, Output, Probe, Request, Response, Session,
    Sign, Touches, Unit, Verb,
};
use crate::base::scalar::UnitName;

/// A path, its content, and what has been made of that.
type Parsed = (String, Rc<[u8]>, Rc<dyn Any>);
pub type Probes = IndexSet<Probe, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub struct View {
    observed: foldhash::HashMap<Probe, Observation>,
    pub(super) predicted_files: BTreeMap<String, FileState>,
    predicted_units: Vec<(UnitName, Verb)>,
    uncertainty: Uncertainty,
    wanted: RefCell<Probes>,
    is_uncertain: Cell<bool>,
    /// For a resolved path, the names with links in them by which it has been reached.
    pub(super) link_names: RefCell<HashMap<String, IndexSet<String>>>,
    /// What [`View::read_as`] has made of the contents of files.
    pub(super) parsed: RefCell<Vec<Parsed>>,
    /// Kept because it holds for a whole run, and finding it takes several exchanges.
    pub layout: RefCell<Option<Rc<dyn Layout>>>,
}

/// What runs on the host and where it keeps its files, as a higher layer has worked it out.
pub trait Layout: Any {
    /// What a restart may rewrite.
    fn paths_written_at_start(&self) -> Vec<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It depends on something that has not happened yet.
    Maybe,
    Certain,
}

/// What cannot be known until the predicted changes have been made.
#[derive(Clone, Default)]
struct Uncertainty {
    /// Some change is pending, so a user's query may answer differently after it.
    queries: bool,
    /// A service or a program is pending, so ports and tools may answer differently too.
    programs: bool,
    everything: bool,
    paths: Vec<String>,
    units: Vec<UnitName>,
}

macro_rules! observe {
    ($view:expr, $probe:expr, $variant:ident) => {
        match $view.observation($probe)? {
            Observation::$variant(value) => Ok(value.clone()),
            _ => Err(Halt::fail("the host's reply does not fit the question")),
        }
    };
}
pub(super) use observe;

impl View {
    pub(super) fn observation(&self, probe: Probe) -> Result<&Observation, Halt> {
        match self.observed.get(&probe) {
            Some(Observation::Failed(why)) => Err(Halt::fail(why)),
            Some(observation) => Ok(observation),
            None => {
                self.wanted.borrow_mut().insert(probe);
                Err(Halt::NeedsProbes)
            }
        }
    }

    /// Asks for something that will be needed once an earlier answer is in.
    pub fn expect(&self, probe: Probe) {
        let _ = self.observation(probe);
    }

    /// Whether all that the host has said of a path is that it is a folder. After a no, [`Self::lstat`] says what it is.
    pub(super) fn is_only_folder(&self, resolved: &str) -> Result<bool, Halt> {
        let is_predicted =
            [resolved, super::split(resolved).0].iter().any(|path| self.predicted_files.contains_key(*path));
        if is_predicted || self.observed.contains_key(&Probe::Stat(resolved.to_owned())) {
            return Ok(false);
        }
        self.consult_path(resolved);
        self.observation(Probe::Folder(resolved.to_owned())).map(|_| true)
    }

    /// Of what `guess` asks for, keeps only the files. A guess must start no program.
    pub fn ask_ahead(&self, guess: impl FnOnce()) {
        let mut wanted = self.wanted.take();
        self.as_certain(guess);
        let is_file =
            |probe: &Probe| matches!(probe, Probe::Stat(_) | Probe::Folder(_) | Probe::Read(_) | Probe::List(_));
        wanted.extend(self.wanted.take().into_iter().filter(is_file));
        self.wanted.replace(wanted);
    }

    pub fn session(&self) -> Result<Rc<Session>, Halt> {
        observe!(self, Probe::Session, Session)
    }

    pub fn clock(&self) -> Result<Clock, Halt> {
        observe!(self, Probe::Clock, Clock)
    }

    /// The time by the host's clock.
    pub fn now(&self) -> Result<Timestamp, Halt> {
        Timestamp::now().checked_add(self.clock()?.skew).map_err(|_| Halt::fail("the host's clock is out of range"))
    }

    pub fn unit(&self, name: &UnitName) -> Result<Unit, Halt> {
        self.unit_by(name, Probe::Unit(name.clone()))
    }

    /// One that is between two starts of a crash loop shows no sign of running.
    pub fn unit_if(&self, sign: Sign, name: &UnitName) -> Result<Unit, Halt> {
        let plain = Probe::Unit(name.clone());
        self.unit_by(name, if self.observed.contains_key(&plain) { plain } else { Probe::UnitIf(sign, name.clone()) })
    }

    /// Whether it is loaded and active, at less cost than [`Self::unit`]. After a no, only that can say what it is.
    pub fn is_plainly_active(&self, name: &UnitName) -> Result<bool, Halt> {
        let is_predicted = self.predicted_units.iter().any(|(predicted, _)| predicted == name);
        if is_predicted || self.observed.contains_key(&Probe::Unit(name.clone())) {
            return Ok(false);
        }
        self.uncertain_if(self.uncertainty.everything || self.uncertainty.units.contains(name));
        observe!(self, Probe::Active(name.clone()), Active)
    }

    fn unit_by(&self, name: &UnitName, probe: Probe) -> Result<Unit, Halt> {
        let observed: Result<Rc<Unit>, Halt> = observe!(self, probe, Unit);
        let mut unit = Unit::clone(&*observed?);
        self.uncertain_if(self.uncertainty.everything || self.uncertainty.units.contains(name));
        let defines_it = |(path, state): (&String, &FileState)| {
            *state != FileState::Absent && path.contains("/systemd/") && super::split(path).1 == name.as_str()
        };
        if !unit.exists() && self.predicted_files.iter().any(defines_it) {
            (unit.load_state, unit.file_state) = ("loaded".into(), "disabled".into());
        }
        for (_, verb) in self.predicted_units.iter().filter(|(predicted, _)| predicted == name) {
            match verb {
                Verb::Start | Verb::Restart => unit.active_state = "active".into(),
                Verb::Stop => unit.active_state = "inactive".into(),
                Verb::Enable => unit.file_state = "enabled".into(),
                Verb::Disable => unit.file_state = "disabled".into(),
                Verb::Reload => {}
            }
        }
        Ok(unit)
    }

    /// Runs a user's read-only command. None if a pending change could alter its answer.
    pub fn query(&self, command: &Command) -> Result<Option<Rc<Output>>, Halt> {
        if self.uncertain_if(self.uncertainty.queries) {
            return Ok(None);
        }
        self.uncertain_if(self.uncertainty.programs);
        observe!(self, Probe::Query(Rc::new(command.clone())), Output).map(Some)
    }

    /// Runs a read-only tool whose answer does not depend on the files that a playbook writes.
    pub fn inspect(&self, command: &Command) -> Result<Rc<Output>, Halt> {
        self.uncertain_if(self.uncertainty.programs);
        observe!(self, Probe::Run(Rc::new(command.clone())), Output)
    }

    pub fn http(&self, request: &Request) -> Result<Rc<Response>, Halt> {
        self.uncertain_if(self.uncertainty.programs);
        observe!(self, Probe::Http(Rc::new(request.clone())), Response)
    }

    /// Marks the current answer as depending on every change that is pending.
    pub fn depend_on_pending_changes(&self) {
        self.uncertain_if(self.uncertainty.queries);
    }

    /// Whether a service or a program is pending, after which the host's processes may be others.
    pub fn awaits_programs(&self) -> bool {
        self.uncertainty.programs
    }

    fn uncertain_if(&self, uncertain: bool) -> bool {
        self.is_uncertain.set(self.is_uncertain.get() || uncertain);
        uncertain
    }

    /// Marks the current answer as depending on whatever touches `path`.
    pub fn consult_path(&self, path: &str) {
        self.uncertain_if(self.uncertainty.everything || self.uncertainty.paths.iter().any(|top| is_within(path, top)));
    }

    /// For facts that no pending change alters, however they were read.
    pub fn as_certain<T>(&self, read: impl FnOnce() -> T) -> T {
        let before = self.is_uncertain.get();
        let value = read();
        self.is_uncertain.set(before);
        value
    }

    /// Whether an answer since the last call depended on something that has not happened yet.
    pub fn take_uncertainty(&self) -> bool {
        self.is_uncertain.take()
    }

    pub fn take_wanted(&self) -> Probes {
        self.wanted.take()
    }

    pub fn learn(&mut self, answers: impl IntoIterator<Item = (Probe, Observation)>) {
        for (probe, answer) in answers {
            if let (Probe::UnitIf(_, name), Observation::Unit(unit)) = (&probe, &answer)
                && unit.exists()
                && unit.load_state != Unit::STUB
            {
                self.observed.insert(Probe::Unit(name.clone()), answer.clone());
            }
            match probe {
                Probe::Folder(path) if !matches!(answer, Observation::Folder) => {
                    self.observed.insert(Probe::Stat(path), answer)
                }
                probe => self.observed.insert(probe, answer),
            };
        }
    }

    /// Lays the effect of an operation over the observations. An uncertain one only makes its target unknown.
    pub fn predict(&mut self, op: &Op, certainty: Certainty) {
        let certain = certainty == Certainty::Certain;
        self.uncertainty.queries = true;
        self.uncertainty.programs |= match op {
            Op::File(_) | Op::Backup(_) | Op::Fetch(_) => false,
            Op::Service(_) => true,
            Op::Run(action) => !action.no_side_effects,
        };
        match op {
            Op::File(change) => {
                self.uncertainty.paths.extend((!certain).then(|| change.path.clone()));
                self.predicted_files.insert(change.path.clone(), change.after.clone());
            }
            Op::Service(change) => {
                self.uncertainty.units.extend((!certain).then(|| change.unit.clone()));
                self.predicted_units.push((change.unit.clone(), change.verb));
            }
            Op::Run(action) => match &action.touches {
                Touches::Anything => self.uncertainty.everything = true,
                Touches::Paths(paths) => self.uncertainty.paths.extend(paths.iter().cloned()),
            },
            Op::Backup(_) | Op::Fetch(_) => {}
        }
        if let (Some(_), Some(layout)) = (op.disruption(), &*self.layout.borrow()) {
            self.uncertainty.paths.extend(layout.paths_written_at_start());
        }
    }

    /// A change is pending on another host.
    pub fn predict_change_elsewhere(&mut self) {
        self.uncertainty.queries = true;
    }

    /// The same for a change that will have taken effect before this host goes on, so that ports and tools see it too.
    pub fn predict_effect_of_others(&mut self) {
        (self.uncertainty.queries, self.uncertainty.programs) = (true, true);
    }

    /// A change is pending here, and nothing is known of it.
    pub fn predict_anything(&mut self) {
        self.predict_effect_of_others();
        self.uncertainty.everything = true;
    }

    /// Drops the observations that a performed operation may have outdated.
    pub fn forget_effects_of(&mut self, op: &Op) {
        let Op::File(change) = op else {
            if matches!(op, Op::Run(action) if action.touches == Touches::Anything) {
                self.layout.take();
            }
            return self.forget();
        };
        self.observed.retain(|probe, _| !change.outdates(probe));
    }

    /// Answers from now on as if a write that is still to be sent had been made.
    pub fn assume(&mut self, change: &FileChange) {
        self.observed.retain(|probe, _| !change.outdates(probe));
        let path = || change.path.clone();
        self.learn([(Probe::Stat(path()), Observation::Entry(change.after.entry()))]);
        if let Some(content) = change.after.content() {
            self.learn([(Probe::Digest(path()), Observation::Digest(content.sha256.clone()))]);
            self.learn(content.bytes().map(|bytes| (Probe::Read(path()), Observation::Bytes(bytes.clone()))));
        }
    }

    /// Whether the answers to [`FileChange::probes`] show the state that the change was to leave.
    pub fn confirms(&self, change: &FileChange) -> bool {
        change.probes().into_iter().all(|probe| match self.observed.get(&probe) {
            Some(Observation::Entry(entry)) => *entry == change.after.entry(),
            Some(Observation::Bytes(bytes)) => change.after.content().and_then(Blob::bytes) == Some(bytes),
            _ => false,
        })
    }

    /// Drops every observation that time can outdate.
    pub fn forget(&mut self) {
        self.observed.retain(|probe, _| matches!(probe, Probe::Session | Probe::Clock));
        self.parsed.take();
    }
}

pub fn is_within(path: &str, top: &str) -> bool {
    path.strip_prefix(top.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Action, Inverse, Proof};

    #[test]
    fn a_tools_answer_is_uncertain_after_an_action_even_if_that_can_be_undone() {
        let mut view = View::default();
        let action = Action { inverse: Some(Inverse::of(&Proof {})), ..Action::new("set", Command::argv(["set"])) };
        view.predict(&Op::Run(action), Certainty::Certain);
        let _ = view.inspect(&Command::argv(["get"]));
        assert!(view.take_uncertainty());
    }
}
