//! Prints calls as they come: for a person, as JSON Lines, or for a spreadsheet.

use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;

use super::calendar::Calendar;
use super::failure::Failure;
use super::output::{printable, write_json};
use crate::engine::audit::Filter;
use crate::engine::digest::Digest;
use crate::engine::gate::Gate;
use crate::engine::history::{Decision, Outcome, Row};
use crate::engine::time::{Timestamp, millis};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Table,
    Json,
    Csv,
}

/// A call as `--json` prints it.
#[derive(Serialize)]
pub struct Call<'r> {
    id: &'r str,
    seq: u64,
    ts: Timestamp,
    actor: &'r str,
    task: &'r str,
    tool: &'r str,
    classes: Vec<&'r str>,
    summary: &'r str,
    payload_hash: Option<&'r Digest>,
    decision: Decision,
    decided_by: String,
    person: Option<&'r str>,
    note: Option<&'r str>,
    waited_ms: Option<i64>,
    outcome: Outcome,
}

impl<'r> From<&'r Row> for Call<'r> {
    fn from(row: &'r Row) -> Self {
        Self {
            id: row.id(),
            seq: row.seq,
            ts: row.ts,
            actor: &row.actor,
            task: &row.task,
            tool: &row.tool,
            classes: row.classes().collect(),
            summary: &row.summary,
            payload_hash: row.payload_hash.as_ref(),
            decision: row.decision,
            decided_by: row.decided_by(),
            person: row.person(),
            note: row.note.as_deref(),
            waited_ms: row.waited().map(millis),
            outcome: row.outcome,
        }
    }
}

const HEADINGS: [&str; 8] = [
    "ID", "TIME", "AGENT", "CLASSES", "DECISION", "BY", "OUTCOME", "CALL",
];
const COLUMNS: [&str; 12] = [
    "id",
    "seq",
    "time",
    "agent",
    "tool",
    "classes",
    "summary",
    "decision",
    "decided_by",
    "note",
    "waited_ms",
    "outcome",
];

type Out = BufWriter<Stdout>;

/// Prints the calls that `filter` admits, or only the `last` few, and counts them.
pub fn print(
    gate: &Gate,
    filter: &Filter,
    form: Form,
    last: Option<usize>,
) -> Result<u64, Failure> {
    let mut printer = Printer::new(form);
    let (mut printed, mut held) = (Ok(()), std::collections::VecDeque::new());
    let read = gate.each_call(|row| match last {
        _ if printed.is_err() || !filter.admits(row) => {}
        None => printed = printer.print(row),
        Some(last) => {
            held.push_back(row.clone());
            held.drain(..held.len().saturating_sub(last));
        }
    });
    if let Err(fault) = read {
        // The rows before a fault verified, and are still shown. A reader that has left hides no fault.
        printer.flush().unwrap_or(());
        return Err(fault.into());
    }
    printed?;
    held.iter().try_for_each(|row| printer.print(row))?;
    Ok(printer.finish()?)
}

struct Printer {
    sink: Sink,
    count: u64,
}

enum Sink {
    Table(Table),
    Json(Out),
    Csv(Box<csv::Writer<Out>>),
}

impl Printer {
    fn new(form: Form) -> Self {
        let out = BufWriter::with_capacity(64 << 10, io::stdout());
        let sink = match form {
            Form::Table => Sink::Table(Table {
                out,
                calendar: Calendar::default(),
                widths: [0; 7],
                held: Vec::new(),
            }),
            Form::Json => Sink::Json(out),
            // Where `;` is the separator, a bare cell could be split into a formula.
            Form::Csv => Sink::Csv(Box::new(
                csv::WriterBuilder::new()
                    .quote_style(csv::QuoteStyle::Always)
                    .from_writer(out),
            )),
        };
        Self { sink, count: 0 }
    }

    fn head(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Table(table) => table.line(HEADINGS),
            Sink::Json(_) => Ok(()),
            Sink::Csv(csv) => csv.write_record(COLUMNS).map_err(csv_failure),
        }
    }

    fn print(&mut self, row: &Row) -> io::Result<()> {
        if self.count == 0 {
            self.head()?;
        }
        self.count += 1;
        let classes = || row.classes().collect::<Vec<_>>().join(" ");
        let (decision, outcome) = (row.decision.as_str(), row.outcome.as_str());
        match &mut self.sink {
            Sink::Table(table) => {
                let time = table.calendar.written(row.ts);
                table.line([
                    row.id(),
                    &time,
                    &row.actor,
                    &classes(),
                    decision,
                    &row.decided_by(),
                    outcome,
                    &row.summary,
                ])
            }
            Sink::Json(out) => write_json(out, &Call::from(row)),
            Sink::Csv(csv) => {
                let waited = row
                    .waited()
                    .map(|waited| millis(waited).to_string())
                    .unwrap_or_default();
                let (seq, time, note) = (
                    row.seq.to_string(),
                    row.ts.to_string(),
                    row.note.as_deref().unwrap_or_default(),
                );
                let cells = [
                    row.id(),
                    &seq,
                    &time,
                    &row.actor,
                    &row.tool,
                    &classes(),
                    &row.summary,
                    decision,
                    &row.decided_by(),
                    note,
                    &waited,
                    outcome,
                ];
                cells
                    .into_iter()
                    .try_for_each(|cell| csv.write_field(&*inert(cell)))
                    .map_err(csv_failure)?;
                csv.write_record(None::<&str>).map_err(csv_failure)
            }
        }
    }

    fn finish(mut self) -> io::Result<u64> {
        if self.count == 0 && matches!(self.sink, Sink::Csv(_)) {
            self.head()?;
        }
        self.flush()?;
        Ok(self.count)
    }

    fn flush(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Table(table) => table.flush(),
            Sink::Json(out) => out.flush(),
            Sink::Csv(csv) => csv.flush(),
        }
    }
}

/// Keeps the kind of the error, by which a closed pipe is told.
fn csv_failure(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A cell that no spreadsheet takes for a formula.
fn inert(cell: &str) -> std::borrow::Cow<'_, str> {
    let cell = printable(cell);
    if cell
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    {
        format!("'{cell}").into()
    } else {
        cell
    }
}

/// Measures a batch of rows before it prints them, so a column can widen only between batches.
struct Table {
    out: Out,
    calendar: Calendar,
    widths: [usize; 7],
    held: Vec<[String; 8]>,
}

impl Table {
    const BATCH: usize = 1000;
    const WIDEST: usize = 48;

    fn line(&mut self, cells: [&str; 8]) -> io::Result<()> {
        let cells = cells.map(|cell| printable(cell).into_owned());
        for (cell, width) in cells.iter().zip(&mut self.widths) {
            *width = cell.len().clamp(*width, Self::WIDEST);
        }
        self.held.push(cells);
        if self.held.len() < Self::BATCH {
            return Ok(());
        }
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        const BLANKS: &[u8] = &[b' '; Table::WIDEST + 2];
        for [cells @ .., last] in self.held.drain(..) {
            for (cell, width) in cells.iter().zip(self.widths) {
                let gap = width.saturating_sub(cell.len()) + 2;
                self.out.write_all(cell.as_bytes())?;
                self.out.write_all(BLANKS.get(..gap).unwrap_or(BLANKS))?;
            }
            writeln!(self.out, "│ {last}")?;
        }
        self.out.flush()
    }
}
