//! Turns the hook's own failures into denials. Most harnesses run the tool when a hook crashes.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use crate::cli::failure::USAGE;
use crate::engine::harness::{Harness, Reply};
use crate::engine::verdict::{Code, Denial, Verdict};

pub fn broken(cause: impl Display) -> Denial {
    let detail = format!("{cause}. Ask a person to run `approval doctor`");
    Denial::new(Code::Io, detail)
}

fn panicked() -> Verdict {
    Verdict::Deny(broken("the gate failed with an internal error"))
}

/// Guards the decision, after which the event still says whose dialect to deny in.
pub fn without_panics(decide: impl FnOnce() -> Result<Verdict, Denial>) -> Verdict {
    match panic::catch_unwind(AssertUnwindSafe(decide)) {
        Ok(decided) => decided.unwrap_or_else(Verdict::Deny),
        Err(_) => panicked(),
    }
}

/// Guards the whole `program`, if `arguments` show it to be a hook.
pub fn deny_on_panic<Words: Iterator<Item = OsString>>(
    arguments: fn() -> Words,
    program: fn() -> ExitCode,
) -> ExitCode {
    panic::catch_unwind(program).unwrap_or_else(|cause| {
        let Some(harness) = addressed(arguments()) else {
            panic::resume_unwind(cause)
        };
        // If writing a denial is what fails, the exit status is left.
        panic::catch_unwind(|| send(&harness.reply(&panicked(), None).by_exit_code()))
            .unwrap_or(USAGE.into())
    })
}

/// Needs no parser, since that may be what failed.
fn addressed(arguments: impl Iterator<Item = OsString>) -> Option<Harness> {
    let own = arguments.take_while(|word| word != "--");
    own.skip_while(|word| word != "hook")
        .find_map(|word| word.to_str()?.parse().ok())
}

pub fn send(reply: &Reply) -> ExitCode {
    // A harness that cannot be told why is still told no, by the exit status.
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    let sent = io::stdout()
        .write_all(reply.stdout.as_bytes())
        .and_then(|()| io::stdout().flush());
    sent.map_or(USAGE, |()| reply.exit_code).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> impl Iterator<Item = OsString> {
        line.split(' ').map(OsString::from)
    }

    #[test]
    fn a_hook_is_known_however_its_flags_are_placed() {
        for (line, expected) in [
            ("approval hook codex --timeout 1s", Some(Harness::Codex)),
            ("approval --dir qwen hook gemini", Some(Harness::Gemini)),
            ("approval hook --dir /p hermes", Some(Harness::Hermes)),
            ("approval hook classify -- codex", None),
            ("approval run -- approval hook codex", None),
            ("approval install codex", None),
        ] {
            assert_eq!(addressed(words(line)), expected, "{line}");
        }
    }

    #[test]
    fn a_panic_outside_the_decision_denies_a_call_and_crashes_any_other_verb() {
        let bug = || panic!("a bug");
        let denied = deny_on_panic(|| words("approval hook claude-code"), bug);
        assert_eq!(denied, USAGE.into());
        assert!(panic::catch_unwind(|| deny_on_panic(|| words("approval queue"), bug)).is_err());
    }
}
