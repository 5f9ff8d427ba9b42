//! Cloud clients, whose thousands of subcommands follow a few naming habits.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const READING: &str = "list list-* ls get get-* describe describe-* show show-* status logs log tail view info inspect whoami version help history search query scan head-* lookup-* \
    filter-* batch-get-* validate validate-* wait read exists check diff top du stat cat";
const DESTROYING: &str = "delete delete-* *-delete rm rb remove remove-* destroy *:destroy purge purge-* terminate* drop reset *:reset wipe flush*";
const CHANGING: &str = "create create-* update update-* set set-* put put-* add add-* deploy apply run-* start start-* stop stop-* restart reboot* scale resize patch cp mv sync \
    invoke execute* exec ssh scp login logout import restore rollback attach* detach* enable disable submit publish push up down call send* modify-* \
    run console shell upload* copy* move* rename cancel* kill pause resume suspend halt migrate promote failover rotate* reload reconcile rollout abort unset clear prune cleanup upgrade \
    install uninstall grant revoke trigger provision";
const SECRETS: &str = "*secret* *token* *password* *credential* *keyvault* keys key kms *-key* *-keys auth decrypt get-parameter* env config:get variables *connection-string* env:* \
    appsettings kubeconfig *publishing-profiles configure";
const STORES: &str = "s3 s3api rds dynamodb sql storage firestore spanner bigtable redis cosmosdb postgres mysql db database databases volume volumes disks d1 r2 kv pg:*";

impl Judge<'_> {
    pub(super) fn cloud(&mut self, run: &Run<'_>) {
        let args = run.args;
        let words: Vec<String> = args
            .operands
            .iter()
            .map(|word| word.to_lowercase())
            .collect();
        let is = |list: &str, word: &str| {
            // Cloud Run is a service.
            listed(list, word) && !(word == "run" && args.rule == "gcloud")
                || word
                    .rsplit_once(':')
                    .is_some_and(|(_, verb)| listed(list, verb))
        };
        let is_verb = |word: &&String| {
            [READING, DESTROYING, CHANGING]
                .iter()
                .any(|list| is(list, word))
        };
        // `logs` is a verb of some clients and a service of others, so a later verb that changes something wins.
        let changing = words
            .iter()
            .take(5)
            .position(|word| is(DESTROYING, word) || is(CHANGING, word));
        let at = match words.as_slice() {
            [service, verb, ..]
                if args.rule == "aws"
                    && (listed("logs configure", service)
                        || listed("describe-* list-* get-*", verb)) =>
            {
                Some(1)
            }
            _ => changing.or_else(|| words.iter().take(5).rposition(|word| is_verb(&word))),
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
        let names_only = has("list list-* status whoami") && (args.rule != "az" || has("keyvault"));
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
                None => {}
            }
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
