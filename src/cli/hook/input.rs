//! Takes the event from stdin, without outlasting the harness's patience or a signal.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::guard::broken;
use crate::engine::json;
use crate::engine::verdict::{Code, Denial};

/// A harness writes its event at once. One that does not must not be left to time the hook out.
const INPUT_PATIENCE: Duration = Duration::from_secs(10);

/// All of stdin, or enough of it to be past the limit.
pub fn read(cancelled: &AtomicBool) -> Result<Vec<u8>, Denial> {
    let (stdin, started, mut bytes) = (io::stdin(), Instant::now(), Vec::new());
    while bytes.len() <= json::MAX_EVENT_BYTES {
        if cancelled.load(Ordering::Relaxed) {
            return Err(Denial::new(
                Code::Interrupted,
                "a signal came before the event did. Make the call again",
            ));
        }
        let left =
            Timespec::try_from(INPUT_PATIENCE.saturating_sub(started.elapsed())).map_err(broken)?;
        bytes.reserve(16 << 10);
        let read = match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&left)) {
            Ok(0) => {
                return Err(broken(
                    "the event did not arrive on stdin, or stdin was never closed",
                ));
            }
            ready => ready
                .and_then(|_| rustix::io::read(&stdin, rustix::buffer::spare_capacity(&mut bytes))),
        };
        match read {
            Ok(0) => break,
            Ok(_) | Err(Errno::INTR | Errno::AGAIN) => {}
            Err(cause) => return Err(broken(format_args!("stdin cannot be read: {cause}"))),
        }
    }
    Ok(bytes)
}
