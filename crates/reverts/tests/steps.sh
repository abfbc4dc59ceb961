# Shell functions that stage histories, for the tests of this crate and of `audit`.
export GIT_AUTHOR_NAME=Ada GIT_AUTHOR_EMAIL=ada@localhost GIT_COMMITTER_NAME=Ada GIT_COMMITTER_EMAIL=ada@localhost

# Commits everything, and tags the commit as $1. $2 is the message.
save() { git add -A; git commit -q --allow-empty -m "${2-Work on $1}"; git tag "$1"; }

start() {
  git init -qb main "$@"
  for n in 1 2 3 4 5 6 7 8; do printf 'def step_%s(order):\n    return order.part(%s)\n\n' $n $n; done >shop.py
  echo 'The shop.' >README
  save start
}

# A feature that changes a line, adds a function and brings its test.
feature() {
  edit 's/order.part(2)$/discount(order.part(2))/' shop.py
  printf 'def discount(price):\n    rebate = price // 10\n    return price - rebate\n' >>shop.py
  printf 'from shop import discount\n\ndef test_discount():\n    assert discount(100) == 90\n' >test_discount.py
  save feature 'Add discounts (#7)'
}

own_work() { printf 'Opening hours: nine to five.\nClosed on Sundays.\n' >>README; }

edit() { sed "$1" "$2" >.edited; cat .edited >"$2"; rm .edited; }

# Takes a commit out of the working tree, as an editor would.
take_out() { git revert --no-commit "$1" >/dev/null; git revert --quit; }

# On a new branch `work`: own work on the tree of $1, committed on top of main as `stale`.
squash_onto_main() {
  git checkout -qb work "$1"
  own_work
  git reset -q --soft main
  save stale "${2-Add the opening hours}"
}

# Adds $1 commits to the branch that is checked out. Each appends a line of its own to the file $2.
many_commits() {
  awk -v count="$1" -v file="$2" -v branch="$(git symbolic-ref HEAD)" 'BEGIN {
    for (n = 1; n <= count; n++) {
      text = text "entry_" n " = " n "\n"
      print "commit " branch "\ncommitter Ada <ada@localhost> 1000000000 +0000\ndata <<END\nEntry " n "\nEND"
      if (n == 1) print "from " branch "^0"
      print "M 644 inline " file "\ndata <<END\n" text "END"
    }
  }' | git fast-import --quiet
  git reset -q --hard
}
