//! The system calls that reach past namespaces, as a seccomp filter that refuses them.

use super::Error;

#[cfg(not(target_os = "linux"))]
pub fn filter() -> Result<Vec<u8>, Error> {
    Err(Error::Unsupported)
}

#[cfg(target_os = "linux")]
pub fn filter() -> Result<Vec<u8>, Error> {
    let program = compile().map_err(|_| Error::Unsupported)?;
    let bytes = |step: &seccompiler::sock_filter| {
        let (code, operand) = (step.code.to_ne_bytes(), step.k.to_ne_bytes());
        [&code[..], &[step.jt, step.jf], &operand].concat()
    };
    Ok(program.iter().flat_map(bytes).collect())
}

#[cfg(target_os = "linux")]
fn compile() -> Result<seccompiler::BpfProgram, seccompiler::BackendError> {
    use seccompiler::{
        SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    let when = |argument, value| {
        let width = SeccompCmpArgLen::Dword;
        let condition = SeccompCondition::new(argument, width, SeccompCmpOp::Eq, value)?;
        SeccompRule::new(vec![condition])
    };
    let refused = [
        // Typing into the terminal.
        (
            libc::SYS_ioctl,
            vec![when(1, libc::TIOCSTI as _)?, when(1, libc::TIOCLINUX as _)?],
        ),
        // A virtual machine's line to its host, and a second way to open one.
        (libc::SYS_socket, vec![when(0, libc::AF_VSOCK as _)?]),
        (libc::SYS_io_uring_setup, Vec::new()),
        // The kernel's keyrings.
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ];
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let machine = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(refused.into(), SeccompAction::Allow, refusal, machine)?.try_into()
}
