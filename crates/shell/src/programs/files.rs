//! Programs that change the files that they are given.

use super::writing;
use crate::options::{Syntax, listed};
use crate::{Action, Change, How, Transfer, Word};

pub(super) fn changes(name: &str, arguments: &[Word]) -> Option<Vec<Change>> {
    let operands = |valued| Syntax::valued(valued).parse(arguments).operands;
    Some(match name {
        "rm" | "unlink" => {
            let options = Syntax::default().abbreviated("--recursive").parse(arguments);
            each(&options.operands, &How::Remove { recursive: options.has("-r -R --recursive") })
        }
        "cp" | "mv" | "install" | "ln" => transfer(name, arguments)?,
        "truncate" => each(&operands("-s --size -r --reference"), &How::Replace),
        "touch" => each(&operands("-d --date -r --reference -t"), &How::Touch),
        "mkdir" | "rmdir" => each(&operands("-m --mode"), &How::Touch),
        "chmod" => {
            let mut words = arguments.iter().filter(|word| !listed("-R -v -f -c --recursive --", &word.text));
            words.next().filter(|mode| !mode.text.starts_with("--"))?;
            each(words, &How::Touch)
        }
        "dd" => dd(arguments)?,
        "perl" => perl(arguments)?,
        _ => return None,
    })
}

fn each<'a>(paths: impl IntoIterator<Item = &'a Word>, how: &How) -> Vec<Change> {
    paths.into_iter().map(|path| Change { path: path.clone(), how: how.clone() }).collect()
}

pub(super) fn tee(arguments: &[Word]) -> Action {
    let options = Syntax::default().abbreviated("--append").parse(arguments);
    writing(each(&options.operands, if options.has("-a --append") { &How::Append } else { &How::Replace }))
}

/// Edits in place, and the backups that a suffix asks for.
pub(super) fn edits(paths: &[Word], backup_suffix: Option<Word>) -> Option<Vec<Change>> {
    let mut changes = each(paths, &How::Edit);
    if let Some(suffix) = backup_suffix.filter(|suffix| !suffix.text.is_empty()) {
        let suffix = suffix.as_literal().filter(|suffix| !suffix.contains(['*', '/']))?;
        let backup = |path: &Word| Word { text: format!("{}{suffix}", path.text), ..path.clone() };
        changes.extend(paths.iter().map(|path| Change { path: backup(path), how: How::Replace }));
    }
    Some(changes)
}

fn transfer(name: &str, arguments: &[Word]) -> Option<Vec<Change>> {
    let valued = "-t --target-directory -S --suffix -m --mode -o --owner -g --group";
    let mut options = Syntax::valued(valued).parse(arguments);
    if options.has("-b --backup -S --suffix --parents --exchange") {
        return None;
    } else if name == "install" && options.has("-d --directory") {
        return Some(each(&options.operands, &How::Touch));
    }
    let destination = options.value("-t --target-directory").or_else(|| options.operands.pop())?;
    // With one operand left, a glob or a variable holds both the sources and the destination.
    options.operands.first()?;
    let keeps_existing = match name {
        "ln" => !options.has("-f --force"),
        _ => {
            options.last_of("-n --no-clobber -f --force").is_some_and(|last| listed("-n --no-clobber", last))
        }
    };
    let onto_itself = options.has("-T --no-target-directory") || (name == "ln" && options.has("-n"));
    let mut changes = if name == "mv" { each(&options.operands, &How::MoveAway) } else { Vec::new() };
    let transfer = Transfer { sources: options.operands, onto_itself, keeps_existing };
    changes.push(Change { path: destination, how: How::Receive(transfer) });
    Some(changes)
}

fn dd(arguments: &[Word]) -> Option<Vec<Change>> {
    let settings =
        arguments.iter().map(|word| word.as_literal()?.split_once('=')).collect::<Option<Vec<_>>>()?;
    let keeps_rest =
        settings.iter().any(|(key, value)| *key == "seek" || (*key == "conv" && value.contains("notrunc")));
    let outputs = settings.iter().filter(|(key, _)| *key == "of");
    let path = |text: &str| if text.starts_with('~') { Word::unknown(text) } else { Word::literal(text) };
    let how = if keeps_rest { How::Edit } else { How::Replace };
    Some(outputs.map(|(_, text)| Change { path: path(text), how: how.clone() }).collect())
}

/// `perl -pi -e SCRIPT FILES`, unless the script reaches for other files or programs.
fn perl(arguments: &[Word]) -> Option<Vec<Change>> {
    let options = Syntax::valued("-e -E").attached("-i -M -m -I -F -C").ends_at_operand().parse(arguments);
    let scripts = options.values("-e -E");
    let is_contained = |script: &Word| {
        let reaching = ["system", "exec", "open", "unlink", "rename", "qx", "`"];
        script
            .as_literal()
            .is_some_and(|text| is_substitution(text) || !reaching.iter().any(|it| text.contains(it)))
    };
    let edits_in_place = options.has("-i") && options.has("-p -n") && !options.has("-M -m");
    (edits_in_place && !scripts.is_empty() && scripts.iter().all(is_contained)).then_some(())?;
    edits(&options.operands, options.value("-i"))
}

/// One `s/…/…/` that evaluates nothing, whatever words it holds.
fn is_substitution(script: &str) -> bool {
    let parts: Vec<_> = script.split('/').collect();
    matches!(parts.as_slice(), ["s", _, _, flags] if flags.chars().all(|flag| "gimsx;".contains(flag)))
        && !["@{", "${", "(?{"].iter().any(|code| script.contains(code))
}
