use sameworld_contracts::diff::{Difference, Reach, compare_file};
use sameworld_contracts::snapshot::promises_nothing;

use crate::classes::Project;
use crate::{code, diffs};

const CART: &str = "package shop;
import java.util.List;
import shop.money.Price;
public class Cart extends Base implements Comparable<Cart> {
    public static final int LIMIT = 3;
    public int size;
    public Item first;
    int hidden;
    public Cart(String owner) { super(1); }
    public int size() { return size; }
    public Cart add(Item item) { return this; }
    public Cart add(Item item, int count) { return this; }
    public void name(String text) {}
    public void move(int from, int to) {}
    public Price total() { return null; }
    public static Cart empty() { return new Cart(\"\"); }
    private void tidy() {}
    public int compareTo(Cart other) { return 0; }
    public static class Builder { public Builder owner(String name) { return this; } }
    void own() { /*own*/ }
}";
const SHOP: Project = Project(&[
    ("src/main/java/shop/Cart.java", CART),
    ("src/main/java/shop/Base.java", "package shop; public class Base { public Base(int id) {} protected void log() {} /*base*/ }"),
    ("src/main/java/shop/Item.java", "package shop; public record Item(String label, int weight) {} class Helper { static void help() {} }"),
    ("src/main/java/shop/Color.java", "package shop; public enum Color { RED, GREEN; public void mix() {} }"),
    ("src/main/java/shop/Store.java", "package shop; public interface Store { void put(Item item); default void clear() {} }"),
    ("src/main/java/shop/Disk.java", "package shop; class Disk implements Store { @Override public void put(Item it) {} }"),
    ("src/main/java/shop/Tag.java", "package shop; public @interface Tag { int rank() default 0; }"),
    ("src/main/java/shop/money/Price.java", "package shop.money; public class Price { public long cents() { return 0; } }"),
    ("src/main/java/shop/Page.java", "package shop; import web.Servlet; public class Page extends Servlet { public void show(int id) {} void own() { /*page*/ } }"),
    ("src/main/java/shop/Bean.java", "package shop; import lombok.Data; @Data public class Bean { int id; public int getId() { return id; } }"),
    ("src/test/java/shop/Near.java", "package shop; class Near { void use(Cart cart) { /*near*/ } }"),
    (
        "app/src/main/java/app/Main.java",
        "package app; import java.util.*; import other.*; import shop.*; import static shop.Cart.*; /*imports*/
         class Main { Cart held; /*members*/ void use(Cart cart, Color color) { /*far*/ } }",
    ),
]);

#[test]
fn a_use_of_what_the_other_side_removed_or_changed_is_broken() {
    let (far, near, own) = ("/*far*/", "/*near*/", "/*own*/");
    let (name, no_name) = ("void name(String text)", "void title(String text)");
    SHOP.refuses(&[
        (name, no_name, far, "cart.name(\"a\");", "cart.size();"),
        (name, no_name, far, "held.name(\"a\");", "Object held = cart; held.toString();"),
        (
            name,
            no_name,
            far,
            "var c = Cart.empty().add(null); c.name(\"a\");",
            "var c = Cart.empty().add(null); c.size();",
        ),
        (
            name,
            no_name,
            far,
            "for (Cart c : List.of(cart)) c.name(\"a\");",
            "for (Cart c : List.of(cart)) c.size();",
        ),
        (
            name,
            no_name,
            far,
            "Object o = null; if (o instanceof Cart c) c.name(\"\");",
            "String name = \"\"; name.length();",
        ),
        (
            name,
            no_name,
            far,
            "Runnable r = () -> new shop.Cart(\"\").name(\"\");",
            "Runnable r = cart::size;",
        ),
        (name, no_name, far, "java.util.function.Consumer<String> c = cart::name;", "// cart.name(\"\");\n"),
        (
            name,
            no_name,
            far,
            "new Cart(\"\") { void x() { name(\"\"); } };",
            "new Object() { void name() { name(); } };",
        ),
        (name, no_name, own, "this.name(\"\");", "this.tidy();"),
        ("void tidy()", "void clean()", own, "tidy();", "log();"),
        ("void log()", "void note()", own, "super.log();", "super.toString();"),
        ("public int size;", "", far, "int n = cart.size;", "int n = cart.size();"),
        ("public int size() { return size; }", "", far, "int n = cart.size();", "int n = cart.size;"),
        ("public int size;", "private int size;", far, "cart.size = 1;", "cart.first = null;"),
        ("public void move", "void move", far, "cart.move(1, 2);", "cart.size();"),
        ("int hidden", "private int hidden", near, "cart.hidden++;", "cart.size++;"),
        ("int LIMIT", "int MOST", far, "int n = LIMIT;", "int LIMIT = 1, n = LIMIT;"),
        (
            "int LIMIT",
            "int MOST",
            "/*imports*/",
            "import static shop.Cart.LIMIT;",
            "import static shop.Cart.empty;",
        ),
        ("RED, ", "", far, "color = Color.RED;", "color = Color.valueOf(\"RED\");"),
        ("RED, ", "", far, "switch (color) { case RED: break; }", "switch (color) { case GREEN -> {} }"),
        ("void mix()", "void blend()", far, "Color.RED.mix();", "Color.RED.ordinal();"),
        ("Cart(String owner)", "Cart(String owner, int id)", far, "new Cart(\"a\");", "Cart.empty();"),
        (
            "Base(int id)",
            "Base()",
            "/*members*/",
            "class Own extends Base { Own() { super(2); } }",
            "Base base;",
        ),
        (
            "class Price {",
            "class Price { Price(int c) {}",
            far,
            "new shop.money.Price();",
            "cart.total().cents();",
        ),
        (
            "class Price {",
            "class Price { public Price(int c) {}",
            "/*members*/",
            "class Own extends shop.money.Price {}",
            "Cart c;",
        ),
        (", int weight", "", far, "new Item(\"a\", 1);", "cart.first.label();"),
        (", int weight", "", far, "cart.first.weight();", "cart.first.hashCode();"),
        (
            "Item item, int count",
            "Item item, int count, int more",
            far,
            "cart.add(null, 1);",
            "cart.add(null);",
        ),
        ("name(String text)", "name(int text)", far, "cart.name(\"a\");", "cart.size();"),
        ("name(String text)", "name(Item text)", far, "String s = \"\"; cart.name(s);", "cart.size();"),
        (
            "int from, int to",
            "int to, int from",
            far,
            "cart.move(1, 2);",
            "int to = 1, from = 2; cart.move(to, from);",
        ),
        ("long cents", "long amount", far, "cart.total().cents();", "cart.total().toString();"),
        ("Builder owner", "Builder by", far, "new Cart.Builder().owner(\"\");", "new Cart.Builder();"),
        ("int rank", "int order", "/*members*/", "@Tag(rank = 1) int x;", "@Tag int x;"),
        ("public enum Color", "DELETED", near, "Color c;", "Item c;"),
        ("public enum Color", "DELETED", far, "List<Color> all;", "List<Item> all;"),
        ("public enum Color", "DELETED", "/*page*/", "Color c;", "Request c;"),
        ("public class Price", "DELETED", "/*imports*/", "import shop.money.Price;", "import other.Price;"),
        ("class Helper", "class Aide", near, "Helper.help();", "Cart.empty();"),
        ("import shop.money.Price;", "", own, "Price p;", "shop.money.Price p;"),
        ("import shop.*;", "import shop.Cart; import shop.Color;", far, "Item i;", "Cart c;"),
    ]);
}

#[test]
fn what_may_still_be_there_is_never_broken() {
    let far = "/*far*/";
    SHOP.judges(&[
        ("public void name", "public void name(int n) {} public void name", far, "cart.name(\"\");", "fine"),
        ("name(String text)", "name(String text, int... more)", far, "cart.name(\"\");", "fine"),
        ("name(String text)", "name(String words)", far, "cart.name(\"\");", "fine"),
        ("int from, int to", "long from, long to", far, "cart.move(1, 2);", "fine"),
        ("void show(int id)", "void other()", far, "new Page().show(1);", "unknown"),
        ("void show(int id)", "void show()", far, "new Page().show(1);", "unknown"),
        ("public int getId() { return id; }", "", far, "new Bean().getId();", "unknown"),
        ("import shop.*;", "import shop.Cart; import shop.Color; import items.*;", far, "Item i;", "unknown"),
    ]);
    let pulled_up = SHOP
        .with(&[("public void name(String text) {}", ""), ("/*base*/", "public void name(String text) {}")]);
    let mut difference = Difference::default();
    compare_file(&SHOP.with(&[]), &pulled_up, SHOP.0[0].0, Reach::Public, &mut difference).unwrap();
    assert!(!difference.breaking, "{difference:?}");
}

#[test]
fn a_sound_tree_has_no_fault_and_a_class_owes_its_interface() {
    let uses = "class Local<T> { T held; int f() { return held.hashCode(); } } new Local<Cart>().f();
        try (var in = new java.io.StringReader(\"\")) { in.read(); } catch (RuntimeException | Error e) { e.getCause(); }
        out: for (int i = 0; i < LIMIT; i++) { continue out; } java.util.Objects.hash(1); shop.Cart.empty();
        Comparator<Cart> by = (a, b) -> a.size - b.size; Store store = new Store() { public void put(Item i) { clear(); } };";
    assert_eq!(SHOP.faults(&[("/*far*/", uses)]), [""; 0]);
    assert_eq!(SHOP.faults(&[("default void clear() {}", "void clear();")]), ["it lacks `clear`"]);
    assert_eq!(SHOP.faults(&[("default void clear() {}", "default void put() {}")]), [""; 0]);
    assert_eq!(
        SHOP.faults(&[("default void clear() {}", "void put();")]),
        ["its `put` takes 1 parameter, and should take 0"]
    );
}

#[test]
fn the_search_for_existing_users_parses_only_what_is_on_their_way() {
    let (broken, parsed) =
        SHOP.existing(("/*near*/", "cart.total().cents();"), ("long cents", "long amount"));
    assert_eq!(broken, 1);
    assert!(
        !parsed.iter().any(|path| path.ends_with("Main.java") || path.ends_with("Color.java")),
        "{parsed:?}"
    );
    assert_eq!(
        SHOP.existing(("/*far*/", "new Cart.Builder();"), ("Builder {", "Builder { Builder(int n) {}")).0,
        1
    );
}

#[test]
fn differences() {
    let old = "package p; public class A<T> extends B {
        public A() {} public int f(int a) { return 1; } public int f(String s) { return 2; } private void f() {}
        public java.util.List<T> all; protected void g() {} void h() {} @Override public String toString() { return \"\"; }
        public interface I { void run(int times); default void stop() {} } public enum E { X, Y } }";
    diffs::check(
        "p/A.java",
        old,
        &[
            ("return 1", "return 3", "same"),
            ("private void f() {}", "", "same"),
            ("void h() {}", "", "same"),
            ("java.util.List<T>", "List<@Nullable T>", "same"),
            ("@Override public String toString() { return \"\"; }", "", "same"),
            ("int a", "int b", "compatible"),
            ("private void f()", "public void f()", "compatible"),
            ("private void f()", "public static void f()", "compatible"),
            ("public A() {}", "", "same"),
            ("protected void g", "public void g", "compatible"),
            ("X, Y", "X, Y, Z", "compatible"),
            ("default void stop() {}", "default void stop() {} default void run() {}", "compatible"),
            ("g() {}", "g() throws IllegalStateException {}", "same"),
            ("g() {}", "g() throws IOException {}", "breaks"),
            ("public int f(String s) { return 2; }", "", "breaks"),
            ("public int f(String", "int f(String", "breaks"),
            ("public int f(String", "public long f(String", "breaks"),
            ("public int f(String", "public static int f(String", "breaks"),
            ("public A()", "public A(int n)", "breaks"),
            ("public class", "public final class", "breaks"),
            ("public java", "public final java", "breaks"),
            (" extends B", "", "breaks"),
            ("A<T>", "A<T extends Number>", "breaks"),
            ("package p;", "package q;", "breaks"),
            ("X, Y", "X", "breaks"),
            ("default void stop() {}", "void stop();", "breaks"),
            ("void run(int times);", "void run(int times); void run();", "breaks"),
            ("void run(int times);", "void run(int times); void wait(String why);", "breaks"),
            ("void run(int times);", "void run(int times); void pause();", "breaks"),
        ],
    );
}

#[test]
fn circles_end_and_tests_promise_nothing() {
    let circle = Project(&[
        ("A.java", "class A extends B { void f() { g(); } }"),
        ("B.java", "class B extends A { B.C c; }"),
    ]);
    assert_eq!(circle.faults(&[]).len(), 2);
    assert!(code(&[("A.java", "class A { void f( }")]).module_or_empty("A.java").unwrap().problem.is_some());
    for (path, is_test) in
        [("a/CartTest.java", true), ("src/androidTest/A.java", true), ("src/main/java/ABTest.java", false)]
    {
        assert_eq!(promises_nothing(path), is_test, "{path}");
    }
}
