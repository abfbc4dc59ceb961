use sameworld_schemas::Format::OpenApi;
use sameworld_schemas::read;

use crate::Verdict::{Breaking, Compatible, Unchanged};
use crate::json_schema::NARROW_AND_WIDE;
use crate::{changes, expect, expect_twins, judge, try_read};

const SCHEMES: &str = "{key: {type: apiKey, in: header, name: K}, same: {type: apiKey, in: header, name: k}, auth: {type: oauth2}}";

fn api(operation: &str) -> String {
    format!(
        "openapi: 3.1.0\npaths: {{/pets: {{post: {{{operation}}}}}}}\ncomponents: {{securitySchemes: {SCHEMES}}}"
    )
}

fn webhook(operation: &str) -> String {
    format!("openapi: 3.1.0\nwebhooks: {{born: {{post: {{{operation}}}}}}}")
}

fn callback(operation: &str) -> String {
    api(&format!("callbacks: {{done: {{'{{$url}}': {{post: {{{operation}}}}}}}}}"))
}

fn request(schema: &str) -> String {
    format!("requestBody: {{content: {{application/json: {{schema: {schema}}}}}}}")
}

fn response(schema: &str) -> String {
    format!("responses: {{200: {{content: {{application/json: {{schema: {schema}}}}}}}}}")
}

#[test]
fn requests_and_responses_vary_in_opposite_directions() {
    type Wrap = fn(&str) -> String;
    let places: [(Wrap, Wrap, bool); 6] = [
        (api, request, true),
        (api, response, false),
        (webhook, request, false),
        (webhook, response, true),
        (callback, request, false),
        (callback, response, true),
    ];
    for (document, message, may_widen) in places {
        for row in NARROW_AND_WIDE {
            let [narrow, wide] = row.map(|schema| document(&message(schema)));
            expect(OpenApi, &narrow, &wide, if may_widen { Compatible } else { Breaking });
            expect(OpenApi, &wide, &narrow, if may_widen { Breaking } else { Compatible });
        }
    }
}

#[test]
fn parts_of_an_operation() {
    expect_twins(
        OpenApi,
        api,
        &[
            ["", "parameters: [{name: a, in: query, required: true}]", "parameters: [{name: a, in: query}]"],
            [
                "parameters: [{name: a, in: query}]",
                "",
                "parameters: [{name: a, in: query, allowEmptyValue: true}]",
            ],
            [
                "parameters: [{name: a, in: query, required: true}]",
                "parameters: [{name: a, in: query, required: true, explode: false}]",
                "parameters: [{name: a, in: query, style: form, explode: true}]",
            ],
            ["", "requestBody: {required: true}", "requestBody: {}"],
            [
                "requestBody: {content: {a/b: {}}}",
                "requestBody: {content: {a/c: {}}}",
                "requestBody: {content: {a/b: {}, a/c: {}}}",
            ],
            [
                "responses: {200: {}, 404: {}}",
                "responses: {201: {}, 404: {}}",
                "responses: {200: {}, 500: {}}",
            ],
            [
                "responses: {200: {headers: {A: {}}}}",
                "responses: {200: {}}",
                "responses: {200: {headers: {a: {}, b: {}}}}",
            ],
            [
                "operationId: a",
                "security: [{key: []}]",
                "operationId: b, deprecated: true, security: [{key: []}, {}]",
            ],
            ["security: [{auth: [a]}]", "security: [{auth: [a, b]}]", "security: [{auth: []}]"],
            [
                "security: [{key: []}]",
                "security: [{key: [], auth: []}]",
                "security: [{same: []}, {auth: []}]",
            ],
        ],
    );
}

#[test]
fn properties_depend_on_direction() {
    expect_twins(
        OpenApi,
        |schema| api(&request(schema)),
        &[[
            "{properties: {a: {}}}",
            "{properties: {a: {readOnly: true}}}",
            "{properties: {b: {readOnly: true}}, required: [b]}",
        ]],
    );
    expect_twins(
        OpenApi,
        |schema| api(&response(schema)),
        &[[
            "{properties: {a: {}, b: {}}, required: [a]}",
            "{properties: {b: {}}}",
            "{properties: {a: {}}, required: [a]}",
        ]],
    );
}

#[test]
fn names_that_never_travel_may_change() {
    let version = |variable: &str, schema: &str, component: &str| {
        let parameter = format!("{{name: {variable}, in: path, required: true}}");
        let item = format!("{{parameters: [{parameter}], get: {{{}}}}}", response(schema));
        format!(
            "openapi: 3.0.3\npaths: {{'/pets/{{{variable}}}': {item}}}\ncomponents: {{schemas: {{{component}: {{type: string}}}}}}"
        )
    };
    let old = version("id", "{$ref: '#/components/schemas/A'}", "A");
    expect(OpenApi, &old, &version("id", "{$ref: '#/components/schemas/B'}", "B"), Unchanged);
    expect(OpenApi, &old, &version("id", "{type: string}", "B"), Unchanged);
    expect(OpenApi, &old, &version("pet", "{type: string}", "B"), Compatible);
    expect(OpenApi, &old, &old.replace("/pets/", "/cats/"), Breaking);
    expect(
        OpenApi,
        &old,
        &format!("\u{feff}{}", old.replace('\n', "\r\n").replace("200", "'200'")),
        Unchanged,
    );
    assert_eq!(
        try_read(OpenApi, &old).unwrap().signatures()["GET /pets/{id}"],
        "(path parameter 1: any; response 200; response 200 application/json: string)"
    );
    assert_eq!(
        changes(OpenApi, &old, &version("id", "{type: integer}", "A"))[0].message,
        "GET /pets/{id}: response 200 application/json: the type changed from string to integer"
    );
}

#[test]
fn references_lead_into_other_files() {
    let version = |name: &'static str| {
        let load = |path: &str| match path {
            "models/pet.yaml" => {
                Some("Pet: {properties: {name: {$ref: './name.json'}, mate: {$ref: '#/Pet'}}}".into())
            }
            "models/name.json" => Some(format!(r#"{{"type": "{name}"}}"#)),
            _ => None,
        };
        read(OpenApi, "api/main.yaml", &api(&request("{$ref: '../models/pet.yaml#/Pet'}")), &load).unwrap()
    };
    assert_eq!(judge(&version("integer"), &version("number")), Compatible);
    assert_eq!(judge(&version("number"), &version("integer")), Breaking);
}

#[test]
fn a_remote_reference_is_never_fetched() {
    let remote = "{$ref: 'https://example.invalid/a.json'}";
    for operation in
        [request(remote), format!("parameters: [{remote}]"), format!("responses: {{200: {remote}}}")]
    {
        let text = api(&operation);
        let schema = read(OpenApi, "api.yaml", &text, &|path| panic!("asked for {path}")).unwrap();
        assert_eq!(
            schema.not_established(),
            ["api.yaml: the remote `$ref` https://example.invalid/a.json is not fetched"]
        );
        expect(OpenApi, &text, &text, Unchanged);
        expect(OpenApi, &text, &text.replace("a.json", "b.json"), Breaking);
    }
}
