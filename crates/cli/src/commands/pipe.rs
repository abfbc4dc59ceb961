//! `pipe`: the Python package's child process. It ends with its input, its parent, or a signal.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::parent_id;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use clap::Args;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::load;
use sameworld_sandbox::process::{CancelToken, cancel_token};
use sameworld_service::Pipe as Transport;

use super::on_interrupt;
use crate::Exit;
use crate::context::Context;
use crate::screen::warn;

/// A fork of the parent may keep the input open after the parent has died.
const PARENT_POLL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Pipe {
    /// A program is opening the world: meet the policy file, and outside any agent adopt it
    #[arg(long)]
    first: bool,
}

impl Pipe {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let busy = Arc::new(Mutex::new(()));
        let cancel_token = end_when_told(Arc::clone(&busy))?;
        let (site, agent) = (&context.site, context.viewer()?.agent);
        let mut world = site.open(context.world_name()?)?;
        match &site.policy_file {
            _ if !self.first => {}
            Some(file) if agent.is_person() => {
                world.adopt_at_start(file, load(file)?)?.warning().into_iter().for_each(warn);
            }
            _ => world = context.open()?.0,
        }
        let mut transport = Transport { world, site, folder: &context.folder, agent, cancel_token };
        let (mut input, mut output, mut line) = (io::stdin().lock(), io::stdout().lock(), Vec::new());
        let mut response = Transport::greeting();
        let failed = |cause| Error::system("read a request", cause);
        while output.write_all(response.as_bytes()).is_ok() {
            line.clear();
            input.by_ref().take(Transport::REQUEST_BYTES).read_until(b'\n', &mut line).map_err(failed)?;
            // What an interrupted parent left half written is no request.
            if !line.ends_with(b"\n") && input.skip_until(b'\n').map_err(failed)? == 0 {
                break;
            }
            let _working = busy.lock();
            response = transport.respond(&line);
        }
        Ok(Exit::Clean)
    }
}

/// After a signal or the parent's death, it stops a running check, waits for `busy`, and exits.
fn end_when_told(busy: Arc<Mutex<()>>) -> Result<CancelToken> {
    let ((handle, cancel_token), (sender, signals), parent) = (cancel_token(), mpsc::channel(), parent_id());
    on_interrupt(move || sender.send(()).unwrap_or_default())?;
    std::thread::spawn(move || {
        while signals.recv_timeout(PARENT_POLL).is_err() && parent_id() == parent {}
        drop(handle);
        let _idle = busy.lock();
        std::process::exit(Exit::Clean as i32);
    });
    Ok(cancel_token)
}
