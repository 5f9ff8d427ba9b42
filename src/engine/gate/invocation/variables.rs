//! Which of the variables that a command inherits can bear on it.

use crate::engine::class::Class;
use crate::engine::classify::{is_listed, is_secret_variable};

/// Most shells have these from their start files. A hook takes them on trust too.
const AMBIENT: &str = "HOME PATH XDG_* APPROVAL_* CLAUDECODE TMPDIR ENV ZDOTDIR CDPATH PS0 PS4 PROMPT_COMMAND SHELL EDITOR VISUAL PAGER MANPAGER BROWSER \
    *ASKPASS LESS* *_PROXY *_proxy *INDEX_URL UV_*INDEX* npm_config_* NPM_CONFIG_* *LIBRARY_PATH PYTHONPATH PYTHONSTARTUP NODE_PATH GIT_PREFIX GIT_INDEX_FILE \
    GIT_SSL_CA* *CA_BUNDLE *CA_CERTS* SSL_CERT_* GIT_PS1_* GIT_EXEC_PATH BASH_SILENCE_* BASH_COMPLETION_*";

/// They choose what a command acts on, so a grant for one value is none for another.
const TARGETS: &str = "KUBECONFIG DOCKER_HOST DOCKER_CONTEXT AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION CLOUDSDK_CORE_PROJECT GH_REPO \
    TF_WORKSPACE TF_CLI_ARGS* PGHOST PGDATABASE PGSERVICE MYSQL_HOST RAILS_ENV NODE_ENV";

/// Variables that only some tools read, and the words by which a command calls on those. The first
/// row that lists a variable holds.
const OF_TOOLS: &[(&str, &str)] = &[
    (
        "GIT_SSH* GIT_SSL_* GIT_HTTP_* GIT_PROXY_*",
        "push pull fetch clone ls-remote remote submodule archive lfs gh",
    ),
    ("GIT_*", "git* gh"),
    ("GH_*", "gh"),
    ("KUBE_EDITOR", "kubectl oc"),
    (
        "*_PAGER",
        "git gh man bat delta psql aws systemctl journalctl",
    ),
    ("RIPGREP_*", "rg"),
    ("CURL_*", "curl"),
    ("WGETRC", "wget"),
    ("TAR_OPTIONS", "*tar"),
    ("HISTFILE", "bash zsh"),
];

/// Variables that compilers and interpreters read. A project's tests and builds may start any of them.
const OF_BUILDS: &[(&str, &str)] = &[
    ("NODE_*", "node* npm npx yarn pnpm bun deno"),
    ("PYTHON* PIP_* COVERAGE_FILE", "python* pip* uv*"),
    ("PERL*", "perl* shasum"),
    ("RUBY*", "ruby* gem bundle"),
    ("*JAVA*", "java* mvn gradle"),
    ("RUST* CARGO_*", "cargo* rust*"),
    ("GO*", "go"),
    ("CC CXX LD AR MAKE* DESTDIR", "*make"),
];

/// Whether a variable can be written into a command at all.
pub fn is_judged(name: &str) -> bool {
    let is_name = name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        && name.starts_with(|first: char| !first.is_ascii_digit());
    is_name && !is_listed(AMBIENT, name) && !is_secret_variable(name)
}

pub fn chooses_target(name: &str) -> bool {
    is_listed(TARGETS, name)
}

/// Whether a command with these `arguments` and `classes` may read the variable. One that no row
/// lists, such as `LD_PRELOAD`, reaches every command.
pub fn reaches(name: &str, arguments: &[String], classes: &[Class]) -> bool {
    let calls = |tools: &str| {
        let divides = |it: char| !it.is_alphanumeric() && it != '-';
        let mut words = arguments.iter().flat_map(|word| word.split(divides));
        words.any(|word| is_listed(tools, word))
    };
    let row = |rows: &'static [(&str, &str)]| rows.iter().find(|(names, _)| is_listed(names, name));
    let runs_code = |class: &Class| class.is_under("exec") || class.is_under("deps");
    match (row(OF_TOOLS), row(OF_BUILDS)) {
        (Some((_, tools)), _) => calls(tools),
        (_, Some((_, tools))) => calls(tools) || classes.iter().any(runs_code),
        (None, None) => true,
    }
}
