//! The page's routes. They are internal: only the page of the same binary may rely on them.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::storage::secrets;
use sameworld_server::{Answer, Request, Response, Route, Routine, json_response, response};
use sameworld_service::operations::history::Log;
use sameworld_service::{Call, Description, Request as _, Session};
use sameworld_verify::evidence;
use serde_json::{Value, json};

use crate::log_index::LogIndex;
use crate::models::{Model, Reader, Surroundings, worlds};
use crate::page::Page;
use crate::{Describe, limits};

pub fn routes(describe: Describe) -> Vec<Route> {
    let indexes = Arc::new(Indexes { describe, followed: Mutex::default() });
    vec![
        // The page holds no data, so it needs no token: it is where a person gives one.
        Route::open("/", page),
        Route::get("/dashboard/worlds", all_worlds),
        Route::get("/dashboard/*", move |request| one_world(Arc::clone(&indexes), request)),
    ]
}

fn page() -> Response {
    static PAGE: LazyLock<Page> = LazyLock::new(|| Page::new(None));
    let mut page = response("text/html; charset=utf-8", PAGE.html.as_str());
    let policy = HeaderValue::try_from(format!("{}; frame-ancestors 'none'", PAGE.policy));
    page.headers_mut()
        .insert(CONTENT_SECURITY_POLICY, policy.unwrap_or(HeaderValue::from_static("default-src 'none'")));
    page.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    page
}

/// The indexes of the worlds that were last looked at, the latest last.
struct Indexes {
    describe: Describe,
    followed: Mutex<Vec<(Name, Arc<Followed>)>>,
}

#[derive(Default)]
struct Followed {
    /// Requests wait here, and not on the hub's few threads.
    turn: tokio::sync::Mutex<()>,
    log_index: Mutex<LogIndex>,
}

impl Indexes {
    fn take(&self, world: &Name) -> Arc<Followed> {
        let mut all = self.followed.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.iter().position(|(name, _)| name == world).map(|place| all.remove(place).1);
        let followed = known.unwrap_or_default();
        if all.len() >= limits::FOLLOWED_WORLDS {
            all.remove(0);
        }
        all.push((world.clone(), Arc::clone(&followed)));
        followed
    }
}

type Work = dyn Fn(&mut Session) -> Result<Value> + Send;

/// Whoever may read a world's log may have it, and the hub sees to that.
struct Look(Box<Work>);

impl Call for Look {
    fn description(&self) -> &'static Description {
        Log::DESCRIPTION
    }

    fn call(&self, session: &mut Session) -> Result<String> {
        self.0(session).map(|model| model.to_string())
    }
}

fn routine(json: String) -> Response {
    let mut response = json_response(json);
    response.extensions_mut().insert(Routine);
    response
}

async fn all_worlds(request: Request) -> Answer {
    let (names, caller) = (request.worlds().await?, &request.identity.caller);
    let you =
        json!({"name": caller.agent(), "may_decide": caller.may_record() && caller.agent().is_person()});
    let Some(first) = names.first().cloned() else {
        let none = json!({"total": 0, "items": []});
        return Ok(routine(json!({"you": you, "worlds": none, "needs": none}).to_string()));
    };
    let look = Look(Box::new(move |session| {
        let mut model = worlds(session.world, names.clone(), Some(session.site))?;
        model["you"] = you.clone();
        Ok(model)
    }));
    Ok(routine(request.ask(first, Box::new(look)).await?.json))
}

async fn one_world(indexes: Arc<Indexes>, request: Request) -> Answer {
    let word = request.head.uri.path().rsplit('/').next();
    let model = Model::ALL.iter().copied().find(|model| Some(model.as_str()) == word);
    let model = model
        .ok_or_else(|| Error::not_found("the dashboard has no such view").hint("load the page again"))?;
    let query = request.query()?;
    let member = |name: &str| query.iter().find(|(own, _)| own == name).map(|(_, value)| value);
    let world: Name = member("world").map_or(World::DEFAULT, String::as_str).parse()?;
    let at =
        member("at").map(|at| at.parse().map_err(|_| Error::input("`at` is a whole number"))).transpose()?;
    request.identity.caller.admit(&world, Log::DESCRIPTION)?;

    let (followed, describe) = (indexes.take(&world), indexes.describe);
    let own = Arc::clone(&followed);
    let look = Look(Box::new(move |session| {
        let mut log_index = own.log_index.lock().unwrap_or_else(|poisoned| {
            own.log_index.clear_poison();
            let mut log_index = poisoned.into_inner();
            *log_index = LogIndex::default();
            log_index
        });
        let world_summary = log_index.catch_up(session.world, describe)?;
        if world_summary.head.seq == 0 {
            return Err(Error::not_found(format!("the world {} has no events", session.world.name())));
        }
        let (site, folder) = (session.site, session.folder());
        let surroundings = Some(Surroundings {
            site,
            checked_source: &|world| evidence::checked_source_if(world, folder.clone(), site),
        });
        Reader { world: session.world, log_index: &mut log_index, world_summary, surroundings }
            .model(model, at)
    }));
    let _turn = followed.turn.lock().await;
    // It shows files from git, and events of processes that did not know these secrets.
    Ok(routine(secrets().mask(&request.ask(world, Box::new(look)).await?.json)))
}
