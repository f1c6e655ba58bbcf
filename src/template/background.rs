//! Shares with a second thread the rendering of templates of which the caller only needs to know that they work.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, channel, sync_channel};
use std::{io, thread};

use minijinja::{Template, Value};

use super::{Bounded, Names, Usage, compiled, invalid};
use crate::base::diagnostic::{Diagnostic, Span};

/// Waking a thread takes about as long as rendering one template.
const BATCH_TEMPLATES: usize = 16;
const QUEUED_BATCHES: usize = 2;
/// As much as the main thread has, so that the same templates fit.
const STACK_BYTES: usize = 8 << 20;

/// Templates with their variables.
type Batch = Vec<(Template<'static, 'static>, Value)>;

pub struct Background {
    sender: SyncSender<Batch>,
    /// Batches come back to be freed, because two threads that free into one heap wait for its lock.
    rendered: Receiver<Batch>,
    batch: RefCell<Batch>,
    has_failed: Cell<bool>,
}

fn all_render(batch: &Batch) -> bool {
    batch
        .iter()
        .all(|(template, context)| template.render_captured_to(context.clone(), Bounded::new(io::sink())).is_ok())
}

impl Background {
    /// None if a template has failed, or if no thread could be started. Only rendering without this says where and why.
    pub fn during<T>(work: impl FnOnce(&Self) -> T) -> Option<T> {
        let ((sender, receiver), (give_back, rendered)) = (sync_channel(QUEUED_BATCHES), channel());
        let render = move |batch| {
            let worked = all_render(&batch);
            drop(give_back.send(batch));
            worked
        };
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| receiver.into_iter().all(render)).ok()?;
        let background = Self { sender, rendered, batch: RefCell::default(), has_failed: Cell::new(false) };
        let result = work(&background);
        let worked_here = !background.has_failed.get() && all_render(&background.batch.borrow());
        drop(background);
        (thread.join().ok()? && worked_here).then_some(result)
    }

    /// Whether all values that the template reads are known. If so, it is rendered before [`Self::during`] returns.
    pub fn check(&self, text: &str, span: &Span, names: &dyn Names) -> Result<bool, Diagnostic> {
        let (template, reads) = &*compiled::template(text).map_err(|error| invalid(&error, span))?;
        let Some(context) = (Usage { text, span, names, reads }).context()? else { return Ok(false) };
        self.batch.borrow_mut().push((template.clone(), context));
        if self.batch.borrow().len() == BATCH_TEMPLATES {
            let batch = self.batch.replace(Vec::with_capacity(BATCH_TEMPLATES));
            self.has_failed.set(self.has_failed.get() || !self.pass_on(batch));
        }
        Ok(true)
    }

    /// This thread renders the batch if the other has enough to do. False once a template is known to have failed.
    fn pass_on(&self, batch: Batch) -> bool {
        self.rendered.try_iter().for_each(drop);
        match self.sender.try_send(batch) {
            Ok(()) => true,
            Err(TrySendError::Full(batch)) => all_render(&batch),
            Err(TrySendError::Disconnected(_)) => false,
        }
    }
}
