//! What is known of .NET's own library.

use crate::languages::classes::Library;

/// The types and the constraints that are keywords.
pub const KEYWORDS: &str = "bool byte char decimal double dynamic float int long nint nuint object sbyte short string \
    uint ulong ushort var void";

pub const LIBRARY: Library = Library {
    has_nested_namespaces: true,
    inherits_from_interfaces: false,
    field_ending: "",
    roots: "System Microsoft Xunit NUnit",
    types: &[
        (
            "System",
            "Action Activator AggregateException ArgumentException ArgumentNullException ArgumentOutOfRangeException \
             Array Attribute AttributeTargets AttributeUsageAttribute Console Convert DateTime DateTimeOffset Enum \
             Environment EventArgs EventHandler Exception FlagsAttribute FormatException Func Guid IComparable \
             IDisposable IEquatable IFormatProvider IServiceProvider InvalidOperationException Lazy Math \
             NotImplementedException NotSupportedException Nullable ObjectDisposedException ObsoleteAttribute \
             OperationCanceledException Random ReadOnlySpan Span String StringComparer StringComparison TimeSpan \
             Tuple Type Uri ValueTuple",
        ),
        (
            "System.Collections.Generic",
            "Dictionary HashSet ICollection IDictionary IEnumerable IEnumerator IEqualityComparer IList \
             IReadOnlyCollection IReadOnlyDictionary IReadOnlyList KeyValuePair List Queue SortedDictionary Stack",
        ),
        (
            "System.Collections",
            "ICollection IDictionary IEnumerable IEnumerator IEqualityComparer IList Queue Stack",
        ),
        ("System.Collections.Concurrent", "ConcurrentBag ConcurrentDictionary ConcurrentQueue"),
        ("System.Diagnostics", "Stopwatch"),
        ("System.Globalization", "CultureInfo NumberStyles"),
        (
            "System.IO",
            "Directory File FileStream IOException MemoryStream Path Stream StreamReader StreamWriter StringReader \
             StringWriter TextReader TextWriter",
        ),
        ("System.Linq", "Enumerable IQueryable"),
        ("System.Text", "Encoding StringBuilder"),
        ("System.Text.RegularExpressions", "Regex RegexOptions"),
        ("System.Threading", "CancellationToken CancellationTokenSource Interlocked SemaphoreSlim Thread"),
        ("System.Threading.Tasks", "Task TaskCompletionSource ValueTask"),
        ("Xunit", "FactAttribute InlineDataAttribute TheoryAttribute"),
    ],
    bases: &[
        ("object", "Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"),
        ("enum", "CompareTo GetTypeCode HasFlag"),
        ("record", "Deconstruct EqualityContract PrintMembers"),
        ("Object EventArgs", ""),
        ("IDisposable", "Dispose"),
        ("IAsyncDisposable", "DisposeAsync"),
        ("IEquatable", ""),
        ("IComparable", "CompareTo"),
        ("IEnumerable", "GetEnumerator"),
        ("Attribute", "GetCustomAttribute GetCustomAttributes IsDefaultAttribute IsDefined Match TypeId"),
        (
            "Exception ApplicationException InvalidOperationException",
            "Data GetBaseException GetObjectData HResult HelpLink InnerException Message Source StackTrace TargetSite",
        ),
    ],
    methods: "Add AddRange Aggregate All Any Append AppendLine AsEnumerable AsSpan Average Cast Clear Close Concat \
        ConfigureAwait Contains ContainsKey CopyTo Count Dispose Distinct ElementAt EndsWith Equals Except First \
        FirstOrDefault Flush GetEnumerator GetHashCode GetType GetValue GetValueOrDefault GroupBy IndexOf Insert Invoke \
        Last LastOrDefault Max Min OfType OrderBy OrderByDescending Read Remove Replace Reverse Select SelectMany \
        SequenceEqual Should ShouldBe ShouldBeFalse ShouldBeNull ShouldBeOfType ShouldBeSameAs ShouldBeTrue ShouldNotBe \
        ShouldNotBeNull Single SingleOrDefault Skip Split StartsWith Substring Sum Take ToArray ToDictionary ToHashSet \
        ToList ToString Trim TryAdd TryGetValue Union Where Write WriteLine Zip",
};
