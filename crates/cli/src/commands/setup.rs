//! `init`, `uninstall` and `doctor`.

use sameworld_core::Result;

use crate::Exit;
use crate::context::Context;
use crate::screen::Screen;

#[derive(clap::Subcommand)]
pub enum Setup {}

impl Setup {
    pub fn run(self, _: &Context, _: &mut Screen) -> Result<Exit> {
        match self {}
    }
}
