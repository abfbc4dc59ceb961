//! Views that a person has given up for abandoned.

use std::collections::BTreeSet;

use super::views::{LISTED, SEEN, Viewer};
use super::work::SIGHTS;
use super::{SEPARATOR, State, end_of};
use crate::error::{Error, Result};

impl State<'_> {
    /// Every view that holds something.
    pub fn view_names(&self) -> Result<BTreeSet<Viewer>> {
        let mut names = BTreeSet::new();
        for (prefix, is_named) in
            [(SEEN.key(&[""]), true), (LISTED.key(&[""]), true), (SIGHTS.key(&[""]), false)]
        {
            for (key, _) in self.range(&prefix..&end_of(&prefix))? {
                let mut parts = key.split(SEPARATOR).skip(1);
                let (agent, view) = (parts.next(), parts.next().filter(|view| is_named && !view.is_empty()));
                // Stored names were checked on their way in, and include the reserved ones.
                let name =
                    serde_json::from_str(&serde_json::json!({"agent": agent, "view": view}).to_string());
                let damaged = |cause| Error::store(format!("a stored view is damaged: {cause}"));
                names.insert(name.map_err(damaged)?);
            }
        }
        Ok(names)
    }

    pub(super) fn expire(&mut self, viewer: &Viewer) -> Result<()> {
        self.forget(viewer.id(), &BTreeSet::new())?;
        if viewer.view.is_none() { self.clear(&SIGHTS, &[viewer.agent.as_str(), ""]) } else { Ok(()) }
    }
}
