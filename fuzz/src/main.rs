//! Runs the target `FUZZ_TARGET` under libFuzzer, with its corpus, dictionary and finds in `FUZZ_FOLDER`.
//!
//! A panic is saved and the search goes on, so that one shallow find does not hide the rest.

#![no_main]

use std::cell::RefCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, io, panic};

use libfuzzer_sys::fuzz_target;
use sameworld_fuzz_targets::{TARGETS, Target};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("FUZZ_FOLDER").expect("FUZZ_FOLDER").into());
static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET");
    TARGETS.iter().find(|target| target.name == name).expect("the name of a target")
});
/// The input that is being tried. A stack overflow leaves libFuzzer no room to save it.
static LAST: LazyLock<File> =
    LazyLock::new(|| File::create(env::temp_dir().join("last")).expect("a scratch file"));

thread_local! {
    /// The place and the message of the last panic.
    static PANIC: RefCell<(String, String)> = RefCell::default();
}

fn prepare() -> io::Result<()> {
    for (number, seed) in TARGET.seeds().iter().enumerate() {
        fs::write(FOLDER.join(format!("corpus/seed-{number}")), seed)?;
    }
    let entry =
        |word: &String| format!("\"{}\"\n", String::from_iter(word.bytes().map(|it| format!("\\x{it:02x}"))));
    fs::write(FOLDER.join("words"), String::from_iter(TARGET.words().iter().map(entry)))?;
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|at| format!("{}-{}", at.file().replace('/', "-"), at.line()));
        PANIC.set((place.unwrap_or_default(), panic.to_string()));
    }));
    Ok(())
}

/// Keeps the shortest input for each place.
fn save(input: &[u8]) -> io::Result<()> {
    let (place, message) = PANIC.take();
    let file = FOLDER.join(format!("finds/panic-{}", place.rsplit("crates-").next().unwrap_or_default()));
    if fs::metadata(&file).is_ok_and(|earlier| earlier.len() <= input.len() as u64) {
        return Ok(());
    }
    fs::write(file.with_added_extension("txt"), message + "\n")?;
    fs::write(file, input)
}

fn attempt(input: &[u8]) -> io::Result<()> {
    LAST.write_all_at(input, 0)?;
    LAST.set_len(input.len() as u64)?;
    panic::catch_unwind(|| (TARGET.run)(input)).map(drop).or_else(|_| save(input))
}

fuzz_target!(init: prepare().expect("a folder to work in"), |input: &[u8]| {
    if attempt(input).is_err() {
        std::process::abort();
    }
});
