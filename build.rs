//! Links the program at a fixed address on Linux.
//!
//! Otherwise the loader patches tens of thousands of pointers each time it starts, which an agent
//! waits for at every hook. `docs/performance.md` gives the cost on each side, and how to opt out.

fn main() {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let is_dynamic_linux = setting("TARGET").contains("-linux-gnu")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let is_builders_choice = setting("CARGO_ENCODED_RUSTFLAGS").contains("relocation-model");
    if is_dynamic_linux && !is_builders_choice {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
