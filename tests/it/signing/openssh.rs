//! OpenSSH's own agent signs, and its own `ssh-keygen` verifies.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use approval_gate::engine::json::canonical;

use super::{PUSH, ask};
use crate::support::{Project, Ran, Terminal, eventually};

/// Confirms each signature once the file `go` is there, and leaves `asked` to say that it waits.
const ASKPASS: &str = "#!/bin/sh\ntouch \"$HOME/asked\"\nwhile [ -d \"$HOME\" ] && [ ! -e \"$HOME/go\" ]; do sleep 0.05; done\n";

struct Agent<'p> {
    project: &'p Project,
    socket: PathBuf,
    process: Child,
}

impl<'p> Agent<'p> {
    fn start(project: &'p Project) -> Option<Self> {
        let (socket, askpass) = (project.home.join("agent"), project.home.join("askpass"));
        fs::write(&askpass, ASKPASS).unwrap();
        fs::set_permissions(&askpass, fs::Permissions::from_mode(0o700)).unwrap();
        let mut command = project.program("ssh-agent");
        command.arg("-Da").arg(&socket).stdout(Stdio::null());
        command.env("SSH_ASKPASS", askpass).env("DISPLAY", "none");
        let Ok(process) = command.spawn() else {
            eprintln!("skipped: OpenSSH is not installed");
            return None;
        };
        eventually("the agent's socket", || socket.exists().then_some(()));
        Some(Self {
            project,
            socket,
            process,
        })
    }

    fn run(&self, command: &mut Command) -> Ran {
        Ran::from(command.env("SSH_AUTH_SOCK", &self.socket).output().unwrap()).exits(0)
    }

    /// Makes a key that only the agent has, and enrols it.
    fn enrol(&self, kind: &str, flags: &[&str]) {
        let (project, file) = (self.project, self.project.home.join(kind));
        self.run(
            project
                .program("ssh-keygen")
                .args(["-N", "", "-t", kind, "-f"])
                .arg(&file),
        );
        self.run(project.program("ssh-add").args(flags).arg(&file));
        fs::remove_file(&file).unwrap();
        self.run(
            project
                .command(&["signer", "add"])
                .arg(file.with_extension("pub")),
        );
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn the_agent_signs_and_ssh_keygen_verifies() {
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let project = Project::new();
        let Some(agent) = Agent::start(&project) else {
            return;
        };
        agent.enrol(kind, &[]);
        agent.run(&mut project.command(&["grant", &ask(&project), "--note", "größe \"ok\""]));
        project.shell(PUSH).now().allows();

        let mut grant = project.events("approval.granted").remove(0);
        grant.as_object_mut().unwrap().remove("hash");
        let signature = grant["payload"]
            .as_object_mut()
            .unwrap()
            .remove("ssh_signature");
        project.write("signature", signature.unwrap().as_str().unwrap());
        project.write("message", canonical(&grant).unwrap());
        project.write(
            "allowed",
            project.ok(&["signer", "list", "--allowed-signers"]).stdout,
        );
        let mut verify = project.program("ssh-keygen");
        verify.args("-Y verify -n approval-gate -I human:owner -f allowed -s signature".split(' '));
        let verified = agent.run(verify.stdin(File::open(project.root.join("message")).unwrap()));
        assert!(verified.stdout.starts_with("Good"), "{verified:?}");
    }
}

#[test]
fn calls_go_on_while_a_key_waits_to_be_confirmed() {
    let project = Project::new();
    let Some(agent) = Agent::start(&project) else {
        return;
    };
    let (go, asked) = (project.home.join("go"), project.home.join("asked"));
    fs::write(&go, "").unwrap();
    agent.enrol("ed25519", &["-c"]);
    [&go, &asked]
        .map(fs::remove_file)
        .into_iter()
        .for_each(Result::unwrap);

    let id = ask(&project);
    std::thread::scope(|scope| {
        scope.spawn(|| agent.run(&mut project.command(&["grant", &id])));
        eventually("the confirmation", || asked.exists().then_some(()));
        let meanwhile = project.shell("ls").now();
        fs::write(&go, "").unwrap();
        meanwhile.allows();
    });
    project.shell(PUSH).now().allows();
    project.ok(&["log", "verify"]);
}

#[test]
fn the_console_stays_usable_while_a_key_waits_to_be_confirmed() {
    let project = Project::new();
    let Some(agent) = Agent::start(&project) else {
        return;
    };
    let go = project.home.join("go");
    fs::write(&go, "").unwrap();
    agent.enrol("ed25519", &["-c"]);
    fs::remove_file(&go).unwrap();
    let (hook, _) = project.shell(PUSH).ask();
    let mut console = Terminal::open(project.command(&[]).env("SSH_AUTH_SOCK", &agent.socket));
    console.sees("verified").armed().press("y");
    console.sees("your key may ask you").press("?").sees("Keys");
    fs::write(&go, "").unwrap();
    hook.answer().allows();
    project.ok(&["log", "verify"]);
}
