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
        // If writing a denial is what fails, the exit status is left.
        let denied = panic::catch_unwind(|| last_reply(arguments()).map(|reply| send(&reply)));
        let exit = denied.unwrap_or(Some(USAGE.into()));
        exit.unwrap_or_else(|| panic::resume_unwind(cause))
    })
}

/// The denial, if this is a hook. It needs no parser, since that may be what failed.
fn last_reply(arguments: impl Iterator<Item = OsString>) -> Option<Reply> {
    let own = arguments.take_while(|word| word != "--");
    let mut after_verb = own.skip_while(|word| word != "hook");
    let harness: Harness = after_verb.find_map(|word| word.to_str()?.parse().ok())?;
    Some(harness.reply(&panicked(), None).by_exit_code())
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
    fn a_hook_denies_in_both_ways_however_its_flags_are_placed() {
        for (line, harness) in [
            ("approval hook codex --timeout 1s", Harness::Codex),
            ("approval --dir qwen hook gemini", Harness::Gemini),
            ("approval hook --dir /p hermes", Harness::Hermes),
        ] {
            let reply = last_reply(words(line)).unwrap();
            let reason = harness.denial_in(reply.stdout.as_bytes()).unwrap();
            assert_eq!((reply.exit_code, reply.stderr), (2, reason + "\n"));
        }
    }

    #[test]
    fn any_other_verb_crashes() {
        for line in [
            "approval hook classify -- codex",
            "approval run -- approval hook codex",
        ] {
            assert_eq!(last_reply(words(line)), None, "{line}");
        }
        let queue = || deny_on_panic(|| words("approval queue"), || panic!("a bug"));
        assert!(panic::catch_unwind(queue).is_err());
    }

    #[test]
    fn a_second_panic_leaves_the_exit_status() {
        let unreadable = || words("approval hook codex").inspect(|_| panic!("another"));
        assert_eq!(deny_on_panic(unreadable, || panic!("a bug")), USAGE.into());
    }
}
