//! `approval run`, alone and under a hook. What it executes here only touches the scratch project.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Project, Ran, Waiting};

/// A policy written for approval.md, with no rule for unreadable code.
const PEER: &str = "defaults: { autonomy: manual }
classes:
  read.*: { autonomy: autonomous }
  files.write.workspace: { autonomy: autonomous }";

/// Asks a person, and leaves a mark when it runs.
const GATED: [&str; 5] = ["--class", "release.publish", "--", "touch", "mark"];

fn hurried(project: &Project, arguments: &[&str]) -> Command {
    project.command(&[&["run", "--timeout", "0"], arguments].concat())
}

fn now(project: &Project, arguments: &[&str]) -> Ran {
    hurried(project, arguments).output().unwrap().into()
}

fn has_run(project: &Project) -> bool {
    fs::remove_file(project.root.join("mark")).is_ok()
}

fn last(project: &Project, event: &str) -> Value {
    project.events(event).pop().unwrap()
}

#[test]
fn streams_and_the_status_pass_through_and_are_recorded() {
    let project = Project::new();
    let mut running = Waiting::start(hurried(&project, &["--", "cat"]), b"in\n");
    assert_eq!(running.output().exits(0).stdout, "in\n");
    let ran = now(&project, &["--", "echo", "$HOME; *", "", "a b"]);
    assert_eq!(ran.exits(0).stdout, "$HOME; *  a b\n");
    now(&project, &["--", "sh", "-c", "exit 42"]).exits(42);
    let end = last(&project, "execution.failed");
    assert_eq!(end["payload"]["exit_code"], 42);
    assert_eq!(end["actor"], "agent:run");
    now(&project, &["--", "no-such-program"]).exits(127);
    project.ok(&["log", "verify"]);
}

#[test]
fn it_waits_for_the_answer() {
    let project = Project::new();
    for (answer, status) in [("grant", 0), ("reject", 5)] {
        let mut waiting = Waiting::start(project.command(&[&["run"], &GATED[..]].concat()), b"");
        let id = waiting.next_question();
        assert!(!has_run(&project));
        project.ok(&[answer, &id]);
        waiting.output().exits(status);
        assert_eq!(has_run(&project), status == 0);
    }
}

#[test]
fn a_later_run_carries_the_grant_once_and_only_where_it_was_asked() {
    let project = Project::new();
    now(&project, &GATED).exits(6);
    project.ok(&["grant", &project.question()]);
    project.write("sub/file", "");
    let mut elsewhere = hurried(&project, &GATED);
    elsewhere.current_dir(project.root.join("sub"));
    let mut retargeted = hurried(&project, &GATED);
    retargeted.env("AWS_PROFILE", "production");
    for mut other in [elsewhere, retargeted] {
        Ran::from(other.output().unwrap()).exits(6);
    }
    now(&project, &GATED).exits(0);
    assert!(has_run(&project));
    now(&project, &GATED).exits(6);
    assert!(!has_run(&project));
}

#[test]
fn a_class_only_adds() {
    let project = Project::new();
    let log = ".approval/log/events.jsonl";
    let ran = now(&project, &["--class", "read.shell", "--", "touch", log]);
    assert!(ran.exits(5).stderr.contains("hook-class-human-only"));
}

#[test]
fn stdin_variables_and_the_path_are_judged_with_the_arguments() {
    let project = Project::new();
    let asked = || last(&project, "approval.requested")["payload"]["summary"].clone();
    let mut piped = Waiting::start(hurried(&project, &["--", "sh"]), b"touch mark");
    piped.output().exits(6);

    project.write("start.sh", "touch mark");
    let mut command = hurried(&project, &["--", "bash", "-c", "true"]);
    Ran::from(command.env("BASH_ENV", "start.sh").output().unwrap()).exits(6);
    assert_eq!(asked(), "BASH_ENV=start.sh bash -c true");

    let impostor = project.home.join("elsewhere/ls");
    project.write(&impostor, "#!/bin/sh\n: > mark\n");
    fs::set_permissions(&impostor, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = hurried(&project, &["--", "ls"]);
    command.env("PATH", impostor.parent().unwrap());
    Ran::from(command.output().unwrap()).exits(6);
    assert_eq!(asked(), impostor.to_str().unwrap());
    assert!(!has_run(&project));

    let mut usual = hurried(&project, &["--", "ls"]);
    usual.envs([("EDITOR", "vim"), ("GIT_EDITOR", "true"), ("LANG", "C")]);
    usual.envs(["GIT_SSL_CAINFO", "CURL_CA_BUNDLE"].map(|name| (name, "/etc/ssl/ca.pem")));
    Ran::from(usual.output().unwrap()).exits(0);
}

#[test]
fn a_tools_variable_asks_only_of_commands_that_may_read_it() {
    let project = Project::new();
    project.write("Makefile", "all:\n");
    let status = |variable: &str, arguments: &[&str]| {
        let (name, value) = variable.split_once('=').unwrap();
        let mut command = hurried(&project, arguments);
        command.env(name, value).output().unwrap().status.code()
    };
    for (variable, reader) in [
        ("GIT_SSH_COMMAND=ssh -i key", "git ls-remote ."),
        ("GIT_SSH_COMMAND=ssh -i key", "make"),
        ("GIT_CONFIG_COUNT=0", "git status"),
        ("GIT_CONFIG_COUNT=0", "g''it status"),
        ("GIT_DIR=other", "make"),
        ("TAR_OPTIONS=--verbose", "make"),
        (
            "NODE_OPTIONS=--require /opt/trace.js",
            "git commit -m hooks",
        ),
        ("BASH_FUNC_ls%%=() { true; }", "ls"),
        ("TAR_OPTIONS=--verbose", "tar --version"),
        ("PERL5LIB=/opt/perl", "make"),
        ("NODE_OPTIONS=--require /opt/trace.js", "make"),
        ("RUSTC_WRAPPER=/opt/wrapper", "make"),
        ("CARGO_TARGET_DIR=/var/cache/target", "make"),
    ] {
        assert_eq!(status(variable, &["--", "ls"]), Some(0), "{variable}");
        let reads = status(variable, &["--", "sh", "-c", reader]);
        assert_eq!(reads, Some(6), "{variable}");
    }
    for (variable, line) in [
        ("GIT_SSH_COMMAND=ssh", "git --version"),
        ("GIT_EDITOR=/opt/editor", "make"),
        ("BASH_FUNC_module%%=() { true; }", "ls"),
    ] {
        let unread = status(variable, &["--", "sh", "-c", line]);
        assert_eq!(unread, Some(0), "{variable}");
    }
    assert_eq!(status("LD_BIND_NOW=1", &["--", "ls"]), Some(6));

    assert_eq!(status("GIT_DIR=other", &GATED), Some(6));
    let asked = last(&project, "approval.requested");
    assert_eq!(asked["payload"]["summary"], "GIT_DIR=other touch mark");
}

#[test]
fn a_program_that_is_a_script_is_reached_by_its_interpreters_variables() {
    let project = Project::new();
    let tools = project.home.join(".cargo/bin");
    crate::install::script(&tools.join("cloc"), "exit 0");
    let status = |options| {
        let mut command = hurried(&project, &["--", "cloc"]);
        command.env("PATH", &tools).envs(options);
        command.output().unwrap().status.code()
    };
    assert_eq!(status(None), Some(0));
    assert_eq!(status(Some(("PERL5OPT", "-Mtrace"))), Some(6));
}

#[test]
fn under_a_hook_no_variable_makes_a_second_question() {
    let project = Project::new();
    allow_at_the_hook(&project, &format!("approval run {}", GATED.join(" ")));
    let mut command = hurried(&project, &GATED);
    command.envs([("LD_BIND_NOW", "1"), ("GIT_SSH_COMMAND", "ssh")]);
    Ran::from(command.output().unwrap()).exits(0);
    assert_eq!(project.events("approval.requested").len(), 1);
}

#[test]
fn a_signal_reaches_the_command_or_withdraws_the_question() {
    let project = Project::new();
    project.write("wait.sh", "echo ready; exec sleep 60");
    let mut command = hurried(&project, &["--", "sh", "wait.sh"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(output.next().unwrap().unwrap(), "ready");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    let end = last(&project, "execution.failed");
    assert_eq!(end["payload"]["exit_code"], 143);

    let mut waiting = Waiting::start(project.command(&[&["run"], &GATED[..]].concat()), b"");
    waiting.next_question();
    waiting.signal(Signal::TERM);
    waiting.output().exits(5);
    assert!(project.pending().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn an_ignored_signal_stays_ignored() {
    use crate::support::BINARY;

    let project = Project::new();
    project.write("hang-up.sh", "kill -HUP $$; echo alive");
    let line = "trap '' HUP; exec \"$0\" run -- sh hang-up.sh";
    let output = project.program("sh").args(["-c", line, BINARY]).output();
    assert_eq!(Ran::from(output.unwrap()).exits(0).stdout, "alive\n");
}

#[test]
fn it_is_the_way_out_of_a_refusal_for_unreadable_code() {
    let project = Project::with_policy(PEER);
    let code = "eval \"$(cat steps)\"";
    project.write("steps", "touch mark");
    project.shell(code).now().denies("hook-opaque");
    let beside = format!("approval run -- ls; {code}");
    project.shell(&beside).now().denies("hook-opaque");

    let arguments = ["--", "sh", "-c", code];
    now(&project, &arguments).exits(6);
    project.ok(&["grant", &project.question()]);
    now(&project, &arguments).exits(0);
    assert!(has_run(&project));

    let hook = project.shell(&format!("approval run -- sh -c '{code}'"));
    hook.now().asks();
    project.ok(&["grant", &project.question()]);
    hook.now().allows();
    now(&project, &arguments).exits(0);
    assert!(has_run(&project));
}

fn allow_at_the_hook(project: &Project, command: &str) {
    let (waiting, id) = project.shell(command).ask();
    project.ok(&["grant", &id]);
    waiting.answer().allows();
}

#[test]
fn under_a_hook_it_is_one_question_and_one_run() {
    let project = Project::new();
    allow_at_the_hook(&project, &format!("approval run {}", GATED.join(" ")));
    let starts = project.events("execution.started");
    now(&project, &GATED).exits(0);
    assert!(has_run(&project));
    assert_eq!(project.events("approval.requested").len(), 1);
    assert_eq!(project.events("execution.started"), starts);
    let end = last(&project, "execution.completed");
    assert_eq!(end["actor"], "agent:claude-code");
    assert_eq!(end["payload"]["exit_code"], 0);
    now(&project, &GATED).exits(6);
}

#[test]
fn a_hook_hands_over_only_what_it_allowed() {
    let project = Project::new();
    project.write("sub/file", "");
    let command = format!("cd sub && approval run {} 2>&1 | tail", GATED.join(" "));
    let in_sub = |arguments: &[&str]| {
        let mut command = hurried(&project, arguments);
        Ran::from(
            command
                .current_dir(project.root.join("sub"))
                .output()
                .unwrap(),
        )
    };
    allow_at_the_hook(&project, &command);
    now(&project, &GATED).exits(6);
    in_sub(&[&GATED[..], &["more"]].concat()).exits(6);
    in_sub(&GATED).exits(0);

    allow_at_the_hook(&project, &command);
    in_sub(&["--class", "data.delete", "--", "touch", "mark"]).exits(6);

    allow_at_the_hook(&project, &command);
    project.amend_policy("24h", "12h");
    in_sub(&GATED).exits(6);
}

#[test]
fn it_is_no_way_round_a_hook() {
    let project = Project::new();
    for run in [
        "approval run",
        "approval run --dir ../other",
        "approval run --as agent:other",
        "approval --policy /tmp/loose.md run",
        "HOME=/tmp approval run",
    ] {
        let hook = |command: &str| project.shell(&format!("{run} -- {command}")).now();
        hook("git push origin main").asks();
        hook("rm .approval/log/events.jsonl").denies("hook-class-human-only");
    }
}
