//! SIGKILL and a full disk at seeded moments of `undo`. `MOMENTS` says at how many.

use std::fs;
use std::process::Stdio;

use super::Team;
use crate::support::{PROGRAM, Reply};

const FILES: usize = 12;

fn rounds() -> usize {
    std::env::var("MOMENTS").map_or(6, |count| count.parse().unwrap())
}

fn name(number: usize) -> String {
    format!("d{}/f{number:02}", number / 4)
}

/// A team in which one event changed, deleted and created files, and a person then changed some next to that.
struct Scene {
    team: Team,
    event: String,
    /// Each file before the undo and after it.
    states: Vec<[Option<Vec<u8>>; 2]>,
    status: String,
}

impl Scene {
    fn new() -> Self {
        let text: String = (0..1500).map(|line| format!("line {line}\n")).collect();
        let names = Vec::from_iter((0..FILES).filter(|number| number % 4 != 3).map(name));
        let team =
            Team::with("", &Vec::from_iter(names.iter().map(|name| (name.as_str(), text.as_str()))), "");
        team.agent("a").run_script(
            "for n in 00 01 04 05 08 09; do sed -i 's/^line 7$/seven/' d*/f$n; done
             rm d0/f02 d1/f06 d2/f10; for file in d0/f03 d1/f07 d2/f11; do echo new $file >$file; done",
        );
        let event = team.last_change(&name(0))["seq"].to_string();
        team.person("sed -i 's/^line 8$/eight/' d0/f01 d1/f05");
        team.agent("a").run("make || true").passes();
        team.person(&format!(
            "sed -i 's/^line 8$/eight/' d2/f09; cp -a . ../whole; sameworld -C ../whole undo {event}"
        ));
        let read = |folder: &str, number| fs::read(team.project.path(folder).join(name(number))).ok();
        let states = Vec::from_iter((0..FILES).map(|number| [read("repo", number), read("whole", number)]));
        assert!(states.iter().all(|[old, new]| old != new));
        let status = team.person("git -C ../whole status --short; cd ../whole; find d? | sort");
        Self { team, event, states, status }
    }

    fn state_of(&self, folder: &str, number: usize) -> Option<Vec<u8>> {
        fs::read(self.team.project.path(folder).join(name(number))).ok()
    }

    /// Returns how many files the undo that was cut off had done.
    fn check_and_finish(&self, folder: &str, with_a_hook: bool) -> usize {
        let mut done = 0;
        for (number, [old, new]) in self.states.iter().enumerate() {
            let now = self.state_of(folder, number);
            assert!(now == *old || now == *new, "{} is neither old nor new", name(number));
            done += usize::from(now == *new);
        }
        let strays =
            format!("git -C ../{folder} ls-files --others --exclude-standard | grep -v '^d./f..$' || true");
        assert_eq!(self.team.person(&strays), "");
        if with_a_hook {
            let mut b = self.team.agent("b");
            b.folder = self.team.project.path(folder).canonicalize().unwrap();
            b.run("make || true").passes();
        }
        self.team.person(&format!("cd ../{folder}; sameworld undo {}; sameworld log verify", self.event));
        assert!(
            self.states.iter().enumerate().all(|(number, [_, new])| self.state_of(folder, number) == *new)
        );
        assert_eq!(
            self.team.person(&format!("cd ../{folder}; git status --short; find d? | sort")),
            self.status
        );
        done
    }
}

#[test]
fn after_sigkill_each_file_is_old_or_new_and_the_next_undo_does_the_rest() {
    let (scene, mut random, mut midway) = (Scene::new(), fastrand::Rng::with_seed(17), 0);
    for round in 0..rounds() {
        scene.team.person("rm -rf ../cut; cp -a . ../cut");
        let mut undo = scene.team.project.command(&format!("-C cut undo {}", scene.event));
        let mut undo = undo.stdout(Stdio::null()).spawn().unwrap();
        // The moment is a number of looks after a chosen file is done.
        let (awaited, mut looks) = (random.usize(..FILES), random.usize(..200));
        while looks > 0 && undo.try_wait().unwrap().is_none() {
            looks -= usize::from(scene.state_of("cut", awaited) == scene.states[awaited][1]);
        }
        undo.kill().unwrap();
        undo.wait().unwrap();
        midway += usize::from((1..FILES).contains(&scene.check_and_finish("cut", round % 2 == 1)));
    }
    println!("{midway} of {} were cut off midway", rounds());
}

#[test]
#[ignore = "needs unshare, and the right to use it"]
fn on_a_full_disk_each_file_is_old_or_new_and_the_next_undo_does_the_rest() {
    let (scene, mut random, mut midway) = (Scene::new(), fastrand::Rng::with_seed(17), 0);
    for round in 0..rounds() {
        let script = format!(
            "rm -rf cut; mkdir -p disk; mount -t tmpfs -o size=8m none disk; cp -a repo disk/repo
             ! cat /dev/zero >disk/fill; truncate -s -{}k disk/fill
             {PROGRAM} -C disk/repo undo {} 2>&1 || true; cp -a disk/repo cut",
            4 * random.usize(..100),
            scene.event
        );
        let mut shell = scene.team.project.program("unshare");
        let reply =
            Reply::from(shell.args(["--map-root-user", "--mount", "bash", "-ec", &script]).output().unwrap());
        assert_eq!(reply.exit, 0, "{}", reply.stderr);
        let done = scene.check_and_finish("cut", round % 2 == 1);
        assert!(done == FILES || reply.stdout.contains("space"), "{}", reply.stdout);
        midway += usize::from((1..FILES).contains(&done));
    }
    assert!(midway > 0);
}
