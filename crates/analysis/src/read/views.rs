//! The file of `analyze glue`: variables, and each view's constraints.

use sameworld_core::document::{Document, Item};
use sameworld_core::domain::{Variables, read_variables};
use sameworld_core::{Error, Result};

use crate::glue::{Constraint, View};

pub fn views(file: &str, text: &str) -> Result<(Variables, Vec<View>)> {
    let document = Document::parse(file, text)?;
    let root = document.root().fields(&["variables", "views"])?;
    let table = |name: &str, example: &str| {
        root.get(name).ok_or_else(|| {
            Error::input(format!("{file} has no [{name}]"))
                .hint(format!("add it, with lines like `{example}`"))
        })
    };
    let variables = read_variables(table("variables", "x = { min = 0, max = 100 }")?)?;
    let constraint = |item: &Item| {
        Constraint::new(item.text()?, &variables)
            .map_err(|fault| item.blame_within(fault.span.clone(), fault.into()))
    };
    let view = |entry: &Item| {
        let constraints = entry.items().iter().map(constraint).collect::<Result<_>>()?;
        Ok(View { name: entry.key().to_owned(), constraints })
    };
    let listed = table("views", r#"design = ["x < y"]"#)?;
    let views: Vec<View> = listed.entries()?.iter().map(view).collect::<Result<_>>()?;
    if views.iter().all(|view| view.constraints.is_empty()) {
        let error = Error::input("no view has a constraint").hint(r#"add a line like `design = ["x < y"]`"#);
        return Err(listed.blame_key(error));
    }
    Ok((variables, views))
}
