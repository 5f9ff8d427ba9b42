//! A real panic in the real binary. The standard library panics when the kernel gives it no random
//! bytes, which it first wants when a hook begins to wait.

use std::thread;

use approval_gate::engine::harness::Harness;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use super::{PUSH, assert_sound};
use crate::support::{Project, Waiting};

/// A seccomp filter under which `getrandom` fails.
pub fn no_randomness() -> BpfProgram {
    let rules = [(libc::SYS_getrandom, Vec::new())].into();
    let failure = SeccompAction::Errno(libc::EIO.cast_unsigned());
    let machine = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, failure, machine);
    filter.unwrap().try_into().unwrap()
}

#[test]
fn a_hook_that_panics_denies_in_its_dialect_and_withdraws_its_question() {
    let project = Project::new();
    for (harness, event, tool) in [
        (Harness::ClaudeCode, "PreToolUse", "Bash"),
        (Harness::Gemini, "BeforeTool", "run_shell_command"),
        (Harness::Hermes, "pre_tool_call", "terminal"),
    ] {
        let input = json!({ "command": PUSH, "workdir": project.root });
        let event = project
            .tool(tool, input)
            .set("hook_event_name", event)
            .event;
        let event = event.to_string();
        let hook = project.command(&["hook", harness.name(), "--harness-cap", "5m"]);
        // The filter holds for this thread and its children alone.
        let ran = thread::spawn(move || {
            seccompiler::apply_filter(&no_randomness()).unwrap();
            Waiting::start(hook, event.as_bytes()).output()
        });
        let ran = ran.join().unwrap();
        assert!(ran.stderr.contains("panicked at"), "{ran:?}");
        let reason = harness.denial_in(ran.stdout.as_bytes()).unwrap();
        assert!(reason.starts_with("hook-io: the gate failed"), "{ran:?}");
        assert!(project.pending().is_empty());
    }
    assert_eq!(project.events("approval.withdrawn").len(), 3);
    assert_sound(&project);
}
