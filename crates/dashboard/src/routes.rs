//! The page's routes. They are internal: only the page of the same binary may rely on them.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use axum::body::Bytes;
use axum::http::Uri;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::storage::secrets;
use sameworld_server::{Problem, Routine, ask, query};
use sameworld_service::operations::history::Log;
use sameworld_service::{Call, Caller, Description, Hub, Request, Session};
use sameworld_verify::evidence;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::log_index::LogIndex;
use crate::models::{Model, Reader, Surroundings, worlds};
use crate::page::Page;
use crate::{Describe, limits};

type Answer = std::result::Result<Response, Problem>;

/// The page holds no data, so it needs no token: it is where a person gives one.
pub fn page_route() -> Router {
    static PAGE: LazyLock<Page> = LazyLock::new(|| Page::new(None));
    let page = async || {
        let headers = [
            (CONTENT_TYPE, "text/html; charset=utf-8".to_owned()),
            (CONTENT_SECURITY_POLICY, format!("{}; frame-ancestors 'none'", PAGE.policy)),
            (REFERRER_POLICY, "same-origin".to_owned()),
        ];
        (headers, Bytes::from_static(PAGE.html.as_bytes())).into_response()
    };
    Router::new().route("/", get(page))
}

/// They belong behind the server's check of tokens.
pub fn data_routes(describe: Describe) -> Router {
    let shelf = Arc::new(Shelf { describe, followed: Mutex::default() });
    let one = move |Extension(hub), Extension(caller), uri| one_world(Arc::clone(&shelf), hub, caller, uri);
    Router::new().route("/dashboard/worlds", get(all_worlds)).route("/dashboard/{model}", get(one))
}

/// The chronicles of the worlds that were last looked at, the latest last.
struct Shelf {
    describe: Describe,
    followed: Mutex<Vec<(Name, Arc<Followed>)>>,
}

#[derive(Default)]
struct Followed {
    /// Requests wait here, and not on the hub's few threads.
    turn: tokio::sync::Mutex<()>,
    log_index: Mutex<LogIndex>,
}

impl Shelf {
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

fn json_response(json: String) -> Response {
    ([(CONTENT_TYPE, "application/json")], Extension(Routine), json).into_response()
}

async fn all_worlds(Extension(hub): Extension<Arc<Hub>>, Extension(caller): Extension<Caller>) -> Answer {
    let (sender, receiver) = oneshot::channel();
    hub.look(World::worlds, move |names| drop(sender.send(names)));
    let mut names = receiver.await.map_err(|_| Hub::lost())??;
    names.retain(|name| caller.may_see(name));
    let you =
        json!({"name": caller.agent(), "may_decide": caller.may_record() && caller.agent().is_person()});
    let Some(first) = names.first().cloned() else {
        let none = json!({"total": 0, "items": []});
        return Ok(json_response(json!({"you": you, "worlds": none, "needs": none}).to_string()));
    };
    let look = Look(Box::new(move |session| {
        let mut model = worlds(session.world, names.clone(), Some(session.site))?;
        model["you"] = you.clone();
        Ok(model)
    }));
    Ok(json_response(ask(&hub, first, caller, Box::new(look)).await?.json))
}

async fn one_world(shelf: Arc<Shelf>, hub: Arc<Hub>, caller: Caller, uri: Uri) -> Answer {
    let word = uri.path().rsplit('/').next();
    let model = Model::ALL.iter().copied().find(|model| Some(model.as_str()) == word);
    let model = model
        .ok_or_else(|| Error::not_found("the dashboard has no such view").hint("load the page again"))?;
    let query = query(&uri)?;
    let member = |name: &str| query.iter().find(|(own, _)| own == name).map(|(_, value)| value);
    let world: Name = member("world").map_or(World::DEFAULT, String::as_str).parse()?;
    let at =
        member("at").map(|at| at.parse().map_err(|_| Error::input("`at` is a whole number"))).transpose()?;
    caller.admit(&world, Log::DESCRIPTION)?;

    let (followed, describe) = (shelf.take(&world), shelf.describe);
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
    Ok(json_response(secrets().mask(&ask(&hub, world, caller, Box::new(look)).await?.json)))
}
