//! A report's bytes as text, and back. An XML report may declare its encoding.

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::events::Event;
use sameworld_core::Result;
use sameworld_core::text::decode_as;

use crate::limits;

pub(super) fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    decode_as(declared(bytes).unwrap_or(UTF_8), file, bytes, limits::REPORT_BYTES)
}

/// The same report in UTF-8. One that is in UTF-8 already keeps its bytes, and so its hash.
pub fn to_utf8(file: &str, bytes: &[u8]) -> Result<String> {
    match str::from_utf8(bytes) {
        Ok(text) if reads_as_utf8(text) => Ok(text.to_owned()),
        _ => decode(file, bytes).map(mark_as_utf8),
    }
}

/// For a report that is decoded already: a BOM overrides the encoding that it still declares.
pub fn mark_as_utf8(text: String) -> String {
    if reads_as_utf8(&text) { text } else { format!("\u{feff}{text}") }
}

fn reads_as_utf8(text: &str) -> bool {
    declared(text.as_bytes()).is_none_or(|encoding| encoding == UTF_8 || text.is_ascii())
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    if !bytes.starts_with(b"<?xml") {
        return None;
    }
    let Ok(Event::Decl(declaration)) = Reader::from_reader(bytes).read_event() else { return None };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(encoding: &str, name: &[u8]) -> Vec<u8> {
        let head = format!("<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='");
        [head.as_bytes(), name, b"'/></testsuite>"].concat()
    }

    fn name_in(bytes: &[u8]) -> String {
        crate::read("r.xml", bytes, None).unwrap().tests.remove(0).id
    }

    #[test]
    fn a_report_is_read_in_the_encoding_that_it_declares_also_after_it_was_sent_as_text() {
        for (encoding, name, expected) in [
            ("windows-1252", &b"price \x80 \x93a\x94"[..], "price € “a”"),
            ("Shift_JIS", b"\x93\xfa", "日"),
            ("utf-16", "é".as_bytes(), "é"),
            ("UTF-8", "é".as_bytes(), "é"),
        ] {
            let bytes = report(encoding, name);
            assert_eq!(name_in(&bytes), expected);
            let sent = to_utf8("r.xml", &bytes).unwrap();
            assert_eq!(name_in(mark_as_utf8(sent).as_bytes()), expected);
            assert_eq!(name_in(mark_as_utf8(decode("r.xml", &bytes).unwrap()).as_bytes()), expected);
        }
    }

    #[test]
    fn bytes_that_are_not_in_the_declared_encoding_are_an_error_with_their_place() {
        let error = decode("r.xml", &report("UTF-8", b"\n a\x80")).unwrap_err();
        assert_eq!(error.to_string(), "r.xml:2:3: this is not valid UTF-8; save the file as UTF-8");
    }
}
