//! Where programs take their secrets. Each list is of words, with spaces between.

/// The commonest programs that take no secret and start no other, whose words need no looking up.
pub const PASSIVE: &str = "cd ls cat head tail wc grep rg sed sort uniq diff mkdir touch cp mv";

/// Programs or subcommands, and their flags that take a secret, joined to the flag or after it.
pub const FLAGS: &[(&str, &str)] = &[
    (
        "login sshpass mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher-shell twine publish",
        "-p",
    ),
    (
        "unlock-keychain create-keychain useradd usermod rabbitmqadmin beeline",
        "-p",
    ),
    ("login", "-t -k"),
    ("vercel doctl influx", "-t"),
    ("ab", "-A -P"),
    ("signtool xfreerdp schtasks", "/p /rp"),
    ("curl", "-u -U -b -E --user --proxy-user --cookie --cert"),
    ("etcdctl", "--user"),
    ("http https xh httpie hey redis-cli valkey-cli", "-a"),
    (
        "sqlcmd bcp isql ipmitool mosquitto_pub mosquitto_sub zip unzip zipcloak security p4",
        "-P",
    ),
    (
        "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami add-generic-password add-internet-password",
        "-w",
    ),
    ("ldappasswd slappasswd", "-s"),
    ("snmpget snmpset snmpwalk snmpbulkwalk", "-c -A -X"),
    ("ssh-keygen", "-N -P"),
    ("openssl", "-k -K -passin -passout -hmac"),
    ("smbclient rpcclient", "-U"),
    ("lftp", "-u"),
    ("nuget", "-k"),
    ("secret", "-b --from-literal"),
    ("put-parameter", "--value"),
    ("clickhouse-client influx", "-password"),
    ("consul", "-encrypt"),
    ("swaks sendemail", "-ap -xp"),
];

/// These take a password only when it is joined to `-p`.
pub const JOINED: &str =
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump 7z 7za 7zz rar unrar";

/// Programs, their subcommands if they need one, and how many plain arguments come before those
/// that may be secrets.
pub const OPERANDS: &[(&str, &str, usize)] = &[
    ("vault bao cargo wandb bw", "login unseal unlock", 0),
    ("ngrok", "authtoken add-authtoken", 0),
    ("redis-cli valkey-cli snyk cf", "auth", 0),
    ("redis-cli valkey-cli", "setuser", 1),
    ("rabbitmqctl", "add_user change_password", 0),
    ("mysqladmin", "password", 0),
    ("htpasswd", "-b -bc -cb -nb -bn -Bb -bB -nbB -Bbn -Bbc", 0),
    ("openssl", "passwd", 0),
    (
        "ansible-vault rclone travis qpdf",
        "encrypt_string obscure encrypt --encrypt",
        0,
    ),
    ("user-secrets", "set", 0),
    ("secrets dotenvx", "set", 1),
    ("netlify", "env:set", 0),
    ("pulumi", "--secret", 0),
    ("mc", "alias", 0),
    ("net net.exe", "use user", 1),
    ("samba-tool", "create add", 1),
    ("dscl", "-passwd", 1),
    ("networksetup", "-setairportnetwork", 2),
    ("iwconfig", "key", 0),
    ("db2", "using", 0),
    ("wpa_passphrase", "", 1),
    (
        "mkpasswd oathtool set-initial-password reset-admin-password",
        "",
        0,
    ),
];

/// Windows' switches, which are no plain arguments.
pub const SWITCHES: &str = "/add /delete /domain /user /persistent /savecred /active";

/// Their first plain argument is a secret, or a login with one.
pub const TAKE_FIRST: &str = "sqlplus expdp impdp ConvertTo-SecureString";

/// Subcommands after which `NAME=VALUE` sets a secret, whatever the name.
pub const SET_SECRETS: &str = "secret secrets kv config:set env:set";

/// Words after which `NAME VALUE` sets a secret, if the name is a secret's.
pub const SET_BY_NAME: &str = "set config setx setenv add put env nmcli pdftk jq";

/// Parts of the names of settings whose values are a login, as in `http-basic.pypi`.
pub const LOGIN_SETTINGS: &str =
    "http-basic pypi-token github-oauth gitlab-oauth gitlab-token bearer";

/// Words that show that a command reads a secret from its input.
pub const READERS: &[&str] = &[
    "login",
    "-stdin",
    "pass stdin",
    "--with-token",
    "passw",
    "passphrase",
    "secret",
    "kinit",
    "createuser",
    "ssh-add",
    "credential",
    "pass insert",
    "keyring set",
    "env add",
    "cryptsetup",
    "signin",
    "gpg ",
];

/// Programs whose input begins with a login.
pub const PROMPTERS: &str = "ftp tnftp telnet su";

/// Programs that pass on a dialogue, and the words that show a login in it.
pub const SPEAKERS: &str = "lftp nc ncat netcat socat s_client redis-cli valkey-cli";
pub const LOGIN_WORDS: &str = "auth login pass user";

/// Programs whose `-u` begins no login, and those with subcommands of which that is so.
pub const NO_LOGIN: &str = "sudo doas env python python3 journalctl systemd-run ps diff rsync";
pub const NO_LOGIN_UNDER: (&str, &str) = ("docker podman git", "run exec create push");
