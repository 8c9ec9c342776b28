//! Intel's encoder has C++ in it, but does not ask for the runtime.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg=-l:libstdc++.so.6");
    }
}
