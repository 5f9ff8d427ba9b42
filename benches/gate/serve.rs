//! `approval serve` on loopback: decisions a second, with a thousand questions held open.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::Bench;
use crate::rig::Project;

const HELD: usize = 1000;
const CLIENTS: usize = 16;
const CALLS_EACH: usize = 750;

struct Server {
    child: Child,
    address: String,
    token: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Server {
    fn start(project: &Project) -> Self {
        let token = project.run(&["serve", "token", "add", "bench", "--root", "/srv/app"]);
        let mut command = project.command(&["serve", "--listen", "0", "--json"]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let url = &serde_json::from_str::<Value>(&line).unwrap()["url"];
        Self {
            child,
            address: url.as_str().unwrap().replace("http://", ""),
            token: token.trim().into(),
        }
    }

    fn connect(&self) -> BufReader<TcpStream> {
        BufReader::with_capacity(512, TcpStream::connect(&self.address).unwrap())
    }

    fn send(&self, stream: &mut BufReader<TcpStream>, id: &str, command: &str) {
        let body = json!({ "toolName": "Bash", "toolUseId": id, "toolInput": { "command": command }, "sessionKey": "bench", "sessionId": "s", "cwd": "/srv/app" }).to_string();
        let (token, length) = (&self.token, body.len());
        let request = format!(
            "POST /decision HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nprefer: wait=600\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        stream.get_mut().write_all(request.as_bytes()).unwrap();
    }

    /// The most memory that it has held, where the system tells.
    fn peak(&self) -> String {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap_or_default();
        let kibibytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim()
                .strip_suffix(" kB")?
                .parse::<u64>()
                .ok()
        });
        kibibytes.map_or("unknown".into(), |kibibytes| {
            format!("{} MiB", kibibytes >> 10)
        })
    }

    fn throughput(&self, name: &str, command: &str) {
        let client = |client: usize| {
            let mut stream = self.connect();
            let call = |call: usize| {
                let sent = Instant::now();
                self.send(&mut stream, &format!("{name}-{client}-{call}"), command);
                expect_allow(&mut stream);
                sent.elapsed()
            };
            (0..CALLS_EACH).map(call).collect::<Vec<_>>()
        };
        let started = Instant::now();
        let mut times: Vec<_> = thread::scope(|scope| {
            let clients: Vec<_> = (0..CLIENTS)
                .map(|number| scope.spawn(move || client(number)))
                .collect();
            clients
                .into_iter()
                .flat_map(|client| client.join().unwrap())
                .collect()
        });
        let rate = times.len() as f64 / started.elapsed().as_secs_f64();
        times.sort();
        let (median, tail) = (times[times.len() / 2], times[times.len() * 99 / 100]);
        println!(
            "  {name:<14} {rate:>6.0} decisions a second; median {median:.1?}, 99th percentile {tail:.1?}"
        );
    }
}

fn expect_allow(stream: &mut BufReader<TcpStream>) {
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    assert_eq!(String::from_utf8(body).unwrap(), r#"{"behavior":"allow"}"#);
}

fn report(project: &Project, verb: &str) -> Value {
    serde_json::from_str(&project.run(&[verb, "--json"])).unwrap()
}

pub fn serve(bench: &Bench) {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.max(Some(2 * HELD as u64));
    setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
    let project = bench.project("serve");
    let server = Server::start(&project);
    println!("serve, on loopback, with {CLIENTS} clients and {HELD} questions held open");

    let started = Instant::now();
    let mut held: Vec<_> = (0..HELD).map(|_| server.connect()).collect();
    for (number, stream) in held.iter_mut().enumerate() {
        server.send(
            stream,
            &format!("held-{number}"),
            &format!("npm publish --tag t{number}"),
        );
    }
    while report(&project, "status")["pending"] != HELD {
        assert!(
            started.elapsed() < Duration::from_mins(2),
            "the questions were not opened"
        );
        thread::sleep(Duration::from_millis(100));
    }
    println!("  opening them took {:.1?}", started.elapsed());

    server.throughput("reads", "git status && rg -n TODO src");
    server.throughput("synced-writes", "cargo test --workspace");

    project.run(&["grant", "hook:bench:s:held-0"]);
    let granted = Instant::now();
    expect_allow(&mut held[0]);
    println!(
        "  a held call ran {:.1?} after its grant; peak memory {}",
        granted.elapsed(),
        server.peak()
    );

    assert_eq!(report(&project, "status")["pending"], HELD - 1);
    let starts = fs::read_to_string(project.log())
        .unwrap()
        .matches(r#""event":"execution.started""#)
        .count();
    assert!(
        starts > 2 * CLIENTS * CALLS_EACH,
        "only {starts} starts are on record"
    );
    print!("  {}", project.run(&["log", "verify"]));
}
