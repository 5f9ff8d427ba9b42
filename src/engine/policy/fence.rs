//! Finds a fenced block by approval.md's rules, which are narrower than Markdown's. Both programs
//! must see the same block.

use super::{Error, ErrorKind};

/// The content of the one block with this info string, if there is one.
///
/// It comes after a blank line for each line before it, so that YAML's line numbers are the file's.
pub(super) fn block(text: &str, info: &str) -> Result<Option<String>, Error> {
    let mut found = None;
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Some((length, name)) = fence(line) else {
            continue;
        };
        let closes = |line: &str| {
            fence(line).is_some_and(|(closer, rest)| closer >= length && rest.is_empty())
        };
        let mut body = Vec::new();
        let closed = lines.any(|(line, _)| {
            closes(line) || {
                body.extend([line, "\n"]);
                false
            }
        });
        if !name.split_whitespace().eq(info.split(' ')) {
            continue;
        }
        if !closed {
            return Err(Error::new(ErrorKind::NoBlock, "this block is never closed").at(number));
        }
        if found
            .replace("\n".repeat(number as usize) + &body.concat())
            .is_some()
        {
            return Err(Error::new(
                ErrorKind::MultipleBlocks,
                format!("only one `{info}` block is allowed"),
            )
            .at(number));
        }
    }
    Ok(found)
}

/// The number of backticks and the info string, if the line is a fence.
fn fence(line: &str) -> Option<(usize, &str)> {
    let unindented = line.trim_start_matches(' ');
    let info = unindented.trim_start_matches('`');
    let length = unindented.len() - info.len();
    (line.len() - unindented.len() <= 3 && length >= 3 && !info.contains('`'))
        .then(|| (length, info.trim()))
}

/// Refuses a fence that an editor shows on a line of its own, but that has none by these rules.
pub(super) fn refuse_bare_returns(text: &str) -> Result<(), Error> {
    let hides_fence = |line: &str| {
        line.trim_end().contains('\r') && line.split('\r').any(|part| fence(part).is_some())
    };
    let hidden = text.lines().zip(1..).find(|(line, _)| hides_fence(line));
    hidden.map_or(Ok(()), |(_, number)| {
        let message = "its lines end in a carriage return alone: save it with LF or CRLF line ends";
        Err(Error::new(ErrorKind::NoBlock, message).at(number))
    })
}

/// For a file with no `approval-gate` block: refuses a fence that was meant to open one, since
/// its signers or its sandbox would be skipped in silence.
pub(super) fn refuse_missed_gate(text: &str) -> Result<(), Error> {
    let was_meant = |line: &str| {
        let line = line.trim_start().to_lowercase();
        let info = line.trim_start_matches(['`', '~']);
        line.len() - info.len() >= 3 && !info.contains('`') && names_the_gate(info)
    };
    let missed = text.lines().zip(1..).find(|(line, _)| was_meant(line));
    missed.map_or(Ok(()), |(_, number)| {
        let message = "this block would be skipped: open it with ```yaml approval-gate, unindented and outside any other block";
        Err(Error::invalid(number, message))
    })
}

/// Whether `info` has `approval-gate` in it, or is that name with one slip.
fn names_the_gate(info: &str) -> bool {
    const NAME: &str = "approvalgate";
    let letters: String = info.chars().filter(char::is_ascii_alphabetic).collect();
    let near = |language| strsim::osa_distance(&letters, &format!("{language}{NAME}")) <= 1;
    letters.contains(NAME) || ["yaml", "yml", ""].into_iter().any(near)
}
