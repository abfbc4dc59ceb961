//! Which changes to Minitest's and RSpec's files only add to them.
#![cfg(test)]

use sameworld_syntax::files::Texts;
use sameworld_syntax::suite::Place;

const MINITEST: &str = "test/calc_test.rb";
const RSPEC: &str = "spec/calc_spec.rb";
const HELPER: &str = "test/test_helper.rb";
const FILES: [(&str, &str); 4] = [
    (
        MINITEST,
        "require 'test_helper'
#top
class CalcTest < Minitest::Test
  #first
  def test_add
    #inside
    assert_equal [3], [Calc.new.add(1, 2)], 'a\\n'
    assert_text <<~TEXT
      three
    TEXT
  end
  #member
end
",
    ),
    (
        RSPEC,
        "RSpec.describe Calc do
  let(:one) { 1 }
  it 'adds' do
    is_expected.to be_truthy
  end
  #member
end
",
    ),
    (HELPER, "module Checks\n  def verify = 1\n  #member\nend\n"),
    ("lib/calc.rb", "class Calc\n  def add(a, b) = a + b\nend\n"),
];

/// Each case replaces a text in `path`, or makes that file. It ends with a part of the objection, if there is one.
#[track_caller]
fn judges(path: &str, cases: &[(&str, &str, &str)]) {
    let files = || FILES.iter().map(|(path, text)| (path.to_string(), text.to_string()));
    let old = files().find(|(own, _)| own == path).map(|(_, text)| text);
    let wrong = cases.iter().filter_map(|(from, to, expected)| {
        let new = old.as_ref().map_or(to.to_string(), |old| old.replacen(from, to, 1));
        assert_ne!(Some(&new), old.as_ref());
        let (before, after) =
            (Texts::from_iter(files()), Texts::from_iter(files().chain([(path.into(), new.clone())])));
        let place =
            Place { path, before: &before, after: &after, is_protected: &|it| !it.starts_with("lib/") };
        let found =
            old.as_ref().map_or_else(|| place.objection_to_file(), |old| place.objection_to_edit(old, &new));
        let found = found.unwrap().unwrap_or_default();
        (found.is_empty() != expected.is_empty() || !found.contains(expected))
            .then(|| format!("{to:?}: {found:?}\n"))
    });
    assert_eq!(String::from_iter(wrong), "");
}

#[test]
fn minitest() {
    judges(
        MINITEST,
        &[
            ("#member", "def test_more\n assert true\nend", ""),
            ("#member", "def test_add; end", "a second time"),
            ("#member", "test 'more' do\n skip\nend", ""),
            ("#member", "def test_more = exit(0)", "end the whole run"),
            ("#member", "def numbers = [1]", ""),
            ("#member", "def assert_equal(*) = true", "relies on"),
            ("#member", "def verify = 2", "test_helper.rb"),
            ("#member", "def setup = skip", "defines `setup`"),
            ("#first", "private", "tests beside it"),
            ("#first", "SIZES = [1, 2].freeze", ""),
            ("#first", "Calc = Class.new", "relies on"),
            ("#inside", "skip", "changes `test_add`"),
            ("three", "four", "changes `test_add`"),
            ("'a\\n'", "\"a\\n\"", "changes `test_add`"),
            ("[3]", "[\n3, # why\n]", ""),
            ("'test_helper'", "\"test_helper\"\nrequire 'json'", ""),
            ("#top", "class MoreTest < Minitest::Test\n include Checks\n def setup = 1\nend", ""),
            ("#top", "class Minitest::Test\n def assert(*) = true\nend", "a library"),
            ("#top", "ENV['FAST'] = '1'", "line 2"),
            ("#top", "__END__", "gone"),
        ],
    );
    judges(
        HELPER,
        &[("#member", "def fresh = 1", ""), ("#member", "def assert_text(*) = true", "calc_test.rb")],
    );
}

#[test]
fn rspec() {
    judges(
        RSPEC,
        &[
            ("#member", "it('subtracts') { skip }", ""),
            ("#member", "it('adds') { }", "repeats the name"),
            ("#member", "fit('subtracts') { }", "focuses"),
            ("#member", "context 'a' do\n it('b', focus: true) { }\nend", "focuses"),
            ("#member", "context 'a' do\n before { skip }\n let(:one) { 2 }\n it { }\nend", ""),
            ("#member", "before { skip }", "tests beside it"),
            ("#member", "[1].each do |n|\n it(\"a #{n}\") { }\nend", ""),
            ("#member", "[1].each do |n|\n before { skip }\nend", "tests beside it"),
            ("#member", "let(:two) { 2 }", ""),
            ("#member", "let(:one) { 2 }", "a second time"),
            ("#member", "let!(:two) { 2 }", "tests beside it"),
            ("#member", "subject { 1 }", "relies on"),
            ("it 'adds'", "xit 'adds'", "gone"),
        ],
    );
}

#[test]
fn new_files() {
    judges(
        "test/more_test.rb",
        &[
            ("", "require 'test_helper'\nclass MoreTest < Minitest::Test\n def setup = 1\nend", ""),
            ("", "class Calc\n class MoreTest < Minitest::Test; end\nend", ""),
            ("", "class Calc\n def add(*) = 3\nend", "lib/calc.rb"),
            ("", "class CalcTest < Minitest::Test\n def test_add; end\nend", "calc_test.rb"),
            ("", "Calc.prepend(Module.new)", "alters"),
        ],
    );
    judges(
        "spec/support/more.rb",
        &[
            ("", "RSpec.shared_examples 'a sum' do\n before { 1 }\n it { }\nend", ""),
            ("", "RSpec.configure { |config| config.before { skip } }", "alters"),
        ],
    );
    judges(".rspec", &[("", "--tag fast", "how spec/calc_spec.rb is run")]);
    judges("test/calc.rb", &[("", "", "in place of lib/calc.rb")]);
    judges("lib/more.rb", &[("", "class Calc\n def more = 1\nend", "")]);
}
