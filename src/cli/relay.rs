//! Stands between a command and whoever started us, so that signals and the status pass through.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use rustix::process::{Signal, getpgrp};
use rustix::termios::tcgetpgrp;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const PASSED: [i32; 7] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH];
/// Linux's `SI_KERNEL`.
const SENT_BY_KERNEL: i32 = 0x80;

/// A bit for each signal that stays ignored.
static IGNORED: AtomicU64 = AtomicU64::new(0);

/// Leaves alone the signals that we were started with ignored, as by `nohup`. A handler would keep
/// the command from inheriting that. Only Linux tells which they are.
pub fn keep_ignored_signals() {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    IGNORED.store(mask.unwrap_or(0), Ordering::Relaxed);
}

pub fn heeded(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    let ignored = IGNORED.load(Ordering::Relaxed);
    let signals = signals.into_iter();
    signals.filter(move |signal| ignored & (1 << (signal - 1)) == 0)
}

pub struct Relay(SignalsInfo<WithRawSiginfo>);

pub struct Received {
    pub signal: Signal,
    /// The terminal sent it, to our whole process group.
    pub from_terminal: bool,
}

impl Relay {
    /// Holds signals from now on, so that none is lost while the command starts.
    pub fn open() -> io::Result<Self> {
        SignalsInfo::new(heeded(PASSED).chain([SIGCHLD])).map(Self)
    }

    pub fn wait(&mut self, child: &mut Child, pass: impl Fn(Received)) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            for info in self.0.wait().filter(|info| info.si_signo != SIGCHLD) {
                let from_terminal = is_from_terminal(info.si_signo, info.si_code);
                if let Some(signal) = Signal::from_named_raw(info.si_signo) {
                    pass(Received {
                        signal,
                        from_terminal,
                    });
                }
            }
        }
    }
}

/// Only Linux names the sender. Elsewhere a key's signal is the terminal's if we are in its foreground.
fn is_from_terminal(signal: i32, code: i32) -> bool {
    if cfg!(target_os = "linux") {
        return code == SENT_BY_KERNEL && signal != SIGHUP;
    }
    [SIGINT, SIGQUIT, SIGWINCH].contains(&signal)
        && fs::File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

/// The status as a shell gives it.
pub fn status_code(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok())
        .unwrap_or(u8::MAX)
}

/// Ends as the command did. A shell stops a script on Ctrl-C only if its child died of it.
pub fn end_like(status: ExitStatus) -> io::Result<ExitCode> {
    if let Some(signal @ (SIGINT | SIGTERM | SIGHUP)) = status.signal() {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(status_code(status).into())
}
