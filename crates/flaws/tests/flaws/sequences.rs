use sameworld_base::pattern::Scope;

use crate::{broken, described, examine, sound};

fn files(old: &[&str], a: &[&str], b: &[&str]) -> String {
    let each = |paths: &[&str], mark| {
        paths.iter().map(|path| format!("\n== {path}\n{mark}text")).collect::<String>()
    };
    each(old, "") + &each(a, "a+ ") + &each(b, "b+ ")
}

#[test]
fn two_migrations_have_one_number() {
    for (a, b, number, twin) in [
        ("db/migrations/004_tags.sql", "db/migrations/4-likes.sql", "4", ("4-", "5-")),
        (
            "db/migrate/20240101120000_tags.rb",
            "db/migrate/20240101120000_likes.rb",
            "20240101120000",
            ("0_likes", "1_likes"),
        ),
        ("db/migration/V1_2__tags.sql", "db/migration/V1.02.0__likes.sql", "1.2", ("02.0", "02.1")),
        ("sql/V3__Tags.java", "sql/V3__likes.sql", "3", ("V3__l", "U3__l")),
        (
            "prisma/migrations/20240101120000_a/migration.sql",
            "prisma/migrations/20240101120000_b/migration.sql",
            "20240101120000",
            ("0_b", "1_b"),
        ),
        (
            "migrations/2024-01-05-101500_a/up.sql",
            "migrations/2024-01-05-101500_b/up.sql",
            "20240105101500",
            ("0_b", "1_b"),
        ),
        ("x/migrations/7_a.up.sql", "x/migrations/7_b.up.sql", "7", ("7_b.up", "7_a.down")),
        ("x/migrations/7_a.ts", "x/migrations/7_b.ts", "7", ("x/migrations/7_b", "y/migrations/7_b")),
    ] {
        broken(&files(&[], &[a], &[b]), &format!("two migrations have the number {number}: {a} {b}"), twin);
    }
    broken(
        &files(&[], &["db/migrate/1_tags.rb"], &["db/migrate/2_tags.rb"]),
        "the name `tags`",
        ("2_tags", "2_likes"),
    );
    broken(
        &files(&["db/1_a.sql", "db/2_b.sql"], &["db/3_c.sql"], &["db/3_d.sql"]),
        "number 3",
        ("2_b", "1_b"),
    );
    let by_year = ["db/migration/2023/V1__a.sql", "db/migration/2024/V2__b.sql"];
    broken(
        &files(&by_year, &["db/migration/2024/V3__c.sql"], &["db/migration/2025/V3__d.sql"]),
        "number 3",
        ("V2__b", "V1__a"),
    );
}

#[test]
fn numbers_that_are_no_sequence_pass() {
    sound(&files(&[], &["migrations/2024-01-05-a.sql"], &["migrations/2024-01-05-b.sql"]));
    sound(&files(&[], &["migrations/2024_01_05_000000_a.php"], &["migrations/2024_01_05_000000_b.php"]));
    sound(&files(&[], &["testdata/migrations/1_a.sql"], &["testdata/migrations/1_b.sql"]));
    let stages = [
        "migrations/1_a.sql",
        "migrations/1_b.sql",
        "migrations/2_a.sql",
        "migrations/2_b.sql",
        "migrations/3_a.sql",
        "migrations/3_b.sql",
    ];
    sound(&files(&stages, &["migrations/4_a.sql"], &["migrations/4_b.sql"]));
    broken(
        &files(&stages[..3], &["migrations/4_a.sql"], &["migrations/4_b.sql"]),
        "number 4",
        ("4_b", "5_b"),
    );
}

#[test]
fn the_policy_adds_a_sequence() {
    let listing = files(&[], &["docs/adr/adr-007-a.md"], &["docs/adr/adr-7-b.md"]);
    sound(&listing);
    let found = described(examine(&listing, &Scope(vec!["file:docs/adr/*.md".parse().unwrap()])));
    assert_eq!(
        found,
        ["two files of one sequence have the number 7: docs/adr/adr-007-a.md docs/adr/adr-7-b.md"]
    );
}

fn django(mark: &str, name: &str, parents: &[&str]) -> String {
    let parents: String =
        parents.iter().map(|parent| format!("\n{mark}        ('shop', '{parent}'),")).collect();
    format!(
        "\n== shop/migrations/{name}.py\n{mark}from django.db import migrations\n{mark}class Migration(migrations.Migration):\n\
         {mark}    dependencies = [{parents}\n{mark}    ]"
    )
}

#[test]
fn django_has_two_last_migrations() {
    let fork = django("", "0001_initial", &[])
        + &django("a+ ", "0002_a", &["0001_initial"])
        + &django("b+ ", "0003_b", &["0001_initial"]);
    let expected = "follow `0001_initial`, so neither is the last: shop/migrations/0002_a.py:3 shop/migrations/0003_b.py:3";
    broken(&fork, expected, ("shop/migrations/0003", "blog/migrations/0003"));
    sound(&(fork.replace("0003_b", "0002_b") + &django("b+ ", "0003_merge", &["0002_a", "0002_b"])));
    let gone = django("", "0001_initial", &[])
        + &django("a- ", "0002_a", &["0001_initial"])
        + &django("b+ ", "0003_b", &["0002_a"]);
    broken(&gone, "follows `0002_a`, which is gone", ("a- ", ""));
}

#[test]
fn alembic_has_two_heads() {
    let revision = |mark: &str, file: &str, id: &str, parent: &str| {
        format!(
            "\n== versions/{file}.py\n{mark}revision: str = '{id}'\n{mark}down_revision = {parent}\n{mark}branch_labels = None # {file}"
        )
    };
    let start = revision("", "one", "r1", "None") + &revision("a+ ", "two", "r2", "'r1'");
    broken(
        &(start.clone() + &revision("b+ ", "three", "r3", "\"r1\"")),
        "follow `r1`",
        ("None # three", "('billing',)"),
    );
    broken(
        &(start + &revision("b+ ", "three", "r2", "\"r1\"")),
        "the revision `r2`",
        ("versions/three", "others/three"),
    );
}
