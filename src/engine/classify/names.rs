//! The names of secrets, and of the files that control the gate, the harnesses and git.
//!
//! Each list is one string of space-separated entries, which costs nothing at start-up. Entries are
//! in lower case where they are matched without regard to case, as macOS would.

use super::value::{file_name, listed};

const HOME_CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials .npmrc \
    .yarnrc.yml .pypirc .pgpass .my.cnf .mylogin.cnf .vault-token .terraformrc .terraform.d/credentials.tfrc.json \
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .m2/settings-security.xml \
    .gradle/gradle.properties .nuget/NuGet/NuGet.Config .composer/auth.json .bundle/config .password-store .s3cfg .boto \
    .fly .wrangler .config/.wrangler .netlify .config/netlify .local/share/com.vercel.cli .config/configstore .config/helm .config/argocd .config/heroku \
    .kaggle .dbt/profiles.yml .snowflake .snowsql .pg_service.conf .sentryclirc .huggingface .cache/huggingface/stored_tokens .hex/hex.config .lein/credentials.clj.gpg .sbt/.credentials .ivy2/.credentials \
    .config/composer/auth.json .config/pip .pip .condarc .bunfig.toml .config/age .config/BraveSoftware .python_history .node_repl_history .rediscli_history .local/share/fish/fish_history \
    .pulumi/credentials.json .databrickscfg .config/gcloud .config/gh .config/glab-cli .config/hub .config/op \
    .config/doctl .config/rclone .config/sops .config/stripe .config/git/credentials .config/containers/auth.json \
    .config/github-copilot .config/pypoetry/auth.toml .config/google-chrome .config/chromium .mozilla \
    .local/share/keyrings .local/share/opencode/auth.json .cache/huggingface/token .claude/.credentials.json \
    .codex/auth.json .gemini/oauth_creds.json .qwen/oauth_creds.json .hermes/.env .hermes/auth.json \
    .bash_history .zsh_history .psql_history .mysql_history Library/Keychains Library/Cookies";

const CREDENTIAL_NAMES: &str = ".env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .pgpass .pypirc .htpasswd .git-credentials \
    .vault-token .vault_pass* id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore \
    *.kdbx *.keytab *.tfstate *.tfstate.backup kubeconfig *.kubeconfig .credentials.json credentials.json credentials.toml \
    credentials.y*ml .secrets secrets.json secrets.y*ml secrets.toml secret*.tfvars client_secret*.json \
    *.tfstate.*.backup .secrets.y*ml .secrets.toml .secrets.json *.secrets secrets.properties keystore.properties key.properties local.settings.json .s3cfg .boto .my.cnf *.ovpn \
    application_default_credentials.json *-firebase-adminsdk-*.json service-account*.json service_account*.json serviceaccount*.json";

pub(super) const SYSTEM_SECRETS: &str = "/etc/shadow* /etc/gshadow* /etc/sudoers* /etc/ssh/ssh_host_*key /etc/ssl/private* /run/secrets* /var/run/secrets* /proc/*/environ /proc/*/mem";

/// Templates and public halves, which hold no secret.
const PUBLIC_NAMES: &str = "*.example *.example.* example.* *.sample *.sample.* sample.* *.template *.tmpl *.tpl *.dist *.defaults *.schema *.pub *.d.ts *.md \
    ca-certificates* ca-bundle* cacert.pem cert.pem fullchain.pem public.pem public.key";

/// The gate's files and the harnesses' settings. An entry matches a run of components anywhere.
pub(super) const CORE: &str = "approval.md approvals.md .approval .mcp.json .claude.json .claude/settings* .claude/hooks .claude/plugins \
    .codex .cursor/hooks* .cursor/mcp.json .cursor/cli*.json .gemini/settings.json .gemini/hooks .gemini/policies .gemini/extensions \
    .qwen/settings.json .qwen/hooks .github/hooks .github/copilot .copilot .grok .muse .hermes .opencode opencode.json* \
    .windsurf/hooks.json .vscode/mcp.json claude-code/managed-* claudecode/managed-*";

/// Files that make git, or a shell, run something later.
pub(super) const HOOKS: &str = ".git/hooks .git/config* .git/info/attributes .git/modules .git/worktrees .git/commondir .githooks .husky .gitconfig";

/// Agents' instructions and CI workflows.
pub(super) const INSTRUCTIONS: &str = "claude.md claude.local.md agents.md agents.override.md gemini.md qwen.md .cursorrules .windsurfrules .clinerules \
    .cursor/rules .claude/agents .claude/commands .claude/skills .claude/rules .github/copilot-instructions.md .npmrc \
    .github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml";

/// Real spellings of the above, for a sandbox to mount read-only and for a glob to be tried against.
const GUARDED_PATHS: &str = "APPROVAL.md APPROVALS.md .approval .mcp.json .claude/settings.json .claude/settings.local.json .claude/hooks .codex \
    .cursor/hooks.json .cursor/mcp.json .cursor/cli.json .gemini/settings.json .qwen/settings.json .github/hooks .github/copilot \
    .grok .muse .hermes .opencode opencode.json .vscode/mcp.json .git/hooks .git/config .githooks .husky";

/// Files and folders that hold credentials, relative to the home folder.
pub fn home_credentials() -> impl Iterator<Item = &'static str> {
    HOME_CREDENTIALS.split_ascii_whitespace()
}

/// Glob patterns for the system's own secrets.
pub fn system_credentials() -> impl Iterator<Item = &'static str> {
    SYSTEM_SECRETS.split_ascii_whitespace()
}

/// The policy, the store, the harnesses' settings and git's hooks and config, relative to a project.
pub fn guarded_paths() -> impl Iterator<Item = &'static str> {
    GUARDED_PATHS.split_ascii_whitespace()
}

/// Whether a file of this name holds a secret wherever it lies: `.env`, but not `.env.example`.
pub fn is_credential_name(name: &str) -> bool {
    let name = file_name(name).to_ascii_lowercase();
    listed(CREDENTIAL_NAMES, &name) && !listed(PUBLIC_NAMES, &name)
}

/// [`is_credential_name`] for the names of a whole tree, most of which it turns down by their ends.
pub fn credential_name_test() -> impl Fn(&str) -> bool {
    let ends = |pattern: &'static str| pattern.split('*').next().zip(pattern.rsplit('*').next());
    let patterns = CREDENTIAL_NAMES.split_ascii_whitespace();
    let ends: Vec<_> = patterns.filter_map(ends).collect();
    move |name| {
        let name = name.to_ascii_lowercase();
        let fits = |(start, end): &(&str, &str)| name.starts_with(start) && name.ends_with(end);
        ends.iter().any(fits) && is_credential_name(&name)
    }
}

/// Whether an environment variable's name says that it holds a secret.
pub fn is_secret_variable(name: &str) -> bool {
    const WORDS: &str = "*TOKEN *SECRET SECRETS *PASSWORD *PASSWD PASS PASSPHRASE *APIKEY CREDENTIAL CREDENTIALS CREDS PAT DSN COOKIE JWT";
    const WHOLE: &str = "*_KEY *_KEY_* *_AUTH *_PWD *DATABASE_URL *DB_URL *POSTGRES*_URL *MYSQL_URL *REDIS_URL *MONGO*_UR* *WEBHOOK* *CONNECTION_STRING";
    const HARMLESS: &str = "*_FILE *_PATH *_DIR *_NAME *_COUNT *_LIMIT *PUBLIC_KEY *CACHE_KEY *SORT_KEY *PRIMARY_KEY GIT_CONFIG_KEY_*";
    let name = name.to_ascii_uppercase();
    (name.split('_').any(|word| listed(WORDS, word)) || listed(WHOLE, &name))
        && !listed(HARMLESS, &name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_not_credentials() {
        for name in [
            ".env",
            ".ENV",
            ".env.production",
            "prod.env",
            "id_ed25519",
            "tls/server.key",
        ] {
            assert!(is_credential_name(name), "{name}");
        }
        for name in [
            ".env.example",
            "id_rsa.pub",
            "env.rs",
            "keys.rs",
            "credentials.rs",
        ] {
            assert!(!is_credential_name(name), "{name}");
        }
    }

    #[test]
    fn the_quick_test_turns_down_no_credential() {
        let test = credential_name_test();
        for pattern in CREDENTIAL_NAMES.split_ascii_whitespace() {
            for filling in ["", "a", ".example", "A.b"] {
                let name = pattern.replace('*', filling).to_uppercase();
                assert_eq!(test(&name), is_credential_name(&name), "{name}");
            }
        }
    }

    #[test]
    fn secret_variables_are_told_by_whole_words() {
        for name in [
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "openai_api_key",
            "DATABASE_URL",
        ] {
            assert!(is_secret_variable(name), "{name}");
        }
        for name in [
            "PATH",
            "PWD",
            "OLDPWD",
            "TOKENIZERS_PARALLELISM",
            "MAX_TOKENS",
            "KEYMAP",
            "GIT_AUTHOR_NAME",
        ] {
            assert!(!is_secret_variable(name), "{name}");
        }
    }
}
