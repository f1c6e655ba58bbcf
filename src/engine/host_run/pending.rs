//! Records the restarts and handlers that a write needs before making it, and performs those that earlier runs left.

use serde_json::json;

use super::{HostRun, Mode};
use crate::base::diagnostic::Span;
use crate::base::scalar::UnitName;
use crate::document::Element;
use crate::event::{Note, StepStatus};
use crate::host::{Certainty, Op, PendingAction, Session, Verb};
use crate::journal::{PendingActions, PendingFile, Permanence};
use crate::node::service::runs_kubernetes;
use crate::playbook::{Section, Task};
use crate::remote::HostError;
use crate::step;

impl HostRun<'_> {
    pub(super) fn inherit_pending(&mut self, session: &Session) {
        let run = self.run;
        // Ignores the pending actions of this run, of any run in progress, and of the run that is being undone.
        let is_ignored = |file: &String| {
            file.starts_with(&run.fleet.run_id) || self.predicted.locked_out.is_some() || self.is_undone(file)
        };
        let inherited = PendingActions::inherit(session.pending.iter().filter(|(file, _)| !is_ignored(file)).cloned());
        let handlers = self.pending.get_or_insert(inherited).inherited().filter_map(|action| action.handler.as_ref());
        let own = handlers.filter(|(playbook, _)| *playbook == run.playbook.name);
        self.notified.extend(own.map(|(_, name)| (name.clone(), Certainty::Certain)));
    }

    fn is_undone(&self, file: &str) -> bool {
        self.run.options.undoes.as_ref().is_some_and(|undone| file.starts_with(undone))
    }

    pub(super) fn as_handler(&self, task: &Task) -> Option<(String, String)> {
        (task.section == Section::Handlers).then(|| (self.run.playbook.name.clone(), task.label().to_owned()))
    }

    /// The handlers that `task` notifies and, for a write, the restarts that later steps were predicted to make.
    pub(super) fn add_pending_for(&mut self, task: &Task, op: &Op) -> Vec<PendingFile> {
        let Mode::Perform(_, predicted) = &self.mode else { return Vec::new() };
        let (playbook, mut due) = (self.run.playbook, Vec::new());
        for (position, later) in playbook.tasks.iter().enumerate().skip(self.position) {
            let services = predicted.restarts.iter().filter(|(at, _)| *at == position).map(|(_, it)| Some(it.clone()));
            let handler = self.as_handler(later).filter(|_| position > self.position);
            let mut services: Vec<_> = services.collect();
            match &handler {
                Some((_, name)) if !task.notify.iter().any(|notified| notified.as_str() == Some(name)) => continue,
                Some(_) if services.is_empty() => services.push(None),
                None if !matches!(op, Op::File(_)) => continue,
                _ => {}
            }
            for service in services {
                let stage = playbook.stage_of(position).map(|stage| (playbook.name.clone(), stage.to_owned()));
                due.push((position, PendingAction { service, handler: handler.clone(), stage }));
            }
        }
        self.add_pending(due, if op.can_be_undone() { Permanence::Reversible } else { Permanence::Permanent })
    }

    /// Each action comes with the position of the task that will perform it.
    pub(super) fn add_pending(&mut self, due: Vec<(usize, PendingAction)>, permanence: Permanence) -> Vec<PendingFile> {
        let prefix = format!("{}.{}", self.run.fleet.run_id, self.id);
        due.into_iter()
            .filter_map(|(position, action)| self.pending().add(&prefix, position, action, permanence))
            .collect()
    }

    pub(super) async fn remove_pending(&mut self, files: Vec<String>) -> Result<(), HostError> {
        if self.is_predicting() {
            self.predicted.has_journal_work |= !files.is_empty();
            return Ok(());
        }
        if !files.is_empty() {
            self.send_batch().await?;
        }
        self.run.journal.remove_pending(self.id, files).await
    }

    /// Performs what earlier runs left pending and this one's steps have not done. A named stage takes only what was
    /// left for it, and the last stage takes the rest.
    pub(super) async fn finish_earlier_runs(&mut self) -> Result<(), HostError> {
        let session = self.resolve(|this| this.view().session()).await??;
        let undone = session.pending.iter().map(|(file, _)| file.clone()).filter(|file| self.is_undone(file)).collect();
        self.remove_pending(undone).await?;
        let stage = self.stage.name.clone().map(|stage| (self.run.playbook.name.clone(), stage));
        let is_due = |action: &&PendingAction| stage.is_none() || action.stage == stage;
        let mut open: Vec<PendingAction> = self.pending().inherited().filter(is_due).cloned().collect();
        while let Some(action) = open.pop() {
            if !self.pending().inherited().any(|still| *still == action) {
                continue;
            }
            match self.finish(&action).await? {
                Some(warning) => self.report("Unfinished work", StepStatus::Skipped).notes.push(Note::Warning(warning)),
                None => {
                    let discarded = self.pending().discard(&action);
                    self.remove_pending(discarded).await?;
                }
            }
        }
        Ok(())
    }

    /// Returns why the action stays pending, if it does.
    async fn finish(&mut self, action: &PendingAction) -> Result<Option<String>, HostError> {
        let Some((verb, unit)) = &action.service else {
            let of_other = action.handler.as_ref().filter(|(playbook, _)| *playbook != self.run.playbook.name);
            return Ok(of_other.map(|(playbook, handler)| {
                format!("an earlier run of {playbook} did not get to its handler `{handler}`; run that playbook again")
            }));
        };
        let state = self.resolve(|this| this.view().as_certain(|| this.view().unit(unit))).await??;
        if !state.is_stopped() {
            return self.restart(*verb, unit).await.map(|()| None);
        }
        // Another stopped unit has nothing running on the old files. RKE2's pods do run on, but someone may have
        // stopped it on purpose, as for a restore.
        Ok(runs_kubernetes(&state)
            .then(|| format!("an earlier run left a restart of {unit} pending; it is stopped, and is left so")))
    }

    async fn restart(&mut self, verb: Verb, unit: &UnitName) -> Result<(), HostError> {
        let arguments = json!({"name": unit, "state": if verb == Verb::Reload { "reloaded" } else { "restarted" }});
        let name = format!("Finish an earlier run: {verb} {unit}");
        let task = Task::built_in(&name, &step::SERVICE, Element::from_json(&arguments, &Span::default()));
        self.task(&task, Certainty::Certain).await
    }
}
