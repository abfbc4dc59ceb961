//! What is known of Java's own library.

use crate::languages::classes::{FIELD, Library};

pub const LIBRARY: Library = Library {
    has_nested_namespaces: false,
    inherits_from_interfaces: true,
    field_ending: FIELD,
    roots: "java javax jakarta android org.junit org.mockito org.assertj org.hamcrest org.slf4j",
    types: &[
        (
            "java.util",
            "ArrayDeque ArrayList Arrays Collection Collections Comparator Deque EnumMap EnumSet HashMap HashSet \
             Iterator LinkedHashMap LinkedHashSet LinkedList List Locale Map NoSuchElementException Objects \
             Optional Queue Random Set StringJoiner TreeMap TreeSet UUID",
        ),
        ("java.awt", "List"),
        (
            "java.io",
            "BufferedReader Closeable File IOException InputStream OutputStream Reader Serializable StringReader \
             StringWriter UncheckedIOException Writer",
        ),
    ],
    bases: &[
        ("object", "clone equals finalize getClass hashCode notify notifyAll toString wait"),
        ("enum", "compareTo describeConstable getDeclaringClass name ordinal valueOf values"),
        ("annotation", "annotationType"),
        ("Object Serializable Cloneable RandomAccess", ""),
        ("Comparable", "compareTo"),
        ("AutoCloseable Closeable", "close"),
        ("Flushable", "flush"),
        ("Appendable", "append"),
        ("Runnable", "run"),
        ("Callable", "call"),
        ("Supplier", "get"),
        ("Consumer BiConsumer", "accept andThen"),
        ("Function BiFunction", "andThen apply compose"),
        ("Predicate", "and negate or test"),
        ("Iterable", "forEach iterator spliterator"),
        ("Iterator", "forEachRemaining hasNext next remove"),
        (
            "Throwable Error Exception RuntimeException IOException IllegalArgumentException IllegalStateException",
            "addSuppressed fillInStackTrace getCause getLocalizedMessage getMessage getStackTrace getSuppressed \
             initCause printStackTrace setStackTrace",
        ),
    ],
    methods: "any assertAll assertArrayEquals assertDoesNotThrow assertEquals assertFalse assertInstanceOf \
        assertNotEquals assertNotNull assertNotSame assertNull assertSame assertThat assertThrows assertTrue eq fail \
        mock never times verify when",
};

/// All of `java.lang`, which needs no import.
pub const LANG: &str = "AbstractMethodError Appendable ArithmeticException ArrayIndexOutOfBoundsException \
    ArrayStoreException AssertionError AutoCloseable Boolean BootstrapMethodError Byte CharSequence Character Class \
    ClassCastException ClassCircularityError ClassFormatError ClassLoader ClassNotFoundException ClassValue \
    CloneNotSupportedException Cloneable Comparable Deprecated Double Enum EnumConstantNotPresentException Error \
    Exception ExceptionInInitializerError Float FunctionalInterface IO IllegalAccessError IllegalAccessException \
    IllegalArgumentException IllegalCallerException IllegalMonitorStateException IllegalStateException \
    IllegalThreadStateException IncompatibleClassChangeError IndexOutOfBoundsException InheritableThreadLocal \
    InstantiationError InstantiationException Integer InternalError InterruptedException Iterable \
    LayerInstantiationException LinkageError Long MatchException Math Module ModuleLayer NegativeArraySizeException \
    NoClassDefFoundError NoSuchFieldError NoSuchFieldException NoSuchMethodError NoSuchMethodException \
    NullPointerException Number NumberFormatException Object OutOfMemoryError Override Package Process \
    ProcessBuilder ProcessHandle Readable Record ReflectiveOperationException Runnable Runtime RuntimeException \
    RuntimePermission SafeVarargs ScopedValue SecurityException SecurityManager Short StackOverflowError \
    StackTraceElement StackWalker StrictMath String StringBuffer StringBuilder StringIndexOutOfBoundsException \
    SuppressWarnings System Thread ThreadDeath ThreadGroup ThreadLocal Throwable TypeNotPresentException \
    UnknownError UnsatisfiedLinkError UnsupportedClassVersionError UnsupportedOperationException VerifyError \
    VirtualMachineError Void WrongThreadException";
