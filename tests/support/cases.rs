//! The programs of `fortran-tests/cases/`, and what their profiles must show.

use super::{Build, Flang, OPENMP, Profile, Program};

pub const BLAS_TYPES: &[&str] = &["real(4)", "real(8)", "complex(4)", "complex(8)"];
pub const FLOATS: &[&str] = &[
    "real(4)",
    "real(8)",
    "complex(4)",
    "complex(8)",
    "real(10)",
    "real(16)",
    "complex(10)",
    "complex(16)",
];
pub const INTEGERS: &[&str] = &["integer(1)", "integer(2)", "integer(4)", "integer(8)"];
pub const LOGICALS: &[&str] = &["logical(1)", "logical(2)", "logical(4)", "logical(8)"];

pub const NATIVE_ROUTES: [&str; 4] = [
    "native/packed",
    "native/skinny",
    "native/small",
    "native/vector",
];

pub struct Case {
    pub name: &'static str,
    /// The values of the macro `ELEMENT`.
    pub types: &'static [&'static str],
    /// Older versions lack some of the IEEE procedures.
    pub since: Flang,
    /// Whether it goes through all of the module's `shapes`, and so through every native route.
    pub every_shape: bool,
}

/// Calls `$action!(name, case)` for each case.
#[allow(unused_macros)]
macro_rules! for_each_case {
    ($action:ident) => {
        $crate::support::cases::for_each_case!($action:
            any_nonzero_is_true         LOGICALS   V16 true
            empty_inner_dimension       BLAS_TYPES V16 false
            empty_result                BLAS_TYPES V16 false
            every_form                  BLAS_TYPES V16 true
            fork_after_matmul           BLAS_TYPES V16 true
            halting_mode                BLAS_TYPES V19 true
            integers_wrap               INTEGERS   V16 true
            matmul_during_exit          BLAS_TYPES V16 true
            negative_stride             BLAS_TYPES V16 false
            openmp_many_callers         BLAS_TYPES V16 false
            rounding_mode_in_workers    FLOATS     V19 true
            shape_mismatch_stops        BLAS_TYPES V16 false
            spurious_fp_flags           FLOATS     V19 true
            stale_nan                   BLAS_TYPES V16 true
            stride_not_element_multiple BLAS_TYPES V16 false
            true_precision              FLOATS     V16 true
            underflow_mode_in_workers   BLAS_TYPES V22 true
            zero_times_infinity         FLOATS     V16 true
        );
    };
    ($action:ident: $($name:ident $types:ident $since:ident $every_shape:literal)*) => {
        $($action!($name, $crate::support::cases::Case {
            name: stringify!($name),
            types: $crate::support::cases::$types,
            since: $crate::support::Flang::$since,
            every_shape: $every_shape,
        });)*
    };
}
pub(crate) use for_each_case;

/// Builds a case for one type.
pub fn build_case(build: Build, name: &str, element: &str) -> Program {
    let definition = format!("-DELEMENT={element}");
    let mut flags = vec![definition.as_str()];
    if name.starts_with("openmp") {
        flags.extend(OPENMP);
    }
    build.program(&[format!("cases/{name}.F90")], &flags)
}

impl Case {
    /// The types that this flang compiles. Debian's flang 22 has no kind 16.
    pub fn types_for(&self, flang: Flang) -> impl Iterator<Item = &'static str> {
        let compiles = move |element: &&str| flang != Flang::V22 || !element.ends_with("(16)");
        self.types.iter().copied().filter(compiles)
    }

    /// Checks that a run with `FMATMUL_BACKEND=backend` took that back end's routes.
    #[track_caller]
    pub fn assert_routes(&self, profile: &Profile, backend: &str, element: &str) {
        let mut routes = profile.routes();
        let context = format!("{} for {element} on {backend}: {routes:?}", self.name);
        routes.remove("empty");
        assert!(!routes.is_empty(), "{context}");
        assert!(
            profile.sites.iter().any(|site| site.types == [element; 2]),
            "{context}"
        );
        let has_blas = BLAS_TYPES.contains(&element);
        match backend {
            "loops" => assert!(routes == ["loops"].into(), "{context}"),
            "blas" | "cublas" | "opencl" if has_blas => {
                assert!(routes.contains(backend), "{context}")
            }
            "native" if has_blas => {
                assert!(
                    routes.iter().all(|route| route.starts_with("native/")),
                    "{context}"
                );
                assert!(
                    !self.every_shape || routes == NATIVE_ROUTES.into(),
                    "{context}"
                );
            }
            _ => assert!(
                routes.iter().any(|route| route.starts_with("native/")),
                "{context}"
            ),
        }
    }
}
