//! What the object files hold.

use crate::folder::Folder;
use crate::support::Flang;

/// The start of the name of each call for a bare product.
const CALL: &str = "fmatmul_assign";
const REAL8: [&str; 1] = ["fmatmul_assign_real8"];

/// A subroutine's undefined symbols at -O3.
fn needs(flang: Flang, declarations: &str, statements: &str) -> Vec<String> {
    let source = format!("subroutine s(a, b, c, n)\n{declarations}\n{statements}\nend");
    let folder = Folder::with("s.f90", &source);
    folder.build(flang, "-O3 -c s.f90");
    let mut symbols = folder.undefined("s.o");
    // These clear a result whose sums have no terms, and report shapes. LLVM may find no need for them.
    symbols.retain(|name| name != "memset" && name != "fmatmul_mismatch");
    symbols
}

#[test]
fn dummy_arrays_need_no_temporary_and_no_copy() {
    let statements = "c = matmul(a, transpose(b))
        c = matmul(transpose(a), b)
        c(:, n) = matmul(transpose(a), b(n, :))";
    for flang in [Flang::V19, Flang::V22] {
        for declarations in [
            "real(8) :: a(:, :), b(:, :), c(:, :)",
            "real(8) :: a(n, n), b(n, n), c(n, n)",
            "real(8), pointer :: a(:, :), b(:, :), c(:, :)",
        ] {
            assert_eq!(
                needs(flang, declarations, statements),
                REAL8,
                "{declarations}"
            );
        }
    }
}

#[test]
fn whole_statements_need_no_temporary_and_no_copy() {
    let statements = "c = c - matmul(a, b)
        c = n * matmul(a, b) + a(1, 1) * c
        c = -matmul(conjg(transpose(a)), transpose(conjg(b)))
        c = matmul(a, b) + spread(b(:, 1), 2, n)
        c = matmul(b, a) - 2 * matmul(c, b) + a
        c(n:, n:) = c(n:, n:) - matmul(c(n:, :n - 1), c(:n - 1, n:))";
    for flang in [Flang::V19, Flang::V22] {
        let symbols = needs(flang, "complex(8) :: a(:, :), b(:, :), c(:, :)", statements);
        assert_eq!(symbols, ["fmatmul_assign_complex8"]);
    }
}

#[test]
fn small_temporaries_are_on_the_stack() {
    let declarations = "real(8) :: a(6, 6), b(6, 24), c(24, 24)";
    let statements = "c = c + n * matmul(transpose(b), matmul(a, b))
        a(1, 1) = dot_product(b(1, :), matmul(c, c(:, 1)))";
    let symbols = needs(Flang::V22, declarations, statements);
    assert_eq!(symbols, REAL8);
}

#[test]
fn checking_a_small_products_shape_adds_no_temporary() {
    let declarations = "real(8) :: a(3, 3), b(3, 3), c(:, :)";
    let statement = "c = c + matmul(a, b)";
    let symbols = needs(Flang::V22, declarations, statement);
    assert!(
        symbols.iter().all(|x| x.starts_with("fmatmul_")),
        "{symbols:?}"
    );
}

/// LLVM 24 refuses an operation's own attributes in its `{...}`. Other dialects' have a dot in their names.
#[test]
fn new_operations_keep_their_own_attributes_in_properties() {
    let source = "subroutine s(a, c)
        complex(8), allocatable :: a(:, :), c(:, :)
        c = matmul(a + 1, a) / a(1, 1)
        call t(matmul(a, c) * c)
        end";
    let folder = Folder::with("s.f90", source);
    let script = format!(
        r#"case "$*" in *"-x mlir"*) for last; do :; done; cp "$last" seen;; esac
[ "$1" = '-###' ] || exec {0} "$@"
{0} "$@" 2>&1 | sed "s|^ \"[^\"]*\" \"-fc1\"| \"$0\" \"-fc1\"|" >&2"#,
        Flang::V22.program()
    );
    folder.write_script("spy", &script);
    let compile = folder.wrapped(Flang::V22, "-O2 -c s.f90");
    compile.env("FMATMUL_FLANG", folder.path("spy")).succeeds();
    let module = String::from_utf8(folder.read("seen")).unwrap();
    let ours = module.lines().filter(|line| line.contains("%fm"));
    let dictionaries: Vec<_> = ours
        .filter_map(|line| line.split_once(" {")?.1.split_once(" = "))
        .collect();
    assert!(module.contains("%fm") && module.contains("<{dim = "));
    assert!(
        dictionaries.iter().all(|(name, _)| name.contains('.')),
        "{dictionaries:?}"
    );
}

#[test]
fn a_constant_3_by_3_product_has_no_call() {
    let declarations = "real(8) :: a(3, 3), b(3, 3), c(3, 3)";
    assert_eq!(needs(Flang::V22, declarations, "c = matmul(a, b)"), [""; 0]);
}

#[test]
fn sum_and_cshift_stay_inline() {
    let declarations = "real(8) :: a(n, n), b(n, n), c(n, n)";
    let statements = "c = matmul(a, b)\na = cshift(b, 1)\nb(1, 1) = sum(c)";
    let symbols = needs(Flang::V22, declarations, statements);
    assert!(
        symbols.iter().any(|name| name.starts_with(CALL)),
        "{symbols:?}"
    );
    assert!(
        !symbols.iter().any(|name| name.starts_with("_Fortran")),
        "{symbols:?}"
    );
}

#[test]
fn other_procedures_get_the_same_machine_code() {
    let other = "subroutine other(x, y)
        real :: x(40, 40), y(40, 40)
        where (x > 0) y = cshift(x, 1) + sum(x) * transpose(y)
        print *, '\"hlfir.matmul\"(%0, %1) ({ \\', y(1, 1)
        end";
    let user = "subroutine user(x, y)\nreal :: x(:, :), y(:, :)\nx = matmul(y, y)\nend";
    let folder = Folder::with("s.f90", &format!("{other}\n{user}"));
    let command = "-O3 -S -o - s.f90";
    let plain = folder.plain(Flang::V22, command).succeeds().stdout;
    let wrapped = folder.build(Flang::V22, command).stdout;
    assert!(wrapped.contains(CALL) && !plain.contains(CALL));
    let first_function = |text: &str| text.split_once(".Lfunc_end0").unwrap().0.to_owned();
    assert_eq!(first_function(&wrapped), first_function(&plain));
}

#[test]
fn a_target_region_keeps_flangs_expansion() {
    let source = "subroutine s(a, c)
        real :: a(20, 20), c(20, 20)
        !$omp target
        c = matmul(a, a)
        !$omp end target
        end";
    let folder = Folder::with("s.f90", source);
    let calls = |options: &str| {
        folder.build(Flang::V22, &format!("-O2 -c s.f90 {options}"));
        folder
            .undefined("s.o")
            .iter()
            .any(|name| name.starts_with(CALL))
    };
    assert!(calls("") && !calls("-fopenmp"));
}

#[test]
fn a_forall_saves_no_right_hand_sides() {
    let declarations = "real(8) :: a(:, :), b(:, :), c(:, :)";
    let statement = "forall (i = 1:n) c(:, i) = matmul(a, b(:, i))";
    assert_eq!(needs(Flang::V22, declarations, statement), REAL8);
}

#[test]
fn a_procedure_for_both_sides_calls_the_library_only_on_the_host() {
    let source = "subroutine s(a, c)
        !$omp declare target
        real :: a(20, 20), c(20, 20)
        c = matmul(a, a)
        end";
    let folder = Folder::with("s.f90", source);
    let offload = "-O2 -fopenmp --offload-arch=gfx90a -nogpulib -S -emit-llvm -o - s.f90";
    let [host, device] = ["host", "device"].map(|side| {
        let words = format!("{offload} --offload-{side}-only");
        let built = folder.wrapped(Flang::V22, &words).succeeds();
        assert!(built.warnings().is_empty(), "{built}");
        built.stdout
    });
    assert!(host.contains(CALL));
    assert!(
        device.contains("fmul") && !device.contains(CALL),
        "{device}"
    );
}
