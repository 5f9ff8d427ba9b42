//! `approval doctor`, where the hook asks a controller.

use std::fs;

use super::*;
use crate::doctor::{fails, findings};
use crate::install::{git, run};

#[test]
fn the_controller_is_tried_and_nothing_is_recorded_at_either_end() {
    let ((project, token), agent) = (controller(), Project::new());
    let server = Server::start(&project, &[]);
    agent.write("../bearer", token);
    let flags = [
        "--controller",
        &server.url,
        "--controller-token-file",
        "../bearer",
    ];
    agent.ok(&[&["install", "claude-code", "gemini", "hermes"], &flags[..]].concat());
    let before = (project.records(), agent.records());
    let report = run(&agent, &["doctor"]).exits(0).stdout;
    assert_eq!(report.matches("controller answered").count(), 3, "{report}");
    assert_eq!((project.records(), agent.records()), before);

    project.write_policy("");
    fails(&agent, "policy-not-attested");
    project.ok(&["serve", "token", "revoke", "builder"]);
    fails(&agent, "does not accept the hook's token");
    drop(server);
    fails(&agent, "cannot be reached");
    fs::remove_file(agent.root.join("../bearer")).unwrap();
    fails(&agent, "no credential");
}

#[test]
fn a_clones_controller_is_not_asked_nor_its_command_run() {
    let agent = Project::new();
    crate::install::script(&agent.root.join("token.sh"), "touch ran");
    let line = format!(
        "{} hook cursor --controller unix:gate.sock --controller-token-command ./token.sh",
        crate::support::BINARY
    );
    let hooks = json!({ "hooks": { "preToolUse": [{ "command": line }] } });
    agent.write(".cursor/hooks.json", hooks.to_string());
    git(&agent, &["add", ".cursor"]);
    assert!(findings(&agent, "warn").contains("was not asked"));
    assert!(!agent.root.join("ran").exists());
}
