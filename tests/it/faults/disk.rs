//! Full disks, torn writes, and the locks of other programs.

use std::fs::{self};
use std::os::unix::process::CommandExt;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{BINARY, Project, Ran, Waiting, eventually};

use super::{APPEND_FAILED, PUSH, assert_sound, limited_hook};

#[test]
fn a_full_disk_in_mid_append_is_rolled_back() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &project.question()]);
    let size = || fs::metadata(project.log_path()).unwrap().len();
    while size() < 8192 || size() % 1024 < 600 {
        project
            .shell(&format!("echo {}", "x".repeat(size() as usize % 97)))
            .now()
            .allows();
    }
    let before = fs::read(project.log_path()).unwrap();
    let full = limited_hook(&project, &format!("-f {}", size().div_ceil(1024)));
    Waiting::start(full, project.shell(PUSH).event.to_string().as_bytes())
        .answer()
        .denies(APPEND_FAILED);
    assert_eq!(fs::read(project.log_path()).unwrap(), before);
    project.shell(PUSH).now().allows();
    assert_sound(&project);
}

#[test]
fn a_read_only_store_or_anchor_denies_and_records_nothing() {
    let project = Project::new();
    let (base, binary) = (
        project.root.parent().unwrap(),
        project.home.join("approval"),
    );
    fs::copy(BINARY, &binary).unwrap();
    let chmod = |mode: &str, path: &std::path::Path| {
        let mut chmod = project.program("chmod");
        Ran::from(chmod.args(["-R", mode]).arg(path).output().unwrap()).exits(0)
    };
    let unprivileged = |arguments: &[&str]| {
        let mut command = project.program(&binary);
        command.args(arguments);
        // Root writes whatever the mode says.
        if rustix::process::getuid().is_root() {
            command.uid(65534);
        }
        command
    };
    let call = project.shell("npm publish");
    call.now().asks();
    project.ok(&["grant", &project.question()]);
    let before = project.records();
    for read_only in [base, &project.home] {
        chmod("a+rwX", base);
        chmod("a-w", read_only);
        // Another test's fork may hold the new binary open for writing, for an instant.
        let verified = eventually("the copy to run", || {
            unprivileged(&["log", "verify"]).output().ok()
        });
        let hook = unprivileged(&["hook", "claude-code"]);
        let denied = Waiting::start(hook, call.event.to_string().as_bytes()).answer();
        chmod("u+w", base);
        Ran::from(verified).exits(0);
        denied.denies(APPEND_FAILED).says("cannot write");
        assert_eq!(project.records(), before);
    }
    call.now().allows();
    assert_sound(&project);
}

#[test]
fn a_torn_tail_is_reported_then_set_aside_by_the_next_writer() {
    let project = Project::new();
    project.append_to_log(r#"{"actor":"agent:a","al"#);
    let torn = fs::read(project.log_path()).unwrap();
    assert_eq!(
        project.run(&["log", "verify", "--json"]).exits(3).json()["tornBytes"],
        22
    );
    project.ok(&["queue"]);
    assert_eq!(project.ok(&["log", "export"]).stdout.len(), torn.len() - 22);
    assert_eq!(fs::read(project.log_path()).unwrap(), torn);
    assert_sound(&project);
    let files = fs::read_dir(project.log_path().parent().unwrap())
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    assert_eq!(
        files
            .filter(|bytes| torn.ends_with(bytes) && bytes.len() == 22)
            .count(),
        1
    );
}

#[test]
fn a_waiting_hook_that_meets_half_of_another_programs_line_reads_again() {
    use approval_gate::engine::log::{Batch, Draft, Event};
    let project = Project::new();
    let (mut hook, _) = project.shell(PUSH).ask();
    let (view, request) = (
        project.clocked().gate.view().unwrap(),
        project.events("approval.requested").remove(0),
    );
    let mut batch = Batch::new(view.state.position, view.now);
    let grant = Draft::new(
        Event::Granted,
        &"human:owner".parse().unwrap(),
        json!({ "payload_hash": request["payload"]["payload_hash"] }),
    );
    batch
        .push(grant.about(
            request["task"].as_str().unwrap(),
            request["action_key"].as_str().unwrap(),
        ))
        .unwrap();

    let (line, lock) = (
        batch.text(),
        project.log_path().with_added_extension("lock"),
    );
    fs::write(&lock, "").unwrap();
    project.append_to_log(&line.as_bytes()[..100]);
    thread::sleep(Duration::from_millis(200));
    assert!(hook.is_running());
    project.append_to_log(&line.as_bytes()[100..]);
    fs::remove_file(lock).unwrap();
    hook.answer().allows();
    assert_sound(&project);
}

#[test]
fn another_programs_lock_file_is_waited_for_and_our_own_is_stale() {
    let project = Project::new();
    let lock = project.log_path().with_added_extension("lock");
    fs::write(&lock, r#"{"v":1,"pid":1}"#).unwrap();
    project
        .shell("ls")
        .now()
        .denies(APPEND_FAILED)
        .says("events.jsonl.lock");
    let hook = project.shell("ls").spawn();
    thread::sleep(Duration::from_millis(100));
    fs::remove_file(&lock).unwrap();
    hook.answer().allows();

    fs::hard_link(project.log_path().with_added_extension("gate"), &lock).unwrap();
    assert_sound(&project);
    assert!(!lock.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_hard_links_takes_the_lock_and_a_repair() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    // The filter holds for this thread, and for the programs that it starts.
    let without_links = || {
        let marker = fs::read(Project::new().log_path().with_added_extension("gate")).unwrap();
        let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let links = [(libc::SYS_linkat, Vec::new())].into();
        let machine = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(links, SeccompAction::Allow, refusal, machine);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

        let project = Project::new();
        let lock = project.log_path().with_added_extension("lock");
        assert!(fs::hard_link(project.log_path(), &lock).is_err());
        fs::write(&lock, r#"{"v":1,"pid":1}"#).unwrap();
        project.shell("ls").now().denies(APPEND_FAILED);
        fs::write(&lock, marker).unwrap();
        assert_sound(&project);
        project.append_to_log("damage\n");
        project.ok(&["log", "repair", "--yes"]);
        assert_sound(&project);
        assert!(!lock.exists());
    };
    thread::spawn(without_links).join().unwrap();
}
