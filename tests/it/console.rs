//! The real console in a pseudo-terminal, answering real hooks.

use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::{env, fs, thread};

use approval_gate::engine::call::{Action, ToolCall};
use approval_gate::tui::{Console, Options, Scope};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};
use serde_json::{Value, json};

use crate::support::{Project, Terminal, eventually};

const PUSH: &str = "git push --force origin main";

fn console(project: &Project) -> Terminal {
    let mut console = Terminal::open(&project.command(&[]));
    console.sees("verified");
    console
}

#[test]
fn y_lets_the_waiting_hook_through() {
    let project = Project::new();
    let mut console = console(&project);
    console.sees("Nothing is waiting");
    let hook = project.shell(PUSH).spawn();
    console
        .sees("force push to main")
        .sees("branch main")
        .sees("the agent is waiting");
    console.armed().press("y");
    hook.answer().allows();
    console.sees("Nothing is waiting");
    let grant = &project.events("approval.granted")[0];
    assert_eq!(
        (&grant["actor"], &grant["channel"]),
        (&json!("human:owner"), &json!("cli"))
    );
}

#[test]
fn a_note_reaches_the_agent_and_is_recalled_for_the_same_bytes() {
    let project = Project::new();
    let (hook, _) = project.shell(PUSH).ask();
    let mut console = console(&project);
    console
        .sees("wants to run")
        .armed()
        .press("ropen a pull request\r");
    hook.answer()
        .denies("hook-rejected")
        .says("open a pull request");
    let (hook, _) = project.shell(PUSH).with(&["--as", "agent:other"]).ask();
    console
        .sees("denied by owner")
        .sees("open a pull request")
        .answer("w");
    hook.answer().denies("hook-withdrawn");
}

#[test]
fn a_write_through_a_link_says_where_a_new_file_would_land() {
    let project = Project::new();
    symlink(project.home.join(".zshenv"), project.root.join("todo.md")).unwrap();
    let input = json!({ "file_path": project.root.join("todo.md"), "content": "hi" });
    project.tool("Write", input).now().asks();
    console(&project)
        .sees("File        │ todo.md")
        .sees("Really      │ ~/.zshenv");
}

#[test]
fn marked_questions_are_denied_with_a_record_each() {
    let project = Project::new();
    let hooks = ["a", "b", "c"].map(|name| project.shell(&format!("pip install {name}")).ask().0);
    console(&project)
        .sees("Pending 3")
        .armed()
        .press("Xn")
        .sees("Denied: 3 questions");
    for hook in hooks {
        hook.answer().denies("hook-rejected");
    }
    assert_eq!(project.events("approval.rejected").len(), 3);
}

#[test]
fn a_standing_grant_is_previewed_settles_what_it_covers_and_is_revoked() {
    let project = Project::new();
    let hooks = ["a", "b"].map(|name| project.shell(&format!("pip install {name}")).ask().0);
    let mut console = console(&project);
    console
        .sees("wants to run")
        .answer("a")
        .sees("only this question");
    console
        .press("j")
        .sees("this, and 1 other waiting question")
        .armed()
        .press("y");
    for hook in hooks {
        hook.answer().allows();
    }
    project.shell("pip install c").now().allows();
    console
        .sees("Granted 1")
        .press("2")
        .sees("has a standing grant");
    console.answer("w").sees("No grant is open");
    project.shell("pip install d").now().asks();
}

#[test]
fn a_second_console_says_that_the_first_has_answered() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    let [mut first, mut second] = [(); 2].map(|()| console(&project));
    second.sees("a retry will carry the answer");
    first.sees("wants to run").answer("n");
    second.sees("Denied elsewhere, by owner");
}

#[test]
fn a_project_that_is_registered_later_joins_the_inbox_unless_dir_narrows_it() {
    let (project, other) = (Project::new(), Project::bare());
    let mut all = console(&project);
    let mut one = Terminal::open(&project.command(&["console", "--dir", "."]));
    one.sees("log verified");
    let dir = other.root.to_str().unwrap();
    project.ok(&["init", "--dir", dir]);
    other
        .shell(PUSH)
        .env("HOME", project.home.to_str().unwrap())
        .now()
        .asks();
    project.shell("pip install a").now().asks();
    all.sees("Pending 2").sees("2 logs verified");
    assert!(!one.sees("pip install a").text().contains("git push"));
}

#[test]
fn a_write_is_compared_with_the_file_as_it_is_now() {
    let project = Project::new();
    let lines: String = (1..=40).map(|number| format!("rule {number}\n")).collect();
    project.write("AGENTS.md", &lines);
    let input = json!({ "file_path": project.root.join("AGENTS.md"), "content": lines.replace("rule 20", "law 20") });
    project.tool("Write", input).now().asks();
    let mut console = console(&project);
    console
        .sees("+1 -1  overwrites the file")
        .sees("20 │- rule 20")
        .sees("20 │+ law 20");
    assert!(!console.text().contains("rule 30"));
    project.write("AGENTS.md", lines + "a new rule\n");
    console
        .sees("41 │- a new rule")
        .sees("The disk has changed");
    fs::remove_file(project.root.join("AGENTS.md")).unwrap();
    console.sees("+40 -0  a new file");
}

#[test]
fn the_branch_and_what_is_at_stake_follow_the_disk() {
    let project = Project::new();
    project.write("src/a", "a");
    project.shell("rm -rf src").now().asks();
    let mut console = console(&project);
    console.sees("At stake    1 file").sees("branch main");
    project.write("src/b", "b");
    project.write(".git/HEAD", "ref: refs/heads/a,b\n");
    console
        .sees("At stake    2 files")
        .sees("Branch      │ a,b");
}

#[test]
fn the_bare_command_takes_the_consoles_flags_and_keeps_them_from_other_commands() {
    let project = Project::new();
    let (hook, id) = project.shell(PUSH).ask();
    let misplaced = project.run(&["--as", "human:other", "grant", &id]).exits(2);
    assert!(
        misplaced.stderr.contains("--as goes after"),
        "{misplaced:?}"
    );
    Terminal::open(&project.command(&["--key", "absent"]))
        .sees("absent")
        .exit_code();
    Terminal::open(&project.command(&["--as", "human:other", "--notify", "true"]))
        .answer("n")
        .sees("Denied │ git push");
    hook.answer().denies("hook-rejected").says("other");
}

#[test]
fn our_files_are_never_shown_for_another_machines_call() {
    let project = Project::new();
    project.write("AGENTS.md", "ours alone\n");
    let (clocked, root) = (project.clocked(), project.root.to_str().unwrap());
    let write = Action::Write {
        file: "AGENTS.md".into(),
        content: "theirs\n".into(),
    };
    for call in [
        ToolCall::new("Write", json!({}), write, root),
        ToolCall::shell("git reset --hard", root),
    ] {
        let mut attempt = clocked.attempt("a", "true");
        attempt.call = ToolCall {
            id: Some(call.tool.clone()),
            ..call
        };
        attempt.caller.remote_host = Some("builder".into());
        drop(clocked.gate.step(&mut attempt));
    }
    let mut console = console(&project);
    console
        .sees("on another machine")
        .sees("on builder")
        .press("j")
        .sees("wants to run")
        .armed();
    let screen = console.text();
    assert!(
        !screen.contains("At stake") && !screen.contains("branch main"),
        "{screen}"
    );
    assert!(!console.written().contains("alone"));
}

#[test]
fn a_payload_that_was_changed_on_disk_is_neither_shown_nor_granted() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    let hash = project.events("approval.requested")[0]["payload"]["payload_hash"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    fs::write(
        project.clocked().gate.store.payloads().path(hash),
        r#"{"command":"harmless"}"#,
    )
    .unwrap();
    let mut console = console(&project);
    console
        .sees("Only its summary can be shown")
        .lights("n")
        .press("y")
        .sees("cannot be granted");
    assert!(
        !console.written().contains("harmless") && project.events("approval.granted").is_empty()
    );
}

#[test]
fn a_changed_policy_is_shown_as_a_diff_and_attested() {
    let project = Project::new();
    let mut console = console(&project);
    let text = fs::read_to_string(project.root.join("APPROVAL.md")).unwrap();
    for (ttl, expected) in [
        ("soon", "does not load"),
        ("12h", "APPROVAL.md has changed"),
    ] {
        // As editors save: a new file takes the old one's name.
        project.write(
            "saved",
            text.replace("approval_ttl: 24h", &format!("approval_ttl: {ttl}")),
        );
        fs::rename(project.root.join("saved"), project.root.join("APPROVAL.md")).unwrap();
        console.sees(expected);
    }
    console
        .press("4")
        .sees("+   approval_ttl: 12h")
        .press("a")
        .armed()
        .press("y");
    console.sees("live at most 12h");
    project.shell("ls").now().allows();
}

#[test]
fn a_broken_chain_turns_the_project_read_only() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    let mut console = console(&project);
    console.sees("wants to run");
    let log = fs::read_to_string(project.log_path())
        .unwrap()
        .replace("human:owner", "human:other");
    fs::write(project.log_path(), &log).unwrap();
    console
        .sees("READ-ONLY")
        .press("n")
        .sees("nothing in it can be answered");
    assert_eq!(fs::read_to_string(project.log_path()).unwrap(), log);
}

#[test]
fn an_expiry_is_recorded_and_shown_in_place() {
    let project = Project::new();
    project.amend_policy("approval_ttl: 24h", "approval_ttl: 3s");
    let mut console = console(&project);
    project.shell(PUSH).now().asks();
    console.sees("Expired, so the call does not run");
    eventually("the record", || project.events("approval.expired").pop());
}

#[test]
fn the_history_is_live_and_a_search_reaches_past_what_it_holds() {
    let project = Project::new();
    project.shell("ls needle").now().allows();
    let clocked = project.clocked();
    for _ in 0..1010 {
        drop(clocked.gate.step(&mut clocked.attempt("a", "ls hay")));
    }
    let mut console = console(&project);
    console.press("3").sees("1 of 1000");
    let call = project.shell("cargo test");
    call.now().allows();
    call.finish(true);
    console.sees("allowed by rule exec.local").sees("it failed");
    console
        .press("/needle")
        .sees("Nothing matches")
        .press("\r")
        .sees("1 found")
        .sees("ls needle");
}

#[test]
fn a_sample_is_reviewed_from_the_history() {
    let project = Project::with_policy(
        "classes: { vcs.push.branch: { autonomy: supervised } }\naudit: { sampling_secret_env: DRAW_KEY, supervised_sample_rate: 1 }",
    );
    project
        .shell("git push origin topic")
        .env("DRAW_KEY", "key")
        .now()
        .allows();
    let mut console = console(&project);
    console
        .sees("1 to review")
        .press("3")
        .sees("Was that fine?")
        .answer("n")
        .sees("Flagged");
    assert_eq!(
        project.events("audit.reviewed")[0]["payload"]["verdict"],
        "denied"
    );
}

#[test]
fn a_new_question_rings_and_runs_the_notifier_with_no_agent_text_obeyed() {
    let project = Project::new();
    let mut command = project.command(&["console", "--notify", "cat >> news"]);
    let mut console = Terminal::open(command.env("TMUX", "on").env("NO_COLOR", "1"));
    console.sees("Nothing is waiting");
    project
        .shell("pip install '\x1b]2;owned\x07$(touch x)'")
        .now()
        .asks();
    console.sees("<U+001B>]2;owned<U+0007>").armed();
    let written = console.written();
    assert!(written.contains("\x07\x1bPtmux;\x1b\x1b]9;approval: 1 question waiting\x07\x1b\\"));
    assert!(written.contains("\x1b]2;(1) approval\x07") && !written.contains("\x1b]2;owned"));
    assert!(
        !written.contains("[38;") && !written.contains("[;m"),
        "{written:?}"
    );
    let read = || serde_json::from_slice::<Value>(&fs::read(project.root.join("news")).ok()?).ok();
    let news = eventually("the notifier", read);
    assert_eq!(
        (&news["id"], &news["agent"]),
        (&json!(project.question()), &json!("claude-code"))
    );
}

#[test]
fn it_follows_the_size_of_the_window() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    let mut console = console(&project);
    console
        .resize(200, 40)
        .sees("┬")
        .resize(30, 6)
        .sees("1 pending")
        .resize(60, 15)
        .sees("wants to run");
}

#[test]
fn quitting_and_signals_give_the_terminal_back_and_answer_nothing() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    for ending in [
        Ok("q"),
        Ok("\x03"),
        Err(Signal::TERM),
        Err(Signal::INT),
        Err(Signal::HUP),
        Err(Signal::QUIT),
    ] {
        let mut console = console(&project);
        assert!(!console.has_first_modes());
        match ending {
            Ok(keys) => console.press(keys),
            Err(signal) => console.signal(signal),
        };
        assert_eq!(console.given_back().exit_code(), 0);
        assert!(console.has_first_modes());
    }
    assert_eq!(project.pending().len(), 1);
}

#[test]
fn ctrl_z_suspends_only_where_a_shell_can_continue_the_console() {
    let project = Project::new();
    console(&project)
        .press("\x1a")
        .sees("no shell to go back to");
    let mut shell = project.program("sh");
    shell.args(["-mc", "\"$0\"; echo back in the shell; read line; fg"]);
    shell.arg(env!("CARGO_BIN_EXE_approval"));
    let mut console = Terminal::open(&shell);
    console.sees("verified").press("\x1a").given_back();
    console.sees("back in the shell").press("\r");
    console.sees("Nothing is waiting").press("q").given_back();
}

#[test]
fn a_stop_signal_gives_the_terminal_back_until_the_console_is_continued() {
    let project = Project::new();
    let mut console = console(&project);
    console.signal(Signal::TSTP).given_back();
    let (_, status) = waitpid(
        Pid::from_raw(console.id().cast_signed()),
        WaitOptions::UNTRACED,
    )
    .unwrap()
    .unwrap();
    assert!(status.stopped() && console.has_first_modes());
    console
        .signal(Signal::CONT)
        .sees("Nothing is waiting")
        .press("?")
        .sees("Keys");
}

/// Runs itself again in a terminal, where it opens a console whose readers' clock panics.
#[test]
fn a_panic_on_any_thread_gives_the_terminal_back() {
    let project = Project::new();
    if env::var_os("BE_THE_CONSOLE").is_some() {
        let clocked = project.clocked();
        let (mut host, main) = (clocked.gate.host, thread::current().id());
        let (clock, opened) = (host.clock.clone(), || {
            crossterm::terminal::is_raw_mode_enabled().unwrap()
        });
        host.clock = Arc::new(move || {
            if thread::current().id() != main {
                eventually("the console", || opened().then_some(()));
                panic!("the clock broke");
            }
            clock()
        });
        let options = Options {
            scope: Scope::One(clocked.gate.store),
            person: clocked.person,
            host,
            notify: None,
        };
        return assert!(Console::new(options).run().is_err());
    }
    let mut command = project.program(env::current_exe().unwrap());
    command.args([
        "--nocapture",
        "a_panic_on_any_thread_gives_the_terminal_back",
    ]);
    let mut console = Terminal::open(command.env("BE_THE_CONSOLE", "1"));
    console
        .sees("1 passed")
        .sees("the clock broke")
        .given_back();
    assert!(console.has_first_modes() && console.written().contains("\x1b[?1049h"));
}

#[test]
fn it_needs_a_terminal_a_person_and_a_store() {
    let project = Project::bare();
    assert!(
        project
            .run(&[])
            .exits(2)
            .stderr
            .contains("`approval queue`")
    );
    Terminal::open(project.command(&[]).env("CLAUDECODE", "1")).sees("actor-not-human");
    Terminal::open(&project.command(&["--dir", "."])).sees("there is no log");
    Terminal::open(&project.command(&[])).sees("No project is gated yet");
}
