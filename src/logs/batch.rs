//! Hands records to a second thread, so that one core joins lines while another judges them. The search of a record
//! depends on no other record, so it falls to whichever thread is ahead.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::{io, mem, thread};

use super::{Level, Record};

const BATCH_BYTES: usize = 32 << 10;
const QUEUED_BATCHES: usize = 16;

/// A record with the lengths of its texts in their place.
struct Packed {
    lengths: [u32; 4],
    level: Level,
    is_event: bool,
    is_command: bool,
    is_formatted: bool,
}

#[derive(Default)]
struct Batch {
    text: String,
    records: Vec<Packed>,
}

impl Batch {
    fn push(&mut self, record: &Record) {
        let Record { time, host, program, message, level, is_event, is_command, is_formatted } = *record;
        let texts = [time, host, program, message];
        self.text.extend(texts);
        let lengths = texts.map(|text| text.len() as u32);
        self.records.push(Packed { lengths, level, is_event, is_command, is_formatted });
    }

    fn is_full(&self) -> bool {
        self.text.len() + self.records.len() * size_of::<Packed>() >= BATCH_BYTES
    }

    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut rest = &*self.text;
        self.records.iter().map(move |&Packed { lengths, level, is_event, is_command, is_formatted }| {
            let (time, after) = rest.split_at(lengths[0] as usize);
            let (host, after) = after.split_at(lengths[1] as usize);
            let (program, after) = after.split_at(lengths[2] as usize);
            let (message, after) = after.split_at(lengths[3] as usize);
            rest = after;
            Record { time, host, program, message, level, is_event, is_command, is_formatted }
        })
    }
}

/// Every record that `produce` passes on has reached `take`, in order and with the result of `search`, when this returns.
pub fn pipelined<T, Found: Send>(
    produce: impl FnOnce(&mut dyn FnMut(&Record)) -> T,
    mut search: impl FnMut(&Record) -> Found + Clone + Send,
    mut take: impl FnMut(&Record, Found) + Send,
) -> io::Result<T> {
    // Counting to half of the queue leaves the other thread enough to do while this one searches.
    let queued = &AtomicUsize::new(0);
    let mut search_there = search.clone();
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel::<(Batch, Vec<Found>)>(QUEUED_BATCHES);
        thread::Builder::new().spawn_scoped(scope, move || {
            for (batch, found) in receiver {
                queued.fetch_sub(1, Ordering::Relaxed);
                let mut found = found.into_iter();
                for record in batch.records() {
                    take(&record, found.next().unwrap_or_else(|| search_there(&record)));
                }
            }
        })?;
        let mut send = |batch: Batch| {
            let is_ahead = queued.fetch_add(1, Ordering::Relaxed) >= QUEUED_BATCHES / 2;
            let found = if is_ahead { batch.records().map(|record| search(&record)).collect() } else { Vec::new() };
            // Sending fails only if the other thread has panicked, and the scope passes that on.
            drop(sender.send((batch, found)));
        };
        let mut batch = Batch::default();
        let produced = produce(&mut |record| {
            batch.push(record);
            if batch.is_full() {
                let next = Batch {
                    text: String::with_capacity(BATCH_BYTES),
                    records: Vec::with_capacity(batch.records.len()),
                };
                send(mem::replace(&mut batch, next));
            }
        });
        send(batch);
        Ok(produced)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::{Joiner, Line};

    #[test]
    fn records_arrive_whole_and_in_order() {
        let produce = |mut take: &mut dyn FnMut(&Record)| {
            let mut joiner = Joiner::default();
            for n in 0..50_000 {
                let level = ["info", "error"][n % 2];
                let line = format!("Jan 02 03:04:05 cp-{n} k3s[7]: level={level} msg=größe-{n}");
                joiner.push(Line::new(&line), &mut take);
            }
            joiner.flush(&mut take);
        };
        let shown = |it: &Record| format!("{}|{}|{}|{:?}|{}", it.time, it.host, it.program, it.level, it.message);
        let (mut direct, mut handed_over) = (Vec::new(), Vec::new());
        produce(&mut |record| direct.push((shown(record), shown(record))));
        pipelined(produce, shown, |record, found| handed_over.push((shown(record), found))).unwrap();
        assert_eq!((direct.len(), handed_over), (50_000, direct));
    }
}
