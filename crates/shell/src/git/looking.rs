//! Git commands that change nothing.

use crate::options::{Syntax, listed};
use crate::programs::{Outcome, git_grep};
use crate::stream::Stream;
use crate::{Lines, Shown, Word};

const ALWAYS: &str = "status log show shortlog whatchanged rev-parse rev-list ls-files ls-tree ls-remote cat-file \
    describe name-rev merge-base show-ref show-branch for-each-ref diff-tree diff-index diff-files range-diff cherry \
    check-ignore check-attr check-ref-format count-objects verify-commit verify-tag var version help";

/// `None` if the command may change something.
pub(super) fn classify(subcommand: &str, arguments: &[Word]) -> Option<Outcome> {
    let valued = match subcommand {
        "branch" | "tag" => "--sort --format",
        "config" => "-f --file --type --default",
        "blame" => "-L",
        _ => "",
    };
    let options = Syntax::valued(valued).parse(arguments);
    let first = options.operands.first().map(|word| word.text.as_str());
    let verb_is = |verbs| first.is_some_and(|verb| listed(verbs, verb));
    let only_looks = match subcommand {
        _ if options.has("--output") => false,
        "diff" => return Some(Outcome::printing(diff(arguments).map(Stream::showing).unwrap_or_default())),
        "grep" => return git_grep(arguments),
        "blame" => {
            let of_working_tree = options.operands.len() == 1;
            let file = options.operands.first().filter(|_| of_working_tree);
            return Some(Outcome::printing(
                file.map(|file| Stream::each_file(file, &Lines::Some)).unwrap_or_default(),
            ));
        }
        "branch" | "tag" => {
            let lists = options.has("-l --list --contains --no-contains --merged --no-merged --points-at");
            let edits = options
                .has("-d -D --delete -m -M -c -C -u --set-upstream-to --unset-upstream --edit-description");
            (lists || first.is_none()) && !edits
        }
        "config" => {
            let one_key =
                matches!(options.operands.as_slice(), [key] if key.text.contains('.') && !key.is_unknown());
            options.has("-l --list --get --get-all --get-regexp")
                || verb_is("get list")
                || (one_key
                    && options.has_only("--global --local --system --bool --type --show-origin -f --file"))
        }
        "remote" => first.is_none() || verb_is("show get-url"),
        "reflog" => !verb_is("expire delete drop write"),
        "stash" => arguments.first().is_some_and(|verb| listed("list show", &verb.text)),
        "worktree" | "sparse-checkout" => verb_is("list"),
        "submodule" => first.is_none() || verb_is("status summary"),
        "notes" => first.is_none() || verb_is("list show"),
        "bisect" => verb_is("log"),
        "symbolic-ref" => options.operands.len() == 1 && !options.has("-d --delete"),
        "hash-object" => !options.has("-w"),
        "fsck" => !options.has("--lost-found"),
        "apply" => options.has("--check --stat --numstat --summary") && !options.has("--apply"),
        "am" | "rebase" => options.has("--show-current-patch"),
        _ => listed(ALWAYS, subcommand),
    };
    only_looks.then(|| Outcome::printing(Stream::default()))
}

/// `None` if it shows no lines of the working tree.
fn diff(arguments: &[Word]) -> Option<Shown> {
    let mut options = Syntax::valued("-S -G -O -I --diff-filter").attached("-U -M -C -B").parse(arguments);
    let summary = options.has("--stat --numstat --shortstat --dirstat --summary --raw --compact-summary");
    let no_lines = options.has("--cached --staged --name-only --name-status --quiet --check -s --no-patch");
    let revisions = options.take_revisions().unwrap_or_else(|| {
        let count = options.operands.iter().take_while(|word| is_plainly_revision(&word.text)).count();
        options.operands.drain(..count).collect()
    });
    let between_commits =
        revisions.len() > 1 || revisions.iter().any(|revision| revision.text.contains(".."));
    let hidden = no_lines || between_commits || (summary && !options.has("-p -u --patch"));
    (!hidden).then_some(Shown::Diff { paths: options.operands })
}

fn is_plainly_revision(text: &str) -> bool {
    let is_range = text.contains("..") && !text.split('/').any(|part| part == "..");
    is_range
        || text == "HEAD"
        || ["HEAD~", "HEAD^", "HEAD@", "@{"].iter().any(|start| text.starts_with(start))
}
