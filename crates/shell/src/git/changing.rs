//! Reads the arguments of the git commands that change something.

use super::{Clean, Commit, GitCommand, Integration, Phase, ResetMode, Stash};
use crate::Word;
use crate::options::{Options, Syntax, listed};

const BOOKKEEPING: &str = "fetch push tag branch config remote notes reflog update-ref symbolic-ref hash-object \
    write-tree commit-tree mktree merge-tree gc prune repack pack-refs";
const FORCE: &str = "-f --force";
const DRY_RUN: &str = "-n --dry-run";

/// `input` is the standard input, if it is literal. `None` if the command is not known.
pub(super) fn classify(subcommand: &str, arguments: &[Word], input: Option<String>) -> Option<GitCommand> {
    let parse = |valued, flags| with_listed_paths(Syntax::valued(valued).abbreviated(flags).parse(arguments));
    Some(match subcommand {
        "restore" => {
            let options = parse("-s --source --pathspec-from-file", "--staged --worktree");
            let staged = options.has("-S --staged");
            let worktree = options.has("-W --worktree") || !staged;
            let source = options.value("-s --source");
            GitCommand::Restore { staged, worktree, source, paths: patched(options) }
        }
        "checkout" => {
            checkout(parse("-b -B --orphan --pathspec-from-file", "--force --detach --ours --theirs"))
        }
        "switch" => {
            let options =
                parse("-c -C --create --force-create --orphan", "--force --discard-changes --detach");
            GitCommand::Switch { discard: options.has("-f --force --discard-changes") }
        }
        "reset" => reset(parse("--pathspec-from-file", "--hard --soft --mixed --merge --keep")),
        "clean" => clean(parse("-e --exclude", "--force --dry-run")),
        "stash" => return stash(arguments),
        "add" | "stage" => {
            let options =
                parse("--chmod --pathspec-from-file", "--all --update --force --dry-run --intent-to-add");
            GitCommand::Add {
                all: options.has("-A --all"),
                update: options.has("-u --update -p --patch"),
                force: options.has(FORCE),
                intent_to_add: options.has("-N --intent-to-add"),
                dry_run: options.has(DRY_RUN),
                paths: options.operands,
            }
        }
        "commit" => commit(arguments, input),
        "rm" => {
            let options = parse("--pathspec-from-file", "--cached --force --dry-run");
            let (cached, force, dry_run) =
                (options.has("--cached"), options.has(FORCE), options.has(DRY_RUN));
            GitCommand::Remove { paths: options.operands, cached, force, dry_run }
        }
        "mv" => {
            let mut options = parse("", "--force --dry-run");
            let (force, dry_run) = (options.has(FORCE), options.has(DRY_RUN));
            let destination = options.operands.pop()?;
            GitCommand::Move { sources: options.operands, destination, force, dry_run }
        }
        "worktree" => {
            let options = parse("", "--force");
            match options.operands.as_slice() {
                [verb, path] if verb.text == "remove" => {
                    GitCommand::WorktreeRemove { path: path.clone(), force: options.has(FORCE) }
                }
                [verb, ..] if listed("prune lock unlock", &verb.text) => bookkeeping(subcommand),
                _ => return None,
            }
        }
        "submodule" => return submodule(arguments),
        "apply" => GitCommand::Apply,
        "checkout-index" => {
            let mut options = parse("--prefix --stage", "--all --force --stdin --temp");
            (!options.has("--prefix --temp")).then_some(())?;
            options.operands.extend(options.has("--stdin").then(|| Word::unknown("…")));
            GitCommand::CheckoutIndex {
                all: options.has("-a --all"),
                force: options.has(FORCE),
                paths: options.operands,
            }
        }
        "read-tree" => {
            let options = parse("--prefix --index-output", "--reset");
            (!options.has("--index-output")).then_some(())?;
            GitCommand::ReadTree { update: options.has("-u"), reset: options.has("--reset") }
        }
        // These write where they are told to.
        "config" if parse("-f --file", "").has("-f --file") => return None,
        "repack" | "gc" if parse("--expire-to --filter-to", "").has("--expire-to --filter-to") => {
            return None;
        }
        _ if listed(BOOKKEEPING, subcommand) => bookkeeping(subcommand),
        _ => return integrate(subcommand, arguments),
    })
}

fn bookkeeping(subcommand: &str) -> GitCommand {
    GitCommand::Bookkeeping { subcommand: subcommand.to_owned() }
}

fn with_listed_paths(mut options: Options) -> Options {
    if options.has("--pathspec-from-file") {
        options.before_separator.get_or_insert(options.operands.len());
        options.operands.push(Word::unknown("…"));
    }
    options
}

/// The paths, where `--patch` without any offers the whole tree.
fn patched(options: Options) -> Vec<Word> {
    if options.operands.is_empty() && options.has("-p --patch") {
        vec![Word::literal(":/")]
    } else {
        options.operands
    }
}

fn checkout(mut options: Options) -> GitCommand {
    let force = options.has(FORCE);
    let names_branch = options.has("-b -B --orphan") || options.has("-d --detach -t --track");
    let only_paths =
        options.has("--ours --theirs -2 -3") || (options.has("-p --patch") && options.operands.is_empty());
    let switch = GitCommand::Switch { discard: force };
    match options.take_revisions() {
        Some(_) if options.operands.is_empty() => switch,
        Some(mut revisions) => GitCommand::CheckoutPaths { source: revisions.pop(), paths: options.operands },
        None if only_paths => GitCommand::CheckoutPaths { source: None, paths: patched(options) },
        None => match options.take_first_operand() {
            Some(first) if !names_branch && first.text != "-" => {
                GitCommand::CheckoutAmbiguous { first, rest: options.operands, force }
            }
            _ => switch,
        },
    }
}

fn reset(mut options: Options) -> GitCommand {
    let mode = match options.last_of("--soft --mixed --hard --merge --keep") {
        Some("--soft") => ResetMode::Soft,
        Some("--hard") => ResetMode::Hard,
        Some("--merge") => ResetMode::Merge,
        Some("--keep") => ResetMode::Keep,
        _ => ResetMode::Mixed,
    };
    let (target, unseparated) = match options.take_revisions() {
        Some(mut revisions) => (revisions.pop(), false),
        None => (options.take_first_operand(), true),
    };
    let target_may_be_path = unseparated && target.is_some() && mode == ResetMode::Mixed;
    GitCommand::Reset { mode, target, target_may_be_path, paths: options.operands }
}

fn clean(options: Options) -> GitCommand {
    GitCommand::Clean(Clean {
        force: options.count(FORCE),
        folders: options.has("-d"),
        ignored_too: options.has("-x"),
        ignored_only: options.has("-X"),
        excludes: options.values("-e --exclude"),
        dry_run: options.has(DRY_RUN),
        paths: options.operands,
    })
}

fn submodule(arguments: &[Word]) -> Option<GitCommand> {
    let start = Syntax::valued("").ends_at_operand().parse(arguments);
    let (verb, arguments) = start.operands.split_first()?;
    if verb.text == "foreach" {
        let options = Syntax::valued("").ends_at_operand().parse(arguments);
        let words: Vec<&str> = options.operands.iter().map(Word::as_literal).collect::<Option<_>>()?;
        let line = match words[..] {
            [line] => line.to_owned(),
            _ => words.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect(),
        };
        return Some(GitCommand::SubmoduleForeach { line, recursive: options.has("--recursive") });
    }
    let options = Syntax::valued("-j --jobs --depth --reference --filter --ref-format").parse(arguments);
    let removes = verb.text == "deinit";
    let resets = verb.text == "update" && !options.has("-m --merge -r --rebase");
    let recursive = removes || options.has("--recursive");
    let discards = options.has(FORCE) && (removes || resets);
    discards.then_some(GitCommand::SubmoduleDiscard { paths: options.operands, removes, recursive })
}

fn stash(arguments: &[Word]) -> Option<GitCommand> {
    let (verb, arguments) = match arguments.split_first() {
        Some((verb, rest)) if !verb.text.starts_with('-') => (verb.as_literal()?, rest),
        _ => ("push", arguments),
    };
    let syntax = Syntax::valued("-m --message --pathspec-from-file");
    let mut options = with_listed_paths(
        syntax.abbreviated("--include-untracked --all --staged --keep-index").parse(arguments),
    );
    Some(GitCommand::Stash(match verb {
        "push" | "save" => Stash::Push {
            untracked: options.has("-u --include-untracked -a --all"),
            ignored: options.has("-a --all"),
            staged: options.has("-S --staged"),
            // The operands of `save` are its message.
            paths: if verb == "save" { Vec::new() } else { options.operands },
        },
        "pop" => Stash::Pop { entry: options.take_first_operand() },
        "apply" => Stash::Apply { entry: options.take_first_operand() },
        "drop" => Stash::Drop { entry: options.take_first_operand() },
        "branch" => {
            options.take_first_operand()?;
            Stash::Branch { entry: options.take_first_operand() }
        }
        "clear" => Stash::Clear,
        "create" | "store" => return Some(bookkeeping("stash")),
        _ => return None,
    }))
}

fn commit(arguments: &[Word], input: Option<String>) -> GitCommand {
    let valued = "-m --message -F --file -c --reedit-message -C --reuse-message -t --template --author --date \
        --fixup --squash --cleanup --trailer --pathspec-from-file";
    let flags =
        "--all --allow-empty --amend --include --only --no-verify --no-verbose --dry-run --short --porcelain";
    let options =
        with_listed_paths(Syntax::valued(valued).attached("-S -u").abbreviated(flags).parse(arguments));
    let mut messages = options.values("-m --message");
    if options.value("-F --file").is_some_and(|file| listed("- /dev/stdin", &file.text)) {
        messages.push(input.map_or_else(|| Word::unknown("…"), Word::literal));
    }
    GitCommand::Commit(Commit {
        all: options.has("-a --all"),
        include: options.has("-i --include"),
        only: options.has("-o --only"),
        amend: options.has("--amend"),
        dry_run: options.has("--dry-run --short --porcelain --long"),
        messages,
        paths: options.operands,
    })
}

fn integrate(subcommand: &str, arguments: &[Word]) -> Option<GitCommand> {
    const PICKING: &str = "-m --mainline -X --strategy --strategy-option --cleanup";
    let (kind, valued) = match subcommand {
        "merge" => {
            (Integration::Merge, "-m --message -F --file -s -X --strategy --strategy-option --into-name")
        }
        "rebase" => (Integration::Rebase, "--onto -x --exec -s -X -C --strategy --strategy-option"),
        "pull" => (Integration::Pull, "-s -X --strategy --strategy-option --depth"),
        "cherry-pick" => (Integration::CherryPick, PICKING),
        "revert" => (Integration::Revert, PICKING),
        "am" => (Integration::Am, "-p -C --directory --exclude --include --whitespace"),
        _ => return None,
    };
    let flags = "--abort --continue --skip --quit --autostash --no-autostash";
    let options = Syntax::valued(valued).attached("-S").abbreviated(flags).parse(arguments);
    let phase = match options.last_of("--abort --continue --skip --quit") {
        Some("--abort") => Phase::Abort,
        Some("--continue") => Phase::Continue,
        Some("--skip") => Phase::Skip,
        Some(_) => Phase::Quit,
        None => Phase::Start,
    };
    Some(GitCommand::Integrate { kind, phase, autostash: options.setting("--autostash") })
}
