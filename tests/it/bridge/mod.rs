//! `approval codex bridge`, against scripted servers.

mod protocol;
