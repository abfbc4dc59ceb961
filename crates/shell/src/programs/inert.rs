//! Programs that change no file and show no file's lines.

use crate::Word;
use crate::options::{Syntax, listed};

const ALWAYS: &str = ": [ test true false pwd dirs printf sleep seq expr yes ls dir vdir eza exa lsd stat du df wc \
    basename dirname realpath readlink which whereis type whoami id groups uname arch nproc uptime free date cal \
    printenv locale getconf tty ps pgrep pidof lsof ss netstat jobs diff cmp comm join paste column fold fmt \
    expand unexpand rev tr od hexdump strings md5 md5sum sha1sum sha256sum sha512sum shasum b2sum cksum \
    zcat zgrep nm objdump readelf ldd tokei lscpu sw_vers clear";

const TOOLCHAINS: &str = "python python3 node npm pnpm yarn bun deno cargo rustc rustup go java ruby perl pip pip3 \
    uv gcc g++ clang make cmake docker gh bash zsh pytest ruff tsc rm cp mv sed awk find";

pub(super) fn asks_for_version(name: &str, arguments: &[Word]) -> bool {
    matches!(arguments, [only] if listed("--version --help", &only.text)) && listed(TOOLCHAINS, name)
}

pub(super) fn is_inert(name: &str, arguments: &[Word]) -> bool {
    if listed(ALWAYS, name) {
        return true;
    }
    let options = Syntax::default().parse(arguments);
    let lacks = |writing_options| !options.has(writing_options) && !arguments.iter().any(Word::is_unknown);
    let operand = |index: usize| options.operands.get(index).map_or("", |word| word.text.as_str());
    match name {
        "command" => arguments.first().is_some_and(|first| listed("-v -V", &first.text)),
        "env" | "hostname" | "xargs" => arguments.is_empty(),
        "tree" | "base64" => lacks("-o --output -R"),
        "file" => lacks("-C --compile"),
        "fd" | "fdfind" => lacks("-x -X --exec --exec-batch"),
        "yq" => lacks("-i --inplace --in-place -s --split-exp"),
        "xxd" => {
            let files = Syntax::valued("-l -s -c -g").parse(arguments).operands;
            lacks("-r") && files.len() < 2 && !files.iter().any(Word::is_glob)
        }
        "go" => operand(0) == "version" || (operand(0) == "env" && lacks("-w -u")),
        "pip" | "pip3" => listed("list show freeze", operand(0)),
        "npm" => listed("ls list view root", operand(0)),
        "docker" => listed("ps images logs inspect", operand(0)),
        "gh" => {
            listed("pr issue run repo release", operand(0))
                && listed("view list diff status checks", operand(1))
        }
        _ => false,
    }
}
