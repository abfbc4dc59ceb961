use sameworld_contracts::diff::{Difference, Reach, compare_file};
use sameworld_contracts::snapshot::promises_nothing;

use crate::classes::Project;
use crate::{code, diffs};

const CART: &str = "using System;
using Shop.Money;
namespace Shop;
public partial class Cart : Base, IDisposable {
    public const int Limit = 3;
    public int Size { get; set; }
    public Item? First { get; init; }
    public Color Color { get; set; }
    public event Action Changed;
    public Cart(string owner) : base(1) {}
    public Cart Add(Item item, int count = 1) => this;
    public void Name(string text) {}
    public bool TryTake(out Item item) { item = null; return true; }
    public Task<Price> Total() => null;
    public static Cart Empty() => new Cart(\"\");
    public void Dispose() {}
    public void Reset() {}
    void Own() { /*own*/ }
#if OLD
    public void Legacy() {}
#else
    public void Modern() { /*else*/ }
#endif
}";
const TYPES: &str = "namespace Shop {
    public class Base { public Base(int id) {} protected virtual void Log() {} }
    public record Item(string Label, int Weight);
    public enum Color { Red, Green }
    public class Box { public void Open() {} }
    public class Box<T> { public void Fill(T value) {} }
    public class TagAttribute : System.Attribute { public int Rank { get; set; } }
    public interface IStore { void Put(Item item); int Count { get; } }
    class Disk : IStore { void IStore.Put(Item item) {} public int Count => 0; }
    public class Page : Web.Controller { public void Show(int id) {} }
    public partial class Model { public void Load() {} }
    namespace Money { public class Price { public long Cents; } }
}";
const SHOP: Project = Project(&[
    ("Shop/Cart.cs", CART),
    (
        "Shop/Cart.More.cs",
        "namespace Shop; partial class Cart { private int secret; public void Save() {} /*part*/ }",
    ),
    ("Shop/Types.cs", TYPES),
    (
        "Shop/Tools.cs",
        "namespace Shop.Tools;\npublic static class Extras { public static Cart Twice(this Cart cart) => cart; \
         public static void Shout(this string text, int times) {} /*extras*/ }",
    ),
    ("Shop/Shop.csproj", "<Project><ImplicitUsings>enable</ImplicitUsings></Project>"),
    (
        "App/App.csproj",
        "<Project><Using Include=\"Shop.Tools\" /><ProjectReference Include=\"..\\Shop\\Shop.csproj\" /></Project>",
    ),
    ("App/Usings.cs", "global using Shop;\nglobal using System;"),
    (
        "App/Main.cs",
        "using Other; using static Shop.Cart; using Cost = Shop.Money.Price; /*usings*/\nnamespace App;
         class Main { Cart held; /*members*/ async void Use(Cart cart, object any) { /*far*/ } }",
    ),
    ("Apart/Apart.csproj", "<Project/>"),
    ("Apart/Own.cs", "using Shop; class Own { void Use(Cart cart) { /*apart*/ } }"),
]);

#[test]
fn a_use_of_what_the_other_side_removed_or_changed_is_broken() {
    let (far, own) = ("/*far*/", "/*own*/");
    let (name, no_name) = ("void Name(", "void Title(");
    SHOP.refuses(&[
        (name, no_name, far, "cart.Name(\"a\");", "cart.Save();"),
        (name, no_name, far, "held?.Add(null).Name(\"a\");", "held?.Add(null).Save();"),
        (name, no_name, far, "var c = Empty(); c!.Name(\"a\");", "void Name() {} Name();"),
        (
            name,
            no_name,
            far,
            "if (any is Cart { Size: 1 } c) c.Name(\"\");",
            "(any as Cart).Twice().ToString();",
        ),
        (name, no_name, far, "var n = nameof(Cart.Name);", "var n = new { Name = 1 };"),
        (name, no_name, own, "Name(\"\");", "this.Save();"),
        (name, no_name, "/*else*/", "Name(\"\");", "Reset();"),
        ("void Modern", "void Newer", far, "cart.Modern();", "cart.Legacy();"),
        ("void Legacy", "void Older", far, "cart.Legacy();", "cart.Modern();"),
        ("int secret", "int other", own, "secret++;", "int secret = 0; secret++;"),
        ("void Log", "void Note", own, "base.Log();", "base.ToString();"),
        (
            "int Size",
            "int Length",
            far,
            "var c = new Cart(\"\") { Size = 1 };",
            "var c = new Cart(\"\") { First = null };",
        ),
        ("int Size", "int Length", far, "Cart c = new(\"\") { Size = 1 };", "Cart c = new(\"\");"),
        (
            "int Size",
            "int Length",
            far,
            "var b = any is Cart { Size: 1 };",
            "var b = any is Cart { First: null };",
        ),
        ("public int Size", "internal int Size", far, "cart.Size++;", "cart.Reset();"),
        ("public int Size", "int Size", far, "cart.Size++;", "cart.Reset();"),
        ("Action Changed", "Action Moved", far, "cart.Changed += null;", "cart.Dispose();"),
        ("int Limit", "int Most", far, "var n = Limit;", "var n = Empty();"),
        (
            "Red, ",
            "",
            far,
            "switch (cart.Color) { case Color.Red: break; }",
            "cart.Color.HasFlag(Color.Green);",
        ),
        ("Red, ", "", own, "Color = Color.Red;", "Color = Color.Green;"),
        (
            "Cart(string owner)",
            "Cart(string owner, int id)",
            far,
            "Cart c = new(\"a\");",
            "Cart c = Empty();",
        ),
        ("Base(int id)", "Base()", "/*members*/", "class Own() : Base(2);", "Base kept;"),
        (", int Weight", "", far, "var w = cart.First.Weight;", "var w = cart.First.Label;"),
        (
            ", int Weight",
            "",
            far,
            "var w = cart.First with { Weight = 1 };",
            "var w = cart.First with { Label = null };",
        ),
        ("int count = 1", "int count", far, "cart.Add(null);", "cart.Add(null, 2);"),
        ("int count = 1", "int amount = 1", far, "cart.Add(null, count: 2);", "cart.Add(item: null);"),
        ("Name(string text)", "Name(int text)", far, "cart.Name(\"a\");", "cart.Reset();"),
        (
            "string Label",
            "string Text",
            far,
            "cart.TryTake(out Item it); _ = it.Label;",
            "cart.TryTake(out var it);",
        ),
        ("long Cents", "long Amount", far, "var p = await cart.Total(); p.Cents++;", "cart.Total().Wait();"),
        ("long Cents", "long Amount", far, "new Cost().Cents++;", "new Cost();"),
        ("void Fill", "void Put", far, "new Box<int>().Fill(1);", "new Box().Open();"),
        ("class Box<T>", "class Crate<T>", far, "Box<int> b;", "Box b;"),
        ("int Rank", "int Order", "/*members*/", "[Tag(Rank = 1)] int x;", "[Tag] int x;"),
        ("class TagAttribute", "class MarkAttribute", "/*members*/", "[Tag] int x;", "[Obsolete] int x;"),
        ("enum Color", "enum Hue", far, "var c = Color.Red;", "Thing c;"),
        ("Cart Twice", "Cart Thrice", far, "cart.Twice();", "cart.Foreign();"),
        ("this Cart cart", "this Cart cart, int n", far, "Extras.Twice(cart);", "cart.Reset();"),
        ("void Shout", "void Yell", far, "string s = null; s.Shout(1);", "string s = null; s.Normalize();"),
        (", int times", "", far, "\"a\".Shout(1);", "\"a\".Trim();"),
        ("using Shop.Money;", "", own, "Price p;", "Money.Price p;"),
        ("global using Shop;", "", far, "Item i;", "Shop.Item i;"),
        ("<Using Include=\"Shop.Tools\" />", "", far, "cart.Twice();", "cart.Reset();"),
        ("namespace Money", "namespace Cash", "/*usings*/", "using Shop.Money;", "using Shop.Tools;"),
    ]);
}

#[test]
fn what_may_still_be_there_is_never_broken() {
    let far = "/*far*/";
    SHOP.judges(&[
        ("public void Name", "public void Name(int n) {} public void Name", far, "cart.Name(\"\");", "fine"),
        (
            "Name(string text)",
            "Name(string text, int n = 0, params int[] more)",
            far,
            "cart.Name(\"\");",
            "fine",
        ),
        ("Name(string text)", "Name(string? text)", far, "cart.Name(\"\");", "fine"),
        ("Name(string text)", "Name(Item text)", far, "cart.Name(\"\");", "unknown"),
        ("void Show(int id)", "void Other()", far, "new Page().Show(1);", "unknown"),
        ("public void Load() {}", "", far, "new Model().Load();", "unknown"),
        ("void Name(", "void Title(", "/*apart*/", "cart.Name(\"\");", "fine"),
    ]);
    let reset = "public void Reset() {}";
    for moved in [("/*extras*/", "public static void Reset(this Cart cart) {}"), ("/*part*/", reset)] {
        assert_eq!(SHOP.faults(&[(reset, ""), moved, (far, "cart.Reset();")]), [""; 0]);
    }
    let mut difference = Difference::default();
    let moved = SHOP.with(&[(reset, ""), ("/*part*/", reset)]);
    compare_file(&SHOP.with(&[]), &moved, "Shop/Cart.cs", Reach::Public, &mut difference).unwrap();
    assert!(difference.changes.is_empty(), "{difference:?}");
}

#[test]
fn a_stand_in_for_a_type_of_the_library_may_go() {
    let project = Project(&[
        ("Shim.cs", "namespace System.Threading { class Lock {} }"),
        ("A.cs", "using System.Threading; class A { /*members*/ }"),
    ]);
    assert_eq!(project.merge(("class Lock", "DELETED"), ("/*members*/", "Lock gate;")), "unknown");
}

#[test]
fn a_sound_tree_has_no_fault_and_a_class_owes_its_interface() {
    let uses = "var all = from c in new[] { cart } let n = c.Size where n > 0 group c by n into g select g.Key;
        var (a, b) = (x: 1, y: 2); foreach (var (k, v) in all) { _ = k + v + a + b; } again: goto again;
        try {} catch (Exception e) when (e.Data != null) {} Func<int, int> f = x => x; f(1); global::Shop.Cart.Empty();
        cart.Add(item: null, 2); cart.Pack(all: null); Action a = cart.Pack<int>;";
    let pack = ("/*extras*/", "public static void Pack<T>(this Cart cart, params T[] all) {}");
    assert_eq!(SHOP.faults(&[("/*far*/", uses), pack]), [""; 0]);
    assert_eq!(SHOP.faults(&[("int Count { get; }", "int Length { get; }")]), ["it lacks `Length`"]);
    assert_eq!(SHOP.faults(&[("int Count { get; }", "int Length => 0;")]), [""; 0]);
    assert_eq!(SHOP.existing(("/*own*/", "secret++;"), ("int secret", "int other")).0, 1);
}

#[test]
fn each_build_of_a_file_is_read() {
    let read = |text: &str| code(&[("A.cs", text)]).module_or_empty("A.cs").unwrap();
    let split = "class A\n#if X && !Y\n : B\n#endif\n#if !X\n : C\n#endif\n{\n#if X\n void F() {\n#elif (Y || Z)\n void G() {\n\
                 #else\n void H() {\n#endif\n }\n#if false\n no code\n#endif\n}";
    let module = read(split);
    assert_eq!(Vec::from_iter(module.fields_of("A").map(|(name, _)| name)), ["<init>", "F", "G", "H"]);
    assert_eq!(module.definitions["A"].bases.len(), 2);
    let problem = read(&split.replace("void H()", "void H(")).problem.clone();
    assert!(problem.is_some_and(|why| why.starts_with("in one of the builds")));
    assert!(read("#if X\nclass A {}\n#endif\n#endif\nclass B { (").problem.is_some());
}

#[test]
fn differences() {
    let old = "namespace P; public class A : B {
        public int F(int a, string s = null) => 1; public int F(bool b) => 2; void F() {} internal void H() {}
        public string Name { get; set; } public virtual void G() {} public override string ToString() => null;
        public interface I { void Run(int times); } public enum E { X, Y } public delegate void D(int n); }";
    diffs::check(
        "A.cs",
        old,
        &[
            ("=> 1", "=> 3", "same"),
            ("void F() {} internal void H() {}", "", "same"),
            ("string Name", "string? Name", "same"),
            ("public virtual void G", "public virtual async void G", "same"),
            ("public override string ToString() => null;", "", "same"),
            ("void F()", "public void F()", "compatible"),
            ("bool b", "bool b, int more = 0", "compatible"),
            ("void Run(int times);", "void Run(int times); void Stop() {}", "compatible"),
            ("bool b", "bool c", "breaks"),
            ("bool b", "ref bool b", "breaks"),
            (" = null)", ")", "breaks"),
            ("public int F(bool b) => 2;", "", "breaks"),
            ("get; set;", "get; init;", "breaks"),
            ("get; set;", "get; private set;", "breaks"),
            ("public string Name", "public required string Name", "breaks"),
            ("virtual ", "", "breaks"),
            ("public class", "public sealed class", "breaks"),
            ("public class", "class", "breaks"),
            ("class A", "class A<T>", "breaks"),
            ("namespace P", "namespace Q", "breaks"),
            ("D(int n)", "D(long n)", "breaks"),
            ("X, Y", "X", "breaks"),
            ("void Run(int times);", "void Run(int times); int Size { get; }", "breaks"),
            ("void Run(int times);", "void Run(int times); void Run();", "breaks"),
        ],
    );
    let mut difference = Difference::default();
    compare_file(
        &code(&[("A.cs", old)]),
        &code(&[("Moved.cs", old)]),
        "A.cs",
        Reach::Public,
        &mut difference,
    )
    .unwrap();
    assert!(!difference.breaking, "{difference:?}");
    for (path, is_test) in [("Shop.Tests/A.cs", true), ("CartTests.cs", true), ("Shop/Contest.cs", false)] {
        assert_eq!(promises_nothing(path), is_test, "{path}");
    }
}
