use super::*;

const KEY: &str = "sk-test-0123456789abcdef";
const ODD: &str = "p&ss\"w<o>rd\\/é😀'+1";

fn among(variables: &[(&str, &str)]) -> Secrets {
    Secrets::default().with(variables.iter().copied())
}

fn text(text: &str) -> Value {
    Value::String(text.to_owned())
}

#[test]
fn secret_looking_variables_are_masked_and_settings_are_not() {
    let secret = [
        ("OPENAI_API_KEY", KEY),
        ("PGPASSWORD", "hunter2"),
        ("npm_config__authToken", KEY),
        ("AWS_SECRET_ACCESS_KEY", "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("GOOGLE_CREDENTIALS", KEY),
        ("DB_PASS", "swordfish"),
        ("API_KEY_2", KEY),
        ("GITHUB_PAT", KEY),
        ("BANK_TOKEN", "12345678901234567890"),
        ("SLACK_WEBHOOK_URL", "https://hooks.test/T1/B2/abc"),
    ];
    for (name, value) in secret {
        assert_eq!(among(&[(name, value)]).mask(&format!("<{value}>")), format!("<***{name}***>"));
    }
    assert_eq!(
        among(&[("API_KEY", &format!("\"{KEY}\""))]).mask(&text(KEY).to_string()),
        r#""***API_KEY***""#
    );
    let plain = [
        ("API_KEY", "abc"),
        ("USE_TOKEN", "true"),
        ("MAX_TOKENS", "1000000"),
        ("TOKENIZERS_PARALLELISM", "false-ish"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("GIT_CONFIG_KEY_0", "core.hooksPath"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-1/agent.2"),
        ("KEY_FILE", "secrets/deploy"),
        ("SSH_KEY", "/home/ada/.ssh/id_ed25519"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "service-account.json"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TOKEN_URL", "https://login.test/token"),
        ("PWD", "/a/b/c/d/e"),
        ("KEYBOARD", "us-international"),
        ("REGISTRY", "https://packages.test:8443/scope/@name"),
        ("REMOTE", "ssh://git@code.test/app"),
    ];
    for (name, value) in plain {
        assert_eq!(among(&[(name, value)]).mask(value), value, "{name}");
    }
}

#[test]
fn of_an_address_only_its_password_is_masked() {
    for (address, printed, masked) in [
        (
            "postgres://app:s3cr3t-pw@db/app",
            "postgres://app:s3cr3t-pw@db/app",
            "postgres://app:***DB***@db/app",
        ),
        ("postgres://app:p%40ss%2Fw0rd@db", "login with p@ss/w0rd", "login with ***DB***"),
        ("postgres://app:p@ss/w0rd@db", "login with p@ss/w0rd", "login with ***DB***"),
        ("postgres://postgres:postgres@db", "postgres://postgres:postgres@db", "postgres://***DB***@db"),
        ("postgres://db/app?password=s3cr3t-pw&sslmode=require", "s3cr3t-pw require", "***DB*** require"),
        ("Server=db;Password=s3cr3t-pw;", "db s3cr3t-pw", "db ***DB***"),
        ("https://0123456789abcdef01@errors.test/1", "0123456789abcdef01", "***DB***"),
    ] {
        assert_eq!(among(&[("DB", address)]).mask(printed), masked);
    }
}

#[test]
fn a_secret_is_known_by_its_form_under_any_name() {
    for (name, value, secret) in [
        ("DBPASS", "X", "Zz6abcdef0123"),
        ("ROOTPW", "X", "Zz6abcdef0123"),
        ("STORE", "app:X@tcp(db:3306)/x", "Af1@tiger/12345"),
        ("STORE", "app:X@db:5432/x", "Af1tiger12345"),
        ("MYSQL_DSN", "app:X@db", "Af1tiger12345"),
        ("STRIPE", "X", "sk_live_Qq7abcdef0123456789"),
        ("FLAGS", "--use X --fast", "ghp_Qq7abcdef0123456789"),
        ("MODEL", "X", "sk-proj-Qq7abcdef0123456789_a-b"),
        ("BOT", "X", "xoxb-12-34-Qq7abcdef0123456789"),
        ("ACCOUNT", "X", "AKIAQQ7ABCDEF0123456"),
        ("SAS_URL", "https://a.test/c?sv=2020&sig=X&sp=r", "Uu1abcdef%2B0123456789"),
        ("LINK", "https://a.test/c?X-Amz-Signature=X", "0a1abcdef0123456789"),
    ] {
        let (before, after) = value.rsplit_once('X').unwrap();
        let value = format!("{before}{secret}{after}");
        assert_eq!(among(&[(name, &value)]).mask(&value), format!("{before}***{name}***{after}"));
    }
    for (name, value) in [
        ("PROXY_BYPASS", "intranet.test"),
        ("SSH_ASKPASS", "ssh-askpass"),
        ("IMAGE", "python:3.12-slim@sha256:0a1abcdef0123456789"),
        ("CONTACT", "mailto:somebody@a.test"),
        ("BRANCH", "sk-learn-experiments-2024"),
        ("BRANCH", "task-Qq7abcdef0123456789"),
        ("ZONE", "ASIA-SOUTHEAST1"),
        ("LINK", "https://a.test/c?design=north-east-1"),
    ] {
        assert!(among(&[(name, value)]).is_empty(), "{value}");
    }
}

#[test]
fn of_a_header_only_its_token_is_masked() {
    for (name, value) in [
        ("OTLP_HEADERS", "Authorization=Bearer TOKEN"),
        ("OTLP_HEADERS", "tenant=north-east-1,authorization=Basic%20TOKEN"),
        ("OTLP_HEADERS", "Authorization=Api-Key TOKEN,tenant=north-east-1"),
        ("CUSTOM_HEADERS", "Tenant: north-east-1\r\napikey:TOKEN\r\n"),
        ("EXTRA", "x-api-key: TOKEN"),
        ("EXTRA", "{'Api-Key': 'TOKEN'}"),
        ("CURL_FLAGS", "-H 'Authorization: Bearer TOKEN' north-east-1"),
        ("GIT_FLAGS", "-c http.extraHeader=AUTHORIZATION: basic TOKEN"),
    ] {
        let masked =
            among(&[(name, &value.replace("TOKEN", KEY))]).mask(&format!("north-east-1 Api-Key {KEY}"));
        assert_eq!(masked, format!("north-east-1 Api-Key ***{name}***"), "{value}");
    }
    for value in [
        "auth: refactor login",
        "http://user-auth:8080/login",
        "Accept: application/json",
        "key= north-east-1",
    ] {
        assert!(among(&[("SETTING", value)]).is_empty(), "{value}");
    }
}

#[track_caller]
fn masks_however_split(secrets: &Secrets, output: &str, wanted: &str) {
    assert_eq!(secrets.mask(output), wanted);
    for size in 1..output.len() {
        let mut stream = secrets.stream();
        let mut masked = Vec::from_iter(output.as_bytes().chunks(size).flat_map(|piece| stream.push(piece)));
        masked.extend(stream.finish());
        assert_eq!(String::from_utf8(masked).unwrap(), wanted, "{output} by {size}");
    }
}

#[test]
fn both_ends_of_a_secret_whose_middle_was_left_out_are_masked() {
    let secrets = among(&[("API_KEY", KEY), ("DB_PASS", "hunter2")]);
    for (output, wanted) in [
        ("assert 'sk-test-0123...56789abcdef' ==", "assert '***API_KEY***...***API_KEY***' =="),
        ("'Bearer sk…89abcdef'", "'Bearer sk…***API_KEY***'"),
        ("....hunter2", "....***DB_PASS***"),
        ("sk-...cdef, 89abcdef, ...89abcdeX", "sk-...cdef, 89abcdef, ...89abcdeX"),
    ] {
        masks_however_split(&secrets, output, wanted);
    }
    assert_eq!(secrets.stream().push(b"a.py ...."), b"a.py ....", "the dots of a test run do not wait");
}

fn spellings() -> Vec<String> {
    let json = text(ODD).to_string();
    let twice = text(&json[1..json.len() - 1]).to_string();
    let mut all =
        vec![ODD.to_owned(), json[1..json.len() - 1].to_owned(), twice[1..twice.len() - 1].to_owned()];
    all.extend(
        [
            r#"p\u0026ss\"w\u003co\u003erd\\\/\u00e9\ud83d\ude00\u0027\u002B1"#,
            r"p&amp;ss&quot;w&lt;o&gt;rd\/&#233;&#x1F600;&apos;+1",
            r"p&amp;ss\&#34;w&lt;o>rd\\/é😀\'+1",
            "p%26ss%22w%3Co%3Erd%5C%2F%C3%A9%F0%9F%98%80%27%2B1",
        ]
        .map(String::from),
    );
    all
}

#[test]
fn a_secret_is_found_however_it_is_escaped_and_wherever_the_output_is_split() {
    let secrets = among(&[("A_PASSWORD", ODD), ("SHORT_KEY", &KEY[..16]), ("LONG_KEY", KEY)]);
    for spelling in spellings() {
        let output = format!("p&s {spelling}{KEY} {} sk-", &KEY[..16]);
        masks_however_split(&secrets, &output, "p&s ***A_PASSWORD******LONG_KEY*** ***SHORT_KEY*** sk-");
    }
    assert_eq!(secrets.stream().push(b"done \xff\n"), b"done \xff\n", "what is no secret does not wait");
}

#[test]
fn lines_of_a_secret_and_one_that_was_cut_short_are_masked() {
    let secrets = among(&[("TLS_KEY", "MIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\nAb==\n"), ("API_KEY", KEY)]);
    assert_eq!(secrets.mask("MIIEvQIBADANBgkq\r\nhkiG9w0BAQEFAASC\r\nAb==\r\n"), "***TLS_KEY***\r\n");
    assert_eq!(
        secrets.mask("E  MIIEvQIBADANBgkq\nE  hkiG9w0BAQEFAASC"),
        "E  ***TLS_KEY***\nE  ***TLS_KEY***"
    );
    assert_eq!(secrets.mask(&crate::text::shorten(KEY, 20)), "***API_KEY***…");
    assert_eq!(secrets.mask("sk-test-…"), "sk-test-…");
    assert_eq!(among(&[("AUTHORIZATION", &format!("Bearer {KEY}"))]).mask(KEY), "***AUTHORIZATION***");
}

#[test]
fn values_are_the_same_after_masking_exactly_if_they_were_before() {
    let other = "sk-test-fedcba9876543210";
    let value = |key: &str| format!(r#"{{"line":"a={key}, b=é{key}","{key}":[1,"{key}"]}}"#).parse().unwrap();
    let knowing = |name, key: &str| among(&[(name, key)]).mask_value(value(key));
    let forms = |key| [value(key), knowing("API_KEY", key), knowing("OTHER_TOKEN", key)];
    assert!(!knowing("API_KEY", KEY).to_string().contains(KEY));
    for left in forms(KEY) {
        assert!(forms(KEY).iter().all(|right| is_same(&left, right)), "{left}");
        assert!(!forms(other).iter().any(|right| is_same(&left, right) || is_same(right, &left)), "{left}");
    }
    let masked = among(&[("API_KEY", KEY)]).mask_value(text(KEY));
    assert!(!is_same(&masked, &text(&format!("{KEY}0"))) && !is_same(&masked, &text("")));
}

#[test]
fn a_value_that_its_masks_make_too_large_can_still_be_read_back() {
    let large = text(&"hunter2".repeat(limits::VALUE_BYTES / 16));
    let masked = among(&[("DB_PASSWORD", "hunter2")]).mask_value(large);
    assert!(masked.to_string().parse::<Value>().unwrap().as_text().unwrap().starts_with("blake3:"));
}

#[test]
fn a_secret_is_found_in_a_list_or_in_json_and_as_forms_bytes_and_shells_spell_it() {
    let account = r#"{"type": "service_account", "nested": {"private_key": "0123-abcd-4567"}}"#;
    for (name, value, printed) in [
        ("DB_PASSWORD", "horse battery 1", "horse+battery+1"),
        ("DB_PASSWORD", "pässword-1", r"p\xc3\xa4ssword-1"),
        ("DB_PASSWORD", "pässword-1", r"p\xe4ssword-1"),
        ("DB_PASSWORD", "it's-me-1", r#"it'"'"'s-me-1"#),
        ("DB_PASSWORD", "it's-me-1", r"it'\''s-me-1"),
        ("API_KEYS", "first-0123, second-4567", "second-4567"),
        ("API_KEYS", r#"["first-0123", "second-4567"]"#, "second-4567"),
        ("GOOGLE_CREDENTIALS", account, "0123-abcd-4567"),
        ("APP_CONFIG", account, "0123-abcd-4567"),
    ] {
        let masked = among(&[(name, value)]).mask(&format!("service_account {printed}."));
        assert_eq!(masked, format!("service_account ***{name}***."), "{value}");
    }
}

#[test]
fn a_key_with_a_known_shape_needs_no_variable() {
    let (random, line) = ("Qq7abcdef0123456789Qq7abcdef01234567", "MIIEvQIBADANBgkq/hkiG9w0+".repeat(2));
    let block = |end: &str| {
        format!("-----BEGIN RSA PRIVATE KEY-----{end}{line}{end}Ab=={end}-----END RSA PRIVATE KEY-----")
    };
    for (around, secret, name) in [
        ("token: X.", format!("ghp_{random}"), "TOKEN"),
        (r"a\nX", format!("github_pat_11AB_{random}"), "TOKEN"),
        ("\x1b[31mX\x1b[0m", format!("sk-ant-api03-{}_a-{}", &random[..14], &random[..14]), "TOKEN"),
        ("?key%3DX&a", format!("sk-proj-{random}"), "TOKEN"),
        ("'X'", format!("xoxb-1234567890-1234567890-{}", &random[..24]), "TOKEN"),
        ("id=X", format!("AKIA{}", "QQ7ABCDE".repeat(2)), "TOKEN"),
        (r#"{"SecretAccessKey": "X"}"#, format!("/{random}+a/"), "KEY"),
        ("aws_secret_access_key = X\n", format!("{random}abcd"), "KEY"),
        ("https://hooks.slack.com/services/X", format!("T01/B02/{random}"), "KEY"),
        ("postgres://app:X@db:5432/a?b=c@d", "s3cr3t-p@w".to_owned(), "PASSWORD"),
        ("redis://:X@db", "p/w0rd%40x".to_owned(), "PASSWORD"),
        ("a\nX\nb", block("\r\n"), "PRIVATE_KEY"),
        (r#"{"key":"X\n"}"#, block(r"\n"), "PRIVATE_KEY"),
        ("X", block("\n[12:00] E  "), "PRIVATE_KEY"),
        (r#"{"cut":"X…","b":"-----END RSA PRIVATE KEY-----"}"#, block(r"\n")[..83].to_owned(), "PRIVATE_KEY"),
    ] {
        let (output, masked) = (around.replace('X', &secret), around.replace('X', &format!("***{name}***")));
        masks_however_split(&Secrets::by_shape(), &output, &masked);
        assert_eq!(
            [Secrets::default().mask(&output), Secrets::by_shape().mask(&masked)],
            [output.clone(), masked]
        );
        assert!(is_same(&Secrets::by_shape().mask_value(text(&output)), &text(&output)), "{output}");
    }
}

#[test]
fn ordinary_text_has_no_such_shape() {
    let hash = "0a1abcdef0123456789f0a1abcdef0123456789f";
    for output in [
        &format!("{hash} sha256:{hash} pypi-{hash} task-{hash} 123e4567-e89b-12d3-a456-426614174000"),
        "sk-learn-experiments-2024-with-a-long-name npm_package_devDependencies_webpack5 ASIA-SOUTHEAST1-SINGA",
        "http://host:8080/a@b http://host:8080?to=ada@a.test ssh://git@code.test:22/a postgres://postgres:postgres@db",
        "https://ada:${PASSWORD}@a.test https://ada:$DB_PASSWORD@a.test https://ada:%(password)s@a.test",
        "expected '-----BEGIN PRIVATE KEY-----' and '-----END PRIVATE KEY-----', secret_access_key = None",
        &format!("-----BEGIN CERTIFICATE-----\nMII{hash}{hash}\n-----END CERTIFICATE-----"),
    ] {
        masks_however_split(&Secrets::by_shape(), output, output);
    }
    assert_eq!(Secrets::by_shape().stream().push(b"a.py ... done"), b"a.py ... done");
}
