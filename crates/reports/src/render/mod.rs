//! An arbitration or a receipt, in the formats that other programs read.

mod markdown;
mod sarif;
mod statement;

use sameworld_core::{Error, Result, spelled_enum};

pub use sarif::uri;
pub use statement::statement;

use crate::arbitration::Arbitration;

spelled_enum! {
    pub enum Output {
        Markdown = "markdown",
        Json = "json",
        Sarif = "sarif",
    }
}

impl Output {
    pub const ENDINGS: &str = ".md, .json or .sarif";

    pub fn of_path(path: &str) -> Option<Self> {
        let path = path.to_lowercase();
        match path.rsplit_once('.')? {
            (_, "md") => Some(Self::Markdown),
            (_, "sarif") => Some(Self::Sarif),
            (stem, "json") => Some(if stem.ends_with(".sarif") { Self::Sarif } else { Self::Json }),
            _ => None,
        }
    }
}

pub fn render(arbitration: &Arbitration, output: Output) -> Result<String> {
    let failed = |cause: &dyn std::error::Error| Error::system("write the report", cause);
    let json = match output {
        Output::Markdown => return markdown::markdown(arbitration).map_err(|cause| failed(&cause)),
        Output::Json => serde_json::to_string(arbitration),
        Output::Sarif => serde_json::to_string(&sarif::sarif(arbitration)),
    };
    json.map(|text| text + "\n").map_err(|cause| failed(&cause))
}

/// How much of a file [`is_arbitration`] needs.
pub const RECOGNISED_BYTES: u64 = 200;

/// Whether a file starts like one of these outputs, or is as empty as a shell's `>` first makes it.
pub fn is_arbitration(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.is_empty()
        || start.starts_with("# Arbitrated report: ")
        || start.starts_with(r#"{"format":"arbitration","#)
        || start.contains(r#""runs":[{"tool":{"driver":{"name":"sameworld","#)
}
