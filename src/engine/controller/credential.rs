//! Where the bearer token comes from. It is fetched for each request, so it can be rotated.

use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::engine::files;
use crate::engine::gate::Variables;

const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Credential<'a> {
    Variable(&'a str),
    File(&'a Path),
    /// A shell command that prints it.
    Command(&'a str),
}

impl Credential<'_> {
    /// An error names the flag and not its value, which may be the token itself, given by mistake.
    pub(super) async fn resolve(self, variable: &Variables) -> Result<String, String> {
        let (flag, bytes) = match self {
            Self::Variable(name) => {
                let value = variable(name).map(String::into_bytes);
                ("env", value.ok_or_else(|| "is not set".into()))
            }
            Self::File(path) => {
                let bytes = files::read(path, MAX_BYTES);
                (
                    "file",
                    bytes.map_err(|cause| format!("cannot be read: {cause}")),
                )
            }
            Self::Command(command) => ("command", output_of(command).await),
        };
        let token = bytes.and_then(|bytes| {
            let text = str::from_utf8(&bytes).unwrap_or_default();
            let token = text.trim_start_matches('\u{feff}').trim();
            let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            is_token
                .then(|| token.into())
                .ok_or_else(|| "gives no token, which is one word of printable ASCII".into())
        });
        token.map_err(|cause| format!("what `--controller-token-{flag}` names {cause}"))
    }
}

/// Its stderr is dropped, since a harness may show the hook's to the agent.
async fn output_of(command: &str) -> Result<Vec<u8>, String> {
    let failed = |cause| format!("could not be run: {cause}");
    let mut child = Command::new("/bin/sh")
        .args(["-c", command])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(failed)?;
    let mut printed = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        let mut stdout = stdout.take(MAX_BYTES as u64);
        stdout.read_to_end(&mut printed).await.map_err(failed)?;
    }
    let status = child.wait().await.map_err(failed)?;
    status
        .success()
        .then_some(printed)
        .ok_or_else(|| format!("failed ({status})"))
}
