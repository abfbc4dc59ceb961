//! Finds a shell's operator in a command that no shell will read.

use crate::text::{join, shell_word};

const OPERATORS: [&str; 11] = ["&&", "||", "|", "|&", "&", ";", ">", ">>", "<", "<<", "<<<"];
/// Starts of words such as `2>&1` and `>/dev/null`.
const REDIRECTIONS: [&str; 7] = ["1>", "2>", "&>", ">&", ">/", ">>/", "</dev/"];
/// They read operators themselves, or hand their arguments to a shell.
const INTERPRETERS: [&str; 6] = ["ssh", "expr", "parallel", "tmux", "watch", "concurrently"];
/// Their first argument is a text, not a file.
const SEARCHERS: [&str; 5] = ["grep", "egrep", "fgrep", "rg", "tr"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const EXECUTES: [&str; 5] = ["-exec", "-execdir", "-ok", "-okdir", "--exec"];

fn is_operator(word: &str) -> bool {
    OPERATORS.contains(&word)
        || REDIRECTIONS.iter().any(|start| word.starts_with(start) && !word.contains(' '))
}

/// The place of the first word that is meant for a shell.
pub fn stray_operator(words: &[&str]) -> Option<usize> {
    (1..words.len()).find(|&at| is_operator(words[at]) && !is_argument(words, at))
}

/// The words as they were meant, if they are split in a way that runs another command or none.
pub fn resplit(words: &[&str]) -> Option<Vec<String>> {
    let is_shell = |word: &str| SHELLS.contains(&word.rsplit('/').next().unwrap_or(word));
    let (program, arguments) = words.split_first()?;
    // A path may hold a space, but hardly before its first slash.
    if program.split('/').next().is_some_and(|it| it.contains(' ')) || program.contains(" -") {
        return Some(match program.contains(['"', '\'', '$', '&', '|', ';', '>', '=', '*']) {
            true => vec!["sh".to_owned(), "-c".to_owned(), words.join(" ")],
            false => program.split_whitespace().chain(arguments.iter().copied()).map(str::to_owned).collect(),
        });
    }
    // A shell runs only the word after `-c`, and gives it the rest as `$0`, `$1` and so on.
    let is_flag = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    let shell = words.iter().position(|word| is_shell(word))?;
    let options = words[shell + 1..].iter().take_while(|word| word.starts_with('-') || **word == "pipefail");
    let script = shell + 2 + options.copied().position(|word| is_flag(&word))?;
    let [line, name, rest @ ..] = &words[script..] else { return None };
    (!line.contains('$') && !line.starts_with('-') && !is_shell(name) && !["_", "--"].contains(name)).then(
        || {
            let line =
                format!("{line} {}", join([name].into_iter().chain(rest).map(|it| shell_word(it)), " "));
            words[..script].iter().map(|word| (*word).to_owned()).chain([line]).collect()
        },
    )
}

fn is_argument(words: &[&str], at: usize) -> bool {
    let (word, before) = (words[at], &words[..at]);
    let is_among =
        |word: &str, programs: &[&str]| programs.contains(&word.rsplit('/').next().unwrap_or(word));
    let last = before[at - 1];
    let takes_separator = ["-d", "-F"].contains(&last)
        || (last.starts_with("--")
            && !last.contains('=')
            && (last.contains("delim") || last.contains("sep")));
    let operand = before.iter().rfind(|word| !word.starts_with('-'));
    is_among(before[0], &INTERPRETERS)
        || before.iter().any(|script| script.contains("eval ") && script.contains('$'))
        || operand.is_some_and(|program| is_among(program, &SEARCHERS))
        // With nothing after it, it would mean nothing to a shell.
        || (at + 1 == words.len() && OPERATORS.contains(&word))
        || (word.len() == 1 && takes_separator)
        || (word == ";" && before.iter().any(|word| EXECUTES.contains(word)))
        || (["<", ">"].contains(&word) && is_among(before[0], &["test", "["]))
}

/// The line that a shell would run as it was meant.
pub fn shell_line(words: &[&str]) -> String {
    let is_for_shell = |at: usize| at > 0 && is_operator(words[at]) && !is_argument(words, at);
    let spell = |at: usize| if is_for_shell(at) { words[at].into() } else { shell_word(words[at]) };
    join((0..words.len()).map(spell), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stray(line: &str) -> Option<usize> {
        stray_operator(&Vec::from_iter(line.split(',')))
    }

    #[test]
    fn words_that_are_split_wrongly_are_split_anew() {
        for (line, meant) in [
            ("sh,-c,python3,-m,x", Some("sh,-c,python3 -m x")),
            ("env,bash,-e,-lc,pytest,a b", Some("env,bash,-e,-lc,pytest 'a b'")),
            ("pytest -q,tests", Some("pytest,-q,tests")),
            ("lint && test", Some("sh,-c,lint && test")),
            ("sh,-c,pytest -q", None),
            ("sh,-c,pytest $1,x,tests", None),
            ("sh,-c,. ./run,sh,tests", None),
            ("sh,run.sh,-c,a,b", None),
            ("/opt/my tools/test,-q", None),
        ] {
            let found = resplit(&Vec::from_iter(line.split(','))).map(|words| words.join(","));
            assert_eq!(found.as_deref(), meant);
        }
    }

    #[test]
    fn an_operator_is_found_and_an_argument_like_one_is_not() {
        for line in [
            "lint,&&,test",
            "pytest,-q,|,tee,log",
            "sh,-c,lint,||,true",
            "make,>,log",
            "make,2>&1",
            "make,>/dev/null",
            "lint,;,test",
            "grep,-q,x,f,&&,test",
            "find,.,-exec,lint,{},;,&&,test",
        ] {
            assert!(stray(line).is_some(), "{line}");
        }
        for line in [
            "sh,-c,lint && test | tee log",
            "find,.,-exec,lint,{},;,-print",
            "cut,-d,|,-f1,f",
            "load,--separator,;,f",
            "grep,-q,>,f",
            "test,a,<,b",
            "ssh,box,lint,&&,test",
            "pip,install,>=3",
            "agent,2> is what stderr takes",
        ] {
            assert_eq!(stray(line), None, "{line}");
        }
        assert_eq!(shell_line(&["lint", "a b", "&&", "cut", "-d", "|", "f"]), "lint 'a b' && cut -d '|' f");
    }
}
