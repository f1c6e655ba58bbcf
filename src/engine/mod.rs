//! Runs a loaded playbook on a fleet: preview, approve, then for each stage schedule, roll out and verify, and report.

mod approval;
mod barrier;
mod change;
mod context;
pub mod exec;
mod executor;
mod host_run;
mod once;
mod plan;
mod policy;
mod predicted;
mod preview;
mod report;
mod revert;
mod rollout;
mod saved_plan;
mod schedule;
#[cfg(test)]
mod simulation;
pub mod undo;
mod verify;

use std::collections::HashMap;

use crate::event::{RunMode, RunReport};
use crate::host::Output;
use crate::inventory::HostId;
use crate::secret::Redacted;
use approval::Binding;
pub use approval::{Answer, Approver};
use barrier::Barrier;
pub use context::{Locking, Options, Request, ShownOutput};
use context::{Run, StageRun};
use plan::StagePlan;
pub use saved_plan::Approvals;

pub struct Outcome {
    pub report: Redacted<RunReport>,
    /// What `--save-plan` stores.
    pub approvals: Approvals,
    /// Empty unless [`ShownOutput::Commands`] asks for them. They are not redacted.
    pub outputs: HashMap<HostId, Output>,
}

pub async fn run(request: Request<'_>, approver: &impl Approver) -> Outcome {
    let run = Run::new(request);
    let mut plans = preview(&run).await;
    let approvals = saved_plan::compare(&run, &mut plans).await;
    if run.options.mode == RunMode::Apply
        && let Some(binding) = approval::ask(&run, &mut plans, approver).await
    {
        apply(&run, &mut plans, binding).await;
    }
    finish(run, &plans, approvals).await
}

/// For one stage that disrupts nothing and needs no approval. Each host starts as soon as it has logged in.
pub async fn run_without_preview(request: Request<'_>) -> Outcome {
    let run = Run::new(request);
    let mut plans = [StagePlan::all_at_once(&run)];
    apply(&run, &mut plans, Binding::Free).await;
    finish(run, &plans, Approvals::default()).await
}

async fn finish(run: Run<'_>, plans: &[StagePlan], approvals: Approvals) -> Outcome {
    run.fleet.close_all().await;
    Outcome { report: report::of_run(&run, plans, run.options.mode), approvals, outputs: run.outputs.take() }
}

/// Predicts and schedules every stage, each on top of the predictions for those before it. It changes nothing.
async fn preview(run: &Run<'_>) -> Vec<StagePlan> {
    let (mut plans, mut barrier) = (Vec::new(), Barrier::new(run));
    for stage in &run.playbook.stages {
        let plan = plans.push_mut(preview::plan_stage(StageRun { run, stage, barrier: &barrier }).await);
        barrier.pass_predicted(run, stage, plan).await;
    }
    // A cluster on which a later stage is sure to fail is left alone by the earlier ones too.
    barrier.withdraw_stopped(run, &mut plans);
    plans
}

/// Leaves in `plans` what became of each host.
async fn apply(run: &Run<'_>, plans: &mut [StagePlan], binding: Binding) {
    run.journal.expect_hosts(report::count_changing_hosts(plans));
    let mut barrier = Barrier::after_preview(run, plans);
    for (index, stage) in run.playbook.stages.iter().enumerate() {
        let Some((plan, later)) = plans[index..].split_first_mut() else { break };
        let current = StageRun { run, stage, barrier: &barrier };
        if barrier.follows_changes {
            *plan = preview::plan_again(current, plan, binding).await;
        }
        plan.expect_restarts_of(later);
        rollout::roll_out(current, plan, binding).await;
        verify::hosts_without_changes(current, plan).await;
        barrier.pass_performed(run, stage, plan).await;
    }
    run.clusters.release(run.fleet).await;
    report::end_journals(run, plans).await;
}
