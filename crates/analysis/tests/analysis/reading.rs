use sameworld_analysis::context::Question;
use sameworld_analysis::figure::Figure;
use sameworld_analysis::identity::Links;
use sameworld_analysis::read;
use sameworld_analysis::translations::Translations;

use crate::{identity, translations};

#[test]
fn tables_as_people_save_them_read_like_clean_ones() {
    for text in [
        "FROM,To,Factor\nm,mm,1000\nmm,in,1/25\nin,m,0.0254\n",
        "Unit table\n\nfrom;to;factor\nm;mm;1000\n;;\nmm;in;0,04\n\nin;m;0,0254\n",
        "sep=;\nfrom;to;factor;\nm;mm;1.000,0;\nmm;in;4,0E-02;\nin;m;0,0254;",
        "# note, with commas\nfactor\tfrom\tto\n1,000\tm\tmm\n0.04\tmm\tin\nfactor\tfrom\tto\n0.0254\tin\tm\n",
        "Convert From, Convert To, Multiply By, Note\nm, mm, 1 000, \"a\"\n\"mm\",\"in\",\"0,04\"\nin, m, 2.54e-2,\n",
        "from,to,factor,date,generated,factory\nm,mm,1000,1\n# m,mm,10\n# a, b, c, d, e, f, g\nmm,in,0.04\nin,m,0.0254",
        "from,to,factor,note\nm,mm,1000,\"two,\nlines\"\nmm,#in,0.04\n#in,m,0.0254",
        "from;to;factor\nm;mm;1.000\nkm;mm;1.000.000\nmm;in;0,04\nin;m;0,0254",
        "from,to,factor,note\nm,mm,1.016,\"a,b\"\nmm,m,1,\"See:\none, two, and 1,000,000\nmore,\"",
        "from;to;factor\nm;mm;1.016\nmm;m;1.0",
        "from,to,factor\nm,mm,1.016\nmm,m,1",
        r#"{"Base": "m", "Rates": {"m": 1.016}, "meta": {"code": 200}}"#,
        r#"{"date": "today", "m": {"mm": 1000}, "mm": {"in": "1/25"}, "in": {"m": 0.0254}}"#,
    ] {
        assert_eq!(translations::check(text).loops[0].factor, Some(1.016), "{text}");
    }
}

#[test]
fn bad_input_names_its_row_and_its_cause() {
    let views = |lines: &str| format!("[variables]\nx = {{ min = 0, max = 9 }}\n[views]\n{lines}");
    for (kind, text, line, cause) in [
        ("translations", "from,to,factor\n\n\nm,mm,0", 4, "is zero"),
        ("translations", "from,to,factor\nm,mm,1/0", 2, "divides by zero"),
        ("translations", "{\"base\": null,\n\"rates\": {\"eur\": 0.9}}", 2, "`rates` has no base"),
        ("worlds", "```json\n{\"f\":1,\"actions\":1}\n```", 2, "if this is JSON"),
        ("translations", "from,to,factor\nm,mm,1e-999", 2, "out of range"),
        ("translations", "from,to,factor\nm,mm,NaN", 2, "out of range"),
        ("translations", "Title\nfrom,to\nm,mm", 2, "no column `factor`"),
        ("translations", "from,factor\nm,1", 1, "no column `to`"),
        ("translations", "from,to,factor\nin,m,0,0254", 2, "4 cells"),
        ("translations", "from;to;factor\nm;mm;1,000", 2, "decimal or thousands"),
        ("translations", "from;to;factor\nm;mm;1.000\nin;m;0,0254", 2, "decimal or thousands"),
        ("translations", "from,to,factor,note\nm,mm,1,\"open\nin,m,2,x", 2, "never closed"),
        ("translations", "from,to\na:x,b:y\na:z,b:y", 3, "not one to one"),
        ("translations", "from,to,factor,Offset (K)\nc,k,1,273", 1, "`Offset (K)` would be ignored"),
        ("translations", "from,to,factor,ofset\nc,k,1,273", 1, "`ofset` would be ignored"),
        ("translations", "from,to,Factor (x)\na:m,b:mm,1000", 1, "would be ignored"),
        ("translations", "from,to,conversion factor\na:m,b:mm,1000", 1, "would be ignored"),
        ("translations", "from,to,spotRate\na:m,b:mm,1000", 1, "would be ignored"),
        ("translations", "from,to,times\na:m,b:mm,1/25", 1, "`times` holds numbers"),
        ("translations", "from,to,note\na:x,b:y,new\na:z,b:y,2020-01-01", 3, "not one to one"),
        ("translations", "from;to;factor\nm;mm;1.000", 2, "decimal or thousands"),
        ("translations", "from;to;factor\nm;mm;1.000\na;b;1.000.000\nc;d;0.5", 2, "decimal or thousands"),
        ("translations", "from,to,factor\n# a,\"b\nm,mm,1\n# c\"", 2, "never closed"),
        ("links", "from,to,relation\na:1,b:1,identical\nb:1,a:2,identical", 2, "no link: `identical`"),
        ("links", "<Alignment>\n<Cell><relation>eq</relation></Cell></Alignment>", 2, "no link: `eq`"),
        ("links", "from\tto\tlabel\na:1\tb:1\t\"5 inch\na:2\tb:1\tsix\"\n", 2, "joins it to the next"),
        ("translations", "from,to,factor,note\nm,mm,1,\"5 inch\nin,m,2\nmm,in,3,six\"\n", 2, "joins it"),
        ("translations", "from,to,factor,note,by\nm,mm,1,\"5 inch\nin,m,2,six\"\n", 2, "joins it"),
        ("links", "from\tto\tlabel\na:1\tb:1\t\"5 inch\na:2\tb:1\tsix\"\t\t\n", 2, "joins it"),
        (
            "worlds",
            "{\"f\":1,\"actions\":1}\n{\"F\":1,\"actions\":1}\n{\"f\":1,\"F\":2,\"actions\":1}",
            3,
            "one field",
        ),
        ("links", "from,to\na:1,b", 2, "names no source"),
        ("links", "from,to,confidence\na:1,b:1,high", 2, "not a confidence"),
        (
            "links",
            "<Alignment>\n<map><Cell><entity1 resource='a#1'/></Cell></map></Alignment>",
            2,
            "two entities",
        ),
        ("links", "<Alignment>\n<map>", 2, "ends early"),
        ("worlds", "f,actions\n1,a\n2, | ", 3, "no valid action"),
        ("worlds", "{\"f\":1,\"actions\":[\"a\"]}\n\n{\"f\":2}", 3, "no `actions`"),
        ("views", &views("a = ['x < 3',\n 'x < y']"), 5, "`y` is not declared"),
        ("views", &views("a = 'x == \"red\"'"), 4, "expected a number"),
        ("views", &views("a = '6 / x == 2'"), 4, "fixed number"),
        ("views", &views("a = 'x * 1e30 * 1e30 > 0'"), 4, "38 digits"),
    ] {
        let error = match kind {
            "translations" => read::translations("f", text, &mut Translations::default()).err(),
            "links" => read::links("f", text, &mut Links::default()).err(),
            "worlds" => read::worlds("f", text, "actions").err(),
            _ => read::views("f", text).err(),
        };
        let error = error.unwrap_or_else(|| panic!("{text}")).to_string();
        assert!(error.starts_with(&format!("f:{line}:")) && error.contains(cause), "{text}\n{error}");
    }
}

#[test]
fn one_name_in_two_spellings_is_pointed_out() {
    assert_eq!(
        translations::check("from,to\njira:Open,hub:open\nhub:open,JIRA:Done").lookalikes,
        [["JIRA", "jira"]]
    );
    let report = translations::check("from,to,factor\nm,mm,1000\nMM,pi\u{e9},2\npie\u{301},m.,3\nm,km,0.001");
    assert_eq!(report.lookalikes, [["mm", "MM"], ["pi\u{e9}", "pie\u{301}"], ["m", "m."]]);
    assert_eq!(identity::load("from,to\nHP:1,mp:1\nhp:2,mp:1").check(0).lookalikes, [["HP", "hp"]]);
}

#[test]
fn worlds_read_alike_in_every_form() {
    for text in [
        "f,actions\n1,a|b\n1.0,c",
        "{\"f\": 1, \"actions\": \"a|b\"}\n{\"F\": 1, \"Actions\": \"c\"}",
        "```csv\nf,Actions\n1,a|b\n1,c\n```",
        "{\"f\": 1, \"actions\": \"a|b\"}\n{\"f\": 1.0, \"actions\": [\"c\"]}",
        "[\n{\"f\": 1,\n\"actions\": [\"a\", \"b\"]},\n{\"f\": 1, \"actions\": \"c\"}]",
    ] {
        let question = Question { observe: vec!["F".into()], ..Question::default() };
        assert_eq!(
            read::worlds("w", text, "actions").unwrap().check(&question).unwrap().guaranteed_success,
            0.5,
            "{text}"
        );
    }
}

#[test]
fn worlds_that_differ_stay_apart() {
    for text in [
        "f,actions\n7,a\n007,b",
        "{\"F\": 1, \"f\": 1, \"actions\": \"a\"}\n{\"F\": 1, \"f\": 2, \"actions\": \"b\"}",
    ] {
        let question = Question { observe: vec!["f".into()], ..Question::default() };
        assert!(read::worlds("w", text, "actions").unwrap().check(&question).unwrap().sufficient, "{text}");
    }
}

#[test]
fn sameness_has_many_spellings_and_an_iri_may_be_in_brackets() {
    for same in ["equivalent", "Exact Match", "==", "<http://www.w3.org/2002/07/owl#sameAs>"] {
        let text = format!(
            "from,to,relation\na:1,b:9,broader\n<http://a/1>,<http://b/1>,{same}\nhttp://b/1,http://a/2,{same}"
        );
        let report = identity::load(&text).check(0);
        assert_eq!((report.links, report.skipped, report.collision_pairs), (2, 1, 1), "{same}");
    }
    let denials = "from,to,relation,predicate_modifier\na:1,b:1,skos:exactMatch,Not";
    assert_eq!(identity::load(denials).check(0).skipped, 1);
}

#[test]
fn only_sameness_counts_as_a_link() {
    let sssom = "#curie_map:\n#  a: x\nsubject_id\tpredicate_id\tpredicate_modifier\tobject_id\n\
        a:1\tskos:exactMatch\t\tb:1\na:2\tskos:exactMatch\tNot\tb:1\na:3\tskos:closeMatch\t\tb:1\n";
    let cell = |name: &str, relation: &str| {
        format!(
            "<Cell><relation>{relation}</relation><entity2 rdf:resource='b#1'/><entity1 rdf:resource='&a;{name}'/></Cell>"
        )
    };
    let cells = [cell("1", "&#61;"), cell("2", "&lt;"), cell("3", ">")].concat();
    for text in [sssom, &format!("<!DOCTYPE r [<!ENTITY a 'http://a#'>]><Alignment>{cells}</Alignment>")] {
        let report = identity::load(text).check(0);
        assert_eq!((report.links, report.skipped, report.sources), (1, 2, 2), "{text}");
    }
}

#[test]
fn names_stay_text_in_figures() {
    let name = "\"</text><script>\"\"]-->|`x`\u{1b}\"";
    let figure = Figure::from(&translations::check(&format!("from,to,factor\n{name},b,2\nb,{name},2\n")));
    assert!(
        figure.svg().contains("&lt;script&gt;")
            && !figure.svg().contains(['\u{1b}'])
            && !figure.svg().contains("<script")
    );
    let mermaid = figure.mermaid();
    assert!(
        !mermaid.contains(['<', '`', '\u{1b}'])
            && mermaid.lines().all(|line| line.matches('"').count() % 2 == 0),
        "{mermaid}"
    );
}

#[test]
fn a_very_wide_table_is_refused_without_comparing_its_columns_in_pairs() {
    let refusal = |last: &str| {
        let names = String::from_iter((0..40_000).map(|column| format!(",c{column}")));
        read::worlds("w.csv", &format!("valid{names},{last}\nx\n"), "valid")
            .map(drop)
            .unwrap_err()
            .message
            .clone()
    };
    assert_eq!(refusal("d"), "the worlds have more than 1000 fields");
    assert_eq!(refusal("c7"), "two columns are named `c7`");
}
