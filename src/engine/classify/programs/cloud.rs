//! Cloud clients, whose thousands of subcommands follow a few naming habits.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const READING: &str = "list list-* *-list ls get get-* describe describe-* show show-* status logs tail view info inspect whoami version help history search query scan head-* lookup-* \
    filter-* batch-get-* select-* simulate-*-policy estimate-* validate validate-* what-if wait read exists check diff top du stat cat head ps events tree size about doctor lint \
    lsd lsl lsf lsjson digest manifest analyze proxy-status global-status ip get-value";
const DESTROYING: &str = "delete delete-* *-delete rm rb remove remove-* destroy *:destroy purge purge-* batch-delete* deletefile rmdirs terminate* drop reset *:reset wipe flush*";
const CHANGING: &str = "create create-* update update-* set set-* put put-* add add-* deploy apply run-* start start-* stop stop-* restart reboot* scale resize patch cp mv sync \
    invoke execute* exec ssh scp login logout import restore rollback attach* detach* enable disable submit publish push up down call send* modify-* \
    run console shell upload* copy* move* rename cancel* kill pause resume suspend halt migrate promote failover rotate* reload reconcile rollout abort unset clear prune cleanup upgrade \
    install uninstall grant revoke trigger provision write export edit open connect serve recover undelete";
const SECRETS: &str = "*secret* *token* *password* *credential* *keyvault* keys key kms *-key* *-keys auth decrypt get-parameter* env config:get variables *connection-string* env:* \
    appsettings kubeconfig *publishing-profiles configure get-connection* *function-configuration *user-pool-client list-keys";
const STORES: &str = "s3 s3api rds dynamodb sql storage firestore spanner bigtable redis cosmosdb postgres mysql db database databases volume volumes disks d1 r2 kv pg:* ecr glacier efs backups snapshots firestore:* database:*";

impl Judge<'_> {
    pub(super) fn cloud(&mut self, run: &Run<'_>) {
        let args = run.args;
        let words: Vec<String> = args
            .operands
            .iter()
            .map(|word| word.to_lowercase())
            .collect();
        let is = |list: &str, word: &str| {
            listed(list, word)
                || word
                    .rsplit_once(':')
                    .is_some_and(|(_, verb)| listed(list, verb))
        };
        // At these clients, such words name services and groups.
        let is_group = |at: usize, word: &str| match args.rule.as_str() {
            "gcloud" => listed("run logs", word) || (at == 0 && word == "deploy"),
            "az" | "oci" => listed("logs run events", word),
            _ => false,
        };
        let verbs = || {
            let path = words.iter().take(6).enumerate();
            path.filter(|(at, word)| !is_group(*at, word))
        };
        let is_a_value = |at: usize| {
            at > 0
                && args
                    .operands
                    .get(at)
                    .is_some_and(|word| args.strays.contains(word))
        };
        // A verb that changes something wins, as the words before it may be names of groups.
        let at = if args.rule == "aws" {
            Some(1).filter(|_| words.len() > 1)
        } else {
            let changing = verbs().find(|(_, word)| is(DESTROYING, word) || is(CHANGING, word));
            let reading = verbs()
                .filter(|(at, word)| is(READING, word) && !is_a_value(*at))
                .last();
            changing.or(reading).map(|(at, _)| at)
        };
        let named = words
            .get(..at.map_or(words.len().min(2), |at| at + 1))
            .unwrap_or_default();
        self.rule = [args.rule.as_str()]
            .into_iter()
            .chain(named.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join(" ");
        let has = |list: &str| named.iter().any(|word| listed(list, word));
        let verb = at.and_then(|at| words.get(at)).map_or("", String::as_str);
        // Most clients list secrets by name. Azure's lists, but for a vault's, hold the values.
        let names_only = has("list list-* *-list status whoami")
            && (args.rule != "az" || has("keyvault"))
            || has("describe-secret describe-key get-key-policy *-password-policy")
            || has("secrets") && verb == "describe";
        let shows_logins = listed("rclone mc", &args.rule) && has("config alias");
        let class = match verb {
            _ if named.iter().any(|word| !value::is_exact(word)) => Class::EXEC_OPAQUE,
            _ if is(DESTROYING, verb)
                && (has(STORES) || listed("gsutil bq rclone s3cmd mc", &args.rule)) =>
            {
                Class::DATA_DELETE
            }
            "deploy" | "publish" | "up" => Class::RELEASE_PUBLISH,
            _ if has("login logout") || shows_logins || (has(SECRETS) && !names_only) => {
                Class::CREDENTIAL
            }
            "cp" if downloads(&args.operands) => {
                let destination = args.operands.last().map_or("-", String::as_str);
                let access = if destination.ends_with(['/', '.'])
                    || args
                        .strays
                        .iter()
                        .any(|flag| listed("-r -R --recursive", flag))
                {
                    Access::Fill
                } else {
                    Access::Write
                };
                self.write_foreign(&run.state.cwd, destination, access);
                Class::READ_SERVICE
            }
            "query" if args.rule == "bq" => {
                return self.sql(&args.operands_from(1).join(" "), &run.state.cwd);
            }
            _ if is(READING, verb) || run.raw.is_empty() && listed("aws gcloud az", &args.rule) => {
                Class::READ_SERVICE
            }
            _ => Class::INFRA_CHANGE,
        };
        self.class(class);
        for operand in &args.operands {
            let path = operand
                .strip_prefix("file://")
                .or(operand.strip_prefix("fileb://"));
            match path {
                Some(path) => self.access(&run.state.cwd, path, Access::Read),
                None if has("get-object cp sync mv") => self.loose(&run.state.cwd, operand),
                None if has("cat head") && is_credential_name(operand) => {
                    self.class(Class::CREDENTIAL)
                }
                None => {}
            }
        }
    }
}

/// Whether a `cp` only fetches one object that holds no secret.
fn downloads(operands: &[String]) -> bool {
    matches!(operands, [.., verb, source, destination] if verb == "cp"
        && listed("s3://* gs://*", source)
        && !is_credential_name(source)
        && !value::is_unknown(source)
        && !destination.contains(':'))
}
