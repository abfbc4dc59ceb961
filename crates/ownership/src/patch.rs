//! Codex's `apply_patch` format.

use crate::edit::Edit;

/// Lines to find and what to put in their place. Both hold the context.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    /// A line to find first, from `@@`.
    anchor: Option<String>,
    pub(crate) old: Vec<String>,
    new: Vec<String>,
    is_at_end: bool,
}

#[derive(Clone, Debug)]
pub struct FilePatch {
    pub path: String,
    pub edit: Edit,
    pub move_to: Option<String>,
}

/// Lines that it does not know are passed over: the host judges the syntax.
pub fn parse(patch: &str) -> Vec<FilePatch> {
    let mut files: Vec<FilePatch> = Vec::new();
    for line in patch.lines() {
        let header =
            |name: &str| line.trim().strip_prefix(name).filter(|_| !line.starts_with(' ')).map(str::to_owned);
        let file = |path, edit| FilePatch { path, edit, move_to: None };
        let started = (header("*** Add File: ").map(|path| file(path, Edit::Write(String::new()))))
            .or_else(|| header("*** Delete File: ").map(|path| file(path, Edit::Delete)))
            .or_else(|| header("*** Update File: ").map(|path| file(path, Edit::Patch(Vec::new()))));
        match (started, files.last_mut()) {
            (Some(started), _) => files.push(started),
            _ if line.starts_with("*** End Patch") => break,
            (_, Some(file)) if line.starts_with("*** Move to: ") => file.move_to = header("*** Move to: "),
            (_, Some(FilePatch { edit: Edit::Write(text), .. })) => {
                text.extend(line.strip_prefix('+').map(|line| format!("{line}\n")));
            }
            (_, Some(FilePatch { edit: Edit::Patch(chunks), .. })) => add_line(chunks, line),
            _ => {}
        }
    }
    files
}

fn add_line(chunks: &mut Vec<Chunk>, line: &str) {
    if chunks.is_empty() || line.starts_with("@@") {
        let anchor = line.strip_prefix("@@ ").filter(|anchor| !anchor.trim().is_empty()).map(str::to_owned);
        chunks.push(Chunk { anchor, ..Chunk::default() });
    }
    let Some(chunk) = chunks.last_mut() else { return };
    let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
    chunk.is_at_end |= line.starts_with("*** End of File");
    chunk.old.extend(matches!(sign, " " | "-").then(|| text.to_owned()));
    chunk.new.extend(matches!(sign, " " | "+").then(|| text.to_owned()));
}

pub(crate) fn apply(chunks: &[Chunk], text: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut result, mut appended, mut copied, mut from) = (Vec::new(), Vec::new(), 0, 0);
    for chunk in chunks {
        if let Some(anchor) = &chunk.anchor {
            from = find(&lines, std::slice::from_ref(anchor), from)? + 1;
        }
        if chunk.old.is_empty() {
            appended.extend(chunk.new.iter().map(String::as_str));
            continue;
        }
        let place = |old: &[String]| {
            let at_end = || find(&lines, old, lines.len().saturating_sub(old.len()).max(from));
            chunk.is_at_end.then(at_end).flatten().or_else(|| find(&lines, old, from))
        };
        // A blank line at the end often stands for the file's last line feed.
        let (at, old, new) =
            place(&chunk.old).map(|at| (at, &chunk.old[..], &chunk.new[..])).or_else(|| {
                let [old, new] = [&chunk.old, &chunk.new]
                    .map(|lines| lines.strip_suffix(&[String::new()]).unwrap_or(lines));
                Some((place(old)?, old, new))
            })?;
        result.extend(&lines[copied..at]);
        result.extend(new.iter().map(String::as_str));
        (copied, from) = (at + old.len(), at + old.len());
    }
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(result.iter().chain(&lines[copied..]).chain(&appended).flat_map(|line| [*line, ending]).collect())
}

/// Exactly if it can, and else with less and less regard for spaces, as Codex does.
fn find(lines: &[&str], wanted: &[String], from: usize) -> Option<usize> {
    let forms: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
    forms.iter().find_map(|form| {
        let fits = |window: &[&str]| window.iter().zip(wanted).all(|(line, want)| form(line) == form(want));
        Some(from + lines.get(from..)?.windows(wanted.len().max(1)).position(fits)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::text;

    #[test]
    fn a_patch_of_several_files_is_read_and_applied() {
        let files = parse(
            "*** Begin Patch\n*** Environment ID: x\n*** Update File: a\n*** Move to: b\n@@ two\n-x\n+y\n@@\n+end\n\
             *** Add File: c\n+hi\n*** Delete File: d\n*** End Patch\n",
        );
        let results: Vec<_> =
            files.iter().map(|file| file.edit.apply(&text("x two x")).unwrap().version).collect();
        assert_eq!(results, [text("x two y end").version, text("hi").version, None]);
        assert_eq!(files[0].move_to.as_deref(), Some("b"));
        assert!(files[0].edit.apply(&text("x two")).is_none());
    }
}
