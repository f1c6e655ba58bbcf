//! Renders on a second thread those templates of which the caller only needs to know that they work.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use minijinja::{Template, Value};

use super::{Bounded, Names, Usage, compiled, invalid};
use crate::base::diagnostic::{Diagnostic, Span};

const QUEUED_TEMPLATES: usize = 32;
/// As much as the main thread has, for which the limits on a template's depth are set.
const STACK_BYTES: usize = 8 << 20;

pub struct Background(SyncSender<(Template<'static, 'static>, Value)>);

impl Background {
    /// None if a template has failed on the second thread, which cannot say where or why.
    pub fn during<T>(work: impl FnOnce(&Self) -> T) -> Option<T> {
        let (sender, receiver) = sync_channel::<(Template, Value)>(QUEUED_TEMPLATES);
        let render_all = move || {
            let mut queued = receiver.into_iter();
            queued.all(|(template, context)| template.render_captured_to(context, Bounded(Vec::new())).is_ok())
        };
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(render_all).ok()?;
        let result = work(&Self(sender));
        thread.join().ok()?.then_some(result)
    }

    /// Whether all values that the template reads are known. It is rendered here if the second thread has enough to do.
    pub fn check(&self, text: &str, span: &Span, names: &dyn Names) -> Result<bool, Diagnostic> {
        let (template, reads) = &*compiled::template(text).map_err(|error| invalid(&error, span))?;
        let usage = Usage { text, span, names, reads };
        let Some(context) = usage.context()? else { return Ok(false) };
        Ok(self.0.try_send((template.clone(), context.clone())).is_ok() || usage.render(template, context)?.is_some())
    }
}
