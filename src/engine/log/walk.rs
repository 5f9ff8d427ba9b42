//! Reads a log file in bounded memory, verifying as it goes.

use std::fs::File;
use std::io;
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::sync::{Condvar, Mutex};
use std::thread;

use super::{Fault, MAX_LINE_BYTES, Position, Reason, Record};

/// Small enough to stay in a core's cache between being read, hashed and visited.
const CHUNK: u64 = 256 << 10;
const MOST_WORKERS: usize = 4;

/// How far a walk got, and what stopped it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walked {
    pub intact: Position,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Every byte was a verified record, or the visitor had seen enough.
    Clean,
    /// These bytes follow the last record, with no line break after them.
    Torn(Vec<u8>),
    /// The line after the last intact record is not its successor.
    Broken(Fault),
}

/// Verifies the records from `from` up to the offset `until`, and shows each to `visit` in order.
pub fn walk(
    file: &File,
    from: Position,
    until: u64,
    visit: impl FnMut(&Record) -> ControlFlow<()> + Send,
) -> io::Result<Walked> {
    walk_preparing(file, from, until, |_| {}, visit)
}

/// As [`walk`]. Workers parse, hash and `prepare` the records of chunks side by side, then take
/// turns to link and visit them.
pub fn walk_preparing(
    file: &File,
    from: Position,
    until: u64,
    prepare: fn(&Record),
    visit: impl FnMut(&Record) -> ControlFlow<()> + Send,
) -> io::Result<Walked> {
    let chunks = until.saturating_sub(from.offset).div_ceil(CHUNK);
    let workers = if chunks > 2 {
        thread::available_parallelism()?.get().min(MOST_WORKERS)
    } else {
        1
    };
    let relay = Relay {
        baton: Mutex::new(Baton {
            turn: 0,
            intact: from,
            end: None,
            visit,
        }),
        passed: Condvar::new(),
    };
    let work = |worker: usize| {
        let _wake_others = WakeOnDrop(&relay.passed);
        let mut buffer = Vec::new();
        for turn in (worker as u64..chunks).step_by(workers) {
            let start = from.offset + turn * CHUNK;
            let lines = read_lines(
                file,
                start..until.min(start + CHUNK),
                turn == 0,
                until,
                &mut buffer,
            );
            let parsed = lines.map(|(offset, bytes)| parse_lines(bytes, offset));
            parsed
                .iter()
                .flat_map(|(records, _)| records)
                .for_each(prepare);
            if relay.take_turn(turn, parsed).is_none() {
                break;
            }
        }
    };
    thread::scope(|scope| {
        for worker in 1..workers {
            scope.spawn(move || work(worker));
        }
        work(0);
    });
    let baton = relay
        .baton
        .into_inner()
        .map_err(|_| io::Error::other("a reader of the log failed"))?;
    Ok(Walked {
        intact: baton.intact,
        end: baton.end.unwrap_or(Ok(End::Clean))?,
    })
}

struct Relay<V> {
    baton: Mutex<Baton<V>>,
    passed: Condvar,
}

struct Baton<V> {
    turn: u64,
    intact: Position,
    end: Option<io::Result<End>>,
    visit: V,
}

/// A visitor that panics must not leave the other workers waiting for their turn.
struct WakeOnDrop<'a>(&'a Condvar);

impl Drop for WakeOnDrop<'_> {
    fn drop(&mut self) {
        self.0.notify_all();
    }
}

/// The records of a chunk, and what stopped them early.
type Parsed<'a> = (Vec<Record<'a>>, Option<End>);

impl<V: FnMut(&Record) -> ControlFlow<()>> Relay<V> {
    /// Gives `None` once the walk is over.
    fn take_turn(&self, turn: u64, parsed: io::Result<Parsed>) -> Option<()> {
        let not_yet = |baton: &mut Baton<V>| baton.turn != turn && baton.end.is_none();
        let mut baton = self
            .passed
            .wait_while(self.baton.lock().ok()?, not_yet)
            .ok()?;
        if baton.end.is_none() {
            baton.end = parsed.map(|parsed| baton.link(parsed)).transpose();
            baton.turn += 1;
            self.passed.notify_all();
        }
        baton.end.is_none().then_some(())
    }
}

impl<V: FnMut(&Record) -> ControlFlow<()>> Baton<V> {
    fn link(&mut self, (records, end): Parsed) -> Option<End> {
        for record in &records {
            if let Err(fault) = self.intact.extend(record) {
                return Some(End::Broken(fault));
            }
            if (self.visit)(record).is_break() {
                return Some(End::Clean);
            }
        }
        end
    }
}

/// The lines that start within `chunk`, and the offset of the first.
fn read_lines<'a>(
    file: &File,
    chunk: Range<u64>,
    starts_a_line: bool,
    until: u64,
    buffer: &'a mut Vec<u8>,
) -> io::Result<(u64, &'a [u8])> {
    let base = chunk.start - u64::from(!starts_a_line);
    let last = (chunk.end - base - 1) as usize;
    let mut end = 0;
    for slack in [4096, MAX_LINE_BYTES as u64 + 2] {
        buffer.resize((until.min(chunk.end + slack) - base) as usize, 0);
        file.read_exact_at(buffer, base)?;
        let feed = memchr::memchr(b'\n', buffer.get(last..).unwrap_or_default());
        end = feed.map_or(buffer.len(), |feed| last + feed + 1);
        if feed.is_some() {
            break;
        }
    }
    let first = if starts_a_line {
        0
    } else {
        memchr::memchr(b'\n', buffer).map_or(end, |feed| feed + 1)
    };
    Ok((
        base + first as u64,
        buffer.get(first..end).unwrap_or_default(),
    ))
}

fn parse_lines(mut bytes: &[u8], mut offset: u64) -> Parsed<'_> {
    let mut records = Vec::with_capacity(bytes.len() / 400);
    while !bytes.is_empty() {
        let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
        if line.len() > MAX_LINE_BYTES {
            let fault = Fault::new(
                Reason::MalformedLine,
                None,
                "it is longer than the limit of 1 MiB",
            );
            return (records, Some(End::Broken(fault)));
        }
        let [_, rest @ ..] = rest else {
            return (records, Some(End::Torn(line.into())));
        };
        match Record::parse(line, offset) {
            Ok(record) => records.push(record),
            Err(fault) => return (records, Some(End::Broken(fault))),
        }
        (bytes, offset) = (rest, offset + line.len() as u64 + 1);
    }
    (records, None)
}

fn changed() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the log changed after it was verified",
    )
}

/// The record on the line `bytes`, which was verified earlier.
pub fn read_at(file: &File, bytes: Range<u64>) -> io::Result<Record<'static>> {
    let mut line = vec![0; bytes.end.saturating_sub(bytes.start + 1) as usize];
    file.read_exact_at(&mut line, bytes.start)?;
    Ok(Record::parse(&line, bytes.start)
        .map_err(|_| changed())?
        .into_owned())
}

/// Shows `visit` the records before `from`, newest first, each verified by the one after it.
///
/// Returns the place before the last record shown.
pub fn read_back(
    file: &File,
    mut from: Position,
    mut visit: impl FnMut(&Record) -> ControlFlow<()>,
) -> io::Result<Position> {
    let mut reach = 32 << 10;
    while from.head.is_some() {
        let base = from.offset.saturating_sub(reach);
        let mut buffer = vec![0; (from.offset - base) as usize];
        file.read_exact_at(&mut buffer, base)?;
        let mut end = buffer.len().checked_sub(1).ok_or_else(changed)?;
        let starts =
            memchr::memrchr_iter(b'\n', buffer.get(..end).unwrap_or_default()).map(|feed| feed + 1);
        let starts: Vec<_> = starts.chain((base == 0).then_some(0)).collect();
        if starts.is_empty() {
            reach = Some(reach * 2)
                .filter(|reach| *reach <= 2 * MAX_LINE_BYTES as u64)
                .ok_or_else(changed)?;
        }
        for start in starts {
            let record = Record::parse(
                buffer.get(start..end).unwrap_or_default(),
                base + start as u64,
            );
            let record = record
                .ok()
                .filter(|record| record.after() == from)
                .ok_or_else(changed)?;
            (from, end) = (record.before(), start.saturating_sub(1));
            if visit(&record).is_break() {
                return Ok(from);
            }
        }
    }
    Ok(from)
}
