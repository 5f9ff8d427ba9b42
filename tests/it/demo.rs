//! `approval demo`, as a newcomer meets it.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, test_kill_process_group};

use crate::support::{Project, Terminal};

/// The demo, with its temporary files in the scratch HOME.
fn demo(project: &Project) -> Command {
    let mut command = project.command(&["demo"]);
    command.env("TMPDIR", &project.home);
    command
}

#[track_caller]
fn assert_nothing_is_left(project: &Project, mut demo: Terminal) {
    let group = Pid::from_raw(demo.id().cast_signed()).unwrap();
    assert_eq!(demo.given_back().exit_code(), 0);
    assert_eq!(fs::read_dir(&project.home).unwrap().count(), 0);
    assert!(
        test_kill_process_group(group).is_err(),
        "a hook is still running"
    );
}

#[test]
fn its_agents_hear_the_answers_and_nothing_is_run() {
    let project = Project::bare();
    let mut demo = Terminal::open(&demo(&project));
    demo.sees("Pending 6")
        .sees("2 commits on origin/main")
        .sees("These agents are scripts");
    demo.answer("n")
        .sees("claude-code was told")
        .sees("wants to apply a patch");
    demo.press("/legacy\r")
        .sees("1 untracked, 1 modified, 2 committed")
        .armed()
        .press("y");
    demo.sees("claude-code was let through");
    let scratch = fs::read_dir(&project.home).unwrap().flatten();
    assert!(
        scratch
            .into_iter()
            .any(|it| it.path().join("src/shop/src/legacy/tax.js").exists())
    );
    demo.press("\x1b")
        .sees("1 of 4")
        .armed()
        .press("Xn")
        .sees("That was all")
        .press("q");
    assert_nothing_is_left(&project, demo);
}

#[test]
fn it_cleans_up_after_a_signal() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let project = Project::bare();
        let mut demo = Terminal::open(&demo(&project));
        demo.sees("wants to run").signal(signal);
        assert_nothing_is_left(&project, demo);
    }
}

#[test]
fn it_runs_without_git() {
    let project = Project::bare();
    let mut demo = Terminal::open(demo(&project).env("PATH", &project.root));
    demo.sees("Pending 6").press("q");
    assert_nothing_is_left(&project, demo);
}

#[test]
fn it_says_that_it_needs_a_terminal() {
    let ran = Project::bare().run(&["demo"]).exits(2);
    assert!(ran.stderr.contains("needs a terminal"), "{ran:?}");
}
