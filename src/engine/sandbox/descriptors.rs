//! Keeps open files from leading out of the sandbox.
//!
//! Through `/proc/self/fd`, a file that was opened outside can be opened again for writing, and a
//! folder leads to the whole disk as it is outside.

use std::fs;
use std::io;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::FileTypeExt;

use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};

use super::Error;

/// Keeps from the next child all but the standard streams and pipes, such as those of `<(…)`.
pub fn withhold_others() -> io::Result<()> {
    let pipe = |entry: fs::DirEntry| -> Option<RawFd> {
        let kind = fs::metadata(entry.path()).ok()?.file_type();
        let number = entry.file_name().to_str()?.parse().ok();
        number.filter(|_| kind.is_fifo())
    };
    let open = fs::read_dir("/proc/self/fd")?.flatten();
    close_fds::set_fds_cloexec(3, &open.filter_map(pipe).collect::<Vec<_>>());
    Ok(())
}

/// Whether `stream` is a file or folder that its opener did not mean to be written.
pub fn leads_out(stream: impl AsFd) -> io::Result<bool> {
    let kind = FileType::from_raw_mode(fstat(&stream)?.st_mode);
    let writes = fcntl_getfl(&stream)?.intersects(OFlags::WRONLY | OFlags::RDWR);
    Ok((kind.is_file() || kind.is_dir()) && !writes)
}

pub fn check_outputs() -> Result<(), Error> {
    if leads_out(io::stdout())? || leads_out(io::stderr())? {
        return Err(Error::UnwritableOutput);
    }
    Ok(())
}
