//! Restarts and handlers that changes on one host still wait for, mirrored in its journal.

use crate::host::{Op, Owed};

#[derive(Default)]
pub struct Debts {
    open: Vec<Debt>,
    incurred: usize,
}

struct Debt {
    /// The file under `owed/`, which starts with the name of its run.
    file: String,
    owed: Owed,
    /// The task of this run that will see to it; None for a debt from an earlier run.
    task: Option<usize>,
    /// Owed for a change that no rollback takes back.
    lasting: bool,
}

impl Debts {
    pub fn inherit(earlier: impl IntoIterator<Item = (String, Owed)>) -> Self {
        Self {
            open: earlier.into_iter().map(|(file, owed)| Debt { file, owed, task: None, lasting: false }).collect(),
            incurred: 0,
        }
    }

    pub fn inherited(&self) -> impl Iterator<Item = &Owed> {
        self.open.iter().filter(|debt| debt.task.is_none()).map(|debt| &debt.owed)
    }

    /// The name and content of the file to write, unless the debt is already on record.
    pub fn incur(&mut self, prefix: &str, task: usize, owed: Owed, lasting: bool) -> Option<(String, String)> {
        if let Some(debt) = self.open.iter_mut().find(|debt| debt.task == Some(task) && debt.owed == owed) {
            debt.lasting |= lasting;
            return None;
        }
        self.incurred += 1;
        let (file, record) = (format!("{prefix}.{}", self.incurred), serde_json::to_string(&owed).ok()?);
        self.open.push(Debt { file: file.clone(), owed, task: Some(task), lasting });
        Some((file, record))
    }

    /// Each of these returns the files to remove.
    pub fn paid_by(&mut self, op: &Op) -> Vec<String> {
        self.close(|debt| op.pays(&debt.owed))
    }

    /// The task has had its turn, whether or not it found anything to do.
    pub fn settled_by(&mut self, task: usize, handler: Option<&(String, String)>) -> Vec<String> {
        self.close(|debt| debt.task == Some(task) || (handler.is_some() && debt.owed.handler.as_ref() == handler))
    }

    pub fn cancel_run(&mut self, run: &str) -> Vec<String> {
        self.close(|debt| debt.file.starts_with(run) && !debt.lasting)
    }

    /// For a debt that can no longer be paid, or need not be.
    pub fn forgive(&mut self, owed: &Owed) -> Vec<String> {
        self.close(|debt| debt.owed == *owed)
    }

    fn close(&mut self, is_paid: impl Fn(&Debt) -> bool) -> Vec<String> {
        self.open.extract_if(.., |debt| is_paid(debt)).map(|debt| debt.file).collect()
    }
}
