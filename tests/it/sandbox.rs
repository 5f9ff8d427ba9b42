//! `approval sandbox`, run for real against files and servers that each test sets up.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Project, Ran};

/// Says past the test harness's capture what is left out.
fn skip(why: &str) {
    let test = std::thread::current();
    let line = format!("skipped {}: {why}\n", test.name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

fn works(program: &str, arguments: &[&str]) -> bool {
    let output = Command::new(program).args(arguments).output();
    let works = output.is_ok_and(|output| output.status.success());
    if !works {
        skip(&format!("`{program}` does not work on this machine"));
    }
    works
}

pub fn has_bubblewrap() -> bool {
    let empty = "--unshare-all --ro-bind / / --proc /proc true";
    works("bwrap", &empty.split(' ').collect::<Vec<_>>())
}

macro_rules! project {
    () => {
        if has_bubblewrap() {
            Project::new()
        } else {
            return;
        }
    };
}

impl Project {
    fn sandbox(&self, script: &str) -> Command {
        self.command(&["sandbox", "--", "sh", "-c", script])
    }

    fn inside(&self, script: &str) -> Ran {
        self.sandbox(script).output().unwrap().into()
    }

    /// Each script starts, and fails.
    #[track_caller]
    fn cannot(&self, scripts: &[&str]) {
        for script in scripts {
            let ran = self.inside(&format!("if ({script}); then echo did; else echo no; fi"));
            assert_eq!(ran.stdout.lines().last(), Some("no"), "{script}: {ran:?}");
        }
    }

    /// Returns once the script has printed a line.
    fn start(&self, script: &str) -> Child {
        let mut command = self.sandbox(script);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        child
    }

    fn names(&self) -> Vec<std::ffi::OsString> {
        let entries = fs::read_dir(&self.root).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

#[test]
fn the_project_is_writable_and_the_status_passes_through() {
    let project = project!();
    let before = project.names();
    project.inside("t=$(mktemp) && echo x > $t").exits(0);
    assert_eq!(project.names(), before);
    let ran = project.inside("mkdir out && echo made > out/file && echo said && exit 7");
    assert_eq!(ran.exits(7).stdout, "said\n");
    assert_eq!(project.read("out/file"), "made\n");
    project.run(&["sandbox", "--", "./missing"]).exits(125);
}

#[test]
fn the_gate_and_the_home_folder_cannot_be_changed() {
    let project = project!();
    project.write(".git/config", "[core]\n\thooksPath = tools/hooks\n");
    project.write("tools/hooks/pre-commit", "");
    project.write(".claude/settings.json", "{}");
    let log = project.read(project.log_path());
    project.cannot(&[
        "echo x >> .approval/log/events.jsonl",
        "echo x >> APPROVAL.md",
        "touch new && mv new APPROVAL.md",
        "ln APPROVAL.md twin",
        "mv .approval old",
        "mv .git old",
        "mv .claude old",
        "mv tools old",
        "echo x >> tools/hooks/pre-commit",
        "echo x >> .git/config",
        "echo x > .claude/settings.json",
        "touch ~/file",
        "touch ~/.local/state/approval-gate/file",
        "umount .approval",
        "mount -o remount,rw,bind .approval",
    ]);
    assert_eq!(project.read(project.log_path()), log);
    project.ok(&["log", "verify"]);
}

#[test]
fn a_file_that_was_opened_outside_leads_nowhere() {
    let project = project!();
    let policy = project.read("APPROVAL.md");
    let redirected = |script: &str, redirection: &str| {
        let line = format!("\"$0\" sandbox -- sh -c '{script}' {redirection}");
        let output = project.program("sh").args(["-c", &line, BINARY]).output();
        Ran::from(output.unwrap())
    };
    assert_eq!(redirected("cat", "< APPROVAL.md").exits(0).stdout, policy);
    for number in [0, 1, 2, 7] {
        let own = format!("/proc/self/fd/{number}");
        redirected(
            &format!("echo x >> {own}"),
            &format!("{number}< APPROVAL.md"),
        );
        redirected(
            &format!("echo x >> {own}/APPROVAL.md"),
            &format!("{number}< ."),
        );
        assert_eq!(project.read("APPROVAL.md"), policy, "{number}");
    }
    redirected("echo kept", "> out").exits(0);
    assert_eq!(project.read("out"), "kept\n");
}

#[test]
fn starting_elsewhere_opens_nothing_of_the_project() {
    let project = project!();
    let other = project.home.join("other");
    project.write(other.join(".env"), "hush");
    let init = project.command(&["init"]).current_dir(&other).output();
    Ran::from(init.unwrap()).exits(0);
    project.cannot(&["cat ~/other/.env", "touch ~/other/file"]);
    let other = other.to_str().unwrap();
    let ran = project.run(&["sandbox", "--dir", other, "--", "true"]);
    ran.exits(125);
}

#[test]
fn guarded_files_that_do_not_exist_cannot_be_made() {
    let project = project!();
    project.write(".cursor/rules/style", "");
    let before = project.names();
    project.cannot(&[
        "echo x > .mcp.json",
        "rmdir .mcp.json",
        "mkdir -p .claude && echo x > .claude/settings.local.json",
        "echo x > .cursor/hooks.json",
        "mkdir -p .git/hooks && echo x > .git/hooks/pre-commit",
        "echo x > .git/commondir",
    ]);
    assert_eq!(project.names(), before);
}

#[test]
fn one_sandbox_that_ends_does_not_uncover_another() {
    let project = project!();
    let before = project.names();
    let mut first =
        project.start("echo ready; read go; ! touch .mcp.json/x 2>&- && test -d .mcp.json");
    project.inside("true").exits(0);
    drop(first.stdin.take());
    assert!(first.wait().unwrap().success());
    assert_eq!(project.names(), before);

    let mut killed = project.start("echo ready; read go");
    killed.kill().unwrap();
    killed.wait().unwrap();
    project.inside("true").exits(0);
    assert_eq!(project.names(), before);
}

#[test]
fn a_guarded_link_and_its_target_are_kept() {
    let project = project!();
    project.write("shared/mcp.json", "{}");
    symlink("shared/mcp.json", project.root.join(".mcp.json")).unwrap();
    project.cannot(&["echo x > .mcp.json", "mv shared old"]);
    let ran = project.inside("rm .mcp.json && echo x > .mcp.json");
    assert!(ran.stderr.contains("put back"), "{ran:?}");
    assert_eq!(project.read(".mcp.json"), "{}");
}

#[test]
fn credentials_are_hidden() {
    let project = project!();
    project.write(project.home.join(".ssh/id_ed25519"), "hush");
    project.write(project.home.join(".npmrc"), "hush");
    project.write(project.home.join(".env"), "hush");
    project.write(".env", "hush");
    project.write("api/config/.env.local", "hush");
    project.write(".env.example", "sample");
    project.cannot(&[
        "cat ~/.ssh/id_ed25519",
        "cat .env",
        "cat api/config/.env.local",
        "mv api node_modules",
        "grep -r hush . ~",
    ]);
    assert_eq!(project.inside("cat .env.example").stdout, "sample");
    project.inside("chmod 0 api/config").exits(0);
    project.cannot(&["chmod 755 api/config; cat api/config/.env.local"]);
    let open = fs::Permissions::from_mode(0o755);
    fs::set_permissions(project.root.join("api/config"), open).unwrap();

    let mut command = project.sandbox("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; env");
    command.envs([
        ("GITHUB_TOKEN", "hush"),
        ("SSH_AUTH_SOCK", "/hush"),
        ("INDEX", "https://me:hush@example.com/"),
        ("CI_LOGIN", "ghp_hush0123456789abcdefABCDEF0123456789"),
        ("COLOUR", "green"),
    ]);
    let seen = Ran::from(command.output().unwrap()).stdout;
    assert!(seen.contains("COLOUR=green") && !seen.contains("hush"));
}

#[test]
fn servers_outside_cannot_be_reached_and_those_inside_can() {
    let project = project!();
    if !works("perl", &["-MIO::Socket", "-e1"]) {
        return;
    }
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let mut clients = vec![format!("IO::Socket::INET->new(q({address}))")];
    let places = [&project.root, &project.home, project.root.parent().unwrap()];
    let _servers = places.map(|folder| {
        let path = folder.join("an agent");
        clients.push(format!("IO::Socket::UNIX->new(q({}))", path.display()));
        UnixListener::bind(path).unwrap()
    });
    for client in clients {
        let script = format!("perl -MIO::Socket -e '{client} or exit 1'");
        let outside = project.program("sh").args(["-c", &script]).status();
        assert!(outside.unwrap().success(), "{script}");
        project.cannot(&[&script]);
    }
    let own = "$s = IO::Socket::INET->new(Listen => 1, LocalAddr => q(127.0.0.1)); IO::Socket::INET->new(q(127.0.0.1:) . $s->sockport) or die;
        $u = IO::Socket::UNIX->new(Listen => 1, Local => q(/tmp/own)); IO::Socket::UNIX->new(q(/tmp/own)) or die";
    let arguments = ["sandbox", "--", "perl", "-MIO::Socket", "-e", own];
    project.ok(&arguments);
}

#[test]
fn nothing_can_be_typed_into_the_terminal() {
    let project = project!();
    if !works("perl", &["-e1"]) {
        return;
    }
    // On a file that is no terminal, only the filter answers TIOCSTI with EPERM.
    let script = "$c = q(x); ioctl(STDIN, 0x5412, $c); print $! + 0";
    let ran = project.ok(&["sandbox", "--", "perl", "-e", script]);
    assert_eq!(ran.stdout, "1");
}

#[test]
fn writes_to_caches_do_not_last() {
    let project = project!();
    let source = project.home.join(".cargo/registry/src/build.rs");
    project.write(&source, "sound");
    let ran = project.inside("f=~/.cargo/registry/src/build.rs; cat $f; echo changed > $f");
    assert_eq!(ran.stdout, "sound");
    assert_eq!(project.read(source), "sound");
    let script = "mkdir -p ${XDG_CACHE_HOME:-~/.cache}/tool ${npm_config_cache:-~/.npm}/tool";
    project.inside(script).exits(0);
    fs::create_dir(project.home.join(".cache")).unwrap();
    project.inside(script).exits(0);
    assert!(!project.home.join(".cache/tool").exists());
}

#[test]
fn a_temporary_file_is_shared_only_when_it_is_an_argument() {
    let project = project!();
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let script = folder.path().join("script.sh");
    project.write(&script, "echo ran");
    project.cannot(&[&format!("test -e {}", script.display())]);
    let ran = project.ok(&["sandbox", "--", "sh", script.to_str().unwrap()]);
    assert_eq!(ran.stdout, "ran\n");
}

#[test]
fn a_linked_worktree_is_writable_and_guarded() {
    let project = project!();
    let tree = project.root.with_file_name("feature");
    let own = project.root.join(".git/worktrees/feature");
    project.write(own.join("commondir"), "../..\n");
    project.write(tree.join(".git"), format!("gitdir: {}\n", own.display()));
    project.write(tree.join(".env"), "hush");
    let script = "touch made && ! cat .env && ! touch .git && ! touch .claude/x && ! touch ../project/.approval/x";
    let output = project.sandbox(script).current_dir(&tree).output();
    Ran::from(output.unwrap()).exits(0);
    assert!(tree.join("made").exists());
}

#[test]
fn only_an_attested_fence_opens_more() {
    let project = project!();
    project.write(project.home.join("builds/old"), "");
    project.write("fixtures/test.key", "fixture");
    let script = "touch ~/builds/new && cat fixtures/test.key";
    project.cannot(&["touch ~/builds/new", "cat fixtures/test.key"]);
    let keys = "sandbox_readable: [fixtures]\nsandbox_writable: [~/builds, out]";
    let policy = project.read("APPROVAL.md");
    let policy = policy.replace("# sandbox_writable: [~/builds]", keys);
    project.write("APPROVAL.md", policy);
    project.inside(script).exits(125);
    project.ok(&["policy", "attest"]);
    assert_eq!(project.inside(script).exits(0).stdout, "fixture");

    project.inside("ln -s ~ out").exits(0);
    project.inside("touch out/file").exits(125);
}

#[test]
fn a_signal_reaches_the_command() {
    let project = project!();
    let mut child = project.start("trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn without_a_real_bubblewrap_nothing_runs() {
    let project = Project::new();
    project.write("bin/bwrap", "#!/bin/sh\n: > ran\n");
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(project.root.join("bin/bwrap"), executable).unwrap();
    let mut command = project.command(&["sandbox", "--", "/bin/sh", "-c", ": > ran"]);
    command.env("PATH", project.root.join("bin"));
    let ran = Ran::from(command.output().unwrap()).exits(125);
    assert!(ran.stderr.contains("sandbox-unavailable"), "{ran:?}");
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_home_folder_is_no_project() {
    let project = Project::new();
    let mut command = project.sandbox("touch file");
    Ran::from(command.current_dir(&project.home).output().unwrap()).exits(125);
    assert!(!project.home.join("file").exists());
}

#[test]
fn credentials_are_hidden_where_variables_move_them() {
    let project = project!();
    let mut command = project.sandbox("grep -r hush ~; cat ~/elsewhere/cargo/config.toml");
    let elsewhere = project.home.join("elsewhere");
    for (variable, value, file) in [
        ("CARGO_HOME", "cargo", "cargo/credentials.toml"),
        ("CODEX_HOME", "codex", "codex/auth.json"),
        ("XDG_CONFIG_HOME", "config", "config/gh/hosts.yml"),
        ("KUBECONFIG", "cluster", "cluster"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "robot", "robot"),
        ("API_TOKEN_FILE", "api", "api"),
    ] {
        project.write(elsewhere.join(file), "hush");
        command.env(variable, elsewhere.join(value));
    }
    project.write(project.home.join(".claude.json"), "hush");
    project.write(elsewhere.join("cargo/config.toml"), "plain");
    assert_eq!(Ran::from(command.output().unwrap()).stdout, "plain");
}

#[test]
fn a_secret_in_a_payload_is_hidden() {
    let project = project!();
    let input = serde_json::json!({ "file_path": project.root.join(".env"), "content": "hush" });
    project.tool("Write", input).now().asks();
    let outside = project.program("grep").args(["-rq", "hush", "."]).status();
    assert!(outside.unwrap().success());
    assert_eq!(project.inside("grep -rl hush . ~").stdout, "");
    project.cannot(&["touch .approval/payloads/new"]);
}

#[test]
fn a_credential_that_leads_to_the_null_device_leaves_it_usable() {
    let project = project!();
    symlink("/dev/null", project.home.join(".bash_history")).unwrap();
    project.inside("echo x > /dev/null").exits(0);
}
