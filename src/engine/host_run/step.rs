//! One step on one host: plan it, predict or perform its operations, and see that it converged.

use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::Instant;

use super::batch::not_converged;
use super::{HostRun, Mode, Waiting};
use crate::base::scalar::Period;
use crate::cluster::live::Search;
use crate::engine::change::{Change, Origin};
use crate::engine::context::ShownOutput;
use crate::engine::once::Ending;
use crate::engine::policy;
use crate::event::{self, Note, StepStatus};
use crate::host::{Certainty, Disruption, Halt, Op, Problem, Verb, View};
use crate::inventory::HostId;
use crate::node::Node;
use crate::playbook::{CONTROL_PLANE, Instance, Readiness, Section, Task};
use crate::remote::HostError;
use crate::step::{Plan, Step, command_output};

const PAUSE: Duration = Duration::from_secs(1);

/// What a step has come to so far.
#[derive(Default)]
pub(super) struct StepResult {
    pub diffs: Vec<String>,
    pub notes: Vec<Note>,
    output: Map<String, Value>,
    /// The status depends on something that has not happened yet.
    unsure: bool,
    /// So does the output, though the status may not.
    output_unknown: bool,
    skipped: bool,
}

impl HostRun<'_> {
    /// Returns what `register` keeps, if that is known.
    pub(super) async fn instance(
        &mut self,
        task: &Task,
        instance: Instance,
        certainty: Certainty,
    ) -> Result<Option<Value>, HostError> {
        let fleet = self.run.fleet;
        if self.is_predicting() || !matches!(instance.readiness, Readiness::Skipped) && task.section != Section::Always
        {
            fleet.interrupt.check()?;
        }
        if !matches!(instance.readiness, Readiness::Skipped) {
            fleet.activity(self.id, &instance.name);
        }
        self.begin_step(task, &instance).await?;
        let (mut result, report) = (StepResult::default(), self.steps.len());
        let outcome = self.attempt(task, &instance, certainty, &mut result).await;
        let status = match (result.unsure, result.skipped, result.diffs.is_empty()) {
            (true, ..) => StepStatus::Maybe,
            (_, true, _) => StepStatus::Skipped,
            (_, _, true) => StepStatus::Ok,
            _ => StepStatus::Changed,
        };
        let hide = |problem| if task.sensitive { Problem { evidence: Vec::new(), ..problem } } else { problem };
        self.finish_step(&instance.name, status, &mut result, outcome.map_err(|error| error.map(hide)))?;
        self.end_step(report, instance);
        result.output.extend([
            ("changed".into(), (status == StepStatus::Changed).into()),
            ("skipped".into(), result.skipped.into()),
        ]);
        Ok((!result.unsure && !result.output_unknown).then_some(result.output.into()))
    }

    /// Reports the step with what it did, also if it then failed.
    pub(super) fn finish_step(
        &mut self,
        name: &str,
        status: StepStatus,
        result: &mut StepResult,
        outcome: Result<(), HostError>,
    ) -> Result<(), HostError> {
        if self.batch.has_failed {
            return outcome;
        }
        let reported = self.steps.len();
        let outcome = outcome.map_err(|error| self.report_failure(name, error));
        if outcome.is_ok() || (self.steps.len() == reported && !result.diffs.is_empty()) {
            self.report(name, status);
        }
        if let Some(step) = self.steps.get_mut(reported) {
            step.diff = Some(result.diffs.concat()).filter(|diff| !diff.is_empty()).map(Into::into);
            step.notes = std::mem::take(&mut result.notes);
        }
        self.announce_end(reported);
        outcome
    }

    async fn attempt(
        &mut self,
        task: &Task,
        instance: &Instance,
        certainty: Certainty,
        result: &mut StepResult,
    ) -> Result<(), HostError> {
        let target = self.target_of(instance).await?;
        let origin =
            Origin { step: &instance.name, host: target, timeout: instance.timeout, sensitive: task.sensitive };
        match &instance.readiness {
            Readiness::Skipped => result.skipped = true,
            Readiness::Ready(step) if certainty == Certainty::Certain => {
                return self.run_with_retries(task, &**step, &origin, instance.retries, result).await;
            }
            _ if !self.is_predicting() => {
                return Err(Problem::new("it uses a result that no earlier step registered").into());
            }
            Readiness::Ready(step) | Readiness::Conditional(step) if !task.kind.read_only => {
                result.unsure = true;
                let Ok(plan) = self.plan(&**step, &origin).await? else {
                    self.predict_anything(task, target);
                    return Ok(());
                };
                let redactor = &self.run.fleet.events.redactor;
                result.notes.extend(plan.ops.iter().map(|op| {
                    Note::Info(format!(
                        "if it runs: {}{}",
                        Change::new(&origin, op, redactor).summary(),
                        event::cautions(op)
                    ))
                }));
                self.predict(task, &**step, target, &plan.ops, Certainty::Maybe);
            }
            _ => {
                result.unsure = true;
                self.predict_anything(task, target);
            }
        }
        Ok(())
    }

    async fn target_of(&mut self, instance: &Instance) -> Result<HostId, HostError> {
        let target = match instance.delegate_to.as_deref() {
            None => return Ok(self.id),
            Some(CONTROL_PLANE) => self.control_plane().await?,
            Some(name) => self
                .run
                .fleet
                .inventory
                .find(name)
                .ok_or_else(|| Problem::new(format!("the inventory has no host `{name}`")))?,
        };
        let pending = self.predicted.is_pending() && self.is_predicting();
        let view = self.views.entry(target).or_default();
        if self.barrier.is_predicted && target != self.id {
            view.predict_anything();
        } else if pending {
            view.predict_change_elsewhere();
        }
        Ok(target)
    }

    /// This node if it is one; otherwise one of its cluster's, a healthy one if there is any. The same goes for a drain
    /// and for the steps under `always`, which must work also where this node is down.
    async fn control_plane(&mut self) -> Result<HostId, HostError> {
        let node = self.resolve(|this| Node::require(this.view())).await??;
        if node.control_plane && !matches!(self.section, Section::Drain | Section::Always) {
            return Ok(self.id);
        }
        let cluster = self.run.clusters.of(self.run.fleet, self.id, &node, Search::ForControlPlane).await?;
        Ok(cluster.control_plane(self.run.fleet).await.ok_or_else(|| {
            Problem::new("no control-plane node of this cluster answers over SSH").hint("add one to the inventory")
        })?)
    }

    /// Tries again for as long as the step's retry window or its `retries` last.
    async fn run_with_retries(
        &mut self,
        task: &Task,
        step: &dyn Step,
        origin: &Origin<'_>,
        mut retries: u32,
        result: &mut StepResult,
    ) -> Result<(), HostError> {
        let retry_window = step.retry_window().map(|usual| origin.timeout.unwrap_or(usual));
        let started = Instant::now();
        loop {
            let problem = match self.converge(task, step, origin, result).await {
                Err(HostError::Failed(problem)) if self.run.disrupted_by_command.borrow().is_none() => problem,
                outcome => return outcome,
            };
            let waits = retry_window.is_some_and(|retry_window| started.elapsed() + PAUSE < retry_window);
            if matches!(self.mode, Mode::Predict(Waiting::OneAttempt)) && task.section == Section::Verify {
                self.predicted.verify_pending = true;
                return Err(problem.into());
            }
            if matches!(self.mode, Mode::Predict(Waiting::OneAttempt)) && retry_window.is_some() {
                result.unsure = true;
                self.views.values_mut().for_each(View::predict_change_elsewhere);
                self.predicted.add_wait(self.position);
                return Ok(());
            }
            if !waits && retries == 0 {
                let waited = retry_window
                    .map(|retry_window| format!("gave up after {}: ", Period(retry_window)))
                    .unwrap_or_default();
                return Err(Problem { why: waited + &problem.why, ..problem }.into());
            }
            retries -= u32::from(!waits);
            let fleet = self.run.fleet;
            match retry_window.filter(|_| waits).map(|window| window.saturating_sub(started.elapsed())) {
                Some(left) => fleet.waiting(self.id, left, format!("`{}`: {}", origin.step, problem.why)),
                None => fleet.activity(self.id, format!("trying `{}` again: {}", origin.step, problem.why)),
            }
            // Most waits are short, so the first looks follow each other more closely.
            fleet.interrupt.sleep(if waits { (started.elapsed() / 4).clamp(PAUSE / 4, PAUSE) } else { PAUSE }).await?;
            self.views.values_mut().for_each(|view| view.forget());
        }
    }

    async fn converge(
        &mut self,
        task: &Task,
        step: &dyn Step,
        origin: &Origin<'_>,
        result: &mut StepResult,
    ) -> Result<(), HostError> {
        let shared = origin.host != self.id && !self.is_predicting() && !task.kind.read_only;
        let _borrowed = if shared { Some(self.run.fleet.borrow(origin.host).await) } else { None };
        self.views.entry(origin.host).and_modify(|view| {
            if shared {
                view.forget()
            }
        });
        let redactor = &self.run.fleet.events.redactor;
        let planned = self.plan(step, origin).await?;
        result.unsure = self.take_uncertainty();
        let plan = match planned {
            Err(Halt::Failed(problem)) if result.unsure => {
                result
                    .notes
                    .extend((!task.kind.read_only).then(|| Note::Info(format!("as things stand: {}", problem.why))));
                self.predict_anything(task, origin.host);
                return Ok(());
            }
            planned => planned?,
        };
        result.notes = if result.unsure && task.kind.read_only { Vec::new() } else { plan.notes };
        let proves = task.section == Section::Verify && !self.is_predicting();
        result.notes.extend(plan.proof.filter(|_| proves).map(Note::Info));
        let shows_output = self.run.options.shown == ShownOutput::Queries && !task.sensitive;
        result.notes.extend(plan.printed.filter(|_| shows_output).map(Note::Info));
        (result.output, result.skipped) = (plan.output, plan.skipped);
        self.predicted.identities.extend(plan.identity);
        if self.is_predicting() {
            result.diffs = plan.ops.iter().map(|op| Change::new(origin, op, redactor).diff(redactor)).collect();
            result.output_unknown = plan.ops.iter().any(|op| matches!(op, Op::Run(_)));
            self.predict(
                task,
                step,
                origin.host,
                &plan.ops,
                if result.unsure { Certainty::Maybe } else { Certainty::Certain },
            );
            return Ok(());
        }
        if plan.ops.is_empty() {
            return Ok(());
        }
        if task.once {
            let key = self.once_key().await?;
            // The preview gave the task to nobody, and another host has just begun it.
            if self.run.once.claim(key, self.id) != self.id {
                result.skipped = true;
                return match self.run.once.wait(key).await {
                    Ending::Succeeded => Ok(()),
                    Ending::Failed => Err(HostError::Refused(Problem::new("it failed on the host that performed it"))),
                };
            }
        }
        self.run.fleet.remember_node(self.id, self.view());
        self.perform(Some(task), origin, &plan.ops, result).await?;
        if plan.repeats {
            return self.send_batch().await;
        }
        let again = self.plan(step, origin).await??;
        result.output.extend(again.output);
        match again.ops.first() {
            Some(op) => Err(not_converged(&Change::new(origin, op, redactor)).into()),
            None => Ok(()),
        }
    }

    async fn plan(&mut self, step: &dyn Step, origin: &Origin<'_>) -> Result<Result<Plan, Halt>, HostError> {
        let mut plan = self.resolve(|this| policy::plan(step, &this.views[&origin.host])).await?;
        plan.iter_mut().for_each(|plan| policy::restrict_new_secrets(plan, origin, &self.run.fleet.events.redactor));
        Ok(plan)
    }

    fn predict(&mut self, task: &Task, step: &dyn Step, target: HostId, ops: &[Op], certainty: Certainty) {
        let node = Node::known(self.view()).flatten();
        for op in ops {
            for (id, view) in &mut self.views {
                if *id == target { view.predict(op, certainty) } else { view.predict_change_elsewhere() }
            }
            let restart = match (op, op.disruption(), &node) {
                (Op::Run(_), Some(Disruption::Node { .. }), Some(node)) => Some((Verb::Restart, node.unit.clone())),
                _ => op.as_pending(),
            };
            self.predicted.restarts.extend(restart.filter(|_| target == self.id).map(|it| (self.position, it)));
            self.predicted.add(self.position, task, target, op, certainty);
        }
        if certainty == Certainty::Maybe {
            if ops.is_empty() && step.may_disrupt() {
                self.predicted.guess_disruption(self.position, target);
            }
            self.predicted.unsure.insert(self.position);
        }
    }

    /// For a step of which not even the operations are known.
    fn predict_anything(&mut self, task: &Task, target: HostId) {
        if !task.kind.read_only {
            for (id, view) in &mut self.views {
                if *id == target { view.predict_anything() } else { view.predict_change_elsewhere() }
            }
            self.predicted.add_unknown(self.position, task, target);
            if task.may_disrupt() {
                self.predicted.guess_disruption(self.position, target);
            }
        }
    }

    async fn refuse_unscheduled(&self, target: HostId, disruption: &Disruption) -> Result<(), HostError> {
        let Mode::Perform(_, predicted) = &self.mode else { return Ok(()) };
        if predicted.foresees(target, disruption) || self.run.fleet.node(target).await?.is_none() {
            return Ok(());
        }
        let name = &self.run.fleet.host(target).name;
        let problem = Problem::new(format!("it would disrupt {name}, and the plan has no place for that in its order"));
        Err(HostError::Refused(
            problem.hint("run again; if `delegate_to` depends on an earlier change, name the host instead"),
        ))
    }

    pub(super) async fn perform(
        &mut self,
        task: Option<&Task>,
        origin: &Origin<'_>,
        ops: &[Op],
        result: &mut StepResult,
    ) -> Result<(), HostError> {
        let fleet = self.run.fleet;
        for op in ops {
            let is_held = self.make_room_for(origin, op).await?;
            // A step's files are changed as a whole, since half of them may be worse than none.
            if let (Some(disruption), Some(_)) = (op.disruption(), task) {
                fleet.interrupt.check()?;
                self.refuse_unscheduled(origin.host, disruption).await?;
                self.restart_timeout = origin.timeout;
            }
            // Other operations show live objects, which may move on without the change being another one.
            let is_exact = task.is_some_and(|task| matches!(op, Op::File(_)) || task.kind.name == "command");
            if let (Mode::Perform(_, predicted), Some(_)) = (&self.mode, &self.run.options.saved_plan)
                && is_exact
                && !predicted.allows(self.position, op)
            {
                return Err(HostError::Refused(Problem::new(
                    "this change has come to differ from the one in the saved plan",
                )));
            }
            let mut pending = task.map(|task| self.add_pending_for(task, op)).unwrap_or_default();
            if origin.host != self.id {
                self.run.journal.add_pending(self.id, &std::mem::take(&mut pending)).await?;
            }
            let Mode::Perform(executor, _) = &mut self.mode else { break };
            let change = Change::new(origin, op, &fleet.events.redactor);
            // A retry does not show the same diff a second time.
            let diff = change.diff(&fleet.events.redactor);
            if !result.diffs.contains(&diff) {
                result.diffs.push(diff);
            }
            if is_held {
                self.hold(origin, op, pending);
                continue;
            }
            let done = executor.execute(&change, &pending).await;
            for (id, view) in &mut self.views {
                if *id == origin.host { view.forget_effects_of(op) } else { view.forget() }
            }
            let done = done?;
            self.views.entry(origin.host).or_default().learn(done.observed);
            result.notes.extend(done.note);
            if let Some(Value::Object(fields)) = done.output.as_ref().map(command_output) {
                result.output.extend(fields);
            }
            if origin.host == self.id && !done.did_not_restart {
                let completed = self.pending().completed_by(op);
                self.remove_pending(completed).await?;
            }
        }
        if self.batch.is_open { Ok(()) } else { self.send_batch().await }
    }
}
