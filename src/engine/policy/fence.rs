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
