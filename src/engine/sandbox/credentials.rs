//! Where credentials lie outside the project.

use std::env::split_paths;
use std::path::{Path, PathBuf};

use super::Job;
use crate::engine::classify::{home_credentials, is_secret_variable, system_credentials};

/// Where harnesses keep keys among other settings, relative to the home folder.
const HARNESS_KEYS: &str = ".claude.json .claude/.claude.json .codex/.env .copilot/config.json .gemini/.env .qwen/.env .hermes/config.yaml";

/// Each variable, and the part of the home folder that it moves.
const MOVED: &str = "XDG_CONFIG_HOME=.config XDG_DATA_HOME=.local/share XDG_CACHE_HOME=.cache CARGO_HOME=.cargo \
    GRADLE_USER_HOME=.gradle GNUPGHOME=.gnupg DOCKER_CONFIG=.docker KUBECONFIG=.kube AZURE_CONFIG_DIR=.azure \
    CLOUDSDK_CONFIG=.config/gcloud GH_CONFIG_DIR=.config/gh HF_HOME=.cache/huggingface NETRC=.netrc PGPASSFILE=.pgpass \
    NPM_CONFIG_USERCONFIG=.npmrc PASSWORD_STORE_DIR=.password-store CLAUDE_CONFIG_DIR=.claude CODEX_HOME=.codex \
    COPILOT_HOME=.copilot QWEN_HOME=.qwen HERMES_HOME=.hermes GEMINI_CLI_HOME=";

/// Not all of them exist.
pub fn paths(job: &Job, homes: &[PathBuf]) -> Vec<PathBuf> {
    let moves = MOVED.split_ascii_whitespace();
    let moves = moves.filter_map(|entry| entry.split_once('='));
    let mut places: Vec<_> = homes.iter().map(|home| (home.clone(), "")).collect();
    for (variable, part) in moves {
        let values = job.variable(variable).into_iter().flat_map(split_paths);
        places.extend(values.filter(|it| it.is_absolute()).map(|it| (it, part)));
    }
    let own = places.iter().flat_map(|(place, part)| {
        let names = home_credentials().chain(HARNESS_KEYS.split(' '));
        let rests = names.filter_map(move |name| Path::new(name).strip_prefix(part).ok());
        rests.map(move |rest| place.iter().chain(rest).collect())
    });
    let system = system_credentials()
        .filter(|pattern| !pattern.starts_with("/proc"))
        .flat_map(|pattern| glob::glob(pattern).into_iter().flatten().flatten());
    own.chain(system).chain(named_files(job)).collect()
}

/// The files that variables such as `GOOGLE_APPLICATION_CREDENTIALS` and `API_TOKEN_FILE` name.
fn named_files(job: &Job) -> impl Iterator<Item = PathBuf> {
    job.environment.iter().filter_map(|(name, value)| {
        let name = name.to_str()?;
        let name = name.trim_end_matches("_FILE").trim_end_matches("_PATH");
        let file = is_secret_variable(name).then(|| job.cwd.join(value));
        file.filter(|file| file.is_file())
    })
}
