//! Reads the output of `grep` and `rg`.

use std::collections::HashSet;

use crate::limits::MAX_PATH_BYTES;
use crate::{Search, SearchHit};

/// The lines in what `search` printed. Lines that fit no form are left out.
///
/// Names may hold `:` and `-`, and other commands of the line print to the same place, so compare a hit with
/// the file before relying on it.
pub fn parse_search_output<'a>(search: &'a Search, output: &'a str) -> Vec<SearchHit<'a>> {
    let only_path = match search.paths.as_slice() {
        [path] if !path.is_unknown() => Some(path),
        _ => None,
    };
    let named = search.file_names.unwrap_or_else(|| {
        only_path.is_none_or(|path| path.is_glob() || path.home || starts_in_folder(output, &path.text))
    });
    match only_path.and_then(|path| path.as_literal()) {
        _ if named && search.headings => under_headings(search, output),
        _ if named => with_names(search, output),
        Some(path) => output.lines().filter_map(|line| without_name(search, path, line)).collect(),
        None => Vec::new(),
    }
}

fn starts_in_folder(output: &str, path: &str) -> bool {
    let folder = format!("{}/", path.trim_end_matches('/'));
    path.ends_with(['/', '.']) || output.lines().any(|line| line.starts_with(&folder))
}

fn without_name<'a>(search: &Search, path: &'a str, line: &'a str) -> Option<SearchHit<'a>> {
    if !search.line_numbers {
        return (!search.context || line != "--").then_some(SearchHit { path, line: None, text: line });
    }
    let (number, text) = numbered(line, ':').or_else(|| numbered(line, '-'))?;
    Some(SearchHit { path, line: Some(number), text })
}

fn under_headings<'a>(search: &Search, output: &'a str) -> Vec<SearchHit<'a>> {
    let mut heading = None;
    let mut hits = Vec::new();
    for line in output.lines() {
        match heading {
            _ if line.is_empty() => heading = None,
            None => heading = Some(line),
            Some(path) => match without_name(search, path, line) {
                Some(hit) => hits.push(hit),
                // `git grep` leaves no empty line before the next name.
                None if line != "--" => heading = Some(line),
                None => {}
            },
        }
    }
    hits
}

fn with_names<'a>(search: &Search, output: &'a str) -> Vec<SearchHit<'a>> {
    // A context line can be split only by knowing its file, which a matching line names.
    let matched: HashSet<&str> = output
        .lines()
        .filter(|_| search.context)
        .filter_map(|line| splits(search, line, ':').next())
        .map(|hit| hit.path)
        .collect();
    let hit = |line| {
        let context =
            splits(search, line, '-').take_while(|_| search.context).find(|hit| matched.contains(hit.path));
        let matching = splits(search, line, ':').next();
        context.into_iter().chain(matching).min_by_key(|hit| hit.path.len())
    };
    output.lines().filter_map(hit).collect()
}

/// Every way to read `line` as a name, a number if there are numbers, and a text.
fn splits<'a>(search: &Search, line: &'a str, separator: char) -> impl Iterator<Item = SearchHit<'a>> {
    let line_numbers = search.line_numbers;
    line.match_indices(separator).take_while(|(at, _)| *at <= MAX_PATH_BYTES).filter_map(move |(at, _)| {
        let (path, rest) = (line.get(..at).filter(|path| !path.is_empty())?, line.get(at + 1..)?);
        if !line_numbers {
            return Some(SearchHit { path, line: None, text: rest });
        }
        numbered(rest, separator).map(|(number, text)| SearchHit { path, line: Some(number), text })
    })
}

fn numbered(line: &str, separator: char) -> Option<(u64, &str)> {
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    Some((digits.parse().ok()?, rest.strip_prefix(separator)?))
}
