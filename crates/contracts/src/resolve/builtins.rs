//! The names that each language supplies by itself.

use crate::model::Language;

const PYTHON: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod \
    compile complex delattr dict dir divmod enumerate eval exec filter float format frozenset getattr globals \
    hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min next \
    object oct open ord pow print property range repr reversed round set setattr slice sorted staticmethod str \
    sum super tuple type vars zip ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup \
    BrokenPipeError ConnectionError DeprecationWarning EOFError Exception ExceptionGroup FileExistsError \
    FileNotFoundError FutureWarning IOError ImportError IndexError KeyError KeyboardInterrupt LookupError \
    ModuleNotFoundError NameError NotImplemented NotImplementedError OSError OverflowError PermissionError \
    RecursionError RuntimeError RuntimeWarning StopAsyncIteration StopIteration SyntaxError SystemExit \
    TimeoutError TypeError UnicodeDecodeError UnicodeError UserWarning ValueError Warning ZeroDivisionError \
    __doc__ __file__ __name__ __package__ __path__";
const SCRIPT: &str = "AbortController AbortSignal Array ArrayBuffer Awaited BigInt Blob Boolean Buffer Date Error \
    Event EventTarget Exclude Extract File FormData Function Headers Infinity Intl JSON Map Math NaN NoInfer \
    NonNullable Number Object Omit Parameters Partial Pick Promise Proxy RangeError ReadableStream Readonly \
    Record Reflect RegExp Request Required Response ReturnType Set String Symbol TextDecoder TextEncoder \
    TypeError URL URLSearchParams Uint8Array WeakMap WeakSet WebSocket __dirname __filename after afterAll \
    afterEach arguments atob before beforeAll beforeEach btoa clearImmediate clearInterval clearTimeout console \
    crypto describe document escape expect exports fetch global globalThis isFinite isNaN it jest module \
    navigator parseFloat parseInt performance process queueMicrotask require setImmediate setInterval \
    setTimeout structuredClone test vi window";
const RUST: &str = "AsMut AsRef Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn \
    FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq \
    PartialOrd Result Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of alloc bool \
    char core drop f32 f64 i128 i16 i32 i64 i8 isize size_of size_of_val std str u128 u16 u32 u64 u8 usize";
const GO: &str = "any append bool byte cap clear close comparable complex copy delete error float32 float64 imag \
    int int16 int32 int64 int8 len make max min new panic print println real recover rune string uint uint16 \
    uint32 uint64 uint8 uintptr";

/// Modules of Python's standard library, of which a project may once have had its own copy or namesake.
const PYTHON_MODULES: &str = "abc argparse ast asyncio collections concurrent configparser contextlib copy csv \
    dataclasses datetime email enum functools html http importlib inspect io ipaddress itertools json logging \
    math os pathlib platform queue random re secrets selectors statistics string subprocess sys tempfile time \
    token tomllib types typing unittest uuid warnings zoneinfo";

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub fn is_builtin(language: Language, name: &str) -> bool {
    let names = match language {
        Language::Python => PYTHON,
        Language::TypeScript | Language::Tsx | Language::JavaScript => SCRIPT,
        Language::Rust => RUST,
        Language::Go => GO,
    };
    lists(names, name)
}

pub fn is_python_module(name: &str) -> bool {
    lists(PYTHON_MODULES, name)
}
