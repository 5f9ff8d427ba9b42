//! Containers, clusters and devices: what a read or a build takes from them, or hands to them.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::{SYSTEM_SECRETS, is_credential_name, is_secret_variable};
use crate::engine::classify::paths::{Access, normalise};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    /// `--build-arg NAME` takes its value from the environment, and the context may be a repository.
    pub(super) fn image_build(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let is_secret = |name: &str| !name.contains('=') && is_secret_variable(name);
        if args.values("--build-arg").any(is_secret) {
            self.find(Class::CREDENTIAL, "hands a secret to the build");
        }
        for context in args.operands.iter().filter(|word| word.contains("://")) {
            self.loaded(context, run.state);
        }
    }

    /// Copying out of a container reads it, and copying in changes it.
    pub(super) fn container_copy(&mut self, run: &Run<'_>) {
        let cwd = &run.state.cwd;
        let outward = match run.args.operands.as_slice() {
            [source, destination] if !destination.contains(':') && destination != "-" => source
                .split_once(':')
                .filter(|(_, path)| value::is_exact(path))
                .map(|(_, path)| (path, destination)),
            _ => None,
        };
        let Some((path, destination)) = outward else {
            self.mentions(&run.raw.join(" "), cwd);
            return self.class(Class::INFRA_CHANGE);
        };
        self.class(Class::READ_SERVICE);
        let inside = normalise(&value::join("/", path));
        if listed(SYSTEM_SECRETS, &inside) || is_credential_name(&inside) || inside.contains("/.") {
            self.find(Class::CREDENTIAL, "may copy a container's secrets");
        }
        let beneath = value::join(destination, value::file_name(path));
        let is_folder = self
            .resolve(cwd, destination)
            .is_some_and(|landed| self.is_folder(&landed));
        let targets = match (is_folder, self.context.remote) {
            (true, _) => vec![&beneath],
            (false, true) => vec![&beneath, destination],
            (false, false) => vec![destination],
        };
        for target in targets {
            self.overwrite(cwd, target, &Stream::Committed);
            self.write_foreign(cwd, target, Access::Fill);
        }
    }

    /// `adb shell` joins its words for the device's shell to read again.
    pub(super) fn device_shell(&mut self, run: &Run<'_>) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c);
        if !run.raw.iter().all(|word| word.chars().all(is_plain)) {
            self.find(Class::INFRA_CHANGE, "may run more on the device");
        }
    }

    /// A container's description holds its environment, unless a format picks other fields.
    pub(super) fn inspect(&mut self, run: &Run<'_>) {
        let args = run.args;
        let picks_other_fields = |format: &str| {
            let is_whole =
                |word: &str| listed(". $ .Config .Spec *.ContainerSpec *.TaskTemplate", word);
            let mut words = format.split([' ', '{', '}', '(', ')', '|']);
            // Inside a `range`, the dot is one of its items.
            let ranges = format.starts_with("{{range .")
                && format
                    .split_once("{{end}}")
                    .is_some_and(|(_, after)| !after.contains("{{"));
            format.contains("{{")
                && !value::is_unknown(format)
                && !format.contains("Env")
                && !words.any(|word| is_whole(word) && !(ranges && word == "."))
        };
        let is_container = args
            .value("--type")
            .is_none_or(|kind| !listed("image network volume", kind));
        if is_container && !args.value("--format").is_some_and(picks_other_fields) {
            self.find(Class::CREDENTIAL, "prints a container's environment");
        }
    }

    /// `compose config` fills in variables and `env_file`s. A file that cannot be read may have either.
    pub(super) fn compose_config(&mut self, run: &Run<'_>) {
        const FILES: &str = "compose.yaml compose.yml docker-compose.yaml docker-compose.yml compose.override.yaml compose.override.yml \
            docker-compose.override.yaml docker-compose.override.yml";
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.has("--quiet") {
            return;
        }
        let read = |file: &str| self.content(&Stream::File(value::join(cwd, file)));
        let texts: Option<Vec<String>> = if args.has("-f") {
            args.values("-f").map(read).collect()
        } else {
            Some(FILES.split_whitespace().filter_map(read).collect())
        };
        let takes_secrets = |text: &String| {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let fills_in = |line: &str| {
                line.contains('$') || !line.trim_end().trim_end_matches(':').contains([':', '='])
            };
            let mut words = text
                .lines()
                .filter(|line| fills_in(line))
                .flat_map(|line| line.split(|c| !is_name(c)));
            ["env_file", "include:", "extends:"]
                .iter()
                .any(|key| text.contains(key))
                || words.any(|word| !word.contains(char::is_lowercase) && is_secret_variable(word))
        };
        if texts.is_none_or(|texts| texts.is_empty() || texts.iter().any(takes_secrets)) {
            self.find(Class::CREDENTIAL, "prints the services' environment");
        }
    }

    pub(super) fn kube_get(&mut self, run: &Run<'_>) {
        let args = run.args;
        let names_secrets = args
            .operands
            .iter()
            .map(String::as_str)
            .chain(args.values("--raw"))
            .any(|word| {
                word.to_lowercase()
                    .split([',', '/', '.'])
                    .any(|kind| listed("secret secrets", kind))
            });
        let unknown_kind = args.operand(0).is_some_and(value::is_unknown);
        if (names_secrets || unknown_kind)
            && (args.has("--raw --template")
                || args.values("-o").any(|format| !listed("name wide", format)))
        {
            self.find(Class::CREDENTIAL, "prints the cluster's secrets");
        }
    }
}
