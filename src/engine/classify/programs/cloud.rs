//! Cloud clients, whose thousands of subcommands follow a few naming habits.

use super::Run;
use super::naming::names_a_secret;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::Access;
use crate::engine::classify::table::Reading;
use crate::engine::classify::value::{self, listed};

/// What follows one of these is a name, whatever it looks like.
const FINAL: &str = "describe list ls get show inspect";
const READING: &str = "list-* *-list get-* describe-* show-* status logs log tail view info whoami help search query scan head-* lookup-* filter-* batch-get-* select-* \
    simulate-*-policy estimate-* start-query validate validate-* what-if wait read exists check diff du stat cat doctor lint plan render diagnose manifests \
    lsd lsl lsf lsjson listremotes digest analyze proxy-status global-status topic";
/// These read only at the start or the end. Elsewhere they name a group, as in `instance ip attach`.
const NOUNS: &str = "version history top head ps tree size about ip manifest members";
const DESTROYING: &str = "delete delete-* *-delete batch-delete* deletefile rm rb rmdirs remove remove-* destroy purge purge-* terminate* drop reset wipe flush*";
const CHANGING: &str = "create create-* update update-* set set-* put put-* add add-* deploy apply run-* start start-* stop stop-* restart reboot* scale resize patch cp mv sync \
    invoke execute* exec ssh scp login logout import restore rollback attach* detach* enable disable submit publish push up down call send* modify-* \
    run console shell upload* copy* move* rename cancel* kill pause resume suspend halt migrate promote failover rotate* reload reconcile rollout abort unset clear prune cleanup upgrade \
    install uninstall grant revoke trigger provision write export edit open connect serve recover undelete";
const SECRETS: &str = "*secret* *token* *password* *credential* *keyvault* keys key kms *-key* auth decrypt env *config:get variables var *connection-string* env:* \
    appsettings kubeconfig *publishing-profiles get-connection* *function-configuration get-function get-login releases:info *user-pool-client *-access-details";
/// These describe a secret without its value.
const ABOUT_SECRETS: &str = "describe-secret describe-key* get-key-policy *-password-policy";
const STORES: &str = "s3 s3api rds dynamodb sql storage firestore spanner bigtable redis cosmosdb postgres mysql db database databases volume volumes disks d1 r2 kv pg:* \
    ecr glacier efs backups snapshots firestore:* database:*";

/// Whether `word`, or the end of one such as `apps:destroy`, is among the `verbs`.
fn is(verbs: &str, word: &str) -> bool {
    listed(verbs, word.rsplit(':').next().unwrap_or(word))
}

/// A client's operands: the subcommands up to the verb, and the names after it.
struct Request<'r> {
    client: &'r str,
    path: Vec<String>,
    names: &'r [String],
    verb: String,
}

impl<'r> Request<'r> {
    fn new(args: &'r Reading) -> Self {
        let words = args.operands.iter().take(7);
        let mut path: Vec<String> = words.map(|word| word.to_lowercase()).collect();
        let at = Self::verb_at(args, &path);
        let verb = at.and_then(|at| path.get(at)).cloned().unwrap_or_default();
        path.truncate(at.map_or(2, |at| at + 1));
        let names = args.operands_from(path.len());
        Self {
            client: &args.rule,
            path,
            names,
            verb,
        }
    }

    fn verb_at(args: &Reading, words: &[String]) -> Option<usize> {
        let is_a_value = |at: usize| {
            at > 0
                && args
                    .operands
                    .get(at)
                    .is_some_and(|word| args.strays.contains(word))
        };
        let is_last = |at: usize| at + 1 == words.len() || is_a_value(at + 1);
        let is_a_group = |at: usize, word: &str| match args.rule.as_str() {
            "gcloud" => listed("run logs", word) || (at == 0 && word == "deploy"),
            "az" | "oci" => !is_last(at),
            _ => false,
        };
        if args.rule == "aws" {
            let asks_for_help = words.len() < 4 && words.last().is_some_and(|word| word == "help");
            return if asks_for_help {
                Some(words.len() - 1)
            } else {
                Some(1)
            };
        }
        let verbs = || {
            words
                .iter()
                .enumerate()
                .filter(|(at, word)| !is_a_group(*at, word))
        };
        // The first verb that cannot be a group's name decides.
        let decisive = verbs().find(|(at, word)| {
            is(DESTROYING, word) || is(CHANGING, word) || (is(FINAL, word) && !is_a_value(*at))
        });
        let reads = |(at, word): &(usize, &String)| {
            !is_a_value(*at) && (is(READING, word) || is(NOUNS, word) && (*at == 0 || is_last(*at)))
        };
        decisive.or_else(|| verbs().rfind(reads)).map(|(at, _)| at)
    }

    fn has(&self, words: &str) -> bool {
        self.path.iter().any(|word| listed(words, word))
    }

    fn reads(&self) -> bool {
        [FINAL, READING, NOUNS]
            .iter()
            .any(|verbs| is(verbs, &self.verb))
    }

    fn touches_secrets(&self, arguments: &[String]) -> bool {
        // Most clients list secrets by name. Azure's lists, but for a vault's, hold the values.
        let names_only = self.has("list list-* *-list ls status whoami help")
            && (self.client != "az" || self.has("keyvault"))
            || self.has(ABOUT_SECRETS)
            || self.has("secrets") && self.verb == "describe";
        let gets_a_setting = self.has("configure get-parameter* kv config")
            || self.path.len() == 1 && self.verb == "get";
        let holds_logins = match self.client {
            "rclone" | "mc" => self.has("config alias"),
            "doctl" => self.has("databases") && self.reads(),
            "convex" => self.has("env"),
            "consul" => self.has("acl"),
            "aws" => {
                self.has("configure") && !self.reads()
                    || self.has("get-parameters-by-path")
                    || arguments.iter().any(|word| word == "userData")
            }
            _ => false,
        };
        holds_logins
            || self.has("login logout")
            || (self.has(SECRETS) && !names_only)
            || (gets_a_setting
                && self.verb.starts_with("get")
                && arguments.iter().any(|word| names_a_secret(word)))
            || (self.has("cat head") && self.names.iter().any(|name| is_credential_name(name)))
    }

    /// Where a `cp` puts what it fetches, if it does no more.
    fn download(&self) -> Option<&'r str> {
        let [source, destination] = self.names else {
            return None;
        };
        let fetches = self.verb == "cp"
            && listed("s3://* gs://*", source)
            && !is_credential_name(source)
            && !value::is_unknown(source)
            && !destination.contains(':');
        fetches.then_some(destination)
    }
}

impl Judge<'_> {
    pub(super) fn cloud(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let request = Request::new(args);
        let (client, verb) = (request.client, request.verb.as_str());
        self.rule = format!("{client} {}", request.path.join(" "))
            .trim_end()
            .to_owned();
        let class = if !request.path.iter().all(|word| value::is_exact(word)) {
            Class::EXEC_OPAQUE
        } else if args.has("--dry-run") && listed("aws rclone", client) && !request.has(SECRETS) {
            Class::READ_SERVICE
        } else if is(DESTROYING, verb)
            && (request.has(STORES) || listed("gsutil bq rclone s3cmd mc", client))
        {
            Class::DATA_DELETE
        } else if listed("deploy publish up", verb) {
            Class::RELEASE_PUBLISH
        } else if request.touches_secrets(run.raw) {
            Class::CREDENTIAL
        } else if let Some(destination) = request.download() {
            let is_folder = destination.ends_with(['/', '.'])
                || args
                    .strays
                    .iter()
                    .any(|flag| listed("-r -R --recursive", flag));
            self.write_foreign(
                cwd,
                destination,
                if is_folder {
                    Access::Fill
                } else {
                    Access::Write
                },
            );
            Class::READ_SERVICE
        } else if client == "bq" && verb == "query" {
            return self.sql(&request.names.join(" "), cwd, false);
        } else if request.reads() || run.raw.is_empty() && listed("aws gcloud az", client) {
            Class::READ_SERVICE
        } else {
            Class::INFRA_CHANGE
        };
        self.class(class);
        for operand in &args.operands {
            match operand
                .strip_prefix("file://")
                .or(operand.strip_prefix("fileb://"))
            {
                Some(path) => self.access(cwd, path, Access::Read),
                None if request.has("get-object select-object-content")
                    && args.operands.last() == Some(operand) =>
                {
                    self.possible_output(cwd, operand)
                }
                None if request.has("get-object select-object-content cp sync mv") => {
                    self.loose(cwd, operand)
                }
                None => {}
            }
        }
    }
}
