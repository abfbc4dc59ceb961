//! Times whole processes in turns, so that a busy machine slows every arm alike.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use sameworld_bench::{at_most, peak_megabytes};

const WARM_UP: usize = 50;
const ROUNDS: usize = 1000;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let work =
        std::path::absolute(PathBuf::from(std::env::args_os().nth(1).ok_or("usage: time-propose FOLDER")?))?;
    let programs = std::env::current_exe()?.with_file_name("");
    let bare = || {
        let mut command = Command::new(programs.join("bare-commit"));
        command.arg(work.join("bare.db"));
        command
    };
    time(bare().arg("create"))?;

    let mut samples = [const { Vec::new() }; 3];
    for round in 0..WARM_UP + ROUNDS {
        let arms = [
            bare(),
            propose(&programs, &work.join("small"), round),
            propose(&programs, &work.join("large"), round),
        ];
        for (mut arm, samples) in arms.into_iter().zip(&mut samples) {
            let milliseconds = time(&mut arm)?;
            samples.extend((round >= WARM_UP).then_some(milliseconds));
        }
    }

    println!("\n{:32} {:>8} {:>8} {:>8}", "milliseconds", "mean", "median", "p99");
    let names = ["bare SQLite commit", "propose, 1,000 events", "propose, 1,000,000 events"];
    let mut means = [0.0; 3];
    for ((name, samples), mean) in names.iter().zip(&mut samples).zip(&mut means) {
        samples.sort_by(f64::total_cmp);
        // Ratios use the mean, which includes the occasional checkpoint that a median would hide.
        *mean = samples.iter().sum::<f64>() / ROUNDS as f64;
        println!("{name:32} {mean:8.2} {:8.2} {:8.2}", samples[ROUNDS / 2], samples[ROUNDS * 99 / 100]);
    }

    at_most("Time over a bare SQLite commit's", means[1] / means[0], 2.0);
    at_most("Time with 1,000,000 events over 1,000", means[2] / means[1], 1.3);
    at_most("MB", peak_megabytes()?, 20.0);
    Ok(())
}

fn propose(programs: &Path, project: &Path, round: usize) -> Command {
    let mut command = Command::new(programs.join("sameworld"));
    command.current_dir(project).args([
        "propose",
        "--json",
        "--store=store",
        "--agent=timed",
        "--spend=commands=1",
    ]);
    command.arg(format!("--set=counter={round}"));
    command
}

fn time(command: &mut Command) -> Outcome<f64> {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).status()?;
    let elapsed = start.elapsed();
    if status.success() {
        Ok(elapsed.as_secs_f64() * 1000.0)
    } else {
        Err(format!("{command:?}: {status}").into())
    }
}
