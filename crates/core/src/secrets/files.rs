//! Files of secrets. They are known by their names, whether git ignores them, tracks them or neither.

use crate::files::name_of;

const NAMES: &str = ".dev.vars .git-credentials .netrc .npmrc .pgpass .pypirc credentials credentials.json id_ecdsa \
    id_ed25519 id_rsa secrets.json secrets.toml secrets.yaml secrets.yml";
const STARTS: [&str; 3] = [".env.", ".env-", ".env_"];
const ENDINGS: [&str; 8] = [".env", ".envrc", ".local", ".tfvars", ".tfstate", ".secrets", ".pem", ".key"];
/// A file with one of these words in its name is there to be committed.
const TEMPLATES: [&str; 4] = ["example", "sample", "template", "dist"];
const COPIES: [&str; 4] = [".backup", ".bak", ".old", "~"];
const HIDDEN: &str = "***";

pub fn is_file_of_secrets(path: &str) -> bool {
    let name = name_of(path);
    let name = COPIES.iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name);
    let is_named_so = NAMES.split_whitespace().any(|it| it == name)
        || STARTS.iter().any(|it| name.starts_with(it))
        || ENDINGS.iter().any(|it| name.ends_with(it));
    is_named_so && !name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word))
}

/// The name and the value that a line sets, as in `export NAME=value` or `"name": value`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) =
        line.split_once('=').into_iter().chain(line.split_once(": ")).min_by_key(|it| it.0.len())?;
    let (name, value) = (name.split_whitespace().last()?.trim_matches(['"', '#']), value.trim_start());
    let quoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.split_once(quote));
    Some((name, quoted.or_else(|| value.split_once(" #")).map_or(value, |(value, _)| value)))
}

/// The names with their values in the text of such a file.
pub fn variables_in(text: &str) -> impl Iterator<Item = (String, String)> {
    // All of it may be one key, or one line of JSON.
    let whole =
        Some(text.trim()).filter(|it| !it.contains('\n')).and_then(|line| match line.starts_with('{') {
            true => Some(("JSON", line)),
            false => (!line.trim_end_matches('=').contains([' ', '='])).then_some(("KEY", line)),
        });
    text.lines().filter_map(setting).chain(whole).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// All that may be shown of a line of such a file: the name that it sets.
pub fn without_value(line: &str) -> String {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    match setting(line) {
        // A line of base64 ends with such signs.
        Some((name, value)) if is_name(name) && !value.trim_matches(['=', '"', '\'', ' ']).is_empty() => {
            format!("{name}={HIDDEN}")
        }
        _ if line.trim().is_empty() => String::new(),
        _ => HIDDEN.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::{Secrets, is_hard_to_guess};

    #[test]
    fn a_template_and_code_are_no_files_of_secrets() {
        for name in
            [".env", "web/.env.local", "prod.env.bak", "a.tfstate.backup", ".aws/credentials", "tls.key"]
        {
            assert!(is_file_of_secrets(name), "{name}");
        }
        for name in [".env.example", "sample.env", "env.py", "secrets.py", ".env/pyvenv.cfg", ".environment"]
        {
            assert!(!is_file_of_secrets(name), "{name}");
        }
    }

    #[test]
    fn a_key_is_found_in_each_format_and_a_placeholder_is_easy_to_guess() {
        for (text, is_hard) in [
            ("export API_KEY='zq81mm40kd' # ours", true),
            ("db:\n  password: zq81mm40kd", true),
            (r#"{"user":"me","token":"zq81mm40kd"}"#, true),
            ("0f81aa40cd77be12\n", true),
            ("API_KEY=test1234", false),
            ("API_KEY=your-key-123", false),
            ("API_KEY=not-a-real-one", false),
        ] {
            let secrets = Secrets::default().with(variables_in(text));
            assert_eq!(
                secrets.variables().map(|(_, value)| is_hard_to_guess(value)).max(),
                Some(is_hard),
                "{text}"
            );
        }
    }

    #[test]
    fn only_the_name_of_a_line_is_shown() {
        for (line, shown) in [
            ("export KEY='a=b'", "KEY=***"),
            ("#KEY=old", "KEY=***"),
            ("  \"token\": \"a=b\",", "token=***"),
            ("MIIEvQIBADANBg==\"", "***"),
            ("# the password is hunter2", "***"),
            ("https://me:hunter2@host/?a=b", "***"),
        ] {
            assert_eq!(without_value(line), shown);
        }
    }
}
