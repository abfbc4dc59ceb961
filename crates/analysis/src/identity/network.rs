//! Links as they are read, and the network that they make once their entities are numbered.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::HashMap;
use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::Origin;
use crate::graph::{Ends, Numbering};

/// The source of an entity: its IRI before `#` or the last `/`, or its CURIE prefix.
pub fn source_of(entity: &str) -> Option<&str> {
    let colon = entity.bytes().position(|byte| byte == b':');
    let end = match colon.map(|colon| entity.split_at(colon)) {
        Some((_, rest)) if rest.starts_with("://") => entity.find('#').or_else(|| {
            // The OBO ontologies share one folder, and differ in what precedes `_`.
            let slash = entity.rfind('/')?;
            let underscore = entity[slash..].find('_').filter(|_| entity[..slash].ends_with("/obo"));
            Some(slash + underscore.unwrap_or(0))
        }),
        Some(("urn", _)) => entity.find('#').or_else(|| entity.rfind(':')),
        Some(_) => colon,
        None => entity.find('#'),
    };
    end.filter(|&end| end > 0).map(|end| &entity[..end])
}

#[derive(Clone, Copy)]
struct Detail {
    confidence: f32,
    line: u32,
    /// Both are numbers of words.
    file: u32,
    author: u32,
}

/// Same-as links as they are read, before their entities are numbered.
#[derive(Default)]
pub struct Links {
    /// The two names of every link, end to end.
    names: String,
    name_ends: Vec<u32>,
    details: Vec<Detail>,
    words: Numbering<Rc<str>>,
    file: u32,
    pub(super) skipped: usize,
}

/// One link, in its author's words.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub confidence: f32,
    /// Its author, else its file.
    pub by: String,
    pub at: Origin,
}

impl Links {
    pub fn start_file(&mut self, name: &str) {
        self.file = self.words.of_text(name);
    }

    pub fn add(
        &mut self,
        entities: [&str; 2],
        confidence: f32,
        author: Option<&str>,
        line: u32,
    ) -> Result<()> {
        if let Some(bare) = entities.iter().find(|entity| source_of(entity).is_none()) {
            let error = Error::input(format!("`{}` names no source", shorten(bare, 60)));
            return Err(error.hint("write SOURCE:NAME, or an IRI"));
        }
        for entity in entities {
            self.names.push_str(entity);
            let end = u32::try_from(self.names.len())
                .map_err(|_| Error::input("the names take more than 4 GiB"))?;
            self.name_ends.push(end);
        }
        let author = author.map_or(self.file, |author| self.words.of_text(author));
        self.details.push(Detail { confidence, line, file: self.file, author });
        Ok(())
    }

    /// How many rows it has taken, with those that state something other than sameness.
    pub fn rows(&self) -> usize {
        self.details.len() + self.skipped
    }

    /// Counts a row that states something other than sameness.
    pub fn skip(&mut self) {
        self.skipped += 1;
    }

    fn name(&self, mention: u32) -> &str {
        let start = mention.checked_sub(1).map_or(0, |before| self.name_ends[before as usize]);
        &self.names[start as usize..self.name_ends[mention as usize] as usize]
    }

    /// For each mention of a name, the first mention of it. Sorting by hash stays in the cache, unlike a table.
    fn first_mentions(&self) -> Vec<u32> {
        const BATCH: usize = 256;
        let (hasher, mentions) = (foldhash::fast::RandomState::default(), 0..self.name_ends.len() as u32);
        let keyed = |mention: u32| hasher.hash_one(self.name(mention)) << 32 | u64::from(mention);
        let mut hashed: Vec<u64> = mentions.clone().map(keyed).collect();
        hashed.sort_unstable();
        let mut first: Vec<u32> = mentions.collect();
        for group in hashed.chunk_by(|a, b| a >> 32 == b >> 32) {
            group[1..].iter().for_each(|&later| first[later as u32 as usize] = group[0] as u32);
        }
        let mut namesakes = HashMap::default();
        for (start, batch) in (0..).step_by(BATCH).zip(first.chunks_mut(BATCH)) {
            // Fetched in a loop with no branch, so that their cache misses overlap.
            let earlier: Vec<&str> = batch.iter().map(|&first| self.name(first)).collect();
            for ((mention, first), earlier) in (start..).zip(batch).zip(earlier) {
                if earlier != self.name(mention) {
                    *first = *namesakes.entry(self.name(mention)).or_insert(mention);
                }
            }
        }
        first
    }

    pub fn into_network(self) -> Network {
        let first = self.first_mentions();
        let mentions: Vec<u32> =
            (0..).zip(&first).filter(|(own, first)| own == *first).map(|(own, _)| own).collect();
        let (mut entity_of, mut source_numbers) = (vec![0; first.len()], Numbering::default());
        (0..).zip(&mentions).for_each(|(entity, &mention)| entity_of[mention as usize] = entity);
        let entities = |ends: &Ends| ends.map(|first| entity_of[first as usize]);
        let ends = first.as_chunks().0.iter().map(entities).collect();
        let source = |&mention: &u32| source_numbers.of(source_of(self.name(mention)).unwrap_or_default());
        let sources = mentions.iter().map(source).collect();
        let source_names = source_numbers.items.into_iter().map(str::to_owned).collect();
        Network { ends, mentions, sources, source_names, links: self }
    }
}

/// Same-as links between numbered entities.
pub struct Network {
    pub(super) links: Links,
    pub(super) ends: Vec<Ends>,
    /// For each entity.
    mentions: Vec<u32>,
    pub(super) sources: Vec<u32>,
    pub(super) source_names: Vec<String>,
}

impl Network {
    pub(super) fn name(&self, entity: u32) -> &str {
        self.links.name(self.mentions[entity as usize])
    }

    pub(super) fn confidence(&self, link: usize) -> f32 {
        self.links.details[link].confidence
    }

    pub(super) fn link(&self, link: usize) -> Link {
        let Detail { confidence, line, file, author } = self.links.details[link];
        let [from, to] = self.ends[link].map(|entity| self.name(entity).to_owned());
        let at = Origin { name: self.links.words.items[file as usize].clone(), line };
        Link { from, to, confidence, by: self.links.words.items[author as usize].to_string(), at }
    }
}
