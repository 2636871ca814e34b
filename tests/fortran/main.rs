//! Real Fortran and C programs, built with each flang against an installed fmatmul.

#[path = "../support/mod.rs"]
mod support;

/// Calls `$action!(name, build)` for each way in which users build their programs.
macro_rules! for_each_build {
    ($action:ident) => {
        for_each_build!($action:
            flang_16_o0   V16 "-O0" Archive
            flang_16_o2   V16 "-O2" Archive
            flang_19_o0   V19 "-O0" Archive
            flang_19_o2   V19 "-O2" Archive
            flang_22_o0   V22 "-O0" Archive
            wrapped_19_o2 V19 "-O2" Wrapper
            wrapped_22_o0 V22 "-O0" Wrapper
            wrapped_22_o2 V22 "-O2" Wrapper
            wrapped_22_o3 V22 "-O3" Wrapper
        );
    };
    ($action:ident: $($name:ident $flang:ident $level:literal $link:ident)*) => {
        $($action!($name, $crate::support::Build::new(
            $crate::support::Flang::$flang, $level, $crate::support::Link::$link
        ));)*
    };
}

mod cases;
mod errors;
mod linking;
mod pairs;
mod settings;
mod size;
