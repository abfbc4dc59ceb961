//! Every limit and threshold of the detection. `docs/audit.md` gives users the main ones.

/// A percentage.
#[derive(Clone, Copy)]
pub struct Share(usize);

impl Share {
    pub fn is_reached(self, part: usize, whole: usize) -> bool {
        part * 100 >= whole * self.0
    }

    pub fn is_exceeded(self, part: usize, whole: usize) -> bool {
        part * 100 > whole * self.0
    }
}

/// How many commits under a change are read at first. More follow while it looks older still.
pub const STALE_COMMITS: usize = 200;
/// Of the possible bases that lie further back than that, so many of the oldest are tried.
pub const FAR_BASES: usize = 8;
/// So many commits in a row may lead away from the base, as a revert and its repair do.
pub const DETOUR_COMMITS: usize = 8;
/// So many more may lead neither to it nor away, as those do that rewrite one line, or cancel each other.
pub const LEVEL_COMMITS: usize = 200;
/// So many in a row may touch none of the suspect's files, as a commit and its revert do.
pub const UNRELATED_COMMITS: usize = 2;
/// How far back an undone commit is looked for.
pub const OLDER_COMMITS: usize = 1000;
/// The same, in changes to one file.
pub const OLDER_FILE_CHANGES: usize = 100;
/// How many commits of a branch are searched for the one that did the undoing.
pub const BRANCH_COMMITS: usize = 200;
/// How many commits of the reflogs and of other branches are searched for those that a branch had before a rebase.
pub const FORMER_COMMITS: usize = 2000;
/// So many earlier forms of one commit are picked again.
pub const ORIGINALS: usize = 8;

/// A larger file is compared as a whole, and the result says so.
pub const TEXT_BYTES: u64 = 128 << 20;
/// As in git, a NUL this early makes a file binary.
pub const BINARY_PROBE_BYTES: usize = 8000;
/// With more added or deleted files than this in one commit, only exact renames are followed.
pub const RENAME_CANDIDATES: usize = 400;
pub const THREADS: usize = 4;

/// Of a hunk's lines: this many must be taken back for it to be undone.
pub const HUNK_UNDONE: Share = Share(80);
/// Of a hunk's lines: with more than this many in place, it is kept.
pub const HUNK_KEPT: Share = Share(50);
/// Of the lines that a hunk removed: with this many back, nothing else can explain the change.
pub const HUNK_RESTORED: Share = Share(50);
/// Of the lines that a hunk added: with this many in other files, it moved.
pub const HUNK_MOVED: Share = Share(66);
/// Of the words that a hunk brought into its file: with this many in its replacement, it was edited.
pub const HUNK_EDITED: Share = Share(50);
/// Of the same words: with this many in one new hunk elsewhere, it was moved and edited. It is over half.
pub const HUNK_REWORDED: Share = Share(70);
/// Fewer words than this are alike by chance.
pub const REWORDED_WORDS: usize = 4;
/// The same for a new file, whose words include the keywords of its language.
pub const REWORDED_FILE_WORDS: usize = 12;
/// A hunk more than so many times longer has the words by chance.
pub const REWORDED_GROWTH: usize = 4;
/// Of the lines of a deleted hunk: with this many older ones deleted beside it, it was swept away.
pub const HUNK_SWEPT: Share = Share(50);
/// Fewer lines beside a hunk are the other author's own edit.
pub const SWEPT_LINES: usize = 3;
/// A shorter hunk with other text in its place was edited, however unlike the two are.
pub const REPLACED_LINES: usize = 2;
/// The lines on each side that tell a hunk from an equal one elsewhere in its file.
pub const CONTEXT_LINES: usize = 3;

/// Of the lines of some commits: this many must be in undone hunks for the commits to be undone.
pub const WORK_UNDONE: Share = Share(50);
/// Of the lines of an older commit: with fewer traced to it, it is not examined.
pub const WORK_TRACED: Share = Share(30);
/// Of the lines of the newest commits: an old tree shares at most this many with them by chance.
pub const WORK_KEPT: Share = Share(25);
/// Of the files of the newest commits: an old tree has mostly undone at least this many.
pub const FILES_UNDONE: Share = Share(50);
/// Of the same files: at most this many were changed in just the same way by both sides.
pub const FILES_UNTOUCHED: Share = Share(5);
/// Of the lines of the newest commits: with own work at this many, they were reworked.
pub const WORK_CONTESTED: Share = Share(33);
/// The same for a single commit.
pub const COMMIT_CONTESTED: Share = Share(10);
/// Weaker signs of rework explain the loss of at most so many commits.
pub const REWORKED_COMMITS: usize = 2;
/// Work of so few lines is often taken back exactly, and on purpose.
pub const TWEAK_LINES: usize = 4;
/// Of those lines: with own work near this many, the author had them in sight.
pub const TWEAK_NEAR: Share = Share(50);
/// A shorter word says nothing about what a commit is for.
pub const TOPIC_LETTERS: usize = 3;
/// Of the lost lines: with this many back, the work is present.
pub const WORK_PRESENT: Share = Share(80);
/// Of the lost lines: with no more than this many back, the work is missing.
pub const WORK_MISSING: Share = Share(20);

/// A file with so many edits of its own, away from all that a merge did, was gone through on purpose.
pub const REWRITTEN_HUNKS: usize = 3;
/// An import that is added, changed or removed has at most so many lines.
pub const IMPORT_LINES: usize = 2;
/// A shorter word ties no hunk to a conflict.
pub const NAME_BYTES: usize = 2;

/// The shortest start of a hash that names a commit in prose.
pub const HASH_DIGITS: usize = 7;
/// The same in a `Reverts:` trailer, where nothing else is expected.
pub const TRAILER_HASH_DIGITS: usize = 4;
/// A paragraph is read to its end from its first mention of reverting, and only this far from each later one.
pub const WRAPPED_LINES: usize = 8;
