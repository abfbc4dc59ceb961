//! Tokens: who may call a server, as whom, and in which worlds. They are rows of the store, outside any world.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::ledger::Batch;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::state::{Rows, end_of};
use sameworld_core::text::digest;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result, spelled_enum};
use sameworld_store::Durability;
use serde::{Deserialize, Serialize};

use crate::{World, require_person};

const PREFIX: &str = "sw_";
const ID_DIGITS: usize = 12;
pub const MOST_TOKENS: usize = 10_000;

spelled_enum! {
    pub enum Role {
        /// Acts as the one agent that the token names.
        Agent = "agent",
        /// Makes a person's decisions, and may act as any agent.
        Person = "person",
        /// Looks, and records nothing.
        Viewer = "viewer",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    pub name: AgentId,
    pub role: Role,
    pub worlds: Vec<Pattern>,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    pub revoked: Option<Timestamp>,
}

impl Token {
    pub fn is_live(&self) -> bool {
        self.revoked.is_none() && self.expires.is_none_or(|end| now() < end)
    }
}

/// Every token of a store, also the revoked ones, by the hash of its secret.
#[derive(Debug, Default)]
pub struct Tokens(BTreeMap<String, Token>);

impl Tokens {
    fn read(rows: &dyn Rows) -> Result<Self> {
        let decode = |(hash, text): (String, String)| match serde_json::from_str(&text) {
            Ok(token) => Ok((hash, token)),
            Err(cause) => Err(Error::store(format!("a stored token is damaged: {cause}"))),
        };
        rows.rows(""..&end_of(""))?.into_iter().map(decode).try_gather().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A secret has 256 random bits, so a fast hash is enough and the time of a look-up tells nothing.
    pub fn find(&self, secret: &str) -> Option<&Token> {
        self.0.get(&digest(&[secret]))
    }

    /// Oldest first.
    pub fn into_list(self) -> Vec<Token> {
        let mut all: Vec<Token> = self.0.into_values().collect();
        all.sort_on(|token| token.created);
        all
    }
}

pub fn new_secret() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|cause| Error::system("get random bytes", cause))?;
    Ok(format!("{PREFIX}{}", faster_hex::hex_string(&random)))
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

impl World {
    pub fn tokens(&mut self) -> Result<Tokens> {
        Tokens::read(&*self.store().read(&Name::of_tokens())?)
    }

    /// Returns the token and its secret, which is not kept.
    pub fn create_token(
        &mut self,
        by: &AgentId,
        name: AgentId,
        role: Role,
        worlds: Vec<Pattern>,
        lifetime: Option<Duration>,
    ) -> Result<(Token, String)> {
        require_person(by, "token create")?;
        let secret = new_secret()?;
        let (hash, created) = (digest(&[&secret]), now());
        let (id, expires) =
            (hash.chars().take(ID_DIGITS).collect(), lifetime.map(|time| created.after(time)));
        let token = Token { id, name, role, worlds, created, expires, revoked: None };
        let stored = self.put_token(|tokens, batch| {
            if tokens.0.len() >= MOST_TOKENS {
                let dead = tokens.0.into_iter().filter(|(_, token)| !token.is_live());
                batch.changes.extend(dead.map(|(hash, _)| (hash, None)));
                if batch.changes.is_empty() {
                    let error = Error::input(format!("a store has at most {MOST_TOKENS} live tokens"));
                    return Err(error.hint("`sameworld token revoke` some"));
                }
            }
            Ok((hash, token))
        });
        Ok((stored?, secret))
    }

    pub fn revoke_token(&mut self, by: &AgentId, id: &str) -> Result<Token> {
        require_person(by, "token revoke")?;
        self.put_token(|tokens, _| {
            let (hash, token) = tokens.0.into_iter().find(|(_, token)| token.id == id).ok_or_else(|| {
                Error::not_found("no token has this id").hint("`sameworld token list` shows the ids")
            })?;
            Ok((hash, Token { revoked: token.revoked.or(Some(now())), ..token }))
        })
    }

    fn put_token(
        &mut self,
        choose: impl FnOnce(Tokens, &mut Batch) -> Result<(String, Token)>,
    ) -> Result<Token> {
        let transaction = self.store().write(&Name::of_tokens(), Durability::Synced)?;
        let mut batch = Batch::default();
        let (hash, token) = choose(Tokens::read(&*transaction)?, &mut batch)?;
        let row = serde_json::to_string(&token).map_err(|cause| Error::system("encode a token", cause))?;
        batch.changes.insert(hash, Some(row));
        transaction.commit(&batch).map(|()| token)
    }
}
