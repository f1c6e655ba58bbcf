//! The step `wait`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::scalar::{HostPath, Url};
use crate::host::{Command, Halt, Program, Request, Trust, View};
use crate::step::{Kind, Plan, Step, StepContext, command_output, exactly_one};

pub const KIND: Kind = Kind::reading::<Wait>("wait", "run");

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Waits until a command succeeds, a path exists or an address answers.
///
/// Give exactly one of `run`, `path` and `url`. It tries every second or sooner until `timeout`, by default 60s. With `run`,
/// `register` keeps `stdout`, `stderr` and `code`.
#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// A read-only command that must succeed. **It also runs in a dry run.**
    run: Option<Program>,
    /// A path that must exist.
    path: Option<HostPath>,
    /// An address that must give the host a 2xx status.
    url: Option<Url>,
    /// A file on the host with the CA to trust for `url`, in place of the host's own.
    ca_file: Option<HostPath>,
    #[serde(skip)]
    attempt: Duration,
}

impl Step for Wait {
    fn prepare(&mut self, context: &dyn StepContext) -> Result<(), Diagnostic> {
        self.attempt = context.timeout().unwrap_or(DEFAULT_TIMEOUT);
        exactly_one(&[("run", self.run.is_some()), ("path", self.path.is_some()), ("url", self.url.is_some())])
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        view.depend_on_pending_changes();
        if let Some(program) = &self.run
            && let Some(output) = view.query(&Command::new(program.clone(), self.attempt))?
        {
            return Ok(Plan::default().with_output(command_output(output.require(&[0])?)));
        }
        if let Some(path) = &self.path
            && !view.exists(path)?
        {
            return Err(Halt::fail(format!("{} does not exist", &**path)));
        }
        if let Some(url) = &self.url {
            let trust = self.ca_file.as_ref().map_or(Trust::System, |path| Trust::CaFile(path.to_string()));
            let response = view.http(&Request::get(&**url, trust))?;
            if !response.is_ok() {
                return Err(Halt::fail(format!("{}: {}", &**url, response.failure())));
            }
        }
        Ok(Plan::default())
    }

    fn retry_window(&self) -> Option<Duration> {
        Some(DEFAULT_TIMEOUT)
    }
}
