//! Starts a job under bubblewrap.

use std::io::{self, BufRead, BufReader, PipeReader, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::Pid;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::mounts::{Mount, Mounts};
use super::plan::Plan;
use super::{Error, Job, descriptors, environment, syscalls};

/// A session of its own keeps the job from the terminal and from our process group. Root would
/// keep its capabilities, and could undo the mounts.
const ISOLATION: &str = "--unshare-all --new-session --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

/// A sandbox that is planned, on a machine that can make it.
pub struct Bubblewrap<'a> {
    job: &'a Job<'a>,
    program: PathBuf,
    plan: Plan,
    filter: Vec<u8>,
    /// Whether caches can be overlaid, which needs bubblewrap 0.11 and Linux 5.11.
    overlays: bool,
}

pub struct Running {
    /// Bubblewrap, which ends with the job's status.
    pub child: Child,
    /// The job's process group.
    pub group: Option<Pid>,
    reports: BufReader<PipeReader>,
    plan: Plan,
    _empty: NamedTempFile,
}

impl<'a> Bubblewrap<'a> {
    pub fn prepare(job: &'a Job<'a>) -> Result<Self, Error> {
        let filter = syscalls::filter()?;
        descriptors::check_outputs()?;
        descriptors::withhold_others()?;
        let plan = Plan::of(job)?;
        let mut programs = job
            .search_path()
            .filter_map(|folder| folder.join("bwrap").canonicalize().ok());
        let program = programs
            .find(|program| is_installed(program, &plan.mounts))
            .ok_or(Error::NotInstalled)?;
        let has_caches = plan.mounts.iter().any(|(_, it)| it == Mount::Cache);
        let overlays = has_caches && probe(&program, Some(&plan.mounts)).is_ok();
        Ok(Self {
            job,
            program,
            plan,
            filter,
            overlays,
        })
    }

    pub fn spawn(self) -> Result<Running, Error> {
        let (job, mounts) = (self.job, &self.plan.mounts);
        let (empty, mut filter) = (NamedTempFile::new()?, tempfile::tempfile()?);
        filter.write_all(&self.filter)?;
        filter.rewind()?;
        let (reports, reporter) = io::pipe()?;

        let mut command = isolated(&self.program);
        for (path, mount) in mounts.iter() {
            match mount {
                Mount::Cache if self.overlays => overlay(&mut command, path),
                Mount::ReadOnly | Mount::Cache => command.arg("--ro-bind").arg(path),
                Mount::Writable => command.arg("--bind").arg(path),
                Mount::Private | Mount::EmptyFolder => command.arg("--tmpfs"),
                Mount::EmptyFile => command.arg("--ro-bind").arg(empty.path()),
                Mount::Blocked => command.args(["--ro-bind", "/dev/null"]),
            }
            .arg(path);
        }
        for (path, _) in mounts.iter().filter(|(_, it)| *it == Mount::EmptyFolder) {
            command.arg("--remount-ro").arg(path);
        }
        command.args(["--seccomp", &inherited(&filter)?]);
        command.args(["--json-status-fd", &inherited(&reporter)?]);
        command.arg("--chdir").arg(job.cwd);
        command.arg("--").args(job.arguments);
        command.envs(environment::inside(job, mounts, self.overlays));
        if descriptors::leads_out(io::stdin())? {
            command.stdin(Stdio::piped());
        }
        // Bubblewrap would die of the terminal's Ctrl-C, and take the job with it unwarned.
        let mut child = command.process_group(0).spawn()?;
        if let Some(mut pipe) = child.stdin.take() {
            std::thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut pipe))?;
        }
        drop(reporter);

        let (mut reports, mut first) = (BufReader::new(reports), String::new());
        reports.read_line(&mut first)?;
        let group = reported(&first, "child-pid").and_then(Pid::from_raw);
        if group.is_none() {
            probe(&self.program, None)?;
        }
        Ok(Running {
            child,
            group,
            reports,
            plan: self.plan,
            _empty: empty,
        })
    }
}

impl Running {
    /// Whether the job itself ran. Ask once bubblewrap has ended.
    pub fn has_run(&mut self) -> bool {
        let mut lines = (&mut self.reports).lines().map_while(Result::ok);
        lines.any(|line| reported(&line, "exit-code").is_some())
    }

    /// Puts back the guarded links that the job replaced, and gives their paths.
    pub fn restore_links(&self) -> io::Result<Vec<PathBuf>> {
        let mut restored = Vec::new();
        for reservation in &self.plan.reservations {
            restored.extend(reservation.restore_links()?);
        }
        Ok(restored)
    }
}

/// A `bwrap` that a job or an agent could have written would run the next job bare.
fn is_installed(program: &Path, mounts: &Mounts) -> bool {
    let is_open = |(folder, mount): (&Path, Mount)| {
        matches!(mount, Mount::Writable | Mount::Private) && program.starts_with(folder)
    };
    program.is_file() && !mounts.iter().any(is_open)
}

fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().args(ISOLATION.split(' '));
    command
}

fn overlay<'c>(command: &'c mut Command, cache: &Path) -> &'c mut Command {
    command.arg("--overlay-src").arg(cache).arg("--tmp-overlay")
}

/// Tries a sandbox with nothing in it but the caches of `mounts`.
fn probe(program: &Path, mounts: Option<&Mounts>) -> Result<(), Error> {
    let mut command = isolated(program);
    for (cache, mount) in mounts.iter().flat_map(|mounts| mounts.iter()) {
        if mount == Mount::Cache {
            overlay(&mut command, cache).arg(cache);
        }
    }
    command.arg(program).arg("--version").stdin(Stdio::null());
    let output = command.output()?;
    let cause = || Error::Unusable(String::from_utf8_lossy(&output.stderr).trim().into());
    output.status.success().then_some(()).ok_or_else(cause)
}

/// Lets the next child have `file`, and gives its number.
fn inherited(file: &impl AsFd) -> io::Result<String> {
    fcntl_setfd(file, FdFlags::empty())?;
    Ok(file.as_fd().as_raw_fd().to_string())
}

fn reported(line: &str, key: &str) -> Option<i32> {
    let report: Value = serde_json::from_str(line).ok()?;
    report.get(key)?.as_i64()?.try_into().ok()
}
