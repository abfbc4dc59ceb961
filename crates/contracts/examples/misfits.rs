//! `misfits FOLDER ENDING` lists the files of a healthy project that do not parse, and the uses that lead nowhere or
//! do not fit. Each could become a false refusal.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::process::Command;
use std::rc::Rc;

use sameworld_contracts::implementers;
use sameworld_contracts::users::Site;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::files::Texts;
use sameworld_syntax::resolve::{Miss, Resolver};
use sameworld_syntax::{declared, extract, languages};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, ending] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: misfits FOLDER ENDING".into());
    };
    let listed = String::from_utf8(
        Command::new("git").args(["-C", folder, "ls-tree", "-rz", "--name-only", "HEAD"]).output()?.stdout,
    )?;
    let read = |path: &str| {
        Some((
            path.to_owned(),
            String::from_utf8_lossy(&std::fs::read(format!("{folder}/{path}")).ok()?).into_owned(),
        ))
    };
    let tree = |texts: Texts| Codebase::new(Rc::new(texts), Rc::new(RefCell::new(BTreeMap::new())));
    let (code, empty) = (tree(listed.split('\0').filter_map(read).collect()), tree(Texts::from_iter([])));
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut count = |what| *counts.entry(what).or_default() += 1;
    for path in code.files.paths().filter(|path| path.ends_with(ending.as_str())) {
        let (Some(language), module) = (languages::of(path), code.module_or_empty(path)?) else { continue };
        count("files");
        if let Some(problem) = &module.problem {
            println!("{path}: {problem}");
            count("files unread");
            continue;
        }
        let text = code.text(path)?;
        for [_, again] in declared::repeats(
            language,
            &text,
            &extract::parse(language, &text).map_err(|why| why.to_string())?,
        ) {
            println!("{path}:{}: repeats the {} {}", again.line, again.space, again.name);
            count("repeats");
        }
        for gap in implementers::gaps(&code, path)? {
            println!("{path}:{}: {} for {}: {}", gap.line, gap.type_name, gap.interface_name, gap.fault);
            count("gaps");
        }
        for (used, site) in module.uses.iter().zip(Site::added(&empty, &code, std::slice::from_ref(path))?) {
            let fault = site.fault(&code)?;
            count(match Resolver::new(&code, language).resolve(path, &used.reference) {
                _ if fault.is_some() => "uses unfit",
                Ok(_) => "uses found",
                Err(Miss::Unknown) => "uses unknown",
                Err(_) => "uses outside",
            });
            fault.iter().for_each(|fault| println!("{path}:{}: `{}`: {fault}", site.line(), site.text()));
        }
    }
    println!("{counts:?}");
    Ok(())
}
