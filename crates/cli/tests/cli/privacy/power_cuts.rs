//! A power cut is a copy of a disk's image, taken while its file system is mounted.

use super::shell;
use crate::support::Project;

/// Runs `before` on a new disk, cuts the power, and returns what `after` prints on what is left.
fn across_a_cut(project: &Project, before: &str, after: &str) -> String {
    project.write("before.sh", before);
    project.write("after.sh", after);
    // The mounts end with their namespace. Only a sync commits the journal in time.
    shell(
        project,
        "truncate -s 32m image; mkfs.ext4 -q image; mkdir disk
         unshare --mount sh -ec 'mount -o loop,commit=600,noauto_da_alloc image disk; cd disk; . ../before.sh; cp $PROJECT/image $PROJECT/cut' >/dev/null
         unshare --mount sh -ec 'mount -o loop cut disk; cd disk; . ../after.sh'",
    )
}

#[test]
#[ignore = "needs a loop device, and the right to mount it"]
fn what_was_acknowledged_outlasts_a_power_cut() {
    let project = Project::new();
    project.plan("", &[("a", "echo weights >model.bin; echo done >made", "artifacts = ['model.bin']")]);
    project.write("source/file", "");
    shell(&project, "cd source; git init -q .; git add -A; git commit -qm start");
    let (set, run) =
        ("sameworld propose --set a=1 --store store", "sameworld run ../plan.toml --store store");
    for (before, after, wanted) in [
        (set.to_owned(), "sameworld get a --json --store store | grep -o '\"value\":1'", "\"value\":1"),
        (format!("{set}; sameworld log export all --store store"), "wc -l <all", "1"),
        (
            format!("{set}; sameworld store backup a/b --store store"),
            "sameworld log --store a/b | grep -c commit",
            "1",
        ),
        (
            format!("{run} --out out"),
            "cat store/runs/*/a/kept/*/* out/tree/made; sameworld replay out/events.jsonl | grep -o 'then complete'",
            "weights\ndone\nthen complete",
        ),
        (
            format!("{run} --out out; sameworld replay out/events.jsonl --html a/page"),
            "tail -n 1 a/page",
            "</html>",
        ),
        (
            "git init -q .; sync -f .; sameworld init --host claude".to_owned(),
            "grep -l 'hook claude' .claude/*; ls .git/sameworld-install/record.json",
            ".claude/settings.local.json\n.git/sameworld-install/record.json",
        ),
    ] {
        assert_eq!(across_a_cut(&project, &before, after), wanted, "{before}");
        project.shell("rm -r image cut disk");
    }
    // What nobody syncs is lost.
    assert_eq!(across_a_cut(&project, "echo text >file", "cat file 2>/dev/null || true"), "");
}
