//! Times whole processes, interleaved, and prints medians as ratios.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub wall: Duration,
    pub cpu: Duration,
    pub stdout: String,
}

impl Sample {
    /// A figure for a denial would flatter the gate, so each case says what it must print.
    pub fn printing(self, expected: &str) -> Self {
        assert!(
            self.stdout.contains(expected),
            "expected `{expected}` in: {}",
            self.stdout
        );
        self
    }
}

pub fn spawn(mut command: Command, input: &[u8], stderr: Stdio) -> Child {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(stderr)
        .spawn()
        .unwrap();
    // The empty program may be gone before its input is written.
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

/// Reads a child's output and waits for its exit, as a harness does.
pub fn finish(mut child: Child, started: Instant) -> Sample {
    let stdout = io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let used = child.wait4().unwrap().rusage;
    Sample {
        wall: started.elapsed(),
        cpu: used.utime + used.stime,
        stdout,
    }
}

pub fn run(command: Command, input: &[u8]) -> Sample {
    let started = Instant::now();
    finish(spawn(command, input, Stdio::null()), started)
}

/// Times work in this process.
pub fn time(work: impl FnOnce()) -> Sample {
    let started = Instant::now();
    work();
    Sample {
        wall: started.elapsed(),
        ..Sample::default()
    }
}

/// The time, in milliseconds, that `tenths` of these stay under.
pub fn quantile(mut times: Vec<Duration>, tenths: usize) -> f64 {
    times.sort();
    times[times.len() * tenths / 10].as_secs_f64() * 1000.0
}

/// Cases that are run in turn, round after round. Ratios are to the first.
#[derive(Default)]
pub struct Table<'a>(Vec<(String, Case<'a>)>);

/// Takes the number of the round.
type Case<'a> = Box<dyn FnMut(usize) -> Sample + 'a>;

impl<'a> Table<'a> {
    pub fn case(&mut self, name: impl Into<String>, case: impl FnMut(usize) -> Sample + 'a) {
        self.0.push((name.into(), Box::new(case)));
    }

    pub fn print(mut self, title: &str, rounds: usize) {
        let mut samples = vec![Vec::new(); self.0.len()];
        let (mut order, mut random) =
            (Vec::from_iter(0..self.0.len()), fastrand::Rng::with_seed(1));
        for round in 0..=rounds {
            random.shuffle(&mut order);
            for &at in &order {
                let Sample { wall, cpu, .. } = (self.0[at].1)(round);
                // The first round only warms the caches.
                samples[at].extend((round > 0).then_some([wall, cpu]));
            }
        }
        println!(
            "\n{title} ({rounds} rounds)\n{:<52}{:>11}{:>11}{:>10}{:>8}",
            "", "median ms", "p90 ms", "CPU ms", "ratio"
        );
        let mut first = None;
        for ((name, _), samples) in self.0.iter().zip(samples) {
            let quantile = |column: usize, tenths: usize| {
                let times = samples.iter().map(|sample: &[Duration; 2]| sample[column]);
                quantile(times.collect(), tenths)
            };
            let median = quantile(0, 5);
            let ratio = median / *first.get_or_insert(median);
            println!(
                "  {name:<50}{median:>11.3}{:>11.3}{:>10.3}{ratio:>8.2}",
                quantile(0, 9),
                quantile(1, 5)
            );
        }
    }
}

/// Has `program` read from disk at its next start, as after a reboot. How a file got into the page
/// cache decides the size of its pages, and a fresh copy starts up to 0.2 ms sooner.
pub fn from_disk(program: PathBuf) -> PathBuf {
    let file = File::open(&program).unwrap();
    file.sync_all().unwrap();
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    program
}
