//! Conflict markers as findings.

use sameworld_core::Result;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::resource::Resource;
use sameworld_core::text::{decode_lossy, list};
use sameworld_core::verdict::{Code, Finding};
use sameworld_flaws::markers;
use sameworld_git::Blobs;

pub use markers::may_be_in as may_have_markers;

/// Of a larger file, only the start is searched.
pub const MARKER_BYTES: u64 = 256 << 20;

/// The finding for the markers that `new` has and its `earlier` versions had not.
pub fn conflict_markers(path: &RepoPath, earlier: &[&str], new: &str) -> Option<Finding> {
    let lines = markers::added(path.as_str(), earlier, new);
    let places = list(lines.iter().map(|line| format!("{path}:{line}")), 5);
    let message = format!("conflict markers are left at {places}");
    let fix = format!(
        "keep what is right of both sides there, and remove the markers. If they are an example, keep it in a string \
         or a `fixtures` folder, or commit it with the trailer `Fits: {path}`"
    );
    (!lines.is_empty())
        .then(|| Finding::new(Code::ConflictMarkers, Resource::File(path.clone()), message, fix))
}

/// The same for changes whose blobs git has, and the files that were too large to search. A file may have been moved.
pub fn added_markers(blobs: &mut Blobs, changes: &[FileChange]) -> Result<(Vec<Finding>, Vec<RepoPath>)> {
    let (mut findings, mut unsearched) = (Vec::new(), Vec::new());
    let deleted =
        Vec::from_iter(changes.iter().filter(|it| it.after.is_none()).filter_map(|it| it.before.as_ref()));
    for FileChange { path, before, after, .. } in changes {
        let Some(after) = after.as_ref().filter(|it| it.mode.starts_with("100")) else { continue };
        let bytes = blobs.read(&after.hash, MARKER_BYTES)?;
        // git merges no binary file.
        if bytes.iter().take(8000).any(|byte| *byte == 0) {
            continue;
        }
        unsearched.extend((bytes.len() as u64 == MARKER_BYTES).then(|| path.clone()));
        let new = decode_lossy(&bytes);
        if may_have_markers(&new) && deleted.iter().all(|old| old.hash != after.hash) {
            let old = before
                .iter()
                .filter(|it| it.mode.starts_with("100"))
                .map(|it| blobs.read(&it.hash, MARKER_BYTES));
            let old = old.last().transpose()?.map(|bytes| decode_lossy(&bytes));
            findings.extend(conflict_markers(path, old.as_deref().as_slice(), &new));
        }
    }
    Ok((findings, unsearched))
}

/// In a commit's message, this trailer vouches for a name or a file.
const FITS_TRAILER: &str = "fits:";

/// Whether a trailer of `messages` vouches for the subject of `finding`.
pub fn is_vouched_for(finding: &Finding, messages: &str) -> bool {
    let trailers = messages.lines().filter_map(|line| line.split_at_checked(FITS_TRAILER.len()));
    let names =
        trailers.filter(|(key, _)| key.eq_ignore_ascii_case(FITS_TRAILER)).map(|(_, name)| name.trim());
    names.filter_map(|name| finding.subject.strip_suffix(name)).any(|rest| rest.ends_with([':', '#']))
}
