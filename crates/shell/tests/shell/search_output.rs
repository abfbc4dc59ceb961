use crate::notation::check;
use sameworld_shell::{Shown, analyze, parse_search_output};

#[test]
fn output_is_split_into_hits() {
    let table = "
        rg -n x       >>> a.rs:3:x: 1⏎b c:12:x:4:y⏎warning     ==> a.rs|3|x: 1; b c|12|x:4:y
        rg x src      >>> src/a:x⏎src/b:                       ==> src/a||x; src/b||
        rg -n x a     >>> 3:x⏎10:b:2:x                         ==> a|3|x; a|10|b:2:x
        grep -nA1 x a >>> 3:x⏎4-y:1:⏎--⏎9:x                    ==> a|3|x; a|4|y:1:; a|9|x
        grep -rnC1 x  >>> v-1-a-2-at 1:2:3⏎v-1-a:3:x⏎--        ==> v-1-a|2|at 1:2:3; v-1-a|3|x
        rg -p -A1 x   >>> a⏎1:x⏎2-y⏎--⏎7:x⏎⏎b⏎4:x              ==> a|1|x; a|2|y; a|7|x; b|4|x
        git grep -n --heading x >>> a⏎1:x⏎b⏎4:x                ==> a|1|x; b|4|x
        grep -hn x a b >>> 1:x                                 ==>
    ";
    check(table, |row| {
        let (line, output) = row.split_once(" >>> ").unwrap();
        let Some(Shown::Search(search)) = analyze(line).steps.remove(0).shows.pop() else { panic!("{line}") };
        let hits = parse_search_output(&search, output).into_iter();
        let number = |line: Option<u64>| line.map(|line| line.to_string()).unwrap_or_default();
        hits.map(|hit| format!("{}|{}|{}", hit.path, number(hit.line), hit.text))
            .collect::<Vec<_>>()
            .join("; ")
    });
}
