//! Runs tree-sitter within the limits of time and memory.

use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

/// A tree costs up to some hundred bytes for each byte of dense text.
const MAX_TEXT: usize = 256 << 10;

/// The tree of `text`, if all of it parses in time.
pub fn parse(language: &Language, text: &str, out_of_time: &dyn Fn() -> bool) -> Option<Tree> {
    if text.len() > MAX_TEXT {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    // Recovering from errors is what takes quadratic time and memory, and we have no use for it.
    let mut progress = |state: &ParseState| {
        if state.has_error() || out_of_time() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |at, _| text.as_bytes().get(at..).unwrap_or_default();
    parser
        .parse_with_options(&mut read, None, Some(options))
        .filter(|tree| !tree.root_node().has_error())
}
