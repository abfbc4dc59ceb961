use crate::{broken, sound};

#[test]
fn a_name_is_declared_twice() {
    for (listing, expected, twin) in [
        (
            "a+ export function f() {}\nb+ export const f = 1",
            "`f` is there twice: m.X:1 m.X:2",
            ("const f", "const g"),
        ),
        (
            "a+ function f() {}\nb+ function f(x) {}",
            "`f`",
            ("b+ function f(x) {}", "b+ { function f(x) {} }"),
        ),
        ("a+ import { x } from 'a'\nb+ import x from 'b'", "`x`", ("import x", "import y")),
        ("class C {\na+   m() {}\nb+   m(x) {}\n}", "`m`", ("m(x)", "static m(x)")),
        ("const o = {\na+   k: 1,\nb+   'k': 2,\n}", "`k`", ("'k'", "[k]")),
        ("function f(\na+   x,\nb+   x = 1,\n) {}", "`x`", ("x = 1", "y = 1")),
        ("function f() {\na+   const x = 1\nb+   const x = 2\n}", "`x`", ("const x =", "var x =")),
    ] {
        for ending in ["ts", "js"] {
            broken(&format!("\n== m.{ending}\n{listing}"), &expected.replace('X', ending), twin);
        }
    }
    broken("\n== m.ts\nenum E {\na+   A,\nb+   A = 5,\n}", "`E.A`", ("A = 5", "B = 5"));
    broken("\n== m.ts\nenum E {\na+   A = 5,\nb+   B = 5,\n}", "`E = 5`", ("B = 5", "B = 6"));
    broken(
        "\n== m.ts\ninterface I {\na+   k: string\nb+   k: number\n}",
        "`k`",
        ("b+   k", "b+ }\nb+ interface I {\nb+   j"),
    );
    sound("\n== m.ts\na+ function f(x: string): void\nb+ function f(x: number): void\nfunction f(x: any) {}");
}

#[test]
fn a_name_is_no_longer_defined() {
    for (listing, expected, twin) in [
        (
            "m.ts\na- import { join } from 'node:path'\nb+ export const x = join('a')\nlet y",
            "`join` is used",
            ("join('a')", "String('a')"),
        ),
        ("m.ts\na- import type { T } from 'lib'\nb+ let x: T[]\nlet y", "`T`", ("x: T[]", "x: string[]")),
        ("m.tsx\na- import { Box } from 'ui'\nb+ const x = <Box />\nlet y", "`Box`", ("<Box />", "<div />")),
        (
            "m.js\na- const fs = require('fs')\nb+ fs.statSync('.')\nlet y",
            "`fs`",
            ("b+ fs.", "b+ require('fs')."),
        ),
        ("m.js\nfunction f() {\na-   const x = 1\nb+   return { x }\n}", "`x`", ("{ x }", "{ x: 1 }")),
    ] {
        broken(&format!("\n== {listing}"), expected, twin);
    }
    let test =
        "\n== m.ts\na- import { it, vi } from 'vitest'\na+ import { it } from 'vitest'\nit('a')\nb+ vi.fn()";
    broken(test, "`vi`", ("import { it } from 'vitest'", "// They are globals now."));
    sound("\n== m.js\na- import fetch from 'node-fetch'\nb+ fetch('x')\nlet y");
}

#[test]
fn a_file_no_longer_parses() {
    broken("\n== m.ts\nconst x = [\na+   1\nb+   2\n]", "but not the merged one", ("  1", "  1,"));
}
