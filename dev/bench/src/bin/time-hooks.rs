//! Times whole hook processes in turns, so that a busy machine slows every arm alike.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use sameworld_bench::{at_least, at_most, peak_megabytes};
use serde_json::{Value, json};

const WARM_UP: usize = 40;
const ROUNDS: usize = 60;
/// The agent goes round this many files, so its view is as large.
const FILES: usize = 40;

const EVENTS: [&str; 6] =
    ["before Read", "after Read", "before Edit", "after Edit", "`cat`, both", "`make`, both"];
/// The first of those are the read and edit hooks, to which the targets apply.
const TARGETED: usize = 4;

type Outcome<T> = Result<T, Box<dyn Error>>;

struct Arm {
    command: Vec<PathBuf>,
    folder: PathBuf,
}

fn main() -> Outcome<()> {
    let [work, readset] =
        &std::env::args_os().skip(1).map(std::path::absolute).collect::<Result<Vec<_>, _>>()?[..]
    else {
        return Err("usage: time-hooks FOLDER READSET".into());
    };
    let own = vec![std::env::current_exe()?.with_file_name("sameworld"), "hook".into(), "claude".into()];
    let arms = [("small", own.clone()), ("large", own), ("peer", vec![readset.clone(), "hook".into()])]
        .map(|(name, command)| Arm { command, folder: work.join(name) });

    // Before any git or Python process has run, the peak is that of the read and edit hooks.
    for round in 0..WARM_UP {
        arms[..2].iter().try_for_each(|arm| arm.read_and_edit(round).map(drop))?;
    }
    let megabytes = peak_megabytes()?;
    (0..WARM_UP).try_for_each(|round| arms[2].read_and_edit(round).map(drop))?;

    let mut means = [[0.0; 3]; EVENTS.len()];
    for round in WARM_UP..WARM_UP + ROUNDS {
        for (index, arm) in arms.iter().enumerate() {
            let times = arm.read_and_edit(round)?.into_iter().chain(arm.commands(round)?);
            means.iter_mut().zip(times).for_each(|(mean, time)| mean[index] += time / ROUNDS as f64);
        }
    }

    println!(
        "\n{:14} {:>9} {:>12} {:>9} {:>9} {:>12}",
        "mean, ms", "100 files", "50,000 files", "readset", "speed-up", "large/small"
    );
    for (name, [small, large, peer]) in EVENTS.iter().zip(means) {
        println!("{name:14} {small:9.2} {large:12.2} {peer:9.2} {:9.1} {:12.2}", peer / small, large / small);
    }
    let speed_ups = means[..TARGETED].iter().map(|[small, _, peer]| peer / small);
    let growths = means[..TARGETED].iter().map(|[small, large, _]| large / small);
    at_least("Times as fast as readset, the worst of four", speed_ups.fold(f64::INFINITY, f64::min), 15.0);
    at_most("Time with 50,000 files over 100, the worst of four", growths.fold(0.0, f64::max), 1.3);
    at_most("MB", megabytes, 20.0);
    Ok(())
}

impl Arm {
    fn file(&self, round: usize) -> PathBuf {
        self.folder.join(format!("src/0/{}.py", round % FILES))
    }

    fn read_and_edit(&self, round: usize) -> Outcome<[f64; 4]> {
        let file = self.file(round);
        let text = fs::read_to_string(&file)?;
        let read = json!({"tool_name": "Read", "tool_input": {"file_path": file}});
        let shown = json!({"type": "text", "file": {"content": text, "startLine": 1, "numLines": text.lines().count() + 1}});
        let (old, new) = (format!("value_{round} = "), format!("changed_{round} = "));
        let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": file, "old_string": old, "new_string": new}});
        let [before_read, after_read] =
            [self.send(&read, round, None)?, self.send(&read, round, Some(shown))?];
        let before_edit = self.send(&edit, round, None)?;
        fs::write(&file, text.replacen(&old, &new, 1))?;
        Ok([
            before_read,
            after_read,
            before_edit,
            self.send(&edit, round, Some(json!({"originalFile": text})))?,
        ])
    }

    fn commands(&self, round: usize) -> Outcome<[f64; 2]> {
        let both = |command: String, output: String| -> Outcome<f64> {
            let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
            Ok(self.send(&call, round, None)? + self.send(&call, round, Some(json!({"stdout": output})))?)
        };
        let file = self.file(round);
        Ok([
            both(format!("cat '{}'", file.display()), fs::read_to_string(&file)?)?,
            both("make".to_owned(), String::new())?,
        ])
    }

    fn send(&self, call: &Value, round: usize, response: Option<Value>) -> Outcome<f64> {
        let mut payload = call.clone();
        payload["hook_event_name"] = json!(if response.is_some() { "PostToolUse" } else { "PreToolUse" });
        (payload["session_id"], payload["cwd"]) = (json!("bench"), json!(self.folder));
        (payload["tool_use_id"], payload["tool_response"]) =
            (json!(format!("call-{round}")), response.unwrap_or_default());
        let input = self.folder.with_extension("json");
        fs::write(&input, payload.to_string())?;
        time(&self.command, &self.folder, File::open(input)?)
    }
}

fn time(words: &[PathBuf], folder: &Path, input: File) -> Outcome<f64> {
    let start = Instant::now();
    let output = Command::new(&words[0]).args(&words[1..]).current_dir(folder).stdin(input).output()?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    match output.status.success() && output.stdout.is_empty() && output.stderr.is_empty() {
        true => Ok(milliseconds),
        false => Err(format!("a hook objected: {output:?}").into()),
    }
}
