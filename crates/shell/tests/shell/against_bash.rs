//! Runs lines with bash in a scratch folder and compares what happens with the analysis.
#![cfg(unix)]

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::notation::rows;
use sameworld_shell::{Action, Lines, Shown, analyze, parse_search_output};
use tempfile::TempDir;

type Checked<T = ()> = Result<T, Box<dyn Error>>;

const FILES: [&str; 4] = ["a", "b c", "sub/a", "sub/x-1-y"];
const LENGTH: u64 = 30;

/// Each line of each file is unique, so the output tells which were shown.
fn text(file: &str, line: u64) -> String {
    format!("<{file}#{line}>")
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Checked<Self> {
        let scratch = Self(TempDir::new()?);
        fs::create_dir(scratch.0.path().join("sub"))?;
        for file in FILES {
            let content: String = (1..=LENGTH).map(|line| text(file, line) + "\n").collect();
            fs::write(scratch.0.path().join(file), content)?;
        }
        scratch.run(
            "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start",
        )?;
        Ok(scratch)
    }

    fn run(&self, line: &str) -> Checked<String> {
        let mut bash = Command::new("bash");
        bash.args(["--norc", "-c", line]).current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        bash.env("PATH", std::env::var("PATH")?).env("HOME", self.0.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        // Otherwise `git status` refreshes the index's cached times.
        Ok(String::from_utf8(bash.env("GIT_OPTIONAL_LOCKS", "0").output()?.stdout)?)
    }

    /// Every file's content. Of the index only the entries count, and git's objects not at all: a dry run adds some.
    fn snapshot(&self) -> Checked<BTreeMap<PathBuf, Vec<u8>>> {
        let mut files = BTreeMap::from([(".git/index".into(), self.run("git ls-files -s")?.into_bytes())]);
        for path in self.run("find . -type f ! -path ./.git/index ! -path './.git/objects/*'")?.lines() {
            files.insert(path.trim_start_matches("./").into(), fs::read(self.0.path().join(path))?);
        }
        Ok(files)
    }

    /// The analysis names every line that was printed, and is sure of none that was not.
    fn compare_shown(&self, line: &str) -> Checked {
        let output = self.run(line)?;
        let all = FILES.iter().flat_map(|file| (1..=LENGTH).map(|line| text(file, line)));
        let printed: BTreeSet<_> = all.filter(|text| output.contains(text)).collect();
        let (mut sure, mut possible) = (BTreeSet::new(), BTreeSet::new());
        for step in analyze(line).steps {
            let folder = step.folder.resolve(Path::new(""), None).ok_or("unknown folder")?;
            let name = |path: &str| folder.join(path.trim_start_matches("./")).display().to_string();
            for shown in &step.shows {
                match shown {
                    Shown::File { path, lines } => {
                        let known = if *lines == Lines::Some { &mut possible } else { &mut sure };
                        let numbers = (1..=LENGTH).filter(|number| includes(lines, *number));
                        known.extend(numbers.map(|number| text(&name(&path.text), number)));
                    }
                    Shown::Search(search) => {
                        for hit in parse_search_output(search, &output) {
                            sure.insert(
                                hit.line.map_or(hit.text.to_owned(), |line| text(&name(hit.path), line)),
                            );
                        }
                    }
                    Shown::Diff { .. } => {}
                }
            }
        }
        possible.extend(sure.clone());
        assert!(sure.is_subset(&printed) && printed.is_subset(&possible), "{line}\n{sure:?}\n{output}");
        Ok(())
    }
}

fn includes(lines: &Lines, number: u64) -> bool {
    match lines {
        Lines::Whole | Lines::Some => true,
        Lines::Ranges(ranges) => ranges.iter().any(|range| range.contains(&number)),
        Lines::Last(count) => number + count > LENGTH,
    }
}

#[test]
fn read_only_lines_change_nothing() -> Checked {
    let table = r#"
        pwd && ls -la sub 2>/dev/null | head -50; wc -l a sub/* | sort -rn | uniq | cut -c1-9
        git status --short --branch && git --no-pager log --oneline -5 && git diff HEAD --stat
        git branch -avv; git branch --show-current; git tag -l 'v*'; git remote -v; git stash list
        git show HEAD:a | head; git blame -L 1,3 a; git config user.name; git worktree list; git reflog -3
        git clean -ndx; git add -An; git rm -n a; git commit --dry-run -a; git mv -n a z
        find . -path ./.git -prune -o -type f \( -name a -o -name '*y' \) -print0 | xargs -0 wc -l
        find sub -type f -exec grep -l 3 {} \; 2>&1 >&2
        if [ -f a ] && [[ a < b && ab =~ ^(a|b)+$ ]]; then echo 'rm a > b'; else printf '%s\n' no; fi
        while IFS= read -r l; do echo "${l#<}"; done < a; for ((i=0;i<2;i++)); do echo $((i*2)); done
        cat <<'E'⏎rm a⏎$(rm a)⏎E⏎echo "\$(rm a)" # ; rm a
        cat <<-E⏎\`rm a\` \⏎E⏎rm a⏎	E
        sed -n '/w x/,/y/{s/a/w/p}' a; sed ':a;N;$!ba;s/\n/ /g' a; awk -F# '$2 > 3 {print $1}' a
        command -v git; which rg; env | grep -c PATH; export A=1; diff <(sort a) a; python3 --version
    "#;
    let scratch = Scratch::new()?;
    scratch.run("echo edit >> a; echo new > untracked")?;
    let before = scratch.snapshot()?;
    for line in rows(table) {
        assert!(analyze(&line).is_read_only(), "{line}");
        scratch.run(&line)?;
        assert!(scratch.snapshot()? == before, "{line}");
    }
    Ok(())
}

#[test]
fn printing_lines_show_what_is_claimed() -> Checked {
    let table = r#"
        cat a 'b c' | cat -n
        cd sub && head -n 3 a x-1-y; tail -2 < a
        f="b c"; sed -n '2p;5,7p;6q' "$f"; (cd sub; sed 4q a)
        for f in a sub/{a,x-1-y}; do echo "-- $f"; awk 'NR>27 || NR==2 {print NR": "$0}' $f; done
        wc -l a; cat a | wc -c; x=$(cat a); grep -c 1 a; cat a >/dev/null; head -n 0 a
        bash -c 'nl -ba a | sed -n 10,12p' | tail -n +2
        grep -rnC1 '#5>' sub
        grep -nA2 '#1' a | head -7
        grep '#7>' a 'b c'
        cd sub && git grep -n -B1 '#9>'
        git grep -n --heading '#2>' -- sub
    "#;
    let scratch = Scratch::new()?;
    rows(table).try_for_each(|line| scratch.compare_shown(&line))
}

#[test]
fn random_pipelines_show_what_is_claimed() -> Checked {
    let filters = "cat; cat -n; nl -ba; head -A; head -n A; tail -n A; tail -n +A; sed -n A,Bp; sed -n 'A,$p'; sed Aq; \
        sed -n -e A,Bp -e Bp; sed -n -e Bq -e A,+3p; awk 'NR>=A && NR<B'; awk NR==A,NR==B; sort; wc -l";
    let filters: Vec<_> = filters.split("; ").collect();
    let (scratch, mut random) = (Scratch::new()?, fastrand::Rng::with_seed(2));
    for _ in 0..250 {
        let mut line = String::new();
        for stage in 0..random.usize(1..4) {
            let filter = filters[random.usize(..filters.len())];
            let filter = filter
                .replace('A', &random.u8(1..20).to_string())
                .replace('B', &random.u8(1..35).to_string());
            let source = ["a", "< a", "a sub/a"][random.usize(..3)];
            line += &if stage == 0 { format!("{filter} {source}") } else { format!(" | {filter}") };
        }
        scratch.compare_shown(&line)?;
    }
    Ok(())
}

#[test]
fn file_commands_change_the_listed_paths() -> Checked {
    let table = r#"
        cd sub && rm a; echo x >> x-1-y
        d=sub; sed -i.bak 1d $d/a; cp a{,2}
        cat <<E | tee new >/dev/null; mv 'b c' moved⏎text⏎E
        ls | sort | head -1⏎perl -pi -e 's/1/2/' a 2>&1
    "#;
    for line in rows(table) {
        let scratch = Scratch::new()?;
        let before = scratch.snapshot()?;
        scratch.run(&line)?;
        let after = scratch.snapshot()?;
        let paths = before.keys().chain(after.keys());
        let changed: BTreeSet<_> =
            paths.filter(|path| before.get(*path) != after.get(*path)).cloned().collect();
        let mut listed = BTreeSet::new();
        for step in analyze(&line).steps {
            if let Action::Files(changes) = &step.action {
                listed.extend(
                    changes.iter().filter_map(|it| step.folder.locate(&it.path, Path::new(""), None)),
                );
            }
        }
        assert_eq!(listed, changed, "{line}");
    }
    Ok(())
}

#[test]
fn arguments_are_those_that_bash_passes() -> Checked {
    let pieces = r#"a ~x 'b c' "" "$v" $v ${w} "\$\a" \␣ \\ {p,q} {,} {1..2} {} , $e "$e" $'\t' $(echo␣r␣s) "`echo␣t`" ␣"#;
    let pieces: Vec<_> =
        pieces.replace("b c", "b␣c").split(' ').map(|piece| piece.replace('␣', " ")).collect();
    let (scratch, mut random) = (Scratch::new()?, fastrand::Rng::with_seed(3));
    for _ in 0..300 {
        let words: String =
            (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())].as_str()).collect();
        let line = format!("v=' m n' w='{{x,y}} ' e=; printf '[%s]' first {words}");
        let step = analyze(&line).steps.pop().ok_or("no step")?;
        let arguments = step.arguments().iter().skip(1).map(|word| Some(format!("[{}]", word.as_literal()?)));
        if let Some(expected) = arguments.collect::<Option<String>>() {
            assert_eq!(scratch.run(&line)?, expected, "{line}");
        }
    }
    Ok(())
}
