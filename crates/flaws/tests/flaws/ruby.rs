use crate::broken;

#[test]
fn a_name_is_declared_twice() {
    for (listing, expected, twin) in [
        ("class A\na+   def f; end\nb+   def f(x); end\nend", "method `f`", ("def f(x)", "def self.f(x)")),
        ("a+ LIMIT = 1\nb+ LIMIT = 2", "constant `LIMIT`", ("= 2", "||= 2")),
        ("def f(\na+   x: 1,\nb+   x: 2,\n  y: 3\n); end", "parameter `x`", ("x: 2", "z: 2")),
        ("f(\na+   x: 1,\nb+   x: 2,\n)", "keyword argument `x`", ("x: 2", "'x' => 2")),
        ("X = {\na+   x: 1,\nb+   :x => 2,\n}", "key `x`", (":x", ":y")),
    ] {
        broken(&format!("\n== m.rb\n{listing}"), expected, twin);
    }
}

#[test]
fn a_variable_is_gone() {
    let listing = "\n== m.rb\nclass A < Library::Base\n  def f\na-     size = 1\n    work\nb+     puts size\n  end\nend";
    broken(listing, "`size` is used, and no longer defined", ("puts size", "puts length"));
}

#[test]
fn a_method_of_an_unknown_value_is_gone() {
    let listing = "\n== a.rb\nclass A\na-   def total = 1\nend\n== b.rb\nb+ def use(a) = a.total";
    broken(listing, "`total` is used, and no longer defined", ("a.total", "a.sum"));
}
