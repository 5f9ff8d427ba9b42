//! What the engine is told of this process's environment and clock.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::failure::Failure;
use crate::engine::gate::Host;
use crate::engine::store::{Moment, Registry};
use crate::engine::time::Timestamp;

/// The clock that runs from boot, through sleep.
#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// An environment variable's value, if it is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

pub fn moment() -> Moment {
    let now = Timestamp::from(SystemTime::now());
    let uptime = Duration::try_from(clock_gettime(SINCE_BOOT)).unwrap_or_default();
    Moment {
        now,
        booted: now - uptime,
    }
}

pub fn host() -> Result<Host, Failure> {
    let mut temp = vec![PathBuf::from("/tmp"), PathBuf::from("/var/tmp")];
    temp.extend(
        Some(env::temp_dir()).filter(|folder| folder.is_absolute() && !temp.contains(folder)),
    );
    Ok(Host {
        home: env::home_dir(),
        temp,
        binary: env::current_exe()?,
        clock: Arc::new(moment),
        variable: Arc::new(variable),
    })
}

pub fn homeless() -> Failure {
    Failure::io("this user has no home folder: set HOME")
}

pub fn registry() -> Result<Registry, Failure> {
    let folders = directories::ProjectDirs::from("", "", "approval-gate");
    let folders = folders.ok_or_else(homeless)?;
    Ok(Registry::new(
        folders
            .state_dir()
            .unwrap_or(folders.data_local_dir())
            .into(),
    ))
}

/// Turns the signal for a file that grew past its limit into the error of a full disk.
pub fn survive_file_size_limit() {
    // Without the handler the process dies, and the next one finds a torn tail.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}
