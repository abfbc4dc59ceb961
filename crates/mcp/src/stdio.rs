//! One message a line, and a thread for each call that takes time.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::message::{INTERNAL_ERROR, Object, PARSE_ERROR};
use crate::{limits, locked};

/// A line that cannot be a message.
pub struct Dropped {
    pub cause: String,
    /// Its `id` and `method`, if they can be told. Somebody may be waiting for it.
    pub envelope: Object,
}

impl Dropped {
    /// Reads `line` to its end, and keeps none of the rest.
    fn of(line: impl Read, cause: String) -> Self {
        #[derive(Default, Deserialize)]
        struct Envelope {
            id: Option<Box<RawValue>>,
            method: Option<String>,
        }
        let mut line = BufReader::new(line);
        let Envelope { id, method } = serde_json::from_reader(&mut line).unwrap_or_default();
        let _ = io::copy(&mut line, &mut io::sink());
        Self { cause, envelope: Object::default().with("id", id).with("method", method) }
    }
}

/// Ends with the next line break.
struct RestOfLine<R>(Option<R>);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(stream) = &mut self.0 else { return Ok(0) };
        let mut part = Vec::new();
        let length = stream.take(buffer.len() as u64).read_until(b'\n', &mut part)?;
        buffer[..length].copy_from_slice(&part);
        self.0.take_if(|_| part.ends_with(b"\n"));
        Ok(length)
    }
}

/// Hands over each line up to the end of the stream.
pub fn each_line(mut stream: impl BufRead, mut take: impl FnMut(Result<&str, Dropped>)) {
    let mut line = Vec::new();
    while let Ok(length @ 1..) = stream.by_ref().take(limits::MESSAGE_BYTES).read_until(b'\n', &mut line) {
        if length as u64 == limits::MESSAGE_BYTES && !line.ends_with(b"\n") {
            let cause = format!("a message has at most {} MiB", limits::MESSAGE_BYTES >> 20);
            take(Err(Dropped::of(line.as_slice().chain(RestOfLine(Some(&mut stream))), cause)));
        } else {
            let text = str::from_utf8(&line).map(|text| sameworld_core::text::strip_bom(text).trim());
            take(text.map_err(|_| Dropped::of(line.as_slice(), "a message is UTF-8".to_owned())));
        }
        line = Vec::new();
    }
}

/// Each message that the client sends.
pub fn each_message(mut take: impl FnMut(&str)) {
    each_line(io::stdin().lock(), |line| match line {
        Ok("") => {}
        Ok(text) => take(text),
        Err(Dropped { cause, envelope }) => {
            let request = if envelope.raw("method").is_some() { envelope } else { Object::default() };
            to_client(request.fail(PARSE_ERROR, cause));
        }
    });
}

pub fn write_line(stream: &mut impl Write, message: &str) -> io::Result<()> {
    // In JSON, a line break can only be space between tokens.
    stream.write_all((message.replace(['\n', '\r'], " ") + "\n").as_bytes()).and_then(|()| stream.flush())
}

pub fn to_client(message: impl ToString) {
    // A client that has gone also closes standard input, which ends the program.
    let _ = write_line(&mut io::stdout().lock(), &message.to_string());
}

pub fn warn(text: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "sameworld: {}", text.to_string().replace(char::is_control, " "));
}

#[derive(Clone, Default)]
pub struct Calls(Arc<(Mutex<usize>, Condvar)>);

struct Running(Calls);

impl Drop for Running {
    fn drop(&mut self) {
        let (count, changed) = &*self.0.0;
        *locked(count) -= 1;
        changed.notify_all();
    }
}

impl Calls {
    /// Past the limit, the error is the response to `request`. To wait could block the message that frees a place.
    pub fn start(&self, request: &Object, work: impl FnOnce() + Send + 'static) -> Result<(), Object> {
        let open = {
            let mut count = locked(&self.0.0);
            *count += 1;
            *count
        };
        let running = Running(self.clone());
        let work = move || {
            let _running = running;
            work();
        };
        let has_started = open <= limits::OPEN_CALLS && std::thread::Builder::new().spawn(work).is_ok();
        let message = || format!("at most {} calls may be open; try again shortly", limits::OPEN_CALLS);
        if has_started { Ok(()) } else { Err(request.fail(INTERNAL_ERROR, message())) }
    }

    pub fn are_over(&self) -> bool {
        *locked(&self.0.0) == 0
    }

    pub fn wait(&self, longest: Duration) {
        drop(self.0.1.wait_timeout_while(locked(&self.0.0), longest, |count| *count > 0));
    }
}
