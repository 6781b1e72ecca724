// Rust's standard library takes its unwinder from libgcc_s, which a bare host may lack. This is its static twin.
#[cfg(all(feature = "vendored", target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "+whole-archive,-bundle")]
#[allow(unsafe_code, reason = "the block declares nothing")]
unsafe extern "C" {}

fn main() {
    klane::main()
}
