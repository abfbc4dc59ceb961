//! Who made a change that was found on disk. Where the evidence does not say, nobody is named.

use std::collections::BTreeSet;

use sameworld_core::collections::Gather;
use sameworld_core::files::{RepoPath, name_of};
use sameworld_core::limits;
use sameworld_core::text::short_digest;
use sameworld_core::work::{Call, Command, Party, Version, Via};

/// The most that a file system takes.
const NAME_BYTES: usize = 255;

/// `calls` are those running in the file's workspace. A command's start and end each take stock, so only
/// those can have made a change that is found now.
///
/// `is_midway` tells whether the file changed long after a call's start and long before its end.
pub fn of_change(
    calls: &[Call],
    path: &RepoPath,
    version: &Version,
    is_midway: impl Fn(&Call) -> bool,
) -> (Party, Via) {
    let wrote_this = |call: &&Call| call.claim_on(path).is_some_and(|claim| claim.expected.contains(version));
    if let Some(call) = calls.iter().filter(wrote_this).max_by_key(|call| call.since) {
        return (Party::Known(call.agent.clone()), Via::Tool);
    }
    // What two edits that were sent together make of one file was not worked out either.
    let has_twin = |call: &Call| {
        calls.iter().any(|it| it.agent == call.agent && it.id != call.id && it.claim_on(path).is_some())
    };
    let may_have =
        |call: &&Call| call.claim_on(path).is_some_and(|claim| claim.expected.is_empty() || has_twin(call));
    let naming = calls.iter().filter(|call| may_have(call) || is(call, |command| command.names(path)));
    let able = calls.iter().filter(|call| is(call, |command| command.may_change(path)));
    // People go on editing while the tests run, and while any call is slow or waits for permission.
    let name = name_of(path.as_str());
    let is_involved = |command: &Command| {
        command.integrates || command.switches || command.mentions.contains(&short_digest(&[name]))
    };
    let is_aside =
        |call: &Call| is(call, |command| command.only_checks || (!is_involved(command) && is_midway(call)));
    let is_unlikely = is_handwritten(name) && able.clone().all(is_aside);
    let doubted = |party| match party {
        Party::Known(agent) if is_unlikely => Party::Unknown { among: vec![agent] },
        party => party,
    };
    let found = one_of(naming).or_else(|| one_of(able).map(doubted));
    found.map_or((Party::person(), Via::Outside), |party| (party, Via::Shell))
}

/// The names of the source files that occur anywhere in a shell line. They are digests, since the line may
/// write secrets that look like such names.
pub fn mentions(line: &str) -> Vec<String> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
    let names: BTreeSet<&str> =
        words.filter(|word| word.len() <= NAME_BYTES && is_handwritten(word)).collect();
    names.into_iter().take(limits::NAMED_BY_COMMAND).map(|name| short_digest(&[name])).collect()
}

/// Whether a file of this name is source code or the like.
pub fn is_handwritten(name: &str) -> bool {
    const ENDINGS: &str = "c cc cpp cs css go h hpp java js jsx kt md php py rb rs rst scala sh sql swift toml ts tsx vue yaml yml";
    name.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.split(' ').any(|known| known == ending))
}

/// Who moved the workspace to another branch.
pub fn of_switch(calls: &[Call]) -> Party {
    let saying = calls.iter().filter(|call| is(call, |command| command.switches));
    let able = calls.iter().filter(|call| is(call, |command| command.is_open_ended));
    one_of(saying).or_else(|| one_of(able)).unwrap_or_else(Party::person)
}

fn is(call: &Call, test: impl Fn(&Command) -> bool) -> bool {
    call.command.as_ref().is_some_and(test)
}

/// A command in the background runs while people work too, so it never proves who it was.
fn one_of<'a>(calls: impl Iterator<Item = &'a Call> + Clone) -> Option<Party> {
    let agents: BTreeSet<_> = calls.clone().map(|call| call.agent.clone()).gather();
    let is_waited_for = calls.into_iter().any(|call| !is(call, |command| command.is_background));
    match agents.len() {
        0 => None,
        1 if is_waited_for => agents.into_iter().next().map(Party::Known),
        _ => Some(Party::Unknown { among: agents.into_iter().collect() }),
    }
}
