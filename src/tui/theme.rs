//! The terminal's own 16 colours, on its own background, so that light and dark themes both work.
//! Colour never says anything that words or signs do not.

use ratatui::style::Style;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const KEY: Style = ACCENT.bold();
pub const SELECTED: Style = ACCENT.reversed();
pub const GOOD: Style = Style::new().green();
pub const CAUTION: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();
/// What an agent says of itself.
pub const CLAIM: Style = Style::new().italic();
/// A character that had to be spelled out.
pub const SPELLED: Style = Style::new().magenta().reversed();
