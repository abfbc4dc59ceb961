//! Reads the conflict markers that git writes.

use memchr::memmem;

pub struct Settled {
    pub text: Vec<u8>,
    /// Both sides of each.
    pub conflicts: Vec<u8>,
}

/// `marked` with every conflict settled for our side, whose text is `ours` and whose markers say `label`. What is then
/// left of the other side has merged cleanly. None if there is no such conflict, or one that cannot be read.
pub fn take_ours(marked: &[u8], ours: &[u8], label: &str) -> Option<Settled> {
    let (mut settled, mut conflicts) = (Vec::new(), Vec::new());
    let mut lines = marked.split_inclusive(|&byte| byte == b'\n');
    while let Some(line) = lines.next() {
        // An attribute may give the markers any length.
        let size = line.iter().take_while(|&&byte| byte == b'<').count();
        if size == 0 || !line[size..].strip_prefix(b" ").is_some_and(|it| it.starts_with(label.as_bytes())) {
            settled.extend(line);
            continue;
        }
        let is_marker = |line: &[u8], sign: u8| {
            line.iter().take_while(|&&byte| byte == sign).count() == size
                && line.get(size).is_some_and(u8::is_ascii_whitespace)
        };
        let (mut section, mut our_end) = (Vec::new(), None);
        for line in lines.by_ref().take_while(|line| !is_marker(line, b'>')) {
            // A heading's underline looks like the divider, but only the text before the true one is all ours.
            if (is_marker(line, b'=') || is_marker(line, b'|'))
                && (our_end.is_none() || memmem::find(ours, section.trim_ascii_end()).is_some())
            {
                our_end = Some(section.len());
            }
            section.extend(line);
        }
        settled.extend(&section[..our_end?]);
        conflicts.extend(section);
    }
    (!conflicts.is_empty()).then_some(Settled { text: settled, conflicts })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(marked: &str, ours: &str) -> Option<String> {
        take_ours(marked.as_bytes(), ours.as_bytes(), "abc").map(|it| String::from_utf8(it.text).unwrap())
    }

    #[test]
    fn our_side_is_taken_in_every_style_of_marker() {
        for marked in [
            "a\n<<<<<<< abc\nmine\n=======\ntheirs\n>>>>>>> def\nclean\n",
            "a\n<<<<<<< abc:old name\nmine\n||||||| 123\nbase\n=======\ntheirs\n>>>>>>> def\nclean\n",
            "a\n<<<<<<<<<< abc\nmine\n==========\ntheirs\n=======\n>>>>>>>>>> def\nclean\n",
            "a\n<<<<<<< abc\nmine\n=======\nHeading\n=======\n>>>>>>> def\nclean\n",
        ] {
            assert_eq!(settled(marked, "a\nmine\n").as_deref(), Some("a\nmine\nclean\n"), "{marked}");
        }
    }

    #[test]
    fn text_that_looks_like_a_marker_is_text() {
        let ours = "Heading\n=======\nmine\n";
        let marked = format!("<<<<<<< abc\n{ours}=======\ntheirs\n>>>>>>> def\n");
        assert_eq!(settled(&marked, ours).as_deref(), Some(ours));
        assert_eq!(settled("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", ""), None);
        assert_eq!(settled("<<<<<<< abc\nno divider\n", ""), None);
    }
}
