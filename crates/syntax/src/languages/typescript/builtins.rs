//! The names that need no import.

/// Those of the language, of TypeScript's library, of Node and other runtimes, of test runners and of browsers.
/// A browser's `name`, `event`, `open` and the like are left out: such a name nearly always means a variable.
pub const ALL: &str = "\
    AggregateError Array ArrayBuffer AsyncDisposableStack Atomics BigInt BigInt64Array BigUint64Array \
    Boolean DataView Date DisposableStack Error EvalError FinalizationRegistry Float16Array Float32Array \
    Float64Array Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number \
    Object Promise Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String \
    SuppressedError Symbol SyntaxError Temporal TypeError URIError Uint16Array Uint32Array Uint8Array \
    Uint8ClampedArray WeakMap WeakRef WeakSet WebAssembly arguments decodeURI decodeURIComponent encodeURI \
    encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt undefined unescape \
    \
    ArrayBufferLike ArrayBufferView ArrayIterator ArrayLike AsyncDisposable AsyncGenerator AsyncIterable \
    AsyncIterableIterator AsyncIterator Awaited CallableFunction Capitalize ClassDecorator \
    ClassDecoratorContext ClassMethodDecoratorContext ConstructorParameters Disposable ErrorConstructor \
    ErrorOptions Exclude Extract Generator IArguments ImportMeta InstanceType Iterable IterableIterator \
    IteratorResult JSX Lowercase MapIterator MethodDecorator NoInfer NonNullable Omit OmitThisParameter \
    ParameterDecorator Parameters Partial Pick PromiseFulfilledResult PromiseLike PromiseRejectedResult \
    PromiseSettledResult PropertyDecorator PropertyDescriptor PropertyDescriptorMap PropertyKey ProxyHandler \
    Readonly ReadonlyArray ReadonlyMap ReadonlySet Record RegExpExecArray RegExpMatchArray Required \
    ReturnType SetIterator TemplateStringsArray ThisParameterType ThisType TypedPropertyDescriptor \
    Uncapitalize Uppercase WeakKey \
    \
    Buffer BufferEncoding Bun Deno NodeJS NodeModule NodeRequire __dirname __filename clearImmediate exports \
    global module process require setImmediate \
    \
    after afterAll afterEach before beforeAll beforeEach describe expect expectTypeOf it jest test vi \
    xdescribe xit \
    \
    AbortController AbortSignal AddEventListenerOptions AlgorithmIdentifier AnimationEvent Attr Audio \
    AudioContext BeforeUnloadEvent Blob BlobPart BodyInit BroadcastChannel BufferSource CSS CSSRule \
    CSSStyleDeclaration CSSStyleSheet Cache CacheStorage CanvasRenderingContext2D ChildNode ClipboardEvent \
    ClipboardItem CloseEvent CompositionEvent CompressionStream Console Crypto CryptoKey CryptoKeyPair \
    CustomEvent DOMException DOMMatrix DOMParser DOMPoint DOMRect DataTransfer DataTransferItem \
    DecompressionStream Document DocumentEventMap DocumentFragment DragEvent Element ErrorEvent Event \
    EventInit EventListener EventListenerOrEventListenerObject EventSource EventTarget File FileList \
    FileReader FileSystemFileHandle FocusEvent FontFace FormData FormDataEntryValue HTMLAnchorElement \
    HTMLAudioElement HTMLBRElement HTMLButtonElement HTMLCanvasElement HTMLCollection HTMLDialogElement \
    HTMLDivElement HTMLElement HTMLElementEventMap HTMLElementTagNameMap HTMLFormElement HTMLHeadingElement \
    HTMLIFrameElement HTMLImageElement HTMLInputElement HTMLLIElement HTMLLabelElement HTMLLinkElement \
    HTMLMediaElement HTMLMetaElement HTMLOptionElement HTMLParagraphElement HTMLScriptElement \
    HTMLSelectElement HTMLSpanElement HTMLStyleElement HTMLTableCellElement HTMLTableElement \
    HTMLTableRowElement HTMLTemplateElement HTMLTextAreaElement HTMLUListElement HTMLVideoElement \
    HashChangeEvent Headers HeadersInit IDBDatabase Image ImageBitmap ImageData InputEvent \
    IntersectionObserver IntersectionObserverEntry JsonWebKey KeyboardEvent Location MediaQueryList \
    MediaQueryListEvent MediaStream MessageChannel MessageEvent MessagePort MouseEvent MutationObserver \
    MutationRecord Navigator Node NodeFilter NodeList NodeListOf Notification OffscreenCanvas ParentNode \
    Path2D PerformanceObserver PointerEvent PopStateEvent ProgressEvent PromiseRejectionEvent Range \
    ReadableStream ReadableStreamDefaultController ReadableStreamDefaultReader Request RequestCredentials \
    RequestInfo RequestInit ResizeObserver ResizeObserverEntry Response ResponseInit SVGElement \
    SVGPathElement SVGSVGElement Selection ShadowRoot SharedWorker Storage StorageEvent SubmitEvent \
    SubtleCrypto Text TextDecoder TextDecoderStream TextEncoder TextEncoderStream TouchEvent TransformStream \
    TransformStreamDefaultController TransitionEvent UIEvent URL URLPattern URLSearchParams VoidFunction \
    WebSocket WheelEvent Window WindowEventMap Worker WorkerGlobalScope WritableStream \
    WritableStreamDefaultWriter XMLHttpRequest XMLSerializer addEventListener alert atob btoa caches \
    cancelAnimationFrame cancelIdleCallback clearInterval clearTimeout console createImageBitmap crypto \
    customElements devicePixelRatio dispatchEvent document fetch getComputedStyle history importScripts \
    indexedDB localStorage location matchMedia navigator performance postMessage queueMicrotask \
    removeEventListener reportError requestAnimationFrame requestIdleCallback self sessionStorage \
    setInterval setTimeout structuredClone window";
