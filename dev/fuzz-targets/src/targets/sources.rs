//! What is taken from syntax trees, from type annotations and from packages' manifests.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use sameworld_contracts::diff::{Difference, Reach, compare_file, signatures};
use sameworld_contracts::users::Site;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::files::Texts;
use sameworld_syntax::model::Module;

use crate::check::trees;

const NO_IO: &str = "only reading a file can fail";

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let [old, new] = trees(text);
    let paths = Vec::from_iter(old.keys().cloned());
    let cache = Rc::new(RefCell::new(BTreeMap::<String, Rc<Module>>::new()));
    let [none, old, new] = [BTreeMap::new(), old, new]
        .map(|files| Codebase::new(Rc::new(Texts::from_iter(files)), cache.clone()));
    let mut has_contracts = false;
    for path in &paths {
        has_contracts |= signatures(&old, path).expect(NO_IO).is_ok_and(|all| !all.is_empty());
        for reach in [Reach::Public, Reach::All] {
            let mut difference = Difference::default();
            compare_file(&old, &old, path, reach, &mut difference).expect(NO_IO);
            assert!(difference.changes.is_empty(), "it differs from itself: {:?}", difference.changes);
            compare_file(&old, &new, path, reach, &mut difference).expect(NO_IO);
        }
    }
    for site in Site::added(&none, &old, &paths).expect(NO_IO) {
        site.judge(&old, &new, &paths).expect(NO_IO);
    }
    has_contracts
}
