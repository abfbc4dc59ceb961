//! Keeps a server busy from 64 connections, each waiting for its own answers.
//!
//! usage: load-server ADDRESS TOKEN keys|budget SECONDS
//!
//! It prints the commits, the refusals, the seconds, and the p50 and p99 of a transaction in milliseconds.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Error, Read, Result, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

const CLIENTS: usize = 64;
/// As many as pgbench gets. A thread takes its clients' answers in turn, which can only lengthen their times.
const THREADS: usize = 2;
const KEYS: u64 = 100_000;

/// The request whose answer a client waits for.
#[derive(Clone, Copy)]
enum Awaited {
    Get { random: u64 },
    Propose,
    Forget,
}

struct Client {
    socket: BufReader<TcpStream>,
    headers: String,
    is_budget: bool,
    awaited: Awaited,
    began: Instant,
}

#[derive(Default)]
struct Tally {
    /// How long each commit took.
    times: Vec<Duration>,
    refused: usize,
}

impl Client {
    fn connect(address: &str, token: &str, number: usize, is_budget: bool) -> Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        let headers = format!(
            "host: {address}\r\nauthorization: Bearer {token}\r\nsameworld-agent: client{number}\r\n"
        );
        let (socket, awaited, began) = (BufReader::new(socket), Awaited::Forget, Instant::now());
        let mut client = Self { socket, headers, is_budget, awaited, began };
        client.begin().map(|()| client)
    }

    fn send(&mut self, awaited: Awaited, operation: &str, body: &str) -> Result<()> {
        let (headers, length) = (&self.headers, body.len());
        let request = format!(
            "POST /v1/worlds/default/{operation} HTTP/1.1\r\n{headers}content-length: {length}\r\n\r\n{body}"
        );
        self.awaited = awaited;
        self.socket.get_mut().write_all(request.as_bytes())
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let mut head = String::with_capacity(256);
        while self.socket.read_line(&mut head)? > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut answer = vec![0; length.unwrap_or(0)];
        self.socket.read_exact(&mut answer)?;
        match head.starts_with("HTTP/1.1 200") {
            true => Ok(answer),
            false => Err(Error::other(format!("{head}{}", String::from_utf8_lossy(&answer)))),
        }
    }

    /// A transaction on keys reads two into a fresh view, and gives the first a new value.
    fn begin(&mut self) -> Result<()> {
        self.began = Instant::now();
        if self.is_budget {
            return self.send(Awaited::Propose, "propose", r#"{"spend":{"hot":1}}"#);
        }
        let random = RandomState::new().hash_one(());
        let (first, second) = (random % KEYS, random / KEYS % KEYS);
        self.send(Awaited::Get { random }, "get", &format!(r#"{{"keys":["k{first}","k{second}"]}}"#))
    }

    /// Takes one answer and sends the next request. Returns whether there was one to send.
    fn step(&mut self, tally: &mut Tally, end: Instant) -> Result<bool> {
        let answer = self.receive()?;
        match self.awaited {
            Awaited::Get { random } => {
                let body = format!(r#"{{"set":{{"k{}":{}}},"forget":true}}"#, random % KEYS, random >> 34);
                return self.send(Awaited::Propose, "propose", &body).map(|()| true);
            }
            Awaited::Propose if answer.starts_with(br#"{"verdict":"accept""#) => {
                tally.times.push(self.began.elapsed());
            }
            Awaited::Propose => {
                tally.refused += 1;
                return self.send(Awaited::Forget, "forget", "{}").map(|()| true);
            }
            Awaited::Forget => {}
        }
        if Instant::now() < end { self.begin().map(|()| true) } else { Ok(false) }
    }
}

fn work(clients: impl Iterator<Item = Result<Client>>, end: Instant) -> Result<Tally> {
    let (mut clients, mut tally) = (clients.collect::<Result<VecDeque<_>>>()?, Tally::default());
    while let Some(mut client) = clients.pop_front() {
        if client.step(&mut tally, end)? {
            clients.push_back(client);
        }
    }
    Ok(tally)
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [address, token, workload, seconds] = &words[..] else {
        return Err(Error::other("usage: load-server ADDRESS TOKEN keys|budget SECONDS"));
    };
    let start = Instant::now();
    let end = start + Duration::from_secs(seconds.parse().map_err(Error::other)?);
    let connect = |number| Client::connect(address, token, number, workload == "budget");
    let tallies = std::thread::scope(|scope| {
        let spawn = |first| scope.spawn(move || work((first..CLIENTS).step_by(THREADS).map(connect), end));
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads
            .into_iter()
            .map(|it| it.join().map_err(|_| Error::other("a client failed"))?)
            .collect::<Result<Vec<_>>>()
    })?;
    let (elapsed, refused) =
        (start.elapsed().as_secs_f64(), tallies.iter().map(|it| it.refused).sum::<usize>());
    let mut times: Vec<Duration> = tallies.into_iter().flat_map(|it| it.times).collect();
    times.sort();
    let millis =
        |percent: usize| times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1e3);
    println!("{} {refused} {elapsed} {} {}", times.len(), millis(50), millis(99));
    Ok(())
}
