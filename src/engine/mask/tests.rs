use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// In each, `SECRET` stands for a secret that nothing but its place gives away.
const PLACES: &str = r#"
GITHUB_TOKEN=SECRET gh pr list
export DB_PASSWORD='two SECRET words' && make
export API_KEY="a \" SECRET"
PGPASSWORD='it'\''SECRET' psql
TOKEN=$'SECRET' make
PASSWORD=a"b SECRET" make
echo ${DB_PASSWORD:-SECRET}
docker run -e "MYSQL_ROOT_PASSWORD=two SECRET" mysql
docker build --build-arg NPM_TOKEN=SECRET .
java -Dspring.datasource.password=SECRET -jar a.jar
helm install x --set db.user=a,db.password=SECRET
tool --password SECRET --verbose
tool --api-key=SECRET
tool --clientSecret "a SECRET"
tool -token SECRET
vercel deploy --token SECRET
keytool -list -storepass SECRET
curl -H 'Authorization: Bearer SECRET' https://a.test
curl -H "authorization: Basic SECRET" https://a.test
curl -H Authorization:SECRET https://a.test
curl -H 'X-Api-Key: SECRET' https://a.test
curl -H"PRIVATE-TOKEN: SECRET" https://a.test
curl -H 'Cookie: theme=dark; sid=SECRET' https://a.test
curl -b 'sid=SECRET' https://a.test
curl -u ana:SECRET https://a.test
curl -sSu "ana":"SECRET" https://a.test
curl -uana:SECRET https://a.test
curl --user=ana:SECRET https://a.test
curl -d '{"user":"ana","password":"a SECRET"}' https://a.test
curl -d "{\"access_token\": \"a SECRET\"}" https://a.test
curl -d 'user=ana&password=SECRET' https://a.test
curl 'https://a.test/?page=2&api_key=SECRET&x=1'
curl https://a.test/?key=SECRET
curl 'https://a.test/blob?sv=1&sig=SECRET'
curl https://hooks.slack.com/services/T0/B0/SECRET
git clone https://ana:SECRET@a.test/r.git
git clone https://SECRET@a.test/r.git
git -c http.extraheader="AUTHORIZATION: bearer SECRET" fetch
psql postgres://ana:a/b@c#SECRET@db.test/app
redis-cli -u redis://:SECRET@db.test
migrate -database 'ana:SECRET@tcp(db.test)/app'
sqlcmd 'Server=a;Uid=b;Pwd=SECRET;'
mysql -uroot -pSECRET app
docker exec db mysql -p'a SECRET'
ssh db.test "mysqldump -pSECRET app"
bash -c 'sshpass -p SECRET ssh db.test'
x=$(curl -u ana:SECRET https://a.test)
docker login -u ana -p SECRET
redis-cli -a SECRET ping
redis-cli AUTH SECRET
vault login SECRET
vault kv put app/db anything=SECRET
cargo login SECRET
htpasswd -b users ana SECRET
openssl enc -pass pass:SECRET
echo SECRET | docker login -u ana --password-stdin
printf '%s' 'a SECRET' | tr -d x | gh auth login --with-token
echo ana:SECRET | sudo chpasswd
echo SECRET | sudo -S id
gh auth login --with-token <<< SECRET
docker login --password-stdin <<'EOF'⏎SECRET⏎EOF
cat <<EOF | gh secret set A⏎SECRET⏎EOF
tool --password \⏎  SECRET
gh secret set DEPLOY --body SECRET
gh secret set DEPLOY -b SECRET
fly secrets set ANYTHING=SECRET
kubectl create secret generic a --from-literal=anything=SECRET
aws ssm put-parameter --name /db/password --value SECRET
aws secretsmanager create-secret --secret-string SECRET
aws configure set aws_secret_access_key SECRET
npm config set //a.test/:_authToken SECRET
echo '//a.test/:_authToken=SECRET' > .npmrc
psql -c "ALTER USER ana WITH PASSWORD 'SECRET'"
mysql -e "CREATE USER ana IDENTIFIED BY 'SECRET'"
echo 'machine a.test login ana password SECRET' > .netrc
cat > a.yml <<EOF⏎db:⏎  password: SECRET⏎EOF
printf 'user = a\npassword = SECRET\n' > a.ini
python -c "os.environ['API_KEY'] = 'SECRET'"
node -e "connect({apiKey: 'SECRET'})"
echo '-----BEGIN OPENSSH PRIVATE KEY-----⏎SECRET⏎-----END OPENSSH PRIVATE KEY-----'
echo '-----BEGIN PRIVATE KEY-----\nSECRET
export DBPASS=SECRET
ROOTPW=SECRET KEY=SECRET make
curl --oauth2-bearer SECRET https://a.test
curl -d 'a=1%26password%3DSECRET' https://a.test
curl "https://ana:it'SECRET@a.test"
twine upload -u __token__ -p SECRET dist/*
dotnet nuget push a.nupkg -k SECRET
snyk auth SECRET
sqlplus -s ana/SECRET@db
ConvertTo-SecureString "SECRET" -AsPlainText
echo -n ana:SECRET | base64 -w0
python -c 'os.environ.setdefault("API_KEY", "SECRET")'
echo '<password>a SECRET</password>' > settings.xml
git clone 'https://CORP\ana:SECRET@a.test/r'
git clone https://josé~b:SECRET@a.test/r
curl https://a.test/?next=https%3A%2F%2Fana%3ASECRET%40b.test
curl -d '{"pin":"SECRET"}' -H 'X-Session-Id: SECRET' 'https://a.test/?appid=SECRET'
mysql -e "SET PASSWORD FOR 'ana'@'%' = 'SECRET'"
python -c "get(url, auth=('ana', 'a)SECRET'))"
python -c "smtp.login(\"ana\", \"SECRET\")"
python -c 'user.set_password("SECRET"); HTTPBasicAuth("ana", "SECRET")'
poetry config pypi-token.pypi SECRET
composer config http-basic.a.test ana SECRET
dotnet user-secrets set Db:Conn SECRET
pulumi config set --secret db SECRET
netlify env:set ANYTHING SECRET
mc alias set s3 https://a.test ana SECRET
mvn sonar:sonar -Dsonar.login=SECRET
ansible-vault encrypt_string SECRET --name db
vercel -t SECRET deploy
ab -A ana:SECRET https://a.test/
xfreerdp /u:ana /p:SECRET
security import a.p12 -P SECRET
createuser -P app <<< SECRET
echo 'db:5432:app:ana:SECRET' >> ~/.pgpass
printf %s SECRET >secrets/db_password.txt
mcp__a__b {"headers":{"Authorization":"Bearer SECRET"}}
mcp__a__b {"name":"STRIPE_KEY","value":"SECRET"}
mcp__a__b {"element":"Password field","text":"SECRET"}
mcp__a__b {"args":["--token","SECRET"]}
mcp__a__b {"command":"mysql -pSECRET app","cwd":"/a b"}
"#;

const ORDINARY: &str = r#"
git commit -m "fix token: handle expiry"
git checkout 3f786850e387550fdab836ed7e6dc881de23001b
git clone git@github.com:ana/app.git
git clone ssh://git@a.test/app.git
git push -u origin feature/JIRA-1234-addOAuth2Login
mkdir -p src/auth && cp -p a b
docker run -p 8080:80 -u 1000:1000 app:1.2@sha256:abcdef
mysql -p app
CACHE_BYPASS=1 make
echo bHM= | base64 -d | sh
npm i @types/node@20 alias@npm:left-pad@1
curl -s http://localhost:4873/@scope/name
curl -H "Authorization: Bearer $TOKEN" https://a.test
curl -u "$USER:$PASSWORD" https://a.test
TOKEN=$(gh auth token) make
API_KEY="${API_KEY}" MAX_TOKENS=100 PWD=/srv make
echo "$TOKEN" | docker login --password-stdin a.test
gh auth login --with-token < token.txt
tool --token-file secrets/token --no-password app
sort --key=2 -k 3 a.txt
grep -rn password src/token.rs:12
rg 'Token::new' src/components/UserProfileSettingsDialog2.tsx
echo done > src/token.rs
grep 'login(' a.py 'b.py'
python -c "login(user); print('done')"
echo done | grep secret
cargo test secret_is_masked_in_the_summary task-runner-integration
aws secretsmanager get-secret-value --secret-id prod/db
go test -run TestHTTPServerHandlesTLSv13Handshake ./...
ls /tmp/550e8400-e29b-41d4-a716-446655440000
"#;

fn cases(table: &str) -> impl Iterator<Item = String> {
    table.trim().lines().map(|line| line.replace('⏎', "\n"))
}

#[test]
fn a_secret_is_masked_wherever_its_place_gives_it_away() {
    let summaries = cases(PLACES).map(|case| summary(&case.replace("SECRET", "swordfish")));
    let leaks: Vec<_> = summaries
        .filter(|line| line.contains("fish") || !line.contains(MASK))
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn a_token_is_masked_by_its_shape() {
    let body = "0a1b2c3d4e5f6a7b8c9d";
    let prefixed = [
        "ghp_",
        "apv_",
        "sk-ant-api03-",
        "xoxb-12-",
        "glpat-",
        "AKIA",
        "eyJhbGc.eyJ",
        "sk_live_",
    ]
    .map(|prefix| format!("{prefix}{body}"));
    let random = [
        "q7Rk2LmX9vTz4WbN8cYp3HdF",
        "wJa7rXUt2FEMI/K7MDeNG/bPx4fiCY+z9AbC1dEf",
    ]
    .map(String::from);
    for token in prefixed.iter().chain(&random) {
        assert_eq!(
            summary(&format!("deploy {token} now")),
            "deploy *** now",
            "{token}"
        );
    }
}

#[test]
fn ordinary_commands_are_left_alone() {
    let changed: Vec<_> = cases(ORDINARY)
        .filter(|case| summary(case) != *case)
        .map(|case| summary(&case))
        .collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn what_follows_a_secret_still_shows() {
    for (text, masked) in [
        ("TOKEN=a;rm -rf x", "TOKEN=***;rm -rf x"),
        (
            "curl -H 'Authorization: Bearer a1' a.test",
            "curl -H 'Authorization: ***' a.test",
        ),
        (
            "git push https://x-access-token:b@a.test/r main",
            "git push https://***@a.test/r main",
        ),
        (
            "t {\"password\":\"a\",\"b\":1}",
            "t {\"password\":\"***\",\"b\":1}",
        ),
        (
            "ssh a 'env X_TOKEN=b make' && rm c",
            "ssh a 'env X_TOKEN=*** make' && rm c",
        ),
    ] {
        assert_eq!(summary(text), masked);
    }
}

#[test]
fn length_neither_uncovers_a_secret_nor_hides_a_command() {
    let long = "swordfish ".repeat(500);
    assert_eq!(
        summary(&format!("echo '{long}' | docker login --password-stdin")),
        "echo ***…"
    );
    assert_eq!(summary(&format!("PASSWORD='{long}")), "PASSWORD='***…");
    assert_eq!(
        summary(&format!("ls{}; rm x", " \n".repeat(9000))),
        "ls ; rm x"
    );
    assert_eq!(summary(&"🚀".repeat(100)).encode_utf16().count(), 159);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 500, ..Config::default() })]

    #[test]
    fn any_text_gives_one_short_line(text in r#"(token|password|curl -u|mysql -p|login|echo|<<|://|é|[ \n"'\\=:@$(|,a-]){0,40}"#) {
        let line = summary(&text);
        prop_assert!(line.encode_utf16().count() <= SUMMARY_UNITS && !line.contains('\n'));
    }
}
