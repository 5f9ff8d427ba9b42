//! Which of the variables that a command inherits can bear on it.

use std::fs::File;
use std::io::Read;

use super::Invocation;
use crate::engine::class::Class;
use crate::engine::classify::{Finding, is_listed, is_secret_variable};

/// Most shells have these from their start files. A hook takes them on trust too.
const AMBIENT: &str = "HOME PATH XDG_* APPROVAL_* CLAUDECODE TMPDIR ENV ZDOTDIR CDPATH PS0 PS4 PROMPT_COMMAND SHELL EDITOR VISUAL PAGER MANPAGER BROWSER \
    *ASKPASS LESS* *_PROXY *_proxy *INDEX_URL UV_*INDEX* npm_config_* NPM_CONFIG_* *LIBRARY_PATH PYTHONPATH PYTHONSTARTUP NODE_PATH GIT_PREFIX GIT_INDEX_FILE \
    GIT_SSL_CA* *CA_BUNDLE *CA_CERTS* SSL_CERT_* GIT_PS1_* GIT_EXEC_PATH BASH_SILENCE_* BASH_COMPLETION_* HISTFILE";

/// They choose what a command acts on, so a grant for one value is none for another.
const TARGETS: &str = "KUBECONFIG DOCKER_HOST DOCKER_CONTEXT AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION CLOUDSDK_CORE_PROJECT GH_REPO \
    TF_WORKSPACE TF_CLI_ARGS* PGHOST PGDATABASE PGSERVICE MYSQL_HOST RAILS_ENV NODE_ENV";

/// A person's settings for some tools, and the words by which a command calls on those.
const PREFERENCES: &[(&str, &str)] = &[
    (
        "*_PAGER *_EDITOR GH_BROWSER",
        "git* gh jj kubectl oc man bat delta psql aws systemctl journalctl",
    ),
    ("RIPGREP_*", "rg"),
    (
        "CARGO_TARGET_DIR GOBIN DESTDIR COVERAGE_FILE",
        "cargo* go *make ninja meson just pytest coverage",
    ),
];

/// The variables of tools that other programs start unseen. The first row that lists a variable holds.
const OF_TOOLS: &[(&str, &str)] = &[
    (
        "GIT_SSH* GIT_SSL_* GIT_HTTP_* GIT_PROXY_*",
        "push pull fetch clone ls-remote remote submodule archive lfs gh",
    ),
    ("GIT_*", "git* gh jj"),
    ("GH_*", "gh"),
    ("CURL_*", "curl"),
    ("WGETRC", "wget"),
    ("TAR_OPTIONS", "*tar"),
    ("NODE_*", "node* npm npx yarn pnpm bun deno"),
    ("PYTHON* PIP_*", "python* pip* uv*"),
    ("PERL*", "perl*"),
    ("RUBY*", "ruby* gem bundle"),
    ("*JAVA*", "java* mvn gradle"),
    ("RUST* CARGO_*", "cargo* rust*"),
    ("GO*", "go"),
    ("CC CXX LD AR MAKE*", "*make"),
];

/// What is known of the programs that a command starts.
pub struct Reach<'a> {
    /// Those of its arguments, and of the rules that it met, which see through quotes and wrappers.
    words: Vec<&'a str>,
    /// It may start any tool, as a build, a git hook or a program that is a script may.
    is_open: bool,
    /// A person is asked anyway, so leaving a variable out would save no question.
    is_asked: bool,
}

impl<'a> Reach<'a> {
    pub fn of(invocation: &'a Invocation, findings: &'a [Finding], is_asked: bool) -> Self {
        let rules = findings.iter().map(|finding| &*finding.rule);
        let arguments = invocation.arguments.iter().map(String::as_str);
        let divides = |it: char| !it.is_alphanumeric() && !"-_".contains(it);
        let texts = arguments.chain(rules.clone());
        let is_plain = |class: &Class| *class == Class::READ_SHELL || class.is_under("files");
        let mut programs = rules.filter_map(|rule| rule.split(' ').next());
        Self {
            words: texts.flat_map(|text| text.split(divides)).collect(),
            is_open: !findings.iter().all(|finding| is_plain(&finding.class))
                || programs.any(|name| is_script(name, invocation)),
            is_asked,
        }
    }

    /// Whether the command may read the variable. One that no row lists, such as `LD_PRELOAD`,
    /// reaches every command.
    pub fn includes(&self, name: &str) -> bool {
        let row = |rows: &[(&str, &'static str)]| {
            let found = rows.iter().find(|(names, _)| is_listed(names, name));
            found.map(|(_, tools)| *tools)
        };
        match (row(PREFERENCES), row(OF_TOOLS)) {
            _ if !is_judged(name) => false,
            _ if self.is_asked || chooses_target(name) => true,
            (Some(tools), _) => self.calls(tools),
            (_, Some(tools)) => self.is_open || self.calls(tools),
            (None, None) => true,
        }
    }

    /// Whether the variable holds a function that a shell would run in place of one of the programs.
    pub fn calls_function(&self, name: &str) -> bool {
        let function = (name.strip_prefix("BASH_FUNC_")).and_then(|it| it.strip_suffix("%%"));
        function.is_some_and(|function| self.words.contains(&function)) && self.calls("bash sh")
    }

    fn calls(&self, tools: &str) -> bool {
        self.words.iter().any(|word| is_listed(tools, word))
    }
}

fn is_script(name: &str, invocation: &Invocation) -> bool {
    let search_path = invocation
        .environment
        .iter()
        .find(|(name, _)| name == "PATH");
    let program = search_path.and_then(|(_, path)| Invocation::locate(name, path.as_ref()));
    let mut start = [0; 2];
    let file = program
        .filter(|it| it.is_file())
        .and_then(|it| File::open(it).ok());
    file.is_some_and(|mut file| file.read_exact(&mut start).is_ok()) && start == *b"#!"
}

/// Whether a variable can be written into a command at all.
fn is_judged(name: &str) -> bool {
    let is_name = name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        && name.starts_with(|first: char| !first.is_ascii_digit());
    is_name && !is_listed(AMBIENT, name) && !is_secret_variable(name)
}

pub fn chooses_target(name: &str) -> bool {
    is_listed(TARGETS, name)
}
