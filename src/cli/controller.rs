//! The flags that name a controller, which `install` writes and the hook takes.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use super::common::resolved;
use super::failure::Failure;
use super::machine::variable;
use crate::engine::controller::{Credential, Endpoint};
use crate::engine::digest::Digest;
use crate::engine::gate::Gate;

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Asking a controller")]
#[group(id = "controller-options")]
pub struct Args {
    /// Send what needs a person to this decision endpoint: https://…, http://localhost… or unix:PATH
    #[arg(long = "controller", value_name = "URL")]
    pub url: Option<String>,
    /// The variable that holds the controller's bearer token
    #[arg(long, value_name = "NAME", requires = "url", group = "credential")]
    controller_token_env: Option<String>,
    /// The file that holds the token
    #[arg(long, value_name = "FILE", requires = "url", group = "credential")]
    controller_token_file: Option<PathBuf>,
    /// The shell command that prints the token
    #[arg(long, value_name = "COMMAND", requires = "url", group = "credential")]
    controller_token_command: Option<String>,
    /// The PEM certificates to trust [default: the system's]
    #[arg(long, value_name = "FILE", requires = "url")]
    pub controller_ca: Option<PathBuf>,
    /// The controller's name for this job [default: APPROVAL_SESSION_KEY, or one for this machine and project]
    #[arg(long, value_name = "KEY", requires = "url")]
    session_key: Option<String>,
}

impl Args {
    /// The flags for a hook in the project at `root`, which will run in any folder.
    pub fn to_flags(&self, root: &Path) -> Result<Vec<(&'static str, String)>, Failure> {
        let Some(url) = &self.url else {
            return Ok(Vec::new());
        };
        let unusable = |message: String| Failure::usage("controller-unusable", message);
        let absolute =
            |file: &Path| path::absolute(file).map(|file| file.to_string_lossy().into_owned());
        let url = match url.parse() {
            Ok(Endpoint::Web(_)) => url.clone(),
            Ok(Endpoint::Socket(socket)) => format!("unix:{}", absolute(&socket)?),
            Err(cause) => return Err(unusable(format!("`--controller` cannot be used: {cause}"))),
        };
        let token_file = self.controller_token_file.as_deref();
        let landed = token_file.and_then(|file| resolved(file).ok());
        if landed.is_some_and(|file| file.starts_with(root)) {
            return Err(unusable("the token's file is in the project, where the agent can read and commit it. Move it out".into()));
        }
        let flags = [
            ("--controller", Some(url)),
            (
                "--controller-ca",
                self.controller_ca.as_deref().map(absolute).transpose()?,
            ),
            (
                "--controller-token-command",
                self.controller_token_command.clone(),
            ),
            ("--controller-token-env", self.controller_token_env.clone()),
            (
                "--controller-token-file",
                token_file.map(absolute).transpose()?,
            ),
            ("--session-key", self.session_key.clone()),
        ];
        let given = |(flag, value): (_, Option<_>)| Some((flag, value?));
        Ok(flags.into_iter().filter_map(given).collect())
    }

    pub fn credential(&self) -> Option<Credential<'_>> {
        (self
            .controller_token_env
            .as_deref()
            .map(Credential::Variable))
        .or(self.controller_token_file.as_deref().map(Credential::File))
        .or(self
            .controller_token_command
            .as_deref()
            .map(Credential::Command))
    }

    /// Nothing in the event has a say in it.
    pub fn session_key(&self, gate: &Gate) -> String {
        let stated = self
            .session_key
            .clone()
            .or_else(|| variable("APPROVAL_SESSION_KEY"));
        stated.unwrap_or_else(|| {
            let project = Digest::of(gate.store.location.root.as_os_str().as_bytes());
            let machine = rustix::system::uname();
            format!(
                "{}-{}",
                machine.nodename().to_string_lossy(),
                project.short()
            )
        })
    }
}
