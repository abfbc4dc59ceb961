//! Ruby's contracts and their users.

use sameworld_contracts::at_risk;
use sameworld_contracts::snapshot::promises_nothing;
use sameworld_contracts::users::{Site, Standing};
use sameworld_syntax::{declared, extract, languages};

use crate::{code, diffs, uses};

const LIBRARY: &str = "module Shop
  LIMIT = 3
  module Priced
    def price(currency) = 1
  end
  module Finders
    def find(id) = 1
  end
  module Tools
    module_function
    def slug(text) = text
  end
  class Base
    def save(force) = 1
    def self.table(prefix) = 1
  end
  class Cart < Base
    include Priced
    extend Finders
    attr_reader :total
    attr_accessor :owner
    def initialize(size)
      @line = Line.new
    end
    def add(item, count = 1, note: nil) = 1
    def empty? = true
    def line = @line
    def options(values = {}) = values
    class << self
      def build(kind) = 1
    end
    alias put add
    private
    def secret(key) = 1
  end
  class Line
    def show(width) = 1
  end
end
def helper(a) = a
";
const BASE: [(&str, &str); 2] =
    [("lib/shop.rb", LIBRARY), ("lib/other.rb", "class Other\n  def add(a) = 1\nend")];

#[test]
fn calls_must_bind() {
    uses::check(
        &BASE,
        "app/use.rb",
        &[
            (
                ("add(item, count = 1, note: nil)", "add(item, count, remark: nil)"),
                &[
                    ("Shop::Cart.new(1).add(1)", "broken"),
                    ("cart = Shop::Cart.new 1\ncart&.add 1", "broken"),
                    ("cart = Shop::Cart.new 1\ncart.put 1", "broken"),
                    ("cart = Shop::Cart.new 1\n[1].each { |n| cart.add(n) }", "broken"),
                    ("cart = Shop::Cart.new 1\nputs <<~TEXT\n  #{cart.add(1)}\nTEXT\n", "broken"),
                    ("Shop::Cart.new(1).add(1, 2, note: 3)", "broken"),
                    ("Shop::Cart.new(1).add(1, 2, :note => 3)", "broken"),
                    ("CART = Shop::Cart.new(1)\ndef use = CART.add(1)", "broken"),
                    ("class Big < Shop::Cart\n  def use = add(1)\nend", "broken"),
                    ("class Big < Shop::Cart\n  def add(item) = super\nend", "broken"),
                    ("module Shop\n  class Cart\n    def use = self.add(1)\n  end\nend", "broken"),
                    ("class A\n  def setup = @c = Shop::Cart.new(1)\n  def use = @c.add(1)\nend", "broken"),
                    ("Shop::Cart.new(1).add(1, 2) { 3 }", "fine"),
                    ("Shop::Cart.new(1).add(1, 2, &block)", "fine"),
                    ("Other.new.add(1)", "fine"),
                    ("class Big < Shop::Cart\n  def add(item) = 1\n  def use = add(1)\nend", "fine"),
                    ("cart = Shop::Cart.new 1\ndef use = cart.add(1)", "fine"),
                    ("cart = Shop::Cart.new 1\nothers.each { |cart| cart.add(1) }", "fine"),
                    ("cart = Shop::Cart.new 1\ncart.extend(More)\ncart.add(1)", "fine"),
                    ("assert_raises(ArgumentError) { Shop::Cart.new(1).add(1) }", "fine"),
                    ("expect { Shop::Cart.new(1).add(1) }.to raise_error(ArgumentError)", "fine"),
                    ("Shop::Cart.new(1).add(*items)", "unknown"),
                ],
            ),
            (
                ("initialize(size)", "initialize(size, kind:)"),
                &[
                    ("Shop::Cart.new(1)", "broken"),
                    ("class Big < Shop::Cart\n  def self.make = new(1)\nend", "broken"),
                    ("class Big < Shop::Cart\n  def initialize = super(1)\nend", "broken"),
                    ("RSpec.describe Shop::Cart do\n  it { described_class.new(1) }\nend", "broken"),
                    ("describe Shop::Cart do\n  describe(Other) { described_class.new(1) }\nend", "fine"),
                    ("Shop::Cart.new(1, kind: 2)", "fine"),
                    ("kind = 2\nShop::Cart.new(1, kind:)", "fine"),
                ],
            ),
            (
                ("class Line", "class Line\n    def initialize(width); end"),
                &[("Shop::Line.new", "broken"), ("Shop::Line.new(1)", "fine")],
            ),
            (
                ("show(width)", "show(width, height)"),
                &[
                    ("Shop::Cart.new(1).line.show(1)", "broken"),
                    ("Shop::Cart.new(1).line.show(1, 2)", "fine"),
                ],
            ),
            (
                ("values = {}", "size: 1"),
                &[
                    ("Shop::Cart.new(1).options(colour: 1, size: 2)", "broken"),
                    ("Shop::Cart.new(1).options({ size: 2 })", "broken"),
                    ("Shop::Cart.new(1).options(size: 2)", "fine"),
                ],
            ),
            (
                ("save(force)", "save(quiet = true, force)"),
                &[("Shop::Cart.new(1).save(1)", "fine"), ("Shop::Cart.new(1).save(a: 1, b: 2)", "fine")],
            ),
            (("save(force)", "save(...)"), &[("Shop::Cart.new(1).save(1)", "fine")]),
            (("save(force)", "save(&force)"), &[("Shop::Cart.new(1).save(1)", "broken")]),
        ],
    );
}

#[test]
fn each_kind_of_member_is_followed_and_its_namesake_is_not() {
    let cases = [
        ("def price", "def cost", "Shop::Cart.new(1).price(1)", "Shop::Cart.price(1)"),
        ("include Priced", "", "Shop::Cart.new(1).price(1)", "Shop::Cart.find(1)"),
        ("extend Finders", "", "Shop::Cart.find(1)", "Shop::Cart.new(1).find(1)"),
        ("self.table", "table", "Shop::Cart.table(1)", "Shop::Cart.new(1).table(1)"),
        ("def build", "def make", "Shop::Cart::build(1)", "Shop::Cart.new(1).build(1)"),
        ("module_function", "", "Shop::Tools.slug(1)", "Shop::Tools.name"),
        ("attr_reader :total", "", "Shop::Cart.new(1).total", "total = 1\ntotal"),
        ("attr_accessor", "attr_reader", "Shop::Cart.new(1).owner = 2", "Shop::Cart.new(1).owner"),
        (
            "empty?",
            "empty",
            "Shop::Cart.new(1).empty?",
            "c = Shop::Cart.new(1)\nc.empty? if c.respond_to?(:empty?)",
        ),
        ("alias put add", "", "Shop::Cart.new(1).put(1)", "Shop::Cart.new(1).add(1)"),
        ("LIMIT", "MOST", "Shop::LIMIT", "Shop::LIMIT if defined?(Shop::LIMIT)"),
        (
            "LIMIT",
            "MOST",
            "module Shop\n  class A\n    def b = LIMIT\n  end\nend",
            "class Shop::A\n  def b = LIMIT\nend",
        ),
        ("LIMIT = 3", "LIMIT = 3\nprivate_constant :LIMIT", "Shop::LIMIT", "module Shop\n  LIMIT\nend"),
        ("class Base", "class Root", "class A < Shop::Base; end", "class A < Base; end"),
        (
            "def empty?",
            "private def empty?",
            "Shop::Cart.new(1).empty?",
            "class A < Shop::Cart\n  def b = empty?\nend",
        ),
        (
            "secret(key)",
            "secret",
            "class A < Shop::Cart\n  def b = secret(1)\nend",
            "class A\n  def b = secret(1)\nend",
        ),
        ("helper(a)", "helper(a, b)", "require 'shop'\nhelper(1)", "helper(1)"),
        (
            "helper(a)",
            "helper(a, b)",
            "require 'shop'\nclass A < Minitest::Test\n  def test_a = helper(1)\nend",
            "require 'shop'\nclass A < Minitest::Test\n  def test_a = helper(1)\n  def helper(a) = a\nend",
        ),
        ("def helper", "def aid", "require_relative '../lib/shop'\nhelper 1", "helper = 1\nhelper"),
    ];
    for (from, to, user, twin) in cases {
        uses::check(&BASE, "app/use.rb", &[((from, to), &[(user, "broken"), (twin, "fine")])]);
    }
}

#[test]
fn what_may_be_supplied_unseen_is_unknown_and_not_gone() {
    let user = "Shop::Cart.new(1).empty?";
    for (instead, expected) in [
        ("", "broken"),
        ("def method_missing(*) = 1", "unknown"),
        ("NAMES.each { |name| define_method(name) { 1 } }", "unknown"),
        ("delegate :empty?, to: :items", "unknown"),
        ("include Library::Emptiness", "unknown"),
        ("class_eval 'def empty? = 1'", "unknown"),
        ("define_method(:empty?) { 1 }", "unknown"),
        ("attr_reader :other", "broken"),
    ] {
        uses::check(&BASE, "app/use.rb", &[(("def empty? = true", instead), &[(user, expected)])]);
    }
    let outside = ("class Base\n    def save(force) = 1", "class Base < ActiveRecord::Base");
    uses::check(&BASE, "app/use.rb", &[(outside, &[("Shop::Cart.new(1).save(1)", "unknown")])]);
    let moved = ("def helper(a) = a", "module Aids\n  def helper(a) = a\nend\ninclude Aids");
    uses::check(&BASE, "app/use.rb", &[(moved, &[("require 'shop'\nhelper(1)", "unknown")])]);
    let generated = ("LIMIT = 3", "NAMES.each { |name| const_set(name, 3) }");
    uses::check(&BASE, "app/use.rb", &[(generated, &[("Shop::LIMIT", "unknown")])]);
}

/// The files with an existing use that breaks from `old` to `new`, in which the first file differs.
fn broken_in(old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
    let (paths, old, new) = ([old[0].0.to_owned()], code(old), code(new));
    let sites = at_risk::uses(&old, &new, &paths).unwrap().sites.into_iter();
    let is_broken = |site: &Site| matches!(site.judge(&old, &new, &[]).unwrap(), Standing::Broken(_));
    let mut paths = Vec::from_iter(sites.filter(is_broken).map(|site| site.path));
    paths.dedup();
    assert!(!old.parsed().iter().any(|path| path.contains("unrelated")));
    paths
}

#[test]
fn existing_users_are_found_through_autoloading_reopening_and_require() {
    let user = "class Admin::User\n  def initialize(name); end\n  def valid? = true\nend";
    let others = [
        ("app/asks.rb", "module Admin\n  def self.ask = User.new(1).valid?\nend"),
        (
            "app/models/user.rb",
            "class User\n  def valid? = true\n  def initialize; end\nend\nUser.new.valid?",
        ),
        ("app/requires.rb", "require_relative 'models/admin/user'"),
        ("app/unrelated.rb", "class Unrelated; end"),
    ];
    let with = |text| [&[("app/models/admin/user.rb", text)], &others[..]].concat();
    let (renamed, longer) = (user.replace("valid?", "ok?"), user.replace("(name)", "(name, role)"));
    assert_eq!(broken_in(&with(user), &with(&renamed)), ["app/asks.rb"]);
    assert_eq!(broken_in(&with(user), &with(&longer)), ["app/asks.rb"]);
    assert_eq!(broken_in(&with(user), &others), ["app/asks.rb", "app/requires.rb"]);
    let reopened = [("lib/more.rb", "module Admin\n  class User\n    def valid? = true\n  end\nend")];
    assert_eq!(broken_in(&with(user), &[&with(&renamed), &reopened[..]].concat()), [""; 0]);
    let in_a_test = [("test/stub_test.rb", reopened[0].1)];
    assert_eq!(broken_in(&with(user), &[&with(&renamed), &in_a_test[..]].concat()), ["app/asks.rb"]);
}

#[test]
fn a_healthy_tree_has_no_misfit() {
    let healthy = "class Task
  def run(input)
    case input
    in { name:, tags: [first, *rest] } => whole then [name, first, rest, whole]
    end
    /(?<year>\\d+)/ =~ input and year
    for a, b in input do a + b end
    again = -> { again.call }
    input.each { _1 + it }
    input.each { |(left, right), extra = left; own| right + extra + own }
    input&1
    step(__FILE__)
  rescue IOError => error
    error
  end
end
class Copy < Task
  def step(_) = Integer('1').then { format('%d', 1) }
end
class String
  def shout = upcase
end
module Named
  def label = self.class.title
end
module Sized
  def initialize(size) = super()
end
class Box
  prepend Sized
  def initialize; end
end
Box.new(1)
SIGNS = [:$', :$;, 'in :$']
class Loop < Loop; include Loop::Inner; def a = b; end
Point = Struct.new(:x) { def far? = x > members.size }
Point.new(1).far?
";
    let faults = |text: &str| {
        let tree = code(&[("lib/task.rb", text)]);
        assert_eq!(tree.module("lib/task.rb").unwrap().unwrap().problem, None);
        let sites = Site::added(&code(&[]), &tree, &["lib/task.rb".to_owned()]).unwrap();
        Vec::from_iter(sites.iter().filter_map(|site| site.fault(&tree).unwrap()))
    };
    assert_eq!(faults(healthy), [""; 0]);
    assert_eq!(faults(&healthy.replace("def step", "def pace")), ["it cannot reach lib/task.rb#Task.step"]);
}

#[test]
fn diffs() {
    diffs::check(
        "lib/shop.rb",
        LIBRARY,
        &[
            ("def add(item, count = 1, note: nil) = 1", "def add item, count=1, note: nil\n  2\nend", "same"),
            ("attr_reader :total", "def total = 1", "same"),
            ("secret(key)", "hidden", "same"),
            ("@line", "@row", "same"),
            ("(kind) = 1", "(kind) = raise(KeyError)", "compatible"),
            ("add(item,", "add(thing,", "compatible"),
            ("note: nil", "note: nil, gift: false", "compatible"),
            ("note: nil", "note: nil, gift:", "breaks"),
            ("note: nil", "remark: nil", "breaks"),
            ("count = 1", "count", "breaks"),
            ("def empty?", "private\ndef empty?", "breaks"),
            ("def empty?", "protected def empty?", "breaks"),
            ("def self.table(prefix) = 1", "private_class_method def self.table(prefix) = 1", "breaks"),
            ("attr_accessor", "attr_reader", "breaks"),
            (" < Base", "", "breaks"),
            ("extend Finders", "", "breaks"),
            ("class Line", "module Line", "breaks"),
            ("class Line", "class Line\ndef initialize(a); end", "breaks"),
            ("LIMIT", "MOST", "breaks"),
        ],
    );
}

#[test]
fn initialize_is_a_constructor_only_in_ruby() {
    let added = ("run() {}", "run() {}\ninitialize(a: number) {}", "compatible");
    diffs::check("a.ts", "export class A { run() {} }", &[added]);
}

#[test]
fn a_repeated_name_clashes_and_its_twin_does_not() {
    let ruby = languages::of("a.rb").unwrap();
    let repeated = |text: &str| {
        let pairs = declared::repeats(ruby, text, &extract::parse(ruby, text).unwrap());
        Vec::from_iter(pairs.into_iter().map(|[_, second]| format!("{} {}", second.space, second.name)))
    };
    for (name, clash, twin) in [
        ("method a", "def a; end\ndef a(b); end", "if x\n  def a; end\nelse\n  def a(b); end\nend"),
        (
            "method a",
            "class A; def a; end; private def a; end; end",
            "class A; def a; end; def self.a; end; end",
        ),
        ("method a", "def a; end\nalias b c\ndef a; end", "def a; end\nalias b a\ndef a; end"),
        ("method a", "attr_reader :a\ndef a; end", "attr_reader :a\nalias_method :b, :a\ndef a; end"),
        ("method self.a", "def self.a; end\ndef self.a; end", "def self.a; end\ndef self.a=(b); end"),
        (
            "method a",
            "describe A do\n let(:a) { 1 }\n let(:a) { 2 }\nend",
            "let(:a) { 1 }\ncontext { let(:a) { 2 } }",
        ),
        ("test a", "test 'a' do end\ntest \"a\" do end", "test 'a' do end\ntest 'b' do end"),
        (
            "constant A",
            "A = 1\nA = 2",
            "A = 1\nA = 2 unless defined?(A)\nA ||= 3\nclass B; end\nclass B; end",
        ),
        ("parameter a", "def f(a, a: 1); end", "def f(_a, _a); end"),
        ("key a", "x = { a: 1, :a => 2 }", "x = { a: 1, 'a' => 2, \"#{b}\": 3, \"#{b}\": 4 }"),
        ("keyword argument a", "f(a: 1, 'a': 2)", "f(a: 1, b: { a: 2 })"),
    ] {
        assert_eq!(repeated(clash), [name], "{clash}");
        assert_eq!(repeated(twin), [""; 0], "{twin}");
    }
}

#[test]
fn tests_promise_nothing() {
    for path in ["spec/support/helper.rb", "lib/cart_spec.rb", "test/cart_test.rb"] {
        assert!(promises_nothing(path), "{path}");
    }
    for path in ["lib/spec.rb", "spec/openapi.yaml", "features/cart.ts"] {
        assert!(!promises_nothing(path), "{path}");
    }
}
