//! Reads files of unknown size without holding more than a stated part.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// At most `most_bytes`, and one more if the file is longer, so that the caller can tell.
pub fn read_bounded(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    bounded(File::open(path)?, most_bytes)
}

/// Like [`read_bounded`], for a name that a person gave: `-` is standard input.
pub fn read_input(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    if path == Path::new("-") { bounded(io::stdin(), most_bytes) } else { read_bounded(path, most_bytes) }
}

fn bounded(source: impl Read, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(most_bytes as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn each_chunk(path: &Path, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            length => take(&buffer[..length]),
        }
    }
}
