//! Which variables, and which parts of their values, are secrets.

use super::spelling::unescape;
use crate::value::Value;

/// A word of a name that ends with one of these, as `APIKEY` and `PGPASSWORD` do.
const ENDINGS: [&str; 10] =
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "PASS", "PWD", "PW"];
/// Words that only happen to end so.
const HARMLESS: &str = "ASKPASS BYPASS COMPASS HIGHPASS LOWPASS BANDPASS MULTIPASS OVERPASS OLDPWD";
/// How the keys of well-known services start.
#[rustfmt::skip]
pub const PREFIXES: [&str; 27] = [
    "sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_",
    "glpat-", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-", "AKIA", "ASIA", "AIza", "hf_", "gsk_", "xai-", "npm_",
    "pypi-",
];
/// After such a prefix, a key has so many letters and digits in a row.
const SHORTEST_RUN: usize = 12;
const WORDS: [&str; 8] = ["PAT", "AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CREDS", "JWT", "SALT"];
/// A name that ends with one of these tells where a secret is, or of what kind.
const ABOUT: &str = "FILE PATH DIR FOLDER SOCK SOCKET NAME USER USERNAME EMAIL URL URI HOST DOMAIN ENDPOINT REGION \
    TYPE KIND MODE METHOD FORMAT ALGORITHM PROVIDER BACKEND HELPER COMMAND PREFIX ISSUER AUDIENCE SCOPE TTL EXPIRY";
/// Settings and placeholders, which ordinary output is full of.
const COMMON: &str = "anonymous changeme database development disabled external internal localhost optional \
    password postgres postgresql production required undefined unlimited";
const PLACEHOLDERS: &str = "change dummy example insecure local placeholder sample your";
/// A value of these words and digits alone, such as `test1234`, is a placeholder too.
const WEAK: &str = "abc admin api app dev key my pass root secret test token user";
const FILE_ENDINGS: [&str; 8] = [".json", ".pem", ".key", ".p12", ".crt", ".txt", ".yaml", ".toml"];
/// No shorter value is a secret.
pub const SHORTEST: usize = 6;
/// For a value of letters alone.
const SHORTEST_WORD: usize = 8;
/// For a number, and for a URL's user that has no password.
const SHORTEST_CODE: usize = 16;

/// The texts in one variable that must not be kept.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let (value, mut found) = (value.trim(), Vec::new());
    let json = value.starts_with(['{', '[']).then(|| value.parse::<Value>().ok()).flatten();
    if is_secret_name(name) {
        // A tool may indent the lines of a key, or print only the token of `Bearer TOKEN`.
        let token = value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map(|(_, token)| token);
        found.extend(value.lines().chain(token).chain([value]).map(unquoted));
        if json.is_none() && name.ends_with(['S', 's']) {
            found.extend(value.split([',', ';']).map(unquoted));
        }
    }
    found.extend(json.iter().flat_map(|json| in_json(name, json)));
    found.extend(value.split_whitespace().flat_map(in_url));
    found.extend(value.split_whitespace().flat_map(|word| in_dsn(name, word)));
    let words = value.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    found.extend(words.filter(|word| is_known_key(word)).map(str::to_owned));
    let has_headers = name.to_ascii_uppercase().contains("HEADER");
    found.extend(value.split(['?', '&', ';', ',', '\n']).flat_map(|part| in_settings(part, has_headers)));
    found.retain(|text| text != name && can_be_secret(text));
    found
}

/// The values of `password=X`, `Authorization=Bearer X` and `x-api-key: X`.
fn in_settings(text: &str, has_headers: bool) -> Vec<String> {
    let mut found = Vec::new();
    for (at, sign) in text.match_indices(['=', ':']) {
        let name = text[..at].rsplit([' ', '\t', '=', ':']).next().unwrap_or_default();
        // Whoever has the signature of a signed URL can use it.
        let is_signature = sign == "=" && (name == "sig" || name.to_ascii_lowercase().ends_with("signature"));
        if !is_secret_name(name) && !is_signature {
            continue;
        }
        let (name, mut value) = (unquoted(name).to_ascii_lowercase(), &text[at + 1..]);
        let is_authorization = name.ends_with("authorization");
        // A colon also follows the host in `auth:8080`, and the topic in `auth: refactor`.
        let is_header = has_headers
            || is_authorization
            || name.starts_with("x-")
            || (name.contains('-') && value.starts_with(' '));
        if sign == ":" && is_header {
            value = value.trim_start().trim_end_matches('}');
        } else if sign == ":" {
            continue;
        }
        let token = |value: &str| {
            let mut words = value.split([' ', '\t']).map(unquoted);
            let first = words.next().unwrap_or_default();
            // This header may name any scheme, such as `Api-Key`.
            let is_word = is_authorization && first.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
            words.next().filter(|_| is_scheme(&first) || is_word).unwrap_or(first)
        };
        found.extend([token(value), token(&percent_decoded(value))]);
    }
    found
}

/// Each member counts as a variable of its own, and an item as one with the name of its list.
fn in_json(name: &str, json: &Value) -> Vec<String> {
    match json {
        Value::Object(members) => members.iter().flat_map(|(name, inner)| in_json(name, inner)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| in_json(name, item)).collect(),
        Value::String(text) => secrets_in(name, text),
        _ => Vec::new(),
    }
}

/// Some loaders leave a value's quotes on it. Those around it in JSON or XML must stay where they are.
fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).to_owned()
}

fn is_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words =
        Vec::from_iter(name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()));
    let is_telling = |word: &&str| {
        let single = word.strip_suffix('S').unwrap_or(word);
        let has_ending = ENDINGS.iter().any(|ending| word.ends_with(ending) || single.ends_with(ending));
        WORDS.contains(word) || (has_ending && !HARMLESS.split_whitespace().any(|it| it == *word))
    };
    let is_about = words.last().is_some_and(|last| ABOUT.split_whitespace().any(|about| about == *last));
    let is_public = words.contains(&"PUBLIC") || name.starts_with("GIT_CONFIG_KEY_") || name == "PWD";
    // Whoever has a webhook's URL can call it.
    name.ends_with("WEBHOOK")
        || name.ends_with("WEBHOOK_URL")
        || (words.iter().any(is_telling) && !is_about && !is_public)
}

/// People leave `@` and `/` unescaped in passwords.
fn in_url(word: &str) -> Vec<String> {
    let Some((login, _)) = word.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')) else {
        return Vec::new();
    };
    let is_port = |rest: &str| rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    match login.split_once(':') {
        Some((user, rest)) if user.contains('/') || is_port(rest) => Vec::new(),
        Some((_, password)) if can_be_secret(password) => {
            vec![password.to_owned(), percent_decoded(password)]
        }
        // It is too short or too common to be masked wherever it stands.
        Some((_, password)) if !password.is_empty() => vec![login.to_owned()],
        _ if login.len() >= SHORTEST_CODE && !login.contains('/') => {
            vec![login.trim_end_matches(':').to_owned()]
        }
        _ => Vec::new(),
    }
}

/// An address with no scheme, such as `user:password@tcp(host)/db`. `image:tag@sha256:…` is none.
fn in_dsn(name: &str, word: &str) -> Vec<String> {
    let Some((_, place)) =
        word.rsplit_once('@').filter(|(login, _)| login.contains(':') && !login.contains("://"))
    else {
        return Vec::new();
    };
    let name = name.to_ascii_uppercase();
    let port = place.split('/').next().and_then(|host| host.split_once(':'));
    let is_address =
        ["tcp(", "tcp4(", "tcp6(", "unix(", "(", "/"].iter().any(|start| place.starts_with(start))
            || port.is_some_and(|(_, port)| port.parse::<u16>().is_ok())
            || ["DSN", "PROXY"].iter().any(|ending| name.ends_with(ending));
    if is_address { in_url(&format!("://{word}")) } else { Vec::new() }
}

/// `sk-learn-experiments` is none.
pub fn is_known_key(word: &str) -> bool {
    let is_random =
        |run: &str| run.len() >= SHORTEST_RUN && run.bytes().any(|byte| !byte.is_ascii_lowercase());
    word.len() > SHORTEST_RUN
        && PREFIXES
            .iter()
            .filter_map(|prefix| word.strip_prefix(prefix))
            .any(|rest| rest.split(['_', '-']).any(is_random))
}

fn percent_decoded(text: &str) -> String {
    let (mut decoded, mut rest) = (String::new(), text);
    while let Some(next) = rest.chars().next() {
        let escaped = unescape(rest.as_bytes()).filter(|_| next == '%');
        let (meant, length) = escaped.unwrap_or((next, next.len_utf8()));
        decoded.push(meant);
        rest = &rest[length..];
    }
    decoded
}

pub fn can_be_secret(text: &str) -> bool {
    let shortest = if text.chars().all(|c| c.is_ascii_digit() || "+-.,_".contains(c)) {
        SHORTEST_CODE
    } else if text.chars().all(|c| c.is_ascii_alphabetic()) {
        SHORTEST_WORD
    } else {
        SHORTEST
    };
    text.len() >= shortest
        && !COMMON.split_whitespace().any(|common| common.eq_ignore_ascii_case(text))
        && !is_path(text)
}

/// Whether a text that holds this value has most likely got it by a leak. `dev-secret-key` may stand anywhere.
pub fn is_hard_to_guess(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.bytes().any(|byte| test(&byte));
    let is_in = |word: &str, list: &str| list.split_whitespace().any(|it| it.eq_ignore_ascii_case(word));
    let words = Vec::from_iter(value.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty()));
    let is_placeholder = value.contains("${")
        || words.iter().any(|word| is_in(word, PLACEHOLDERS) || is_in(word, COMMON))
        || (!words.is_empty() && words.iter().all(|word| is_in(word, WEAK)));
    let is_random = (has(u8::is_ascii_digit) && value.len() >= SHORTEST_WORD)
        || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && value.len() >= SHORTEST_RUN)
        || words.iter().any(|word| word.len() >= SHORTEST_CODE);
    is_random && !is_placeholder
}

/// A key in base64 may start with a slash too.
fn is_path(text: &str) -> bool {
    let is_top_folder = |top: &str| {
        matches!(top, "Users" | "Volumes" | "Library")
            || (top.len() >= 3 && top.bytes().all(|byte| byte.is_ascii_lowercase()))
    };
    ["~/", "./", "../"].iter().any(|start| text.starts_with(start))
        || text.strip_prefix('/').and_then(|rest| rest.split('/').next()).is_some_and(is_top_folder)
        || FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}
