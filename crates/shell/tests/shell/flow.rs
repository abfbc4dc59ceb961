use std::path::{Path, PathBuf};

use crate::notation::{changes, check};
use sameworld_shell::analyze;

#[test]
fn folders() {
    let table = r#"
        cd a; cd ../b/./c; rm x; cd -; rm y              ==> b/c: remove x; a: remove y
        (cd a; rm x); cd b | cat; rm y                   ==> a: remove x; remove y
        pushd a >/dev/null; rm x; popd; rm y             ==> a: remove x; remove y
        cd; rm x; cd "$HOME/a"; rm y; cd /b; rm z        ==> HOME/: remove x; HOME/a: remove y; /b: remove z
        cd "$(git rev-parse --show-toplevel)"; rm x      ==> ?: remove x
        cd a && make; rm x                               ==> && a: unknown(make); a: remove x
        test -d a && cd a; rm x                          ==> ?: remove x
        cd a || rm x                                     ==> maybe ?: remove x
        cd a || exit 1; rm x                             ==> && a: remove x
        if true; then cd a; fi; rm x                     ==> ?: remove x
        while true; do rm x; cd ..; done                 ==> maybe ?: remove x
        for d in a b; do (cd $d; rm x); done             ==> a: remove x; b: remove x
        git -C a -C b stash > log                        ==> replace log; a/b: git
        env -C a rm x; bash -c 'cd b'; rm y              ==> a: remove x; remove y
        . .venv/bin/activate; rm x                       ==> unknown(.,.venv/bin/activate); remove x
        . ./go.sh; rm x                                  ==> unknown(.,./go.sh); ?: remove x
    "#;
    check(table, changes);
}

#[test]
fn conditions_and_wrappers() {
    let table = r#"
        rm a && rm b || rm c                             ==> remove a; && remove b; maybe remove c
        if rm a; then rm b; else rm c; fi; rm d          ==> remove a; maybe remove b; maybe remove c; remove d
        case $x in a|b) rm a;; (*) rm b; esac            ==> maybe remove a; maybe remove b
        for f in a b; do [ -f $f ] || continue; rm $f; done; rm c ==> maybe remove a; maybe remove b; remove c
        set -euo pipefail⏎rm a                           ==> && remove a
        f() { rm a; }; g() { rm b; }; f                  ==> maybe remove a
        A=1 sudo -u me env B=2 timeout -k 1 5s nice -n 5 nohup command /bin/rm a ==> remove a
        time ! sh -ec "bash -lc 'rm \"a b\"'"            ==> remove a b
        bash <<'E'⏎rm a⏎E⏎eval 'rm b'                    ==> remove a; remove b
        echo "$(rm a)" `rm b` > c                        ==> remove a; remove b; replace c
        cat <<'E' > a && rm b⏎rm c $(rm d)⏎E⏎rm e        ==> replace a; && remove b; remove e
        python - <<E 2>&1 | tail; rm a⏎rm b⏎E            ==> unknown(python,-); remove a
        rm a; fi                                         ==> unknown()
    "#;
    check(table, changes);
}

#[test]
fn words() {
    let table = r#"
        x 'a b'"c"\ d $'e\'f' "" a#b \⏎ g                ==> unknown(x,a bc d,e'f,,a#b,g)
        x *.rs '*'.rs "[a]"* a[1] [ ~ '~' ~bob           ==> unknown(x,<*.rs>,*.rs,<\[a]*>,<a[1]>,[,HOME,~,?)
        x a{b,c{d,e}} {1..3} {} s@{0} '{a,b}' {1..999}   ==> unknown(x,ab,acd,ace,1,2,3,{},s@{0},{a,b},?)
        a=src b="p q"; x $a/$a.c "${b}" $b $c ${a%c}     ==> unknown(x,src/src.c,p q,p,q,?,?)
        a=1; a=2 x $a; x $a                              ==> unknown(x,1); unknown(x,1)
        a=1; true && a=2; x $a                           ==> unknown(x,?)
        a=1 b=1 c=1; read a; b+=2; ((c++)); x $a $b $c   ==> unknown(x,?,?,?)
        a=1; export b=2; sh -c 'x $a $b'                 ==> unknown(x,?,2)
        a=1; while true; do x $a; a=2; done              ==> maybe unknown(x,?)
        for f in *.c; do x "$f" $f.o; done               ==> maybe unknown(x,<*.c>,?)
    "#;
    check(table, changes);
}

#[test]
fn background() {
    let table = "
        nohup npm start > log 2>&1 &   ==> true
        sh -c '(make &)'               ==> true
        setsid make                    ==> true
        make &> log && echo '&'        ==> false
    ";
    check(table, |line| analyze(line).background.to_string());
}

#[test]
fn paths_are_located_from_the_start() {
    let step = analyze("cd ../b && x c ~/d /e $f").steps.pop().unwrap();
    let locate = |word| step.folder.locate(word, Path::new("/repo/a"), Some(Path::new("/me")));
    let located: Vec<_> = step.operands().map(locate).collect();
    assert_eq!(
        located,
        [Some("/repo/b/c"), Some("/me/d"), Some("/e"), None].map(|path| path.map(PathBuf::from))
    );
}
