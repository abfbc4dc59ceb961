//! Tells an old tree from somebody who reworks the commit before.
//!
//! A stale base undoes its victims exactly and wholly, its own work lies elsewhere, and its message knows nothing of them.

use foldhash::HashSet;

use super::declared::refers_to;
use super::delta::hash;
use super::stale::Rollback;
use super::timeline::Commit;
use crate::limits;

/// The starts of words for taking something back. They declare nothing, since most uses mean other things.
const TAKING_BACK: [&str; 9] =
    ["remov", "drop", "delet", "restor", "reinstat", "replac", "regress", "instead", "longer"];
/// The same, as whole words that count only in a subject.
const GOING_BACK: [&str; 4] = ["back", "revert", "reverted", "undo"];
/// The stems that two subjects share by chance.
const COMMON: &str = "the,and,for,with,from,into,that,thi,when,not,fix,feat,chor,doc,test,refactor,add,use,updat,remov,mak,work";

/// What the history of a branch says about the tree that its author worked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The undone commits were checked out.
    Seen,
    Unknown,
    /// They were slipped under the author's files.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Mistake,
    /// It has the form of a mistake, but the undoing may be the very fix.
    Doubtful,
    Deliberate,
}

/// `authors` made the change. Each of the `undone` is a commit, followed by those that it merged.
pub fn intent(rollback: &Rollback, authors: &[Commit], undone: &[Vec<Commit>], sight: Sight) -> Intent {
    let said = Said::new(rollback, authors, undone);
    let is_rework = is_rework(rollback, &said) || (sight == Sight::Seen && may_be_rework(rollback, &said));
    match sight {
        Sight::Unseen if is_rework => Intent::Doubtful,
        Sight::Unseen => Intent::Mistake,
        _ if is_rework => Intent::Deliberate,
        _ if undone.len() == 1 && (sight == Sight::Seen || said.fixes || said.shares_topic) => {
            Intent::Doubtful
        }
        _ => Intent::Mistake,
    }
}

fn is_rework(Rollback { contact, losses, .. }: &Rollback, said: &Said) -> bool {
    let share = if losses.len() == 1 { limits::COMMIT_CONTESTED } else { limits::WORK_CONTESTED };
    let meets = contact.contested + contact.rivalled > 0 && losses.len() <= limits::REWORKED_COMMITS;
    let is_tweak = contact.lines <= limits::TWEAK_LINES
        && (limits::TWEAK_NEAR.is_reached(contact.near + contact.contested, contact.lines)
            || said.undoes_stopgaps
            || (said.shares_topic && (said.takes_back || said.names || contact.is_confined)));
    share.is_reached(contact.contested, contact.lines.max(1))
        || (meets && said.touches_topic)
        || is_tweak
        || said.names_and_takes_back
        || (said.shares_topic && said.undoes_reverts)
}

/// Signs that an old tree often shows by chance. They suffice where the author had the new one.
fn may_be_rework(Rollback { contact, losses, .. }: &Rollback, said: &Said) -> bool {
    losses.len() <= limits::REWORKED_COMMITS
        && (contact.contested + contact.near > 0
            || contact.needs_removed
            || said.shares_topic
            || said.names
            || said.has_mark
            || said.takes_back)
}

/// What the messages of a change have to do with the commits that it undoes.
struct Said {
    /// A subject shares a word with that of each of them.
    shares_topic: bool,
    /// The same for some of them.
    touches_topic: bool,
    /// A subject has one of the words that their lines brought or took away.
    has_mark: bool,
    /// The hash or the pull request of each is mentioned.
    names: bool,
    /// The same, in a line that speaks of taking something back.
    names_and_takes_back: bool,
    takes_back: bool,
    fixes: bool,
    undoes_reverts: bool,
    /// Each was said to be temporary.
    undoes_stopgaps: bool,
}

impl Said {
    fn new(rollback: &Rollback, authors: &[Commit], undone: &[Vec<Commit>]) -> Self {
        let own_topics = topics(authors);
        let shares_topic = |commits: &Vec<Commit>| !topics(commits).is_disjoint(&own_topics);
        let own_words = Vec::from_iter(subjects(authors).flat_map(words).map(str::to_lowercase));
        let messages = Vec::from_iter(authors.iter().map(|commit| commit.message.to_lowercase()));
        let lines = || messages.iter().flat_map(|message| message.lines());
        let names_all = |text: String| undone.iter().all(|commits| refers_to(&text, &commits[0]));
        let is_mark = |word: &str| {
            (topic(word).is_some() || word.parse::<u64>().is_ok_and(|number| number > 9))
                && rollback.contact.marks.contains(&hash(word.as_bytes()))
        };
        let each_says = |test: fn(&str) -> bool| {
            undone.iter().all(|commits| subjects(commits).any(|subject| test(&subject.to_lowercase())))
        };
        Self {
            shares_topic: undone.iter().all(shares_topic),
            touches_topic: undone.iter().any(shares_topic),
            has_mark: subjects(authors)
                .flat_map(|it| it.split(|c| c != '_' && !char::is_alphanumeric(c)))
                .any(is_mark),
            names: names_all(messages.join("\n")),
            names_and_takes_back: names_all(
                Vec::from_iter(lines().filter(|line| words(line).any(takes_back))).join("\n"),
            ),
            takes_back: own_words.iter().any(|word| takes_back(word) || GOING_BACK.contains(&word.as_str())),
            fixes: authors.iter().any(|commit| commit.subject().to_lowercase().contains("fix")),
            undoes_reverts: each_says(|subject| subject.starts_with("revert")),
            undoes_stopgaps: each_says(|subject| subject.contains("temporarily")),
        }
    }
}

fn takes_back(word: &str) -> bool {
    TAKING_BACK.iter().any(|start| word.starts_with(start))
}

/// Without those that git writes for a merge, and without a prefix such as `fix(ui): `.
fn subjects(commits: &[Commit]) -> impl Iterator<Item = &str> {
    let written = commits.iter().map(Commit::subject).filter(|subject| !subject.starts_with("Merge "));
    written.map(|subject| {
        subject.split_once(": ").filter(|(kind, _)| !kind.contains(' ')).map_or(subject, |it| it.1)
    })
}

/// A version such as `2.5` is one word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '.').flat_map(|word| {
        let is_version = word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        word.trim_end_matches('.').split(move |c| c == '.' && !is_version)
    })
}

fn topics(commits: &[Commit]) -> HashSet<String> {
    subjects(commits).flat_map(words).filter_map(topic).collect()
}

/// The stem of a word that tells what a commit is about.
fn topic(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    let stems = ["ing", "ed", "es", "s", "e", ""].into_iter().filter_map(|end| word.strip_suffix(end));
    let stem = { stems }.find(|stem| stem.len() >= limits::TOPIC_LETTERS)?;
    COMMON.split(',').all(|common| common != stem).then(|| stem.to_owned())
}
