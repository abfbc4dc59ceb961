//! Which types serve for another in the languages that otherwise want the same one.

use super::meaning::Meanings;
use super::text::{applied, split_outside, without_lifetimes};

/// Rust's owned types, each with what a reference to it turns into.
const BORROWED: [(&str, &str); 4] = [
    ("String", "str"),
    ("std::path::PathBuf", "std::path::Path"),
    ("std::ffi::OsString", "std::ffi::OsStr"),
    ("std::ffi::CString", "std::ffi::CStr"),
];
/// Types from outside, each with the types and interfaces for which it can be passed.
const PASSED_FOR: [(&str, &str); 22] = [
    ("os.File", "io.ReadWriteCloser io.ReadSeeker io.ReaderAt"),
    ("bytes.Buffer", "io.ReadWriter"),
    ("bytes.Reader", "io.ReadSeeker"),
    ("strings.Reader", "io.ReadSeeker"),
    ("strings.Builder", "io.Writer"),
    ("net.Conn", "io.ReadWriteCloser"),
    ("io.ReadWriteCloser", "io.ReadWriter io.ReadCloser io.WriteCloser"),
    ("io.ReadWriter", "io.Reader io.Writer"),
    ("io.ReadCloser", "io.Reader io.Closer"),
    ("io.WriteCloser", "io.Writer io.Closer"),
    ("io.ReadSeeker", "io.Reader io.Seeker"),
    ("testing.T", "testing.TB"),
    ("ArrayList", "List"),
    ("List", "Collection IList IReadOnlyList"),
    ("HashSet", "Set ISet"),
    ("Set", "Collection"),
    ("Collection", "Iterable"),
    ("HashMap", "Map"),
    ("IList", "ICollection"),
    ("ICollection", "IEnumerable"),
    ("IReadOnlyList", "IReadOnlyCollection"),
    ("IReadOnlyCollection", "IEnumerable"),
];

/// Whether they differ at most in lifetimes that one of them leaves out.
pub fn is_same(old: &str, new: &str) -> bool {
    let is_elided = |text: &str| !text.replace("'static", "").replace("'_", "").contains('\'');
    old == new
        || ((is_elided(old) || is_elided(new))
            && without_lifetimes(old, true) == without_lifetimes(new, true))
}

/// Whether a reference that lived for a while now lives for ever.
pub fn outlives(short: &str, long: &str) -> bool {
    long.strip_prefix("&'static").is_some_and(|rest| is_same(short, &format!("&{}", rest.trim_start())))
}

/// Whether whatever was passed for a parameter of the type `old` can be passed for one of `new`.
pub fn widens(old: &str, new: &str, meanings: &Meanings) -> bool {
    if outlives(new, old) || ["any", "Object", "object"].contains(&new) {
        return true;
    }
    let [old, new] = [old, new].map(|text| without_lifetimes(text, true));
    if let Some(bounds) = new.strip_prefix("impl ") {
        return split_outside(bounds, "+").iter().all(|bound| meets(&old, bound, meanings));
    }
    if let Some((held, wanted)) = referent(&old).zip(new.strip_prefix('&')) {
        return held == wanted || borrowed(held).is_some_and(|own| own == wanted);
    }
    if let Some(element) = old.strip_prefix("chan").map(str::trim_start) {
        return ["<-chan", "chan<-"]
            .iter()
            .any(|one_way| new.strip_prefix(one_way).map(str::trim) == Some(element));
    }
    let is_pointer = old.starts_with('*');
    applied(old.trim_start_matches('*')).zip(applied(&new)).is_some_and(|((own, given), (name, wanted))| {
        given == wanted
            && (is_passed_for(own, name)
                || (wanted.is_empty() && meanings.is_passed_for(own, is_pointer, name)))
    })
}

fn is_passed_for(own: &str, wanted: &str) -> bool {
    let bare = |name: &str| name.trim_start_matches("java.util.").to_owned();
    let mut above =
        PASSED_FOR.iter().filter(|(name, _)| *name == bare(own)).flat_map(|(_, all)| all.split(' '));
    above.any(|next| next == bare(wanted) || is_passed_for(next, wanted))
}

fn referent(text: &str) -> Option<&str> {
    let held = text.strip_prefix('&')?.trim_start_matches("'static");
    Some(
        held.strip_prefix("mut")
            .filter(|rest| rest.starts_with([' ', '[', '(']))
            .unwrap_or(held)
            .trim_start(),
    )
}

fn borrowed(owned: &str) -> Option<String> {
    match applied(owned)? {
        ("Vec", element) => Some(format!("[{}]", element.first()?)),
        ("Box", held) => Some((*held.first()?).to_owned()),
        _ => BORROWED.iter().find(|(own, _)| *own == owned).map(|(_, borrowed)| (*borrowed).to_owned()),
    }
}

/// Whether a value of the Rust type `given` plainly implements `bound`.
fn meets(given: &str, bound: &str, meanings: &Meanings) -> bool {
    if let Some(bounds) = given.strip_prefix("impl ") {
        return split_outside(bounds, "+").contains(&bound);
    }
    let held = referent(given).unwrap_or(given);
    let viewed = borrowed(held).unwrap_or(held.to_owned());
    let Some((name, arguments)) = applied(bound) else { return false };
    match (name, &arguments[..]) {
        ("Into", [wanted]) => {
            given == *wanted
                || BORROWED.contains(&(*wanted, &viewed))
                || (viewed == "str" && *wanted == "std::path::PathBuf")
                || *wanted == format!("Option<{given}>")
        }
        ("AsRef", [wanted]) => {
            (viewed == *wanted && (wanted.starts_with('[') || BORROWED.iter().any(|(_, own)| own == wanted)))
                || (viewed == "str" && ["std::path::Path", "std::ffi::OsStr", "[u8]"].contains(wanted))
        }
        ("IntoIterator", [item]) => {
            let element = viewed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let borrow = if held == given { "" } else { "&" };
            element.is_some_and(|element| *item == format!("Item={borrow}{element}"))
        }
        ("ToString" | "std::fmt::Display", []) => viewed == "str",
        (_, []) => held == given && meanings.extends(given, name),
        _ => false,
    }
}
