//! `approval codex bridge`, against scripted servers.

mod process;
mod protocol;
