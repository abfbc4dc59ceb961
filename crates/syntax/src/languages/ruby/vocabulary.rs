//! The names that Ruby and its usual libraries supply, with spaces between them.

pub const CONSTANTS: &str = "ARGF ARGV ArgumentError Array Base64 BasicObject Benchmark BigDecimal Binding Bundler CGI \
    CSV Class ClosedQueueError Comparable Complex ConditionVariable Coverage DATA Data Date DateTime Delegator Digest \
    Dir ENV EOFError ERB Encoding EncodingError Enumerable Enumerator Errno Etc Exception FalseClass Fiber FiberError \
    File FileTest FileUtils Find Float FloatDomainError Forwardable FrozenError GC Gem Hash IO IOError IPAddr \
    IndexError Integer Interrupt JSON Kernel KeyError LoadError LocalJumpError Logger Marshal MatchData Math Method \
    Module Monitor MonitorMixin Mutex NameError Net NilClass NoMemoryError NoMethodError NotImplementedError Numeric \
    Object ObjectSpace Open3 OpenSSL OpenStruct OptionParser PP Pathname Proc Process Psych Queue RUBY_DESCRIPTION \
    RUBY_ENGINE RUBY_ENGINE_VERSION RUBY_PATCHLEVEL RUBY_PLATFORM RUBY_VERSION Ractor Rake Random Range RangeError \
    Rational RbConfig Regexp RegexpError Resolv Ripper RuntimeError STDERR STDIN STDOUT ScriptError SecureRandom \
    SecurityError Set Shellwords Signal SignalException SimpleDelegator Singleton SizedQueue Socket SocketError \
    StandardError StopIteration String StringIO StringScanner Struct Symbol SyntaxError SystemCallError SystemExit \
    SystemStackError TCPServer TCPSocket TOPLEVEL_BINDING Tempfile Thread ThreadError Time Timeout TracePoint \
    TrueClass TypeError URI UnboundMethod UncaughtThrowError Warning WeakRef YAML ZeroDivisionError Zlib \
    ActionCable ActionController ActionDispatch ActionMailer ActionView ActiveJob ActiveModel ActiveRecord \
    ActiveStorage ActiveSupport I18n Minitest RSpec Rails";

pub const LIBRARIES: &str = "base64 benchmark bigdecimal bundler cgi csv date delegate digest erb etc fileutils find \
    forwardable io ipaddr json logger minitest monitor net open-uri open3 openssl optparse ostruct pathname pp psych \
    rake rbconfig resolv ripper rubygems securerandom set shellwords singleton socket stringio strscan tempfile \
    thread time timeout tmpdir uri weakref yaml zlib";

/// The methods of every object.
pub const OF_OBJECTS: &str = "! != !~ <=> == === =~ __ENCODING__ __FILE__ __LINE__ __callee__ __dir__ __id__ __method__ __send__ abort at_exit \
    autoload autoload? binding block_given? caller caller_locations catch class clone define_singleton_method display \
    dup enum_for eql? equal? eval exec exit exit! extend fail fork format freeze frozen? gem gets global_variables hash \
    initialize initialize_clone initialize_copy initialize_dup inspect instance_eval instance_exec instance_of? \
    instance_variable_defined? instance_variable_get instance_variable_set instance_variables is_a? itself kind_of? \
    lambda load local_variables loop method method_missing methods nil? object_id open p pp pretty_inspect print printf \
    private_methods proc protected_methods public_method public_methods public_send putc puts raise rand readline \
    readlines remove_instance_variable require require_relative respond_to? respond_to_missing? select send \
    singleton_class singleton_method singleton_methods sleep spawn sprintf srand system tap test then throw to_enum to_s \
    trap warn yield_self";

/// What libraries such as Active Support, Minitest and Mocha add to every object.
pub const ADDED_TO_OBJECTS: &str = "acts_like? any_instance as_json blank? deep_dup duplicable? expects html_safe? in? \
    instance_values must presence presence_in present? should should_not should_receive silence_warnings stub stubs \
    to_json to_param to_query to_yaml try try! unstub with with_options wont";

/// The methods of every class and module. Unless they are read closely, they define nothing.
pub const OF_MODULES: &str = "< <= > >= alias_method allocate ancestors attr attr_accessor attr_reader attr_writer \
    class_variable_defined? class_variable_get class_variable_set class_variables const_defined? const_get \
    const_missing const_set const_source_location constants define_method deprecate_constant descendants extended \
    include include? included included_modules inherited instance_method instance_methods method_added method_defined? \
    module_function name prepend prepended private private_class_method private_constant private_instance_methods \
    private_method_defined? protected protected_instance_methods public public_class_method public_constant \
    public_instance_method public_instance_methods public_method_defined? refine remove_class_variable remove_const \
    remove_method ruby2_keywords subclasses superclass undef_method using";

/// They run their block, or a text, as the code of their receiver.
pub const EVALUATORS: &str = "class_eval class_exec module_eval module_exec instance_eval instance_exec";

/// They give their receiver more methods.
pub const PATCHERS: &str = "include prepend extend define_method define_singleton_method alias_method attr_reader \
    attr_writer attr_accessor singleton_class const_set send __send__";
