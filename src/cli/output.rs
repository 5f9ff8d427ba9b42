//! Everything that a verb prints. Each line is made safe for a terminal here, whoever wrote it.
//!
//! A reader that leaves, as `head` does, changes neither what a verb does nor its exit status. Only a
//! verb that streams ends then, and it uses the `write_` functions.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::failure::Failure;
use crate::engine::shown::{Shown, visible_json};
pub use crate::engine::words::counted;

/// Prints one line. A line break inside it is shown, not obeyed.
macro_rules! say {
    () => { $crate::cli::output::print_line("") };
    ($($format:tt)*) => { $crate::cli::output::print_line(&format!($($format)*)) };
}
pub(crate) use say;

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => printed,
    }
}

pub fn print_line(line: &str) -> io::Result<()> {
    print(|out| write_line(out, line))
}

pub fn write_line(out: &mut dyn Write, line: &str) -> io::Result<()> {
    writeln!(out, "{}", Shown(line))
}

/// Prints an agent's text whole, behind a gutter so that it cannot pass for ours.
pub fn print_quoted(text: &str) -> io::Result<()> {
    let mut lines = text.split('\n');
    print(|out| lines.try_for_each(|line| writeln!(out, "  │ {}", Shown(line))))
}

/// Prints rows under their headings.
pub fn print_listing<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> io::Result<()> {
    print_table([headings.map(String::from)].into_iter().chain(rows))
}

/// Prints rows with their columns lined up.
pub fn print_table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> io::Result<()> {
    let rows: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|cell| Shown(&cell).to_string()))
        .collect();
    let widths = rows.iter().fold([0; COLUMNS], |mut widths, row| {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = cell.width().max(*width));
        widths
    });
    print(|out| {
        rows.iter().try_for_each(|row| {
            let cells = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
            writeln!(out, "{}", cells.collect::<String>().trim_end())
        })
    })
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(|out| write_json(out, value))
}

pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut json = Vec::with_capacity(512);
    serde_json::to_writer(&mut json, value)?;
    if !is_plain(&json) {
        json = visible_json(&String::from_utf8_lossy(&json)).into();
    }
    json.push(b'\n');
    out.write_all(&json)
}

/// `text` as [`Shown`] shows it. Most text needs no change, which matters to a million rows.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text.as_bytes()) && !text.contains("  ") {
        text.into()
    } else {
        Shown(text).to_string().into()
    }
}

/// No early exit, so that the check is vectorised.
fn is_plain(text: &[u8]) -> bool {
    text.iter()
        .fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte))
}

/// Tells the person something on stderr.
pub fn note(message: impl Display) {
    let line = format!("approval: {}\n", Shown(&message.to_string()));
    // There is nowhere left to report that stderr is closed.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Guards against a slip at a terminal by having `word` typed. A script is not asked.
pub fn confirm(question: &str, word: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Ok(());
    }
    write!(io::stderr(), "{question} Type `{word}` to go on: ")?;
    match io::stdin().lock().lines().next().transpose()? {
        Some(typed) if typed.trim() == word => Ok(()),
        _ => Err(Failure::refused("not-confirmed", "nothing was changed")),
    }
}
