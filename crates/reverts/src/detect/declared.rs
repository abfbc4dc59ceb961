//! Whether commit messages own up to a revert.

use super::timeline::Commit;
use crate::findings::Kind;
use crate::limits;

const TRAILER: &str = "reverts:";
const VERBS: &str = "revert,reverts,reverted,reverting,undo,undoes,undoing,undone,rollback,roll back,rolls back,rolled back,\
                     backout,back out,backs out,backed out,reland,relands,re-land,reapply,reapplies,re-apply";
/// A verb after any other word is likely a noun, as in "Add an undo button".
const LEADS: &str = "and,also,then,this,it,we,i,commit,change,partially,partly,temporarily";

/// In a subject, "revert" is a verb unless it follows one of these.
const NOUN_LEADS: &str =
    "a,an,the,add,adds,support,implement,fix,test,for,of,on,to,silent,git,not,don't,never";
/// After these, not even a commit named nearby makes a declaration.
const FEATURE_LEADS: &str = "a,an,the,add,adds,support,implement";

/// What one message says that it reverts.
pub struct Declaration {
    /// The lines that speak of reverting, each with the rest of its paragraph, in lower case.
    text: String,
    hashes: Vec<String>,
    /// It says "revert", but names no commit by hash or by subject.
    is_general: bool,
    /// The subject, and those of the commits that it squashed.
    own_titles: Vec<String>,
}

impl Declaration {
    pub fn read(message: &str) -> Self {
        let message = message.to_lowercase();
        let lines: Vec<&str> = message.lines().map(str::trim).collect();
        let (mut text, mut hashes, mut is_said, mut is_quoting) = (String::new(), Vec::new(), false, false);
        let mut read_up_to = 0;
        for (index, line) in lines.iter().enumerate() {
            let trailer = line.strip_prefix(TRAILER);
            if trailer.is_none() && mentions(line).all(is_feature_name) {
                continue;
            }
            // A sentence may be wrapped, and a list of commits may follow it.
            let continues = |line: &&&str| !line.is_empty() && trailer.is_none();
            let most = if index < read_up_to { limits::WRAPPED_LINES } else { usize::MAX };
            let end = index + 1 + lines[index + 1..].iter().take(most).take_while(continues).count();
            let passage = lines[index..end].join(" ");
            read_up_to = read_up_to.max(end);
            let digits = if trailer.is_some() { limits::TRAILER_HASH_DIGITS } else { limits::HASH_DIGITS };
            let is_hash =
                |word: &&str| word.len() >= digits && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            hashes.extend(words(&passage).filter(is_hash).map(str::to_owned));
            text += &passage;
            text.push('\n');
            // The bullets of a squashed branch speak of that branch's own commits.
            if !line.starts_with(['*', '-']) {
                is_said |= trailer.is_none() && (has_verb(line) || (index == 0 && says_revert(line)));
                is_quoting |= line.contains("revert \"");
            }
        }
        let squashed = lines.iter().filter_map(|line| line.strip_prefix("* "));
        let subjects = lines.first().copied().into_iter().chain(squashed);
        let own_titles = subjects.map(|line| without_number(line).to_owned()).collect();
        Self { is_general: is_said && hashes.is_empty() && !is_quoting, text, hashes, own_titles }
    }

    /// By its hash, its subject or the number of its pull request.
    fn names(&self, commit: &Commit) -> bool {
        let subject = commit.subject().to_lowercase();
        let title = without_number(&subject);
        self.hashes.iter().any(|hash| commit.id.starts_with(hash))
            || shares_number(&self.text, &subject)
            || self.text.lines().flat_map(titles).any(|named| is_same_title(named, title))
            || self.text.lines().flat_map(mentions).any(|(_, rest)| starts_with_title(rest, title))
            // To land a reverted change again, under its own subject, undoes the revert openly.
            || (has_verb(title) && titles(title).any(|reverted| self.own_titles.iter().any(|own| is_same_title(reverted, own))))
    }
}

/// Whether `text`, in lower case, has the hash of `commit` or the number of its pull request.
pub fn refers_to(text: &str, commit: &Commit) -> bool {
    words(text).any(|word| word.len() >= limits::HASH_DIGITS && commit.id.starts_with(word))
        || shares_number(text, commit.subject())
}

fn shares_number(text: &str, subject: &str) -> bool {
    numbers(subject).any(|number| numbers(text).any(|named| named == number))
}

/// What may be subjects in `line`: each quotation, and what follows the verb.
fn titles(line: &str) -> impl Iterator<Item = &str> {
    let after_verb =
        [TRAILER, "revert:", "revert "].into_iter().filter_map(|verb| Some(line.split_once(verb)?.1));
    let outermost = line.split_once('"').and_then(|(_, rest)| Some(rest.rsplit_once('"')?.0));
    let quoted = line.split('"').skip(1).step_by(2);
    quoted.chain(outermost).chain(after_verb).map(|title| without_number(title.trim()))
}

/// A quotation may leave out the subject's scope, as in `runtime: `.
fn is_same_title(named: &str, title: &str) -> bool {
    !named.is_empty() && (named == title || title.split_once(": ").is_some_and(|(_, rest)| rest == named))
}

/// A subject of one word starts many a sentence by chance.
fn starts_with_title(text: &str, title: &str) -> bool {
    let rest = text.trim_start_matches([' ', ':', '\'', '`']).strip_prefix(title);
    title.contains(' ') && rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn without_number(subject: &str) -> &str {
    subject.rsplit_once(" (#").filter(|(_, number)| !number.contains('"')).map_or(subject, |(title, _)| title)
}

/// For each of the `undone`, whether a declaration covers it. Each is a commit, followed by those
/// that it merged. A message that names some of them does not excuse the others. One that names
/// none excuses no stale base: its author may mean another revert, and know nothing of this one.
pub fn covered(declarations: &[Declaration], kind: Kind, undone: &[Vec<Commit>]) -> Vec<bool> {
    let mut covered = vec![false; undone.len()];
    for declaration in declarations {
        let named: Vec<bool> =
            undone.iter().map(|commits| commits.iter().any(|commit| declaration.names(commit))).collect();
        let covers_all = kind == Kind::Undeclared && declaration.is_general && !named.contains(&true);
        covered.iter_mut().zip(named).for_each(|(covered, is_named)| *covered |= is_named || covers_all);
    }
    covered
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The digits of each `#123` and `/pull/123`.
fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.split('#').skip(1).chain(text.split("/pull/").skip(1));
    starts
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next())
        .filter(|digits| !digits.is_empty())
}

/// What comes before and after each of the verbs in `line`.
fn mentions(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let found = VERBS.split(',').flat_map(|verb| line.match_indices(verb));
    found.map(|(at, verb)| (&line[..at], &line[at + verb.len()..])).filter(|(head, rest)| {
        !head.ends_with(char::is_alphanumeric)
            && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '/')
    })
}

fn ends_with_one_of(head: &str, leads: &str) -> bool {
    words(head).next_back().is_some_and(|word| leads.split(',').any(|lead| lead == word))
}

/// As in "an undo button for #7", but not "a revert of #7".
fn is_feature_name((head, rest): (&str, &str)) -> bool {
    ends_with_one_of(head, FEATURE_LEADS) && words(rest).next() != Some("of")
}

/// Whether a clause of `line` starts with one of the verbs.
fn has_verb(line: &str) -> bool {
    mentions(line).any(|(head, rest)| {
        let is_scope = head.ends_with('(') && rest.starts_with(')');
        let head = head.trim_end();
        let starts_clause = head.is_empty()
            || head.ends_with([':', ',', ';', '.', '(', '[', ']', '&', '+'])
            || ends_with_one_of(head, LEADS);
        starts_clause && !is_scope
    })
}

fn says_revert(subject: &str) -> bool {
    let words: Vec<&str> = subject.split_whitespace().collect();
    words.windows(2).any(|pair| pair[1] == "revert" && !NOUN_LEADS.split(',').any(|lead| lead == pair[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_reverts_is_read_in_linear_space() {
        let message = String::from_iter((0..3000).map(|number| format!("* Revert \"Add part\n{number}\"\n")));
        let declaration = Declaration::read(&message);
        assert!(declaration.text.len() < 10 * message.len());
        let names = |message: &str| {
            let (id, parents, author) = Default::default();
            declaration.names(&Commit { id, parents, author, message: message.to_owned() })
        };
        assert!(names("Add part 1500") && !names("Add part 3000"));
    }
}
