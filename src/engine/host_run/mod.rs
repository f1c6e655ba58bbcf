//! Runs one stage on one host. A dry run and an apply share it: only what happens to an operation differs.

mod always;
mod batch;
mod drain;
mod lookahead;
mod pending;
mod rollback;
mod step;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::barrier::{Barrier, HostState};
use super::context::{Run, ShownOutput, StageRun};
use super::executor::Executor;
use super::once::{self, Ending};
use super::plan::HostResult;
use super::predicted::PredictedChanges;
use crate::base::diagnostic::Diagnostic;
use crate::event::{HostReport, HostStatus, StepReport, StepStatus};
use crate::host::{Certainty, Halt, Problem, View};
use crate::inventory::HostId;
use crate::journal::PendingActions;
use crate::node::Node;
use crate::playbook::{Instance, Locals, Scope, Section, Stage, Task};
use crate::remote::{HostError, Lock};
use crate::template::{self, Lookup};

pub enum Mode<'m> {
    /// Lays operations over the view.
    Predict(Waiting),
    /// Performs them. The preview says which restarts a write leaves pending.
    Perform(Box<Executor<'m>>, &'m PredictedChanges),
}

/// What a prediction does with a step that waits for something.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    /// Another host's changes may be what it waits for.
    OneAttempt,
    UntilTimeout,
}

pub struct HostRun<'h> {
    run: &'h Run<'h>,
    stage: &'h Stage,
    barrier: &'h Barrier,
    id: HostId,
    mode: Mode<'h>,
    /// Of this host, and of those that its steps are delegated to.
    views: BTreeMap<HostId, View>,
    locals: Locals,
    /// Handlers by name.
    notified: HashMap<String, Certainty>,
    /// The index of the task at hand.
    position: usize,
    section: Section,
    /// None until the host's journal has been read.
    pending: Option<PendingActions>,
    /// The `timeout` of the last disruption, which a rollback's restart gets too.
    restart_timeout: Option<std::time::Duration>,
    steps: Vec<StepReport>,
    predicted: PredictedChanges,
    batch: batch::Batch,
}

impl<'h> HostRun<'h> {
    pub fn new(StageRun { run, stage, barrier }: StageRun<'h>, id: HostId, mode: Mode<'h>) -> Self {
        let HostState { locals, pending, view } = barrier.state_of(run, id);
        let views = BTreeMap::from([(id, view.unwrap_or_else(|| Node::view_knowing(run.fleet.known_node(id))))]);
        let (notified, restart_timeout, steps, predicted, batch) = Default::default();
        let (position, section) = (stage.tasks.start, Section::Steps);
        Self {
            run,
            stage,
            barrier,
            id,
            mode,
            views,
            locals,
            notified,
            position,
            section,
            pending,
            restart_timeout,
            steps,
            predicted,
            batch,
        }
    }

    pub async fn go(mut self) -> HostResult {
        let (takes_part, ended) = match self.takes_part().await {
            Ok(Some(certainty)) => (Some(certainty), self.tasks(certainty).await),
            Ok(None) => (None, self.skip_stage().await),
            Err(error) => (None, Err(error)),
        };
        self.section = Section::Steps;
        let unproved = match (&ended, &self.mode) {
            (Ok(()), Mode::Perform(executor, _)) => {
                executor.unproved().await.unwrap_or_else(|it| Some(it.problem().why))
            }
            _ => None,
        };
        let mut failure = match ended {
            Ok(()) => None,
            Err(error) => Some(self.handle_failure(error).await),
        };
        if let Some(certainty) = takes_part {
            failure = self.always(certainty, failure).await;
        }
        let did = |status| self.steps.iter().any(|step| step.status == status);
        let (status, error) = match failure {
            None if did(StepStatus::Changed) || self.predicted.is_pending() => (HostStatus::Changed, None),
            None if did(StepStatus::Ok) || did(StepStatus::Maybe) => (HostStatus::Ok, None),
            None => (HostStatus::Skipped, None),
            Some((status, error)) => (status, Some(error)),
        };
        self.close_journals(status, error.as_deref(), unproved.as_deref()).await;
        self.views.iter().for_each(|(id, view)| self.run.fleet.remember_node(*id, view));
        let (is_final, state) = (!self.is_predicting(), self.state_for_next_stage());
        let report =
            HostReport { name: self.run.fleet.host(self.id).name.clone(), status, error, unproved, steps: self.steps };
        HostResult { report, predicted: self.predicted, state, takes_part, is_final }
    }

    /// A host that is already known to be left out of a stage is not contacted.
    async fn takes_part(&mut self) -> Result<Option<Certainty>, HostError> {
        let (run, stage, barrier, id) = (self.run, self.stage, self.barrier, self.id);
        if stage.tasks.is_empty() && !barrier.took_part(id) {
            return Ok(None);
        }
        let includes = |scope: &Scope| match run.playbook.applies(scope)? {
            Some(true) => stage.includes(scope, |pattern| barrier.selects(&run.fleet.inventory, pattern, id)),
            _ => Ok(Some(false)),
        };
        let ask = |this: &Self| {
            let included = this.with_scope(&this.locals, includes);
            let is_left_out = run.playbook.has_stages() && matches!(included, Ok(Some(false)));
            ((!is_left_out).then(|| this.view().session()).transpose(), included)
        };
        let (session, included) = self.resolve(ask).await?;
        let (session, included) = (session?, included.map_err(Problem::from)?);
        let Some(session) = session.filter(|_| included != Some(false)) else { return Ok(None) };
        if let Some(other) = session.locked_by.as_ref().filter(|other| !other.starts_with(&run.fleet.run_id)) {
            self.predicted.locked_out = Some(run.fleet.locked_out(id, Lock::Host, other));
        }
        self.predicted.machine_id.clone_from(&session.machine_id);
        self.inherit_pending(&session);
        Ok(Some(if included.is_some() { Certainty::Certain } else { Certainty::Maybe }))
    }

    async fn tasks(&mut self, certainty: Certainty) -> Result<(), HostError> {
        self.drain_first(certainty).await?;
        let changed = self.changes(certainty).await;
        // The writes that are held back come before whatever failed, and so does their error.
        let changed = self.send_batch().await.and(changed);
        self.batch = batch::Batch::default();
        let drained = self.predict_drain(certainty).await;
        changed.and(drained)?;
        for (position, task) in self.tasks_in(&[Section::Verify]) {
            (self.position, self.section) = (position, Section::Verify);
            if self.is_predicting() && (self.predicted.is_pending() || self.barrier.is_predicted) {
                self.report_not_run(task, StepStatus::Maybe).await?;
                continue;
            }
            self.task(task, certainty).await?;
            self.end_task(task).await?;
        }
        Ok(())
    }

    async fn changes(&mut self, certainty: Certainty) -> Result<(), HostError> {
        for (position, task) in self.tasks_in(&[Section::Steps, Section::Handlers]) {
            self.position = position;
            self.task(task, certainty).await?;
            self.end_task(task).await?;
        }
        self.position = self.stage.tasks.end - self.tasks_in(&[Section::Verify, Section::Always]).len();
        // `exec` runs the operator's command and nothing else.
        if self.run.options.shown == ShownOutput::Commands { Ok(()) } else { self.finish_earlier_runs().await }
    }

    fn tasks_in(&self, sections: &[Section]) -> Vec<(usize, &'h Task)> {
        self.run.playbook.tasks_of(self.stage).filter(|(_, task)| sections.contains(&task.section)).collect()
    }

    /// Later stages see its results as those of skipped steps.
    async fn skip_stage(&mut self) -> Result<(), HostError> {
        for (position, task) in self.run.playbook.tasks_of(self.stage) {
            if let Some(name) = &task.register {
                self.locals.entry(name.clone()).or_insert_with(skipped_result);
            }
            let completed = self.pending.as_mut().map(|pending| pending.completed_by_task(position, None));
            self.remove_pending(completed.unwrap_or_default()).await?;
        }
        Ok(())
    }

    fn state_for_next_stage(&mut self) -> HostState {
        if self.stage.name.is_none() {
            return HostState::default();
        }
        for name in self.run.playbook.tasks_of(self.stage).filter_map(|(_, task)| task.register.clone()) {
            self.locals.entry(name).or_insert(Lookup::Unknown);
        }
        let view = if self.is_predicting() { self.views.remove(&self.id) } else { None };
        HostState { locals: std::mem::take(&mut self.locals), pending: self.pending.take(), view }
    }

    async fn task(&mut self, task: &Task, certainty: Certainty) -> Result<(), HostError> {
        let runs = match task.section {
            Section::Handlers => self.notified.get(task.label()).map(|notified| certainty.min(*notified)),
            _ => Some(certainty),
        };
        let first_step = self.steps.len();
        let mut results = Vec::new();
        if let (Some(certainty), true) = (runs, self.is_mine(task).await?) {
            let instances = self.resolve(|this| this.instances(task, &this.locals)).await?;
            for instance in instances.map_err(|error| self.report_failure(task.label(), Problem::from(error).into()))? {
                results.push(self.instance(task, instance, certainty).await?);
            }
        }
        if results.is_empty() {
            self.report_not_run(task, StepStatus::Skipped).await?;
        }
        let statuses: Vec<StepStatus> = self.steps[first_step..].iter().map(|step| step.status).collect();
        let changed = statuses.contains(&StepStatus::Changed);
        if changed || (statuses.contains(&StepStatus::Maybe) && !task.kind.read_only) {
            for handler in task.notify.iter().filter_map(|name| name.as_str()) {
                let notified = self.notified.entry(handler.to_owned()).or_insert(Certainty::Maybe);
                if changed {
                    *notified = Certainty::Certain;
                }
            }
        }
        if let Some(name) = &task.register {
            self.send_batch().await?;
            self.locals.insert(name.clone(), registered(task, &statuses, results));
        }
        Ok(())
    }

    async fn end_task(&mut self, task: &Task) -> Result<(), HostError> {
        if task.once && !self.is_predicting() {
            self.run.once.end(self.id, self.position..self.position + 1, Ending::Succeeded);
        }
        let (position, handler) = (self.position, self.as_handler(task));
        let completed = self.pending().completed_by_task(position, handler.as_ref());
        self.remove_pending(completed).await
    }

    /// False for a `once` task that another host of the cluster performs.
    async fn is_mine(&mut self, task: &Task) -> Result<bool, HostError> {
        if !task.once {
            return Ok(true);
        }
        // Until the task has an owner anywhere, there is no need to find the host's cluster.
        if self.run.once.assigned(self.position..self.position + 1).is_empty() {
            return self.detect_node().await.map(|()| true);
        }
        let key = self.once_key().await?;
        Ok(self.run.once.owner(key).is_none_or(|owner| owner == self.id))
    }

    async fn once_key(&mut self) -> Result<once::Key, HostError> {
        self.detect_node().await?;
        Ok((self.position, self.run.cluster_of(self.id).await?))
    }

    async fn detect_node(&mut self) -> Result<(), HostError> {
        self.resolve(|this| Node::detect(this.view())).await??;
        self.run.fleet.remember_node(self.id, self.view());
        Ok(())
    }

    /// Repeats `attempt` until it lacks no observation, fetching each time what later steps will need as well.
    async fn resolve<T>(&mut self, attempt: impl Fn(&Self) -> T) -> Result<T, HostError> {
        loop {
            self.take_uncertainty();
            let value = attempt(self);
            let wanted = self.take_wanted();
            if wanted.is_empty() {
                return Ok(value);
            }
            if wanted.values().flatten().any(|probe| self.batch.outdates(probe)) {
                self.send_batch().await?;
                continue;
            }
            for (id, mut probes) in self.with_lookahead(wanted) {
                probes.retain(|probe| !self.batch.outdates(probe));
                let answers = self.run.fleet.observe(id, &probes).await?;
                self.views.entry(id).or_default().learn(answers);
            }
        }
    }

    fn take_uncertainty(&self) -> bool {
        self.views.values().filter(|view| view.take_uncertainty()).count() > 0
    }

    fn instances(&self, task: &Task, locals: &Locals) -> Result<Vec<Instance>, Diagnostic> {
        self.with_scope(locals, |scope| task.instances(scope))
    }

    fn with_scope<T>(&self, locals: &Locals, work: impl FnOnce(&Scope) -> T) -> T {
        let node = || match Node::detect(self.view()) {
            Ok(node) => Ok(Some(template::to_value(&Node::facts(node.as_deref())))),
            Err(Halt::NeedsProbes) => Ok(None),
            Err(Halt::Failed(problem) | Halt::Refused(problem)) => Err(Diagnostic::new(problem.why)),
        };
        work(&Scope::new(self.run.variables(self.id), locals, &node))
    }

    fn view(&self) -> &View {
        &self.views[&self.id]
    }

    fn pending(&mut self) -> &mut PendingActions {
        self.pending.get_or_insert_default()
    }

    fn is_predicting(&self) -> bool {
        matches!(self.mode, Mode::Predict(_))
    }

    fn report(&mut self, name: &str, status: StepStatus) -> &mut StepReport {
        let (name, position, stage) = (name.to_owned(), self.position, self.stage.name.clone());
        let verifies = self.section == Section::Verify;
        self.steps.push_mut(StepReport { name, status, diff: None, notes: Vec::new(), position, stage, verifies })
    }

    async fn report_not_run(&mut self, task: &Task, status: StepStatus) -> Result<(), HostError> {
        let title = self.resolve(|this| this.with_scope(&this.locals, |scope| task.title(scope))).await?;
        self.report(&title, status);
        Ok(())
    }

    /// Reports the step as the one that stopped the host, and says so in the error.
    fn report_failure(&mut self, name: &str, error: HostError) -> HostError {
        let status = match error {
            HostError::Interrupted => return error,
            _ if self.batch.has_failed => return error,
            HostError::Unknown(_) => StepStatus::Unknown,
            _ => StepStatus::Failed,
        };
        self.report(name, status);
        error.map(|problem| Problem { why: format!("{name}: {}", problem.why), ..problem })
    }
}

fn skipped_result() -> Lookup {
    Lookup::Found(template::to_value(&json!({"changed": false, "skipped": true})))
}

/// What `register` keeps of a task, from the status and the output of each of its steps.
fn registered(task: &Task, statuses: &[StepStatus], outputs: Vec<Option<Value>>) -> Lookup {
    let skipped = statuses.iter().all(|status| *status == StepStatus::Skipped);
    let mut summary = json!({"changed": statuses.contains(&StepStatus::Changed), "skipped": skipped});
    match outputs.into_iter().collect::<Option<Vec<Value>>>() {
        None if statuses.contains(&StepStatus::Maybe) => Lookup::Unknown,
        // A command that is sure to run has no output yet.
        None => Lookup::Partial(template::to_value(&summary)),
        Some(outputs) if task.items.is_some() => {
            summary["results"] = outputs.into();
            Lookup::Found(template::to_value(&summary))
        }
        Some(mut outputs) => Lookup::Found(template::to_value(&outputs.pop().unwrap_or(summary))),
    }
}
