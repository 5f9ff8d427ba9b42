//! HTTP clients: a GET that carries no local data only reads.

use super::Run;
use super::triggers::is_trigger;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

/// Cloud machines hand out their credentials at these addresses.
const METADATA_HOSTS: &str = "169.254.* metadata metadata.google.internal metadata.goog 100.100.100.200 [fd00:ec2::254] [::ffff:a9fe:*";

pub(super) fn host_of(url: &str) -> Option<String> {
    let whole = if url.contains("://") {
        url.to_owned()
    } else {
        format!("http://{url}")
    };
    let (scheme, rest) = whole.split_once("://")?;
    let authority = rest
        .split(['/', '?', '#', value::ONE])
        .next()
        .map(value::unglobbed)
        .filter(|authority| value::is_exact(authority))?;
    url::Url::parse(&format!("{scheme}://{authority}"))
        .ok()?
        .host_str()
        .map(str::to_owned)
}

fn only_reads(method: &str) -> bool {
    listed("GET HEAD OPTIONS", &method.to_ascii_uppercase())
}

impl Judge<'_> {
    /// Judges a GET of `url`.
    pub fn fetch(&mut self, cwd: &str, url: &str) {
        let (scheme, rest) = url
            .split_once(':')
            .filter(|(scheme, rest)| rest.starts_with("//") || scheme.eq_ignore_ascii_case("file"))
            .unwrap_or(("http", url));
        let host = host_of(url);
        let target = host.clone().map(Target::Host);
        if scheme.eq_ignore_ascii_case("file") {
            let path = percent_encoding::percent_decode_str(rest.trim_start_matches("//localhost"))
                .decode_utf8_lossy()
                .into_owned();
            self.access(
                cwd,
                &if path.contains(['{', '[']) {
                    value::any()
                } else {
                    path
                },
                Access::Read,
            );
        } else if value::is_unknown(url) {
            self.find_at(
                Class::NETWORK_CALL,
                "gets a URL that may carry local data",
                target,
            );
        } else if url
            .split_once('?')
            .is_some_and(|(_, query)| crate::engine::mask::holds_token(query))
        {
            self.find_at(Class::CREDENTIAL, "sends a token in a URL", target);
        } else if !listed("http https", &scheme.to_ascii_lowercase()) {
            self.find_at(
                Class::NETWORK_CALL,
                "speaks a protocol other than HTTP",
                target,
            );
        } else if host.is_some_and(|host| listed(METADATA_HOSTS, &host)) {
            self.find_at(
                Class::CREDENTIAL,
                "asks the cloud's metadata service",
                target,
            );
        } else if is_trigger(&value::unglobbed(rest.trim_start_matches('/'))) {
            self.find_at(
                Class::NETWORK_CALL,
                "sets off an action on a server",
                target,
            );
        } else {
            self.find_at(Class::READ_WEB, "gets a web page", target);
        }
    }

    fn send(&mut self, why: &'static str, urls: &[&str]) {
        let host = if let [url] = urls { host_of(url) } else { None };
        self.find_at(Class::NETWORK_CALL, why, host.map(Target::Host));
    }

    /// What curl and wget share: a method, a body, a file to send, and headers, which also go with a GET.
    fn request(&mut self, run: &Run<'_>, urls: &[&str]) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let bodies = || args.values("--data --post-data --header");
        let files: Vec<&str> = bodies()
            .filter_map(|body| {
                body.split_once(['@', '<']).filter(|(name, _)| {
                    name.is_empty() || name.ends_with('=') || !name.contains([' ', ':', '=', '"'])
                })
            })
            .map(|(_, file)| file)
            .collect();
        for file in files
            .iter()
            .copied()
            .chain(args.values("--upload-file --post-file"))
            .filter(|file| *file != "-")
        {
            self.access(
                cwd,
                file.split(';').next().unwrap_or_default(),
                Access::Read,
            );
        }
        if args
            .values("--request --method")
            .any(|method| !only_reads(method))
            || args.has("--upload-file --post-file --post-data")
            || (args.has("--data") && !args.has("-G"))
            || args
                .unlisted
                .iter()
                .any(|flag| listed("--expand-* --no-get", flag))
        {
            self.send("sends data to a server", urls);
        } else if !files.is_empty()
            || urls.iter().any(|url| url.starts_with('@'))
            || bodies()
                .chain(args.values("-b"))
                .chain(args.unlisted.iter().map(String::as_str))
                .any(value::is_unknown)
            || args
                .values("--header")
                .any(|header| header.to_lowercase().contains("method-override"))
        {
            self.send("sends local data with a GET", urls);
        }
    }

    pub(super) fn curl(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let urls: Vec<&str> = args
            .operands
            .iter()
            .map(String::as_str)
            .chain(args.values("--url"))
            .collect();
        self.request(run, &urls);
        if args
            .values("-w")
            .any(|format| format.contains("%output") || format.starts_with('@'))
        {
            self.opaque("writes where its format says");
        }
        let folder = args.value("--output-dir").unwrap_or(".");
        for path in args.values("-o").filter(|path| *path != "-") {
            self.write_foreign(cwd, &value::join(folder, path), Access::Write);
        }
        if args.has("-O") {
            self.downloads(cwd, folder, &urls, args.has("-J"));
        }
    }

    pub(super) fn wget(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let urls: Vec<&str> = args.operands.iter().map(String::as_str).collect();
        self.request(run, &urls);
        match args.value("-O") {
            Some(path) => self.write_foreign(cwd, path, Access::Write),
            None if args.has("--spider") => {}
            None => self.downloads(cwd, args.value("-P").unwrap_or("."), &urls, args.has("-r")),
        }
    }

    /// Files saved under the names in their URLs, or under names that the server chooses.
    fn downloads(&mut self, cwd: &str, folder: &str, urls: &[&str], server_names: bool) {
        if server_names {
            return self.write_foreign(cwd, folder, Access::Fill);
        }
        for url in urls {
            let path = url.split(['?', '#', value::ONE]).next().unwrap_or_default();
            self.write_foreign(
                cwd,
                &value::join(folder, value::file_name(path)),
                Access::Write,
            );
        }
    }

    pub(super) fn httpie(&mut self, run: &Run<'_>) {
        let args = run.args;
        let method = args.operand(0).filter(|word| {
            args.operands.len() > 1
                && word.chars().all(|c| c.is_ascii_alphabetic())
                && *word != "localhost"
        });
        let Some((url, items)) = args
            .operands_from(usize::from(method.is_some()))
            .split_first()
        else {
            return;
        };
        let url = if url.starts_with(':') {
            format!("localhost{url}")
        } else {
            url.clone()
        };
        self.fetch(&run.state.cwd, &url);
        items
            .iter()
            .filter_map(|item| item.split_once('@'))
            .for_each(|(_, file)| self.loose(&run.state.cwd, file));
        let has_body = items
            .iter()
            .any(|item| item.replace("==", "").contains(['=', '@']) || value::is_unknown(item));
        let piped =
            !matches!(run.input, Stream::Nothing | Stream::Unknown) && !args.has("--ignore-stdin");
        if has_body || piped || method.is_some_and(|method| !only_reads(method)) {
            self.send("sends data to a server", &[&url]);
        }
    }

    /// A load test only reads when it gets pages from this machine.
    pub(super) fn load_test(&mut self, run: &Run<'_>) {
        let is_here = |url: &String| {
            host_of(url).is_some_and(|host| listed("localhost 127.0.0.1 [::1]", &host))
        };
        if !run.args.unlisted.is_empty() || !run.args.operands.iter().all(is_here) {
            self.send("may flood or change a server", &[]);
        }
    }

    /// `openssl s_client` sends its input to the server.
    pub(super) fn handshake(&mut self, run: &Run<'_>) {
        if !self
            .content(run.input)
            .is_some_and(|text| listed("Q", text.trim()) || text.trim().is_empty())
            || run.raw.iter().any(|word| value::is_unknown(word))
        {
            self.send("sends its input to a server", &[]);
        }
    }

    /// `gh run download` and `gh release download`, which replace no file unless told to.
    pub(super) fn host_download(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        match (args.value("-O"), args.value("-D")) {
            (Some(file), _) => self.write_foreign(cwd, file, Access::Write),
            (None, None) if !args.has("--clobber") => {
                self.write_foreign(cwd, &value::TOKEN.to_string(), Access::Write)
            }
            (None, folder) => self.write_foreign(cwd, folder.unwrap_or("."), Access::Fill),
        }
    }

    /// `gh api` and `glab api`.
    pub(super) fn host_api(&mut self, run: &Run<'_>) {
        let args = run.args;
        let path = args.operand(0).unwrap_or_default();
        for file in args
            .values("-F")
            .filter_map(|field| field.split_once("=@"))
            .map(|(_, file)| file)
            .filter(|file| *file != "-")
        {
            self.access(&run.state.cwd, file, Access::Read);
        }
        let method = args
            .value("-X")
            .unwrap_or(if args.has("-f -F --input") {
                "POST"
            } else {
                "GET"
            })
            .to_ascii_uppercase();
        let is_plain_query = |query: &str| {
            !query.contains("mutation")
                && !query.contains("=@")
                && !query.chars().take(8).any(value::is_marker)
        };
        let queries = path == "graphql"
            && !args.has("--input")
            && args
                .values("-f -F")
                .filter(|field| field.starts_with("query=") || !field.contains('='))
                .all(is_plain_query);
        let elsewhere = path.starts_with(value::is_marker)
            || (path.contains("://") && !path.starts_with("https://api.github.com/"));
        let (class, why) = match method.as_str() {
            _ if elsewhere => (
                Class::NETWORK_CALL,
                "calls an address that is not the code host's",
            ),
            _ if args.rule.starts_with("glab") && listed("*/variables* */triggers*", path) => {
                (Class::CREDENTIAL, "touches the project's secrets")
            }
            method if only_reads(method) || queries => {
                (Class::READ_VCS_REMOTE, "reads from the code host")
            }
            "DELETE" if path.contains("/git/refs/") => {
                (Class::VCS_REF_DELETE, "deletes a remote branch")
            }
            _ if path.ends_with("/merge") || path.ends_with("/merges") => {
                (Class::VCS_PUSH_MAIN, "merges on the code host")
            }
            _ if path.contains("/releases") => (Class::RELEASE_PUBLISH, "changes a release"),
            _ if path.contains("/pulls/") => (Class::VCS_PR_UPDATE, "changes a pull request"),
            _ => (Class::NETWORK_CALL, "changes something on the code host"),
        };
        self.find(class, why);
    }
}
