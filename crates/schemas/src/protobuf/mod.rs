//! Protobuf, judged by what goes over the wire and by the code that is generated from it.

mod compare;
mod read;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use compare::compare;
pub use read::read;
use sameworld_base::collections::{Gather, Sort};
use sameworld_base::text::join;

use crate::change::signature;

/// By full name, such as `shop.v1.Order` or `shop.v1.Orders.Get`.
#[derive(Debug, Default)]
pub struct Declarations(BTreeMap<String, Declaration>);

#[derive(Debug, Default)]
struct Declaration {
    /// `message`, `enum`, or all there is to say of an rpc or an option. Any change to it breaks.
    head: String,
    /// Fields or enum values, by name.
    members: BTreeMap<String, Member>,
    reserved_numbers: Vec<RangeInclusive<i32>>,
    reserved_names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Member {
    number: i32,
    /// Such as the type and the cardinality. Any change to one breaks.
    traits: BTreeMap<&'static str, String>,
}

impl Member {
    fn describe(&self, name: &str) -> String {
        let word = |key| self.traits.get(key).map(|word| format!("{word} ")).unwrap_or_default();
        let others = self.traits.iter().filter(|(key, _)| !matches!(**key, "cardinality" | "type"));
        let others: String = others.map(|(key, value)| format!(" [{key} {value}]")).collect();
        format!("{}{}{name} = {}{others}", word("cardinality"), word("type"), self.number)
    }
}

impl Declaration {
    fn describe(&self) -> String {
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_on(|(_, member)| member.number);
        let members = join(members.iter().map(|(name, member)| member.describe(name)), "; ");
        if members.is_empty() { self.head.clone() } else { format!("{} {{ {members} }}", self.head) }
    }
}

impl Declarations {
    pub fn signatures(&self) -> BTreeMap<String, String> {
        self.0.iter().map(|(name, declaration)| (name.clone(), signature(&declaration.describe()))).gather()
    }
}
