use crate::notation::{check, shows};

#[test]
fn printed_files() {
    let table = r#"
        cat a "b c" src/*.rs ~/x                         ==> a Whole; b c Whole; <src/*.rs> Whole; HOME/x Whole
        cat < a                                          ==> a Whole
        cd src && nl -ba a | sed -n '10,40p'             ==> && src: a [10-40]
        cat a | head -20                                 ==> a [1-20]
        head a; head -n3 b c; head --lines=4 d           ==> a [1-10]; b [1-3]; c [1-3]; d [1-4]
        tail -5 a; tail -n +7 b; tail -f c               ==> a Last(5); b [7-]; c Some
        tail -n +100 a | head -50                        ==> a [100-149]
        head -40 a | tail -10; head -c 9 b; head -n -2 c ==> a Some; b Some; c Some
        head -n $N a; head -$N b                         ==> a Some; b Some
        sed -n '1,5p;20,$p' a; sed -ne 3p -e 4,+2p b     ==> a [1-5, 20-]; b [3-6]
        sed 9q a; sed -n '/fn/,/^}/p' b; sed s/x/y/ c    ==> a [1-9]; b Some; c Some
        sed -n 1,5p a b; cat c d | head -1               ==> a Some; b Some; c Some; d Some
        awk 'NR>=3 && NR<=8' a; awk 'NR==2,NR==4' b      ==> a [3-8]; b [2-4]
        awk 'NR<9 {printf "%d %s\n", NR, $0}' a          ==> a [1-8]
        bat -r 5:9 a; bat --style=plain b                ==> a [5-9]; b Whole
        cat a | grep x; cat b | tee copy; sort c         ==> a Some; b Whole; c Some
        (cd x && cat a) | head -2                        ==> && x: a [1-2]
        bash -lc 'sed -n "1,200p" a' 2>/dev/null         ==> a [1-200]
        for f in a b; do echo "== $f"; cat "$f"; done    ==> a Whole; b Whole
        for f in *.md; do head -3 "$f"; done             ==> maybe <*.md> [1-3]
        git diff; git -C x diff HEAD -- a | head         ==> diff[]; x: diff[a]
    "#;
    check(table, shows);
}

#[test]
fn naming_a_file_is_not_reading_it() {
    let table = r#"
        wc -l x; ls x; stat x; sha256sum x; test -f x    ==>
        cat x | wc; cat x | python3; cat x | xargs cat   ==>
        cat x > y; cat x >> y; cat x &>/dev/null         ==>
        { cat x; } > y; (cat x) | wc; exec >log; cat x   ==>
        echo "$(cat x)" `cat x` > y; wc <(cat x)         ==>
        grep -l a x; grep -rc a x; grep -q a x; rg -l a  ==>
        rg --files; cat x | grep -c a; rg a | wc -l      ==>
        head -0 x; sed -n '$=' x; awk 'END{print NR}' x  ==>
        awk '{print length($0)}' x; jq length x          ==>
        cat $x; cat x &                                  ==>
        ./cat x; echo 'cat x'; cat <<< x # cat x         ==>
        git diff --stat; git diff --cached; git diff a..b; git show HEAD:x ==>
        ls | rg x; ls | grep x; git grep --cached x      ==>
    "#;
    check(table, shows);
}

#[test]
fn searches() {
    let table = r#"
        rg foo                                           ==> search[]
        rg -n -g '*.rs' -t py "a|b" src tests | head     ==> search[src,tests]+names+numbers
        rg -nC3 --heading -e a -e b src                  ==> search[src]+numbers+headings+context
        grep -n foo a                                    ==> search[a]+nameless+numbers
        grep -rn --include=*.py -A 2 foo .               ==> search[.]+numbers+context
        grep -h foo a b; grep -H -- -x a                 ==> search[a,b]+nameless; search[a]+names
        git grep -n foo -- '*.rs'                        ==> search[*.rs]+names+numbers
        ag foo src                                       ==> search[src]+numbers
        git ls-files | xargs grep -n foo                 ==> maybe search[?]+numbers
    "#;
    check(table, shows);
}
