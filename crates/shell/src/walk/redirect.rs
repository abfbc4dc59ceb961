//! Redirections.

use super::Walker;
use crate::programs::writing;
use crate::stream::Stream;
use crate::syntax::{RawWord, Redirect, Target};
use crate::{Action, Change, How, Word};

impl Walker {
    /// Records the files that are written. Returns the command's input, and whether its output is diverted.
    pub(super) fn redirect(&mut self, redirects: &[Redirect], mut input: Stream) -> (Stream, bool) {
        let (mut changes, mut diverted) = (Vec::new(), false);
        for Redirect { descriptor, target } in redirects {
            let (mut source, mut stays) = (Stream::default(), false);
            match target {
                Target::Read(word) => source = Stream::silent().or_files(&self.expand(word)),
                Target::HereString(word) => source = self.here_text(word, "\n"),
                Target::HereDocument(text) => {
                    source = text.get().map_or(source, |text| self.here_text(text, ""))
                }
                Target::Replace(word) | Target::Append(word) | Target::Duplicate(word) => {
                    let duplicates = matches!(target, Target::Duplicate(_));
                    let how = if matches!(target, Target::Append(_)) { How::Append } else { How::Replace };
                    for path in self.expand(word) {
                        stays = path.text == "/dev/stdout" || (duplicates && path.text == "1");
                        if !(duplicates && is_descriptor(&path)) {
                            changes.push(Change { path, how: how.clone() });
                        }
                    }
                }
            }
            match descriptor {
                0 => input = source.attach(),
                1 => diverted |= !stays,
                _ => {}
            }
        }
        let action = writing(changes);
        if action != Action::ReadOnly {
            self.record(Vec::new(), action);
        }
        (input, diverted)
    }

    fn here_text(&mut self, word: &RawWord, ending: &str) -> Stream {
        let word = self.expand_whole(word);
        word.as_literal().map(|text| Stream::text([text, ending].concat())).unwrap_or_default()
    }
}

fn is_descriptor(word: &Word) -> bool {
    word.text.trim_end_matches('-').chars().all(|c| c.is_ascii_digit())
}
