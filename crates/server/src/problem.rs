//! Errors as `application/problem+json` (RFC 9457), and back.

use http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use sameworld_core::error::{Details, Place};
use sameworld_core::text::shorten;
use sameworld_core::{Error, ErrorCode};
use serde::{Deserialize, Serialize};

use crate::routes::{Response, response};

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";
const EXCERPT_BYTES: usize = 2000;
const DETAIL_CHARS: usize = 4000;

/// An error, with the status that it is answered with.
pub struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) error: Error,
    /// After a wrong method: the right ones.
    pub(crate) allowed: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
struct Spelled {
    title: String,
    status: u16,
    detail: String,
    code: ErrorCode,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<SpelledPlace>,
}

#[derive(Serialize, Deserialize)]
struct SpelledPlace {
    file: String,
    line: usize,
    column: usize,
    /// The line, unless it is long, and the bytes of it that are meant.
    text: String,
    span: (usize, usize),
}

impl Problem {
    pub(crate) fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error, allowed: None }
    }

    pub(crate) fn overloaded(message: impl Into<String>) -> Self {
        Error::new(ErrorCode::Overloaded, message).hint("nothing was done; try again shortly").into()
    }

    pub(crate) fn to_json(&self) -> String {
        let Details { code, message, hint, place } = self.error.clone().into_details();
        let place = place.map(|place| {
            let Place { file, line, column, line_text, span } = *place;
            let (text, span) =
                if line_text.len() > EXCERPT_BYTES { Default::default() } else { (line_text, span) };
            SpelledPlace { file, line, column, text, span: (span.start, span.end) }
        });
        let title = self.status.canonical_reason().unwrap_or_default().to_owned();
        let detail = shorten(&message, DETAIL_CHARS).into_owned();
        let spelled = Spelled { title, status: self.status.as_u16(), detail, code, hint, place };
        serde_json::to_string(&spelled).unwrap_or_default()
    }

    pub(crate) fn response(&self) -> Response {
        let mut response = response(MEDIA_TYPE, self.to_json());
        *response.status_mut() = self.status;
        let extra = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => self.allowed.map(|methods| (ALLOW, methods)),
        };
        if let Some((name, value)) = extra {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    pub(crate) fn read(text: &str) -> Option<Error> {
        let Spelled { detail, code, hint, place, .. } = serde_json::from_str(text).ok()?;
        let place = place.map(|SpelledPlace { file, line, column, text, span }| {
            Box::new(Place { file, line, column, line_text: text, span: span.0..span.1 })
        });
        Some(Details { code, message: detail, hint, place }.into_error())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.code {
            ErrorCode::BadInput => StatusCode::BAD_REQUEST,
            ErrorCode::BadToken => StatusCode::UNAUTHORIZED,
            ErrorCode::NotPermitted => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::IdReused => StatusCode::CONFLICT,
            ErrorCode::Archived => StatusCode::GONE,
            ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::Overloaded | ErrorCode::StoreFailed | ErrorCode::Unreachable => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            ErrorCode::StoreTooNew | ErrorCode::SystemFailed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}
