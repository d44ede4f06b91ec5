//! The scheduler's book-keeping: which batch may be read next, and which is due to be written.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::{Assignment, Failure, Job};
use crate::runtime::{Error, ErrorKind, Result};

/// Reading pauses while the batches in flight need this much memory.
pub(super) const MAX_BYTES_IN_FLIGHT: usize = 96 << 20;
const MAX_IDLE_BYTES: usize = 32 << 20;
/// Batches in flight for each thread, of sections that are being written.
const BATCHES_PER_THREAD: u64 = 3;
/// Batches for each thread that may be read ahead from later sections, and the most in all. Each
/// may keep a file open.
const READ_AHEAD_PER_THREAD: u64 = 12;
const MAX_READ_AHEAD: u64 = 128;

/// A section of an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub output: usize,
    pub section: usize,
}

pub(super) struct Slot<B> {
    pub batch: B,
    pub bytes: usize,
    /// The thread that used it last, and so may have it in cache.
    thread: Option<usize>,
}

/// The writer is `None` if the output has yet to be opened.
type WriteTask<J> = (Option<<J as Job>::Writer>, Due<<J as Job>::Batch>);

pub(super) struct ReadTask<J: Job> {
    pub place: Place,
    /// The output has no section at all, but must still be written.
    pub is_empty: bool,
    /// `None` if the section has yet to be opened.
    pub reader: Option<J::Reader>,
    pub slot: Slot<J::Batch>,
}

pub(super) enum Due<B> {
    Batch(Slot<B>, Result<()>),
    Close,
}

enum ReaderState<R> {
    Idle(R),
    InUse,
    Ended,
}

struct Section<J: Job> {
    number: usize,
    reader: ReaderState<J::Reader>,
    batches_read: u64,
    batches_written: u64,
    ready: BTreeMap<u64, (Slot<J::Batch>, Result<()>)>,
}

impl<J: Job> Section<J> {
    fn in_flight(&self) -> u64 {
        self.batches_read - self.batches_written
            + u64::from(matches!(self.reader, ReaderState::InUse))
    }
}

struct Output<J: Job> {
    /// `None` until the first write, and during each.
    writer: Option<J::Writer>,
    is_writing: bool,
    /// The first is the one being written.
    open: VecDeque<Section<J>>,
    unopened: Range<usize>,
}

impl<J: Job> Output<J> {
    fn in_flight(&self) -> u64 {
        self.open.iter().map(Section::in_flight).sum()
    }
}

pub(super) struct Queue<J: Job> {
    waiting: VecDeque<Assignment>,
    outputs: BTreeMap<usize, Output<J>>,
    threads: u64,
    idle: Vec<Slot<J::Batch>>,
    bytes_in_flight: usize,
    /// Whether a turn has been spawned and has not yet begun. One is enough: it calls the next.
    has_pending_turn: bool,
    failure: Option<Failure>,
}

impl<J: Job> Queue<J> {
    pub fn new(assignments: Vec<Assignment>, threads: usize) -> Self {
        Self {
            waiting: assignments.into(),
            outputs: BTreeMap::new(),
            threads: threads as u64,
            idle: Vec::new(),
            bytes_in_flight: 0,
            has_pending_turn: true,
            failure: None,
        }
    }

    pub fn into_result(self) -> Result<(), Failure> {
        assert!(self.failure.is_some() || (self.outputs.is_empty() && self.waiting.is_empty()));
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether the caller should spawn a turn.
    pub fn reserve_turn(&mut self) -> bool {
        let is_wanted = !self.has_pending_turn && self.next_place().is_some();
        self.has_pending_turn |= is_wanted;
        is_wanted
    }

    /// Where to read next: for the output with the least in flight, so that all advance together.
    fn next_place(&self) -> Option<Place> {
        let (mut current, mut ahead) = (0, 0);
        for output in self.outputs.values() {
            let first = output.open.front().map_or(0, Section::in_flight);
            current += first;
            ahead += output.in_flight() - first;
        }
        let has_memory = self.bytes_in_flight < MAX_BYTES_IN_FLIGHT;
        let may_read = has_memory && current < BATCHES_PER_THREAD * self.threads;
        let may_read_ahead =
            has_memory && ahead < (READ_AHEAD_PER_THREAD * self.threads).min(MAX_READ_AHEAD);

        let readable = |(&number, output): (&usize, &Output<J>)| {
            let idle =
                output.open.iter().position(|open| matches!(open.reader, ReaderState::Idle(_)));
            let is_allowed = match idle.unwrap_or(output.open.len()) {
                // The batch that is due is always read, or nothing would ever free the others.
                0 => may_read || output.open.front().is_none_or(|first| first.in_flight() == 0),
                _ => may_read_ahead,
            };
            let section =
                idle.map(|index| output.open[index].number).or(output.unopened.clone().next());
            is_allowed.then_some((output.in_flight(), Place { output: number, section: section? }))
        };
        let best = self.outputs.iter().filter_map(readable).min_by_key(|&(in_flight, _)| in_flight);
        let may_open = (self.outputs.len() as u64) < self.threads
            && (has_memory || self.outputs.is_empty())
            && best.is_none_or(|(in_flight, _)| in_flight > 0);
        if may_open && let Some(Assignment { output, sections }) = self.waiting.front() {
            return Some(Place { output: *output, section: sections.start });
        }
        best.map(|(_, place)| place)
    }

    pub fn begin_turn(&mut self, thread: Option<usize>) -> Option<ReadTask<J>> {
        self.has_pending_turn = false;
        let place = self.next_place()?;
        let output = self.outputs.entry(place.output).or_insert_with(|| Output {
            writer: None,
            is_writing: false,
            open: VecDeque::new(),
            unopened: self.waiting.pop_front().map_or(0..0, |assignment| assignment.sections),
        });
        let is_empty = output.open.is_empty() && output.unopened.is_empty();
        let reader = match output.open.iter_mut().find(|open| open.number == place.section) {
            Some(open) => match std::mem::replace(&mut open.reader, ReaderState::InUse) {
                ReaderState::Idle(reader) => Some(reader),
                _ => unreachable!("only idle readers are chosen"),
            },
            None => {
                output.unopened.next();
                output.open.push_back(Section {
                    number: place.section,
                    reader: ReaderState::InUse,
                    batches_read: 0,
                    batches_written: 0,
                    ready: BTreeMap::new(),
                });
                None
            }
        };
        let warmest = self.idle.iter().rposition(|slot| slot.thread == thread);
        // A batch from another thread is taken only when there are plenty, or they have kept much
        // memory. That holds down their number, however many threads there are.
        let idle_bytes: usize = self.idle.iter().map(|slot| slot.bytes).sum();
        let spare =
            (self.idle.len() as u64 > self.threads || idle_bytes > MAX_IDLE_BYTES).then_some(0);
        let batch =
            warmest.or(spare).map(|index| self.idle.remove(index).batch).unwrap_or_default();
        Some(ReadTask { place, is_empty, reader, slot: Slot { batch, bytes: 0, thread } })
    }

    /// The section, unless a failure has ended its output.
    fn section(&mut self, place: Place) -> Option<&mut Section<J>> {
        let output = self.outputs.get_mut(&place.output)?;
        output.open.iter_mut().find(|open| open.number == place.section)
    }

    pub fn end_section(&mut self, place: Place, slot: Slot<J::Batch>) {
        if let Some(section) = self.section(place) {
            section.reader = ReaderState::Ended;
        }
        self.idle.push(slot);
    }

    /// Takes back a reader that has read a batch, or `None` if it failed, and numbers that batch.
    pub fn return_reader(&mut self, place: Place, reader: Option<J::Reader>, bytes: usize) -> u64 {
        self.bytes_in_flight += bytes;
        let Some(section) = self.section(place) else { return 0 };
        section.reader = reader.map_or(ReaderState::Ended, ReaderState::Idle);
        section.batches_read += 1;
        section.batches_read - 1
    }

    pub fn submit(&mut self, place: Place, number: u64, slot: Slot<J::Batch>, result: Result<()>) {
        match self.section(place) {
            Some(section) => _ = section.ready.insert(number, (slot, result)),
            None => self.bytes_in_flight -= slot.bytes,
        }
    }

    /// The output's writer and its next task, unless another thread is writing or nothing is due.
    pub fn take_due(&mut self, output: usize) -> Option<WriteTask<J>> {
        let output = self.outputs.get_mut(&output).filter(|output| !output.is_writing)?;
        let due = loop {
            let Some(first) = output.open.front_mut() else {
                break output.unopened.is_empty().then_some(Due::Close)?;
            };
            if let Some((slot, result)) = first.ready.remove(&first.batches_written) {
                break Due::Batch(slot, result);
            }
            if !matches!(first.reader, ReaderState::Ended) || first.in_flight() > 0 {
                return None;
            }
            output.open.pop_front();
        };
        output.is_writing = true;
        Some((output.writer.take(), due))
    }

    /// Takes back the writer after a batch, or `None` if the job has given its output up.
    pub fn return_writer(
        &mut self,
        number: usize,
        writer: Result<Option<J::Writer>>,
        slot: Slot<J::Batch>,
    ) {
        self.bytes_in_flight -= slot.bytes;
        self.idle.push(slot);
        match (writer, self.outputs.get_mut(&number)) {
            (Err(error), _) => self.fail(number, error),
            (Ok(None), Some(output)) => {
                let ready = output.open.iter().flat_map(|section| section.ready.values());
                self.bytes_in_flight -= ready.map(|(slot, _)| slot.bytes).sum::<usize>();
                self.outputs.remove(&number);
            }
            (Ok(Some(writer)), Some(output)) => {
                output.writer = Some(writer);
                output.is_writing = false;
                output.open[0].batches_written += 1;
            }
            (Ok(_), None) => {}
        }
    }

    pub fn close(&mut self, output: usize, result: Result<()>) {
        self.outputs.remove(&output);
        if let Err(error) = result {
            self.fail(output, error);
        }
    }

    fn fail(&mut self, output: usize, error: Error) {
        self.waiting.clear();
        let spares_earlier = error.kind() == ErrorKind::Input;
        self.outputs.retain(|&other, _| spares_earlier && other < output);
        // An error that has stopped every output stays, since an input error cannot be placed then.
        let replaces = |earlier: &Failure| {
            earlier.error.kind() == ErrorKind::Input && (output < earlier.output || !spares_earlier)
        };
        if self.failure.as_ref().is_none_or(replaces) {
            self.failure = Some(Failure { output, error });
        }
    }
}
