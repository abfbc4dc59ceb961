//! A landing is all or nothing: with a lock in the way, a failing filter, SIGKILL, a full disk or a power cut.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::hooks::has;
use crate::support::{PROGRAM, Project, Reply, items, wait_until};

/// Makes `repo`, where `work` changes files in every way, and a person has other work.
const MAKE: &str = r#"
git init -qb main $FORMAT repo; cd repo; mkdir gone to-file; echo '*.bin filter=lfs' >.gitattributes
for name in $(seq 12) gone/a to-file/a to-folder z.bin staged edited; do seq 2000 >$name; done
git add -A; git commit -qm start; git switch -qc work; git rm -rq gone to-file to-folder; mkdir -p to-folder new/deep
for name in $(seq 12) to-file to-folder/a new/deep/a z.bin; do seq 3000 >$name; done
git add -A; git commit -qm work; git switch -q main; git commit -q --allow-empty -m main
echo mine | tee staged edited >untracked; git add staged; git repack -qad; "$SAMEWORLD" get any >/dev/null
"#;

/// All that a user can see of the repository in the current folder.
const STATE: &str = r#"
state() {
  git rev-parse 'main^{tree}'; git ls-files -s; git --no-optional-locks status --porcelain
  find . -path ./.git -prune -o -print | sort; find . -path ./.git -prune -o -type f -print | sort | xargs cksum
  find .git -path .git/sameworld -prune -o \( -name '*.lock' -o -name '.sameworld*' \) -print
}
"#;

struct Bench(Project);

impl Bench {
    fn new(format: &str) -> Self {
        let bench = Self(Project::new());
        bench.0.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
        bench.shell(&format!("FORMAT={format}; {MAKE} cp -a . ../original"));
        bench
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        self.0.shell(&format!("SAMEWORLD='{PROGRAM}'; {STATE}{script}"))
    }

    fn state(&self) -> String {
        self.shell("cd repo; state")
    }

    fn reset(&self) {
        self.shell("rm -rf repo; cp -a original repo");
    }

    /// The state before a landing and after it.
    fn states(&self) -> [String; 2] {
        let old = self.state();
        self.0.ok("-C repo land work");
        let new = self.state();
        self.reset();
        [old, new]
    }

    fn landings_in_log(&self) -> usize {
        items(&self.0.ok("-C repo log --kind commit")["events"]).count()
    }

    /// Starts a landing whose git runs `action` once, in place of the first call that has `words` in it.
    fn land_with(&self, words: &str, action: &str) -> Reply {
        let git = self.shell("command -v git");
        let stand_in = format!(
            "#!/bin/sh\nreal='{git}'\ncase \"$*\" in *'{words}'*) if mkdir \"$PROJECT/acted\" 2>/dev/null; then\n{action}\nfi;; esac\nexec \"$real\" \"$@\"\n"
        );
        self.0.write("bin/git", stand_in);
        self.shell("chmod +x bin/git; rm -rf acted");
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        self.0.command("-C repo land work").env("PATH", path).output().unwrap().into()
    }
}

/// The last git call between the swap of the files and the move of the ref.
const AFTER_THE_FILES: &str = "--refresh";
/// Lets the ref's transaction run up to `commit`, when the files and the index are swapped.
const UP_TO_COMMIT: &str = r#"lander=$PPID; while read -r line; do [ "$line" != commit ] || break; echo "$line"; done | "$real" "$@""#;

#[test]
fn a_lock_or_a_failing_filter_changes_nothing_and_is_named() {
    let bench = Bench::new("");
    let [old, new] = bench.states();
    for (cause, cure, words) in [
        ("touch -d '1 hour ago' .git/refs/heads/main.lock", "rm .git/refs/heads/main.lock", "main.lock"),
        ("touch .git/index.lock", "rm .git/index.lock", "index.lock"),
        (
            "git config filter.lfs.smudge false; git config filter.lfs.clean cat; git config filter.lfs.required true",
            "git config filter.lfs.smudge cat",
            "smudge filter",
        ),
    ] {
        let times = "find . -path ./.git -prune -o -type f -printf '%p %i %C@\\n' | sort; cksum .git/index";
        let before = bench.shell(&format!("cd repo; {cause}; {times}"));
        has(&bench.0.expect(2, "-C repo land work")["error"].to_string(), &[words]);
        assert_eq!(bench.shell(&format!("cd repo; {times}; {cure}")), before, "{cause}");
        assert_eq!((bench.state(), bench.landings_in_log()), (old.clone(), 0));
        bench.0.ok("-C repo land work");
        assert_eq!(bench.state(), new);
        bench.reset();
    }
}

#[test]
fn a_ref_that_fails_to_move_at_the_last_step_takes_the_files_back() {
    let bench = Bench::new("");
    let old = bench.state();
    let reply = bench.land_with("update-ref", &format!("{UP_TO_COMMIT}; echo 'the disk broke' >&2; exit 1"));
    has(&reply.stderr, &["the disk broke"]);
    assert_eq!((reply.exit, bench.state(), bench.landings_in_log()), (2, old, 0));
}

#[test]
fn an_edit_while_the_drafts_are_written_is_not_overwritten() {
    let bench = Bench::new("");
    for file in ["1", "new"] {
        let reply = bench.land_with("checkout-index", &format!("echo saved >\"$PROJECT/repo/{file}\""));
        has(&reply.stdout, &["FOREIGN_WORK"]);
        assert_eq!(bench.0.read(&format!("repo/{file}")), "saved\n");
        bench.reset();
    }
    let reply = bench.land_with("checkout-index", r#"env -i "$real" -C "$PROJECT/repo" add untracked"#);
    assert_eq!(
        (reply.exit, bench.shell("cd repo; git diff --cached --name-only")),
        (0, "staged\nuntracked".into())
    );
}

#[test]
fn a_save_into_a_file_that_is_put_aside_and_a_switch_to_the_target_are_noticed() {
    let bench = Bench::new("");
    bench.shell("cd repo; ln 1 ../still-open; git update-index -q --refresh");
    let reply = bench.land_with(AFTER_THE_FILES, r#"echo saved >>"$PROJECT/still-open""#);
    has(&reply.stdout, &["FOREIGN_WORK"]);
    assert_eq!(bench.shell("cd repo; git status --porcelain 1 2; tail -n1 1"), "M 1\nsaved");

    bench.shell("cd repo; git checkout -q 1; git switch -q --detach");
    let reply = bench.land_with("update-ref", r#"env -i "$real" -C "$PROJECT/repo" switch -q main"#);
    assert_eq!(
        (reply.exit, bench.shell("cd repo; git diff --cached --name-only; wc -l <1")),
        (0, "staged\n3000".into())
    );
}

#[test]
fn cleaning_the_checkout_takes_nothing_that_a_landing_needs() {
    let bench = Bench::new("");
    bench.shell("rm repo/untracked original/untracked");
    let [old, new] = bench.states();
    let reply = bench.land_with("checkout-index", r#"env -i "$real" -C "$PROJECT/repo" clean -qfdx"#);
    assert_eq!((reply.exit, bench.state()), (0, new));

    // Where git's folder is on another file system, the drafts are in the checkout.
    bench.reset();
    bench.land_with("update-ref", &format!("{UP_TO_COMMIT}; kill -9 $lander; exit"));
    bench.shell("rm -r repo/.git/.sameworld-landing-*/files");
    bench.0.ok("-C repo status");
    assert_eq!(bench.state(), old);
}

#[test]
fn after_a_kill_git_waits_and_the_next_command_takes_the_files_back() {
    let bench = Bench::new("");
    let [old, new] = bench.states();
    let kill = format!("{UP_TO_COMMIT}; kill -9 $lander; exit");
    assert_eq!(bench.land_with("update-ref", &kill).exit, -1);
    assert_ne!(bench.state(), old);
    has(
        &bench.shell("cd repo; ! git commit -qm mine 2>&1; cat .git/index.lock"),
        &["index.lock", "sameworld status"],
    );
    has(&bench.0.call("-C repo status").stderr, &["interrupted", "taken back"]);
    assert_eq!((bench.state(), bench.landings_in_log()), (old.clone(), 0));

    // The user removes the lock by hand and works on, and the repository is moved.
    bench.land_with("update-ref", &kill);
    bench.shell("cd repo; rm .git/index.lock; git add untracked; echo later >>1; cd ..; mv repo moved");
    bench.0.ok("-C moved status");
    assert_eq!(
        bench.shell("mv moved repo; cd repo; git status --porcelain; tail -n1 1"),
        "M 1\n M edited\nM  staged\nA  untracked\nlater"
    );

    bench.reset();
    bench.shell("cd repo; git update-index -q --refresh");
    bench.land_with(AFTER_THE_FILES, "kill -9 $PPID; exit");
    bench.0.ok("-C repo land work");
    assert_eq!((bench.state(), bench.landings_in_log()), (new, 1));
}

#[test]
fn a_landing_that_the_log_missed_is_recorded_once() {
    let bench = Bench::new("");
    let [_, new] = bench.states();
    let kill = r#"lander=$PPID; while read -r line; do [ "$line" != commit ] || kill -9 $lander; echo "$line"; done | "$real" "$@"; exit"#;
    assert_eq!(bench.land_with("update-ref", kill).exit, -1);
    bench.shell("cp repo/.git/sameworld/queues/*.event .");
    has(&bench.0.call("-C repo status").stderr, &["is now in the log"]);
    assert_eq!((bench.state(), bench.landings_in_log()), (new, 1));
    // As if it were killed right after the record.
    bench.shell("cp *.event repo/.git/sameworld/queues");
    assert_eq!(bench.landings_in_log(), 1);
    bench.0.ok("-C repo log verify");
}

#[test]
fn ctrl_c_lets_a_move_that_has_begun_finish() {
    let bench = Bench::new("");
    let [_, new] = bench.states();
    let reply = bench.land_with("update-ref", "kill -INT $PPID");
    assert_eq!((reply.exit, bench.state()), (0, new));
}

/// `MOMENTS` asks for more than a test run has time for.
fn moments() -> usize {
    std::env::var("MOMENTS").map_or(25, |count| count.parse().unwrap())
}

fn survives_kills(format: &str) {
    let bench = Bench::new(format);
    let [old, new] = bench.states();
    let (mut rng, mut lifetime) = (fastrand::Rng::with_seed(17), Duration::ZERO);
    let (mut kills, mut halfway, mut landed) = (0, 0, 0);
    for round in 0.. {
        let mut lander = bench.0.command("-C repo land work").stdout(Stdio::null()).spawn().unwrap();
        // Before this, it has written only objects.
        let journal = bench.0.path("repo/.git/sameworld/queues/journal.json");
        wait_until(|| journal.exists() || lander.try_wait().unwrap().is_some());
        let start = Instant::now();
        // Every fifth lander lives, and measures the span over which the others are killed.
        if round % 5 != 0 {
            std::thread::sleep(lifetime.mul_f64(rng.f64()));
            kill(&mut lander, rng.bool());
        }
        let is_killed = lander.wait().unwrap().code().is_none();
        if round % 5 == 0 {
            lifetime = start.elapsed();
        }
        let files =
            bench.shell("cd repo; cat 1 9 z.bin 2>/dev/null | wc -l; ls .git/index.lock 2>/dev/null || true");
        halfway += usize::from(files != "6000" && files != "9000");
        let (in_log, state) = (bench.landings_in_log(), bench.state());
        // A git that outlives its lander may write one more draft, which no git command shows.
        let state =
            Vec::from_iter(state.lines().filter(|line| !line.contains(".sameworld-landing"))).join("\n");
        assert_eq!(state, *if in_log == 1 { &new } else { &old }, "round {round}");
        bench.0.ok("-C repo land work");
        assert_eq!((bench.state(), bench.landings_in_log()), (new.clone(), 1), "round {round}");
        (kills, landed) = (kills + usize::from(is_killed), landed + usize::from(is_killed && in_log == 1));
        if kills == moments() {
            break;
        }
        bench.reset();
    }
    assert!(landed < kills, "no kill came before the move");
    println!("{kills} kills: {halfway} left it half done, {landed} ended new and the others old");
}

/// With `with_git`, as a container's end or the kernel would.
fn kill(lander: &mut std::process::Child, with_git: bool) {
    if with_git && lander.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(lander), Signal::STOP).unwrap();
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", lander.id()));
        for child in children.unwrap_or_default().split_whitespace() {
            kill_process(Pid::from_raw(child.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
        }
    }
    lander.kill().unwrap();
}

#[test]
fn killed_at_any_moment_it_is_old_or_new_after_the_next_command() {
    survives_kills("");
}

#[test]
#[ignore = "needs reftable"]
fn killed_at_any_moment_under_reftable() {
    survives_kills("--ref-format=reftable");
}

#[test]
#[ignore = "needs unshare"]
fn with_the_disk_full_at_any_moment_it_fails_whole_or_lands_whole() {
    let bench = Bench::new("");
    let [old, new] = bench.states();
    bench.0.write("old", old + "\n");
    bench.0.write("new", new + "\n");
    // The disk has only so many pages left, or it fills up at a given call of git.
    bench.0.write(
        "bin/git",
        format!(
            "#!/bin/sh\necho >>\"$PROJECT/calls\"\n[ $(wc -l <\"$PROJECT/calls\") != \"$FULL_AT\" ] || cat /dev/zero >>\"$PROJECT/disk/fill\" 2>/dev/null\nexec '{}' \"$@\"\n",
            bench.shell("command -v git")
        ),
    );
    let mut rng = fastrand::Rng::with_seed(17);
    let cases = Vec::from_iter((0..moments()).map(|n| match n % 2 {
        0 => format!("{}:0", rng.usize(0..110)),
        _ => format!("500:-{}", rng.usize(0..16)),
    }));
    let script = format!(
        r#"{STATE}
        chmod +x bin/git; mkdir disk; mount -t tmpfs -o size=4m none disk
        land() {{ : >"$PROJECT/calls"; FULL_AT=$1 PATH=$PROJECT/bin:$PATH "$SAMEWORLD" land work >"$PROJECT/said" 2>&1; }}
        cp -a original disk/repo; cd disk/repo; land 0; calls=$(wc -l <"$PROJECT/calls"); cd ..
        for case in {}; do
          rm -rf repo; cp -a ../original repo; cat /dev/zero >fill 2>/dev/null || true; truncate -s -$((${{case%:*}} * 4))k fill; cd repo
          at=${{case#*:}}; [ $at = 0 ] || at=$((calls + at))
          if land $at; then expected=new; else expected=old; grep -qiE 'space|no room|full|disk' "$PROJECT/said" || cat "$PROJECT/said" >&2; fi
          state | diff - "$PROJECT/$expected" >&2
          rm ../fill; "$SAMEWORLD" land work >/dev/null 2>&1; state | diff - "$PROJECT/new" >&2
          [ "$("$SAMEWORLD" log --kind commit | grep -c landed)" = 1 ]; "$SAMEWORLD" log verify >/dev/null
          echo $expected; cd ..
        done"#,
        cases.join(" ")
    );
    let mut shell = bench.0.program("unshare");
    let shell = shell.args(["--map-root-user", "--mount", "bash", "-ec", &script]).env("SAMEWORLD", PROGRAM);
    let reply = Reply::from(shell.output().unwrap());
    assert_eq!((reply.exit, reply.stderr.as_str()), (0, ""), "{}", reply.stdout);
    let failed = reply.stdout.matches("old").count();
    assert!(failed > 0 && failed < moments(), "{}", reply.stdout);
    println!("{} full disks: {failed} failed and changed nothing, and the others landed", moments());
}

/// The cut is a copy of the disk's image, which holds only what was synced.
#[test]
#[ignore = "needs loop devices"]
fn a_landing_and_a_run_that_were_acknowledged_survive_a_power_cut() {
    let bench = Bench::new("");
    bench.0.write(
        "plan.toml",
        "[run]\nsource = 'disk/repo'\n[nodes.a]\nrun = ['sh', '-c', 'mkdir d; seq 9 >d/made']",
    );
    let script = format!(
        r#"{STATE}
        truncate -s 32m image; mkfs.ext4 -q image; mkdir disk after; mount -o loop image disk; cp -a original disk/repo; sync -f disk
        cut() {{ cp "$PROJECT/image" "$PROJECT/cut"; mount -o loop "$PROJECT/cut" "$PROJECT/after"; (cd "$PROJECT/after/repo"; eval "$1"); umount "$PROJECT/after"; }}
        cd disk/repo; git branch -f work $(git commit-tree -p work -m unsynced 'work^{{tree}}')
        "$SAMEWORLD" land work >/dev/null; state >"$PROJECT/new"
        cut 'state | diff - "$PROJECT/new"; git merge-base --is-ancestor work^ main; git fsck --no-dangling; "$SAMEWORLD" log | grep -q landed'
        git commit -qam unsynced; "$SAMEWORLD" run "$PROJECT/plan.toml" >/dev/null 2>&1
        cut 'git show sameworld/run-1:d/made sameworld/run-1:edited | tail -n2; git fsck --no-dangling'"#
    );
    let mut shell = bench.0.program("unshare");
    let reply = Reply::from(
        shell.args(["--mount", "bash", "-ec", &script]).env("SAMEWORLD", PROGRAM).output().unwrap(),
    );
    assert_eq!((reply.exit, reply.stdout.as_str()), (0, "9\nmine\n"), "{}", reply.stderr);
}
