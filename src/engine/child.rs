//! Waits for a child process, but not for ever.

use std::io;
use std::process::Child;
use std::thread;
use std::time::Duration;

/// Returns once `child` has ended, and kills it when the time is up.
pub fn end_in_time(child: &mut Child, out_of_time: &dyn Fn() -> bool) -> io::Result<()> {
    while child.try_wait()?.is_none() {
        if out_of_time() {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
