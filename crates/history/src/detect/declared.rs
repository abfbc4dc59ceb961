//! Whether commit messages own up to a revert.

use super::timeline::Commit;
use crate::limits;

const TRAILER: &str = "reverts:";
const VERBS: [&str; 14] = [
    "revert",
    "reverts",
    "reverted",
    "reverting",
    "undo",
    "undoes",
    "rollback",
    "roll back",
    "rolls back",
    "rolled back",
    "back out",
    "backs out",
    "backed out",
    "backout",
];
/// A verb after any other word is likely a noun, as in "Add an undo button".
const LEADS: [&str; 12] = [
    "and",
    "also",
    "then",
    "this",
    "it",
    "we",
    "i",
    "commit",
    "change",
    "partially",
    "partly",
    "temporarily",
];

/// What one message says that it reverts.
pub struct Declaration {
    /// The lines that speak of reverting, each with the next, in lower case.
    text: String,
    hashes: Vec<String>,
    /// It says "revert", but names no commit by hash or by subject.
    is_general: bool,
}

impl Declaration {
    pub fn read(message: &str) -> Self {
        let message = message.to_lowercase();
        let lines: Vec<&str> = message.lines().map(str::trim).collect();
        let (mut text, mut hashes, mut is_said, mut is_quoting) = (String::new(), Vec::new(), false, false);
        for (index, line) in lines.iter().enumerate() {
            let trailer = line.strip_prefix(TRAILER);
            if trailer.is_none() && !VERBS.iter().any(|verb| line.contains(verb)) {
                continue;
            }
            // A sentence may be wrapped, and a list of commits may follow it.
            let continues = |line: &&&str| !line.is_empty() && trailer.is_none();
            let rest = lines[index + 1..].iter().take_while(continues);
            let passage = rest.fold((*line).to_owned(), |passage, line| format!("{passage} {line}"));
            let digits = if trailer.is_some() { limits::TRAILER_HASH_DIGITS } else { limits::HASH_DIGITS };
            let is_hash =
                |word: &&str| word.len() >= digits && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            hashes.extend(words(&passage).filter(is_hash).map(str::to_owned));
            text += &passage;
            text.push('\n');
            // The bullets of a squashed branch speak of that branch's own commits.
            if !line.starts_with(['*', '-']) {
                is_said |= trailer.is_none() && has_verb(line);
                is_quoting |= line.contains("revert \"");
            }
        }
        Self { is_general: is_said && hashes.is_empty() && !is_quoting, text, hashes }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// By its hash, its subject or the number of its pull request.
    fn names(&self, commit: &Commit) -> bool {
        let subject = commit.subject().to_lowercase();
        let title = subject.rsplit_once(" (#").map_or(subject.as_str(), |(title, _)| title);
        let is_named = |number: &str| numbers(&self.text).any(|named| named == number);
        self.hashes.iter().any(|hash| commit.id.starts_with(hash))
            || ["\"", "reverts: ", "revert: ", "revert "].iter().any(|lead| {
                let named = format!("{lead}{title}");
                let ends_there = |(at, _): (usize, &str)| {
                    let rest = &self.text[at + named.len()..];
                    rest.starts_with(['"', '\n']) || rest.starts_with(" (#")
                };
                !title.is_empty() && self.text.match_indices(&named).any(ends_there)
            })
            || numbers(&subject).any(is_named)
    }
}

/// For each of the `undone`, whether a declaration covers it. Each is a commit, followed by those
/// that it merged. A message that names some of them does not excuse the others.
pub fn covered(declarations: &[Declaration], undone: &[Vec<Commit>]) -> Vec<bool> {
    let mut covered = vec![false; undone.len()];
    for declaration in declarations {
        let named: Vec<bool> =
            undone.iter().map(|commits| commits.iter().any(|commit| declaration.names(commit))).collect();
        let covers_all = declaration.is_general && !named.contains(&true);
        covered.iter_mut().zip(named).for_each(|(covered, is_named)| *covered |= is_named || covers_all);
    }
    covered
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The digits of each `#123` and `/pull/123`.
fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.split('#').skip(1).chain(text.split("/pull/").skip(1));
    starts
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next())
        .filter(|digits| !digits.is_empty())
}

/// Whether a clause of `line` starts with one of the verbs.
fn has_verb(line: &str) -> bool {
    let is_verb = |(at, verb): (usize, &str)| {
        let (head, rest) = (&line[..at], &line[at + verb.len()..]);
        let is_word = !head.ends_with(char::is_alphanumeric)
            && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '/');
        let is_scope = head.ends_with('(') && rest.starts_with(')');
        let head = head.trim_end();
        let starts_clause = head.is_empty()
            || head.ends_with([':', ',', ';', '.', '(', '[', ']', '&', '+'])
            || words(head).last().is_some_and(|word| LEADS.contains(&word));
        is_word && starts_clause && !is_scope
    };
    VERBS.iter().any(|verb| line.match_indices(verb).any(is_verb))
}
