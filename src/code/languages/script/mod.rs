//! TypeScript and JavaScript, as ES modules and CommonJS, and the scripts of Vue and Svelte files.
//!
//! There are three passes, and a reader makes only as many as it is asked for. For example, of
//! `export const vat = (net) => net * rate()`, `links` gives the export `vat`, `declarations` gives
//! its parameter, and `uses` gives the call of `rate`.

mod callable;
mod commonjs;
mod declarations;
mod embedded;
mod fields;
mod links;
mod locals;
mod members;
mod modules;
mod references;
mod uses;

use std::cell::RefCell;
use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Program, Statement};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use crate::code::lines::Lines;
use crate::code::{Constructor, Detail, Language, Outline, Step, Unreadable, stack};
use crate::protocol::RepoPath;

const GLOBALS: &str = "AbortController AbortSignal AggregateError Awaited Blob Buffer Comment CustomEvent Document \
    Element Error Event EventTarget File FormData Headers JSX Map Node Omit Partial Promise React ReadableStream \
    Record Request Response Set Symbol Text TextDecoder TextEncoder TransformStream URL URLSearchParams WeakMap \
    WebSocket Worker WritableStream __dirname __filename afterAll afterEach atob beforeAll beforeEach btoa \
    clearTimeout console crypto describe document expect fetch global globalThis it jest location navigator \
    performance process queueMicrotask require self setImmediate setTimeout structuredClone test vi window \
    defineEmits defineExpose defineProps withDefaults";

pub const TYPESCRIPT: Language = Language {
    reads_in_part: true,
    modules: Some(|| Box::<modules::Script>::default()),
    lists_exports: true,
    speed: 6,
    builtins: GLOBALS,
    constructor: Constructor::Keyword("constructor"),
    wrapper_method,
    ..Language::plain("typescript", &["ts", "tsx", "mts", "cts"], read)
};

pub const JAVASCRIPT: Language =
    Language { name: "javascript", extensions: &["js", "jsx", "mjs", "cjs"], ..TYPESCRIPT };

pub const VUE: Language = Language { name: "vue", extensions: &["vue"], read: read_component, ..TYPESCRIPT };
pub const SVELTE: Language = Language { name: "svelte", extensions: &["svelte"], ..VUE };

/// An arena that has to grow leaves its pages behind, so each parse of a hook would fault in new ones.
const ARENA_BYTES: usize = 4 << 20;

thread_local! {
    static ARENA: RefCell<Allocator> = RefCell::new(Allocator::with_capacity(ARENA_BYTES));
}

fn read(path: &RepoPath, text: &str, detail: Detail) -> Result<Outline, Unreadable> {
    let source_type = SourceType::from_path(&**path).map_err(|_| Unreadable::UnknownLanguage)?;
    // Many projects write JSX in `.js` files.
    read_as(source_type.with_jsx(source_type.is_jsx() || source_type.is_javascript()), text, detail)
}

/// Its compiler decides what it exports, and its markup may use any of its names.
fn read_component(_: &RepoPath, text: &str, detail: Detail) -> Result<Outline, Unreadable> {
    let has_jsx = text.contains("lang=\"tsx\"") || text.contains("lang=\"jsx\"");
    let outline = read_as(SourceType::ts().with_jsx(has_jsx), &embedded::scripts_of(text), detail)?;
    Ok(Outline { is_open: true, ..outline })
}

fn read_as(source_type: SourceType, text: &str, detail: Detail) -> Result<Outline, Unreadable> {
    let read = stack::with_room_for(text, || {
        ARENA.with_borrow_mut(|arena| {
            arena.reset();
            Ok(outline_of(&parse(arena, source_type, text)?, detail))
        })
    });
    read.unwrap_or(Err(Unreadable::TooDeep))
}

fn parse<'a>(
    arena: &'a Allocator,
    source_type: SourceType,
    text: &'a str,
) -> Result<Program<'a>, Unreadable> {
    let options =
        ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    let parsed = Parser::new(arena, text, source_type).with_options(options).parse();
    // The tree is whole, and the radar has to see a name that two branches both export.
    let mut errors =
        parsed.diagnostics.iter().filter(|error| !error.message.starts_with("Duplicated export")).peekable();
    if !parsed.panicked && errors.peek().is_none() {
        return Ok(parsed.program);
    }
    let first_label = errors.find_map(|error| error.labels.first());
    Err(Unreadable::Syntax {
        line: Lines::of(text).at(first_label.map_or(0, |label| label.offset() as usize)),
    })
}

fn outline_of(program: &Program, detail: Detail) -> Outline {
    let lines = Lines::of(program.source_text);
    let mut outline = Outline::default();
    let mut links = links::read(program, &lines, &mut outline);
    if program.source_type.is_javascript() && !program.body.iter().any(Statement::is_module_declaration) {
        commonjs::read_exports(program, &mut links);
    }
    if detail >= Detail::Declarations {
        let receivers = declarations::read(program, &mut outline);
        if detail == Detail::Uses {
            outline.uses = uses::read(program, &lines, &receivers);
        }
    }
    outline
}

fn wrapper_method(name: &str) -> Option<&'static [Step]> {
    match name {
        "filter" | "slice" | "concat" | "sort" | "reverse" | "values" => Some(&[]),
        "find" | "pop" | "shift" | "at" | "get" => Some(&[Step::Unwrapped]),
        _ => None,
    }
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
