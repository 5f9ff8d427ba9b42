//! TLS, on loopback and between two network namespaces.

use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use super::deciding::is_awaited;
use super::*;
use crate::support::{BINARY, Waiting, eventually};

const TLS: [&str; 4] = ["--tls-cert", "../cert.pem", "--tls-key", "../key.pem"];

/// Writes a self-signed certificate for `name` beside the project, and gives its path.
fn certify(project: &Project, name: &str, last_year: i32) -> String {
    let (mut terms, key) = (
        CertificateParams::new([name.into()]).unwrap(),
        KeyPair::generate().unwrap(),
    );
    terms.not_after = date_time_ymd(last_year, 1, 1);
    let pem = terms.self_signed(&key).unwrap().pem();
    project.write(
        "../cert.pem",
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
    );
    project.write("../key.pem", key.serialize_pem());
    project.root.join("../cert.pem").to_str().unwrap().into()
}

fn on_loopback(project: &Project, flags: &[&str]) -> (Server, String) {
    let server = Server::run(project.command(&["serve", "--listen", "0"]).args(flags));
    let url = format!("https:{}/decision", server.url.split_once(':').unwrap().1);
    (server, url)
}

#[test]
fn a_named_authority_is_trusted() {
    let ((project, token), agent) = (controller(), Project::new());
    let authority = certify(&project, "127.0.0.1", 4000);
    let (_server, url) = on_loopback(&project, &TLS);
    let waiting = referred(agent.shell(PUBLISH), &url, &token)
        .with(&["--controller-ca", &authority])
        .spawn();
    project.ok(&["grant", &project.question()]);
    waiting.answer().allows();
}

#[test]
fn each_failure_of_tls_is_an_outage_with_its_remedy() {
    let ((project, token), agent) = (controller(), Project::new());
    for (name, last_year, is_trusted, flags, remedy) in [
        ("127.0.0.1", 4000, false, &TLS[..], "--controller-ca"),
        (
            "gate.example",
            4000,
            true,
            &TLS,
            "a name that its certificate lists",
        ),
        ("127.0.0.1", 2000, true, &TLS, "renew"),
        ("127.0.0.1", 4000, true, &[], "speaks TLS"),
    ] {
        let authority = certify(&project, name, last_year);
        let (_server, url) = on_loopback(&project, flags);
        let trust = if is_trusted {
            vec!["--controller-ca", &authority]
        } else {
            Vec::new()
        };
        referred(agent.shell(PUBLISH), &url, &token)
            .with(&trust)
            .spawn()
            .answer()
            .denies(OUTAGE)
            .says(remedy);
    }
    assert!(project.pending().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn both_ends_of_a_waiting_call_keep_it_alive() {
    let ((project, token), agent) = (controller(), Project::new());
    let server = Server::run(&mut project.command(&["serve", "--listen", "0"]));
    let url = format!("{}/decision", server.url);
    let _waiting = referred(agent.shell(PUBLISH), &url, &token).spawn();
    project.question();
    let port: u16 = server.url.rsplit(':').next().unwrap().parse().unwrap();
    // The kernel numbers the keepalive timer 02.
    let is_kept_alive = |row: &&str| {
        let timer = row.split_whitespace().nth(5).unwrap();
        row.contains(&format!("0100007F:{port:04X} ")) && timer.starts_with("02:")
    };
    eventually("two timers", || {
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        (table.lines().filter(is_kept_alive).count() == 2).then_some(())
    });
}

/// A network namespace that is removed when this is dropped.
struct Namespace(String);

fn ip(arguments: &str) -> bool {
    Command::new("ip")
        .args(arguments.split(' '))
        .status()
        .is_ok_and(|status| status.success())
}

impl Namespace {
    fn new(role: &str) -> Self {
        let name = format!("approval-{role}-{}", std::process::id());
        assert!(ip(&format!("netns add {name}")));
        Self(name)
    }

    fn command(&self, project: &Project, arguments: &[&str]) -> Command {
        let mut command = project.program("ip");
        command
            .args(["netns", "exec", &self.0, BINARY])
            .args(arguments);
        command
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        ip(&format!("netns delete {}", self.0));
    }
}

#[test]
#[ignore = "needs root and `ip`, to create two network namespaces"]
fn a_hook_asks_a_server_in_another_network_namespace() {
    let (here, there) = (Namespace::new("server"), Namespace::new("agent"));
    assert!(ip(&format!(
        "-n {} link add wire type veth peer name wire netns {}",
        here.0, there.0
    )));
    for (namespace, address) in [(&here.0, "192.0.2.1"), (&there.0, "192.0.2.2")] {
        assert!(ip(&format!(
            "-n {namespace} address add {address}/24 dev wire"
        )));
        assert!(ip(&format!("-n {namespace} link set wire up")));
    }
    let (project, agent) = (Project::new(), Project::new());
    agent.write("../bearer", issue(&project, &["builder"]));
    let authority = certify(&project, "192.0.2.1", 4000);
    let serve = || {
        here.command(
            &project,
            &[
                "serve",
                "--listen",
                "192.0.2.1:4682",
                "--allow-non-loopback",
            ],
        )
    };
    assert_eq!(serve().output().unwrap().status.code(), Some(2));
    let _server = Server::run(serve().args(TLS));

    let ask = |url| {
        let flags = [
            "hook",
            "claude-code",
            "--controller",
            url,
            "--controller-token-file",
            "../bearer",
            "--controller-ca",
            &authority,
        ];
        Waiting::start(
            there.command(&agent, &flags),
            agent.shell(PUBLISH).event.to_string().as_bytes(),
        )
    };
    ask("http://192.0.2.1:4682/decision")
        .answer()
        .denies(OUTAGE)
        .says("loopback only");
    let waiting = ask("https://192.0.2.1:4682/decision");
    let id = project.question();
    assert_eq!(project.json(&["show", &id])["call"]["host"], "192.0.2.2");
    project.ok(&["grant", &id]);
    waiting.answer().allows();

    // Neither end is told when the wire goes, and both find out.
    let waiting = ask("https://192.0.2.1:4682/decision");
    project.question();
    eventually("the wait", || is_awaited(&project).then_some(()));
    assert!(ip(&format!("-n {} link set wire down", there.0)));
    waiting.answer().denies(OUTAGE).says("broke off");
    eventually("the end", || (!is_awaited(&project)).then_some(()));
}
