//! Who may call: the Host and Origin checks, the owner, and tokens.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode;
use sameworld_core::names::AgentId;
use sameworld_core::pattern::is_slip_of_setting;
use sameworld_core::text::{digest, shorten};
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::World;
use sameworld_engine::tokens::{Tokens, new_secret};
use sameworld_service::{Caller, Hub};

use crate::peer::Peer;
use crate::{AGENT_HEADER, Problem, limits, look};

/// How many each token has open, of requests and again of streams.
type Open = Arc<Mutex<HashMap<(String, &'static str), usize>>>;

pub struct Access {
    is_loopback: bool,
    hosts: Vec<String>,
    /// The store's tokens, and when they were asked for.
    known: Mutex<(Instant, Arc<Tokens>)>,
    /// So that any number of requests ask the store once.
    asking: tokio::sync::Mutex<()>,
    open: Open,
    /// Its bearer counts as the owner, for as long as the store has no tokens.
    own_token: Option<String>,
}

/// Who a request comes from.
pub struct Identity {
    pub caller: Caller,
    /// The id of its token.
    pub token: Option<String>,
}

/// One of a token's open requests.
pub struct Slot(Open, (String, &'static str));

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.get_mut(&self.1).into_iter().for_each(|count| *count -= 1);
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Access {
    pub fn new(is_loopback: bool, hosts: Vec<String>, tokens: Tokens) -> Self {
        let known = Mutex::new((Instant::now(), Arc::new(tokens)));
        Self {
            is_loopback,
            hosts,
            known,
            asking: Default::default(),
            open: Default::default(),
            own_token: None,
        }
    }

    /// For a system that cannot tell who calls.
    pub fn make_own_token(&mut self) -> Result<()> {
        new_secret().map(|secret| self.own_token = Some(secret))
    }

    pub fn own_token(&self) -> Option<&str> {
        self.own_token.as_deref()
    }

    /// The page and the API's description hold no data, and are open wherever a stranger could have a token.
    pub async fn check_peer(&self, hub: &Hub, peer: Peer, headers: &HeaderMap) -> Result<()> {
        let had_tokens = || !self.known.lock().unwrap_or_else(PoisonError::into_inner).1.is_empty();
        if peer == Peer::Owner || self.own_token.is_some() || had_tokens() {
            return Ok(());
        }
        // Its token may be the store's first, and new.
        let tokens = match headers.contains_key(AUTHORIZATION) {
            true => self.tokens(hub, Instant::now()).await?,
            false => self.recent_tokens(hub, Instant::now()).await?,
        };
        if tokens.is_empty() { Err(not_the_owner()) } else { Ok(()) }
    }

    /// Whether only this machine can call.
    pub fn is_private(&self) -> bool {
        self.is_loopback && self.hosts.is_empty()
    }

    /// Keeps a web page from using a browser's access to this server, directly or by rebinding its own name.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<()> {
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let is_allowed =
            |site: &Authority| self.hosts.iter().any(|host| host.eq_ignore_ascii_case(site.host()));
        let host = text(HOST).unwrap_or_default();
        let is_own = |site: Authority| is_loopback(site.host()) || is_allowed(&site);
        // Off loopback, every call needs a token, which a rebound name does not bring.
        if (self.is_loopback || !self.hosts.is_empty()) && !host.parse().is_ok_and(is_own) {
            let error =
                Error::not_permitted(format!("this server does not answer for `{}`", shorten(&host, 80)));
            return Err(error.hint("behind a reverse proxy, start it with --allow-host NAME"));
        }
        let is_same = |origin: &str| match origin.split_once("://") {
            Some(("http" | "https", site)) => {
                site.eq_ignore_ascii_case(&host) || site.parse().is_ok_and(|site| is_allowed(&site))
            }
            _ => false,
        };
        match text(ORIGIN).filter(|origin| !is_same(origin)) {
            Some(origin) => Err(Error::not_permitted(format!(
                "pages of {} may not call this server",
                shorten(&origin, 80)
            ))),
            None => Ok(()),
        }
    }

    pub async fn identify(&self, hub: &Hub, peer: Peer, headers: &HeaderMap) -> Result<Identity> {
        let arrival = Instant::now();
        let mut tokens = self.recent_tokens(hub, arrival).await?;
        let is_for_owner = self.is_private() && tokens.is_empty();
        let owner = || Ok(Identity { caller: Caller::trusted(asked_agent(headers)?), token: None });
        let Some(credentials) = headers.get(AUTHORIZATION) else {
            return match is_for_owner {
                true if peer == Peer::Owner => owner(),
                true if self.own_token.is_none() => Err(not_the_owner()),
                true => Err(bad_token("this server needs the token that it printed when it started")
                    .hint("set SAMEWORLD_TOKEN to that, or send `Authorization: Bearer TOKEN`")),
                false => Err(bad_token("this server needs a token")
                    .hint("set SAMEWORLD_TOKEN, or send `Authorization: Bearer TOKEN`; `sameworld token create` makes one")),
            };
        };
        let words = credentials.to_str().ok().and_then(|text| text.split_once(' '));
        let secret = words
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, rest)| rest.trim());
        // By their hashes, so that the time taken tells nothing.
        if is_for_owner && self.own_token().is_some_and(|own| digest(&[own]) == digest(&[secret])) {
            return owner();
        }
        if tokens.find(secret).is_none() {
            tokens = self.tokens(hub, arrival).await?;
        }
        let token = tokens.find(secret).filter(|token| token.is_live()).ok_or_else(|| {
            bad_token("the token is unknown, expired or revoked")
                .hint("ask a person to run `sameworld token create`")
        })?;
        Ok(Identity {
            caller: Caller::with_token(token, asked_agent(headers)?)?,
            token: Some(token.id.clone()),
        })
    }

    pub async fn recent_tokens(&self, hub: &Hub, now: Instant) -> Result<Arc<Tokens>> {
        self.tokens(hub, now.checked_sub(limits::TOKENS_AGE).unwrap_or(now)).await
    }

    /// The tokens as they were at `since`, or later.
    async fn tokens(&self, hub: &Hub, since: Instant) -> Result<Arc<Tokens>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let recent = || Some(known().clone()).filter(|(time, _)| *time >= since).map(|(_, tokens)| tokens);
        if let Some(tokens) = recent() {
            return Ok(tokens);
        }
        let ask = async {
            let _turn = self.asking.lock().await;
            if let Some(tokens) = recent() {
                return Ok(tokens);
            }
            let time = Instant::now();
            let tokens = Arc::new(look(hub, World::tokens).await?);
            *known() = (time, Arc::clone(&tokens));
            Ok(tokens)
        };
        let outcome = tokio::time::timeout(limits::ARRIVAL, ask)
            .await
            .unwrap_or_else(|_| Err(Error::store("no answer")));
        // The caller is not known yet, so the store's place and failure are not for it.
        outcome.map_err(|_| {
            Error::store("the server cannot read its store").hint("nothing was done; try again shortly")
        })
    }

    /// No token may take more than `most` places, so that one runaway agent leaves room for the others.
    pub fn take_slot(
        &self,
        identity: &Identity,
        of: &'static str,
        most: usize,
    ) -> std::result::Result<Option<Slot>, Problem> {
        let Some(token) = &identity.token else { return Ok(None) };
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let count = open.entry((token.clone(), of)).or_default();
        if *count >= most {
            let problem = Problem::overloaded(format!("this token has {most} {of} open already"));
            return Err(Problem { status: StatusCode::TOO_MANY_REQUESTS, ..problem });
        }
        *count += 1;
        Ok(Some(Slot(Arc::clone(&self.open), (token.clone(), of))))
    }
}

fn bad_token(message: &str) -> Error {
    Error::new(ErrorCode::BadToken, message)
}

fn not_the_owner() -> Error {
    bad_token("with no token, this server answers only the user who started it")
        .hint("that user can run `sameworld token create NAME`; from then on, every caller needs a token")
}

fn asked_agent(headers: &HeaderMap) -> Result<Option<AgentId>> {
    // A slip in the name would make an agent a person.
    let is_slip = |name: &str| {
        name.replace(['-', '_'], "").contains("sameworld") || is_slip_of_setting(name, "sameworld-agent")
    };
    if !headers.contains_key(AGENT_HEADER)
        && let Some(name) = headers.keys().find(|name| is_slip(name.as_str()))
    {
        return Err(Error::input(format!("unknown header {name}")).hint("did you mean `Sameworld-Agent`?"));
    }
    let parse =
        |bytes| percent_decode(bytes).decode_utf8().map_err(|_| Error::input("it is not UTF-8"))?.parse();
    let agent = headers.get(AGENT_HEADER).map(|value| parse(value.as_bytes()));
    agent.transpose().map_err(|error: Error| error.about("the header Sameworld-Agent"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(access: &Access, host: &str, origin: Option<&str>) -> bool {
        let headers = [Some((HOST, host)), origin.map(|origin| (ORIGIN, origin))].into_iter().flatten();
        access.check_site(&headers.map(|(name, value)| (name, value.parse().unwrap())).collect()).is_ok()
    }

    #[test]
    fn a_misspelt_header_does_not_make_an_agent_a_person() {
        let asked = |name: &str| {
            asked_agent(&HeaderMap::from_iter([(name.parse().unwrap(), "ada".parse().unwrap())]))
        };
        for name in
            ["Sameworld-Agnet", "X-Sameworld-Agent", "Sameworld_Agent", "Same-World-Agent", "Samewrold-Agent"]
        {
            assert!(asked(name).unwrap_err().message.starts_with("unknown header"), "{name}");
        }
        assert!(asked("Sameworld-Agent").unwrap().is_some() && asked("User-Agent").unwrap().is_none());
    }

    #[test]
    fn only_the_servers_own_names_and_pages_pass() {
        let local = Access::new(true, Vec::new(), Tokens::default());
        for host in ["127.0.0.1:7", "LOCALHOST:7", "[::1]:7", "localhost"] {
            assert!(
                passes(&local, host, None) && passes(&local, host, Some(&format!("http://{host}"))),
                "{host}"
            );
        }
        for host in ["", "site.test", "localhost.site.test", "127.0.0.1.site.test:7"] {
            assert!(!passes(&local, host, None), "{host}");
        }
        for origin in ["null", "http://site.test", "http://localhost:8", "file://localhost:7"] {
            assert!(!passes(&local, "localhost:7", Some(origin)), "{origin}");
        }
        let proxied = Access::new(true, vec!["gate.test".into()], Tokens::default());
        assert!(
            passes(&proxied, "gate.test", None) && passes(&proxied, "127.0.0.1:7", Some("https://gate.test"))
        );
        assert!(!passes(&proxied, "site.test", None) && !proxied.is_private());
        let public = Access::new(false, Vec::new(), Tokens::default());
        assert!(
            passes(&public, "gate.test", None) && !passes(&public, "gate.test", Some("https://site.test"))
        );
    }
}
