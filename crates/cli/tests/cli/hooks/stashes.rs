//! Whose work comes back from the stash.

use super::{Team, has};

#[test]
fn work_that_returns_after_many_stashes_or_merged_keeps_its_owner() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("sed -i s/two/mine/ x; echo mine >new");
    a.run("make || true");
    team.person("git stash -qu");
    for word in ["1", "2", "3"] {
        a.change("x", "seven", word);
        a.run("git stash -q").passes();
    }
    a.change("x", "eight", "EIGHT");
    a.run("git commit -qam eight").passes();
    a.run("git stash pop -q 'stash@{3}' && echo own >>y").passes();
    has(&team.text("x"), &["mine", "EIGHT"]);
    a.run("git restore x").refused(&["a person in x"]);
    a.run("git clean -f").refused(&["a person in new"]);
    a.run("git restore y").silent();
}
