use sameworld_schemas::Format::Protobuf;

use crate::Verdict::{Breaking, Unchanged};
use crate::{expect, expect_twins, try_read};

fn proto3(body: &str) -> String {
    format!("syntax = \"proto3\"; package shop.v1; message Other {{}} {body}")
}

#[test]
fn fields() {
    let old = "int32 a = 1;";
    for breaking in [
        "",
        "reserved 1;",
        "int32 a = 2;",
        "int32 b = 1;",
        "int64 a = 1;",
        "repeated int32 a = 1;",
        "optional int32 a = 1;",
        "oneof one { int32 a = 1; }",
        "int32 a = 1 [json_name = \"b\"];",
    ] {
        let wrap = |fields: &str| proto3(&format!("message M {{ {fields} }}"));
        expect_twins(Protobuf, wrap, &[[old, breaking, "int32 a = 1; oneof one { Other b = 2; }"]]);
    }
    expect_twins(
        Protobuf,
        |fields| format!("message M {{ {fields} }}"),
        &[
            ["", "required int32 a = 1;", "optional int32 a = 1;"],
            ["reserved 1;", "optional int32 a = 1;", "optional int32 a = 2;"],
            ["map<string, int32> a = 1;", "map<string, M> a = 1;", "map<string, int32> a = 1; message N {}"],
        ],
    );
}

#[test]
fn enums_and_services() {
    let values = "A = 0; B = 1;";
    expect_twins(
        Protobuf,
        |values| proto3(&format!("enum E {{ {values} }}")),
        &[[values, "A = 0;", "A = 0; B = 1; C = 2;"], [values, "A = 0; B = 2;", "A = 0; C = 2; B = 1;"]],
    );
    let rpc = "rpc Get(Other) returns (Other);";
    let more = "rpc Get(Other) returns (Other); rpc Put(Other) returns (Other);";
    expect_twins(
        Protobuf,
        |rpcs| proto3(&format!("message M {{}} service S {{ {rpcs} }}")),
        &[
            [rpc, "", more],
            [rpc, "rpc Get(M) returns (Other);", more],
            [rpc, "rpc Get(Other) returns (stream Other);", more],
        ],
    );
    expect(Protobuf, &proto3(""), &proto3("").replace("v1", "v2"), Breaking);
    expect(Protobuf, &proto3("option go_package = \"a\";"), &proto3("option go_package = \"b\";"), Breaking);
}

#[test]
fn spelling_is_no_change() {
    let old = proto3("import \"x.proto\"; message M { Other a = 1; repeated Far b = 2; }");
    let new = proto3(
        "import \"x.proto\"; message M { /* why */ repeated v1.Far b = 2;\r\n .shop.v1.Other a = 1; }",
    );
    expect(Protobuf, &old, &format!("\u{feff}{new}"), Unchanged);
    let schema = try_read(Protobuf, &old).unwrap();
    assert_eq!(
        schema.signatures()["shop.v1.M"],
        "message { shop.v1.Other a = 1; repeated shop.v1.Far b = 2 }"
    );
    assert_eq!(
        schema.not_established(),
        ["api.proto: the imported type `shop.v1.Far` is compared by name only"]
    );
}
