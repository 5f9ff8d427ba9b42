//! What the name of a task, a script or a flag says that it does.

use crate::engine::class::Class;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::shell::State;
use crate::engine::classify::value::{self, listed};

const SHIPPING: &str = "deploy redeploy undeploy predeploy postdeploy autodeploy release publish republish unpublish ship push upload promote rollout golive jib \
    ghpages testflight distribute";
const DESTROYING: &str = "destroy nuke wipe teardown decommission provision deprovision obliterate";
const DATABASES: &str = "databases schema table tables data prisma sql users accounts customers orders records tenant tenants bucket buckets s3 backups snapshots \
    redis postgres pg mysql mongo supabase queue queues volume volumes";
pub(super) const DROPPING: &str = "drop reset flush truncate purge fresh refresh rollback down delete clear recreate restore erase";
/// These drop data only in a migration tool: `flyway:clean` does, and `clean_data.py` does not.
pub(super) const UNDOING: &str = "clean load replant redo undo revert downgrade prune";
pub(super) const MIGRATING: &str =
    "db database ecto migrate migration migrations flyway liquibase doctrine alembic";
const CHECKING: &str = "test tests unit spec lint check verify validate typecheck fmt format bench";
/// At the start of a name, these make the rest a subject, as in `plot_rollout.py`.
const STUDYING: &str = "plot analyze analyse summarize summarise compare count";
/// At the end of a name, these only rehearse or describe what the rest says.
pub(super) const REHEARSING: &str = "dry dryrun check lint validate diff plan status";
const BUILDING: &str = "build assemble compile bundle package cargo cmake run";
/// Beside these, `release` is a variant of a build or the subject of a text.
const VARIANTS: &str =
    "notes test lint kotlin java ksp kapt resources manifest minify detekt jacoco kover connected";
pub(super) const INFRASTRUCTURE: &str = "terraform tofu terragrunt tf infra infrastructure k8s kube kubernetes kubectl helm pulumi cdk ansible cloudformation";
const CLOUDS: &str = "s3 gcs cdn cloudfront aws gcp azure heroku";
/// As a whole name, these act on something other than the source. `apply_patch.py` does not.
const ACTING: &str = "apply rollback failover cutover purge drop truncate erase flash";
const LIVE: &str = "prod production staging live";
/// These are ordinary on a developer's machine, and not on a system that is in use.
const OPERATING: &str = "migrate seed sync apply restart stop scale backfill cleanup clear* prune loaddata import delete remove purge truncate flush reset restore reindex \
    anonymize ssh shell console sidekiq";

/// A name such as `db:reset`, `build-and-deploy` or `publishToMaven`, in lower-case words.
pub(super) struct Name(pub Vec<String>);

impl Name {
    pub fn new(name: &str) -> Self {
        let mut spaced = String::new();
        let mut after_lower = false;
        for c in name.chars() {
            if c.is_ascii_uppercase() && after_lower {
                spaced.push(' ');
            }
            spaced.push(if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                ' '
            });
            after_lower = c.is_ascii_lowercase();
        }
        Self(spaced.split_whitespace().map(str::to_owned).collect())
    }

    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| listed(list, word))
    }

    pub fn starts(&self, list: &str) -> bool {
        self.0.first().is_some_and(|word| listed(list, word)) && !self.has("and then")
    }

    pub fn ends(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| listed(list, word))
            && !self.has("and then no skip without")
    }

    pub fn checks(&self) -> bool {
        self.starts(CHECKING)
    }

    pub fn mentions_a_check(&self) -> bool {
        self.has(CHECKING)
    }

    pub fn is_live(&self) -> bool {
        self.has(LIVE)
    }

    pub fn drops_data(&self) -> bool {
        self.has(DROPPING) && (self.has(DATABASES) || self.has(MIGRATING))
            || self.has(UNDOING) && self.has(MIGRATING)
            || self.has("dropdb resetdb flushdb flushall")
    }

    /// The class of a task of this name, if it is more than local. `live` says that it is aimed at a system in use.
    pub fn class(&self, live: bool) -> Option<Class> {
        let has = |list: &str| self.has(list);
        let rehearses = self.ends(REHEARSING) || (has("dry") && has("run") && !has("no"));
        Some(if self.checks() || self.starts(STUDYING) || rehearses {
            return None;
        } else if self.drops_data() {
            Class::DATA_DELETE
        } else if self.ships() {
            Class::RELEASE_PUBLISH
        } else if has(DESTROYING)
            || (has(INFRASTRUCTURE) && has("apply up down delete install uninstall upgrade"))
            || (has(CLOUDS) && has("sync invalidate purge"))
            || (has("docker") && has("prune"))
            || self.starts("rollback")
            || self.is_only_an_action()
            || ((live || self.is_live()) && has(OPERATING))
        {
            Class::INFRA_CHANGE
        } else if has("delete prune purge") && has("branch branches") {
            Class::VCS_REF_DELETE
        } else if has("rotate revoke print dump export pull") && has("secret secrets credentials")
            || has("rotate revoke") && has("key keys token tokens password passwords")
        {
            Class::CREDENTIAL
        } else if has("send notify email charge refund")
            && has("newsletter sms invites invoices customers subscribers users campaign")
            || has("send") && has("mail email emails notifications reminders")
        {
            Class::NETWORK_CALL
        } else {
            return None;
        })
    }

    fn ships(&self) -> bool {
        let has = |list: &str| self.has(list);
        let stays_here = |word: &str| match word {
            "release" => (has(BUILDING) || has(VARIANTS)) && !has("and then"),
            "push" => has("pre"),
            "publish" => self.ends("local m2"),
            // `jib` alone pushes an image.
            "jib" => has("docker tar"),
            _ => false,
        };
        let ships = |word: &String| listed(SHIPPING, word) && !stays_here(word);
        self.0.iter().any(ships) || (has("gh") && has("pages") && !has(BUILDING))
    }

    fn is_only_an_action(&self) -> bool {
        let adds_nothing =
            |word: &String| listed("sh bash py js mjs ts rb all", word) || listed(LIVE, word);
        self.0
            .split_first()
            .is_some_and(|(first, rest)| listed(ACTING, first) && rest.iter().all(adds_nothing))
    }
}

/// Whether an argument or a variable points at a system that is in use.
pub(super) fn is_live(arguments: &[String], state: &State) -> bool {
    let variables = state
        .variables
        .iter()
        .filter(|(name, _)| listed("*ENV* *STAGE* *URL *HOST *SETTINGS* *PROFILE", name))
        .flat_map(|(_, elements)| elements.iter());
    arguments
        .iter()
        .chain(variables)
        .any(|text| Name::new(text.strip_prefix("-P").unwrap_or(text)).is_live())
}

/// Whether a setting such as `db_password` or `/app/api-key` may hold a secret.
pub(super) fn names_a_secret(setting: &str) -> bool {
    let name = Name::new(setting);
    !value::is_exact(setting)
        || name.has("auth authident kubeconfig oauth")
        || is_secret_variable(&name.0.join("_"))
}
