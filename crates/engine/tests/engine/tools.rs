use sameworld_core::limits::VALUE_BYTES;
use sameworld_core::value::Value;
use sameworld_engine::tools::Call;

use crate::{Bench, agent};

#[test]
fn a_read_is_found_again_from_its_key_unless_it_is_too_large_for_a_value() {
    let (mut bench, owner, server) = (Bench::new(""), agent("owner").agent, "kv".parse().unwrap());
    let spelled = 384 - r#"outside:mcp:kv/get{"key":""}"#.len();
    let stored = VALUE_BYTES - r#"["get",{"key":""}]"#.len();
    for (bytes, is_in_key, is_stored) in
        [(spelled, true, true), (spelled + 1, false, true), (stored, false, true), (stored + 1, false, false)]
    {
        let arguments = [("key".to_owned(), Value::String("k".repeat(bytes)))].into();
        let read = Call { tool: "get".to_owned(), arguments };
        let key = read.key(&server).unwrap();
        bench.world.store_tool_call(&owner, &key, &read).unwrap();
        let is_it = |found: Option<Call>| found.is_some_and(|found| found == read);
        assert_eq!(is_it(Call::from_key(&server, &key)), is_in_key, "{bytes}");
        assert_eq!(is_it(bench.world.stored_tool_call(&server, &key).unwrap()), is_stored, "{bytes}");
    }
    assert!(bench.world.verify().unwrap().ok);
}
