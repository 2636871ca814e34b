//! Random statements against plain loops, so that each piece of inline code meets each type, form and layout.

use crate::folder::Folder;
use crate::support::Gfortran::{self, Newest, V12};
use fastrand::Rng;
use std::fmt::Write;

const TYPES: [&str; 16] = [
    "real(8)",
    "real(4)",
    "complex(8)",
    "complex(4)",
    "real(8)",
    "real(4)",
    "integer(4)",
    "logical(1)",
    "real(8)",
    "complex(8)",
    "integer(8)",
    "integer(1)",
    "complex(4)",
    "logical(8)",
    "real(10)",
    "real(16)",
];
const CONSTANT_EXTENTS: [u32; 12] = [1, 2, 2, 3, 3, 3, 4, 5, 6, 7, 11, 24];

/// Calls each statement with many extents. A statement ignores those that it has as constants.
const MAIN: &str = "program main
  integer, parameter :: extents(*) = [0, 1, 2, 3, 4, 7, 9, 14], steps(*) = [1, 2, -1]
  do im = 1, 8; do ik = 1, 8; do in = 1, 8; do is = 1, 3
    m = extents(im); k = extents(ik); n = extents(in)
    CALLS
  end do; end do; end do; end do
  print '(a)', 'PASS'
end
";

/// An array in a statement: all of a variable, or a section with a step in its first dimension.
struct Array {
    extents: Vec<String>,
    step: Option<&'static str>,
}

impl Array {
    fn random(extents: &[&String], random: &mut Rng) -> Self {
        Self {
            extents: extents.iter().map(|&extent| extent.clone()).collect(),
            step: random
                .choice([None, None, None, None, Some("2"), Some("step")])
                .unwrap(),
        }
    }

    fn declared(&self, name: &str) -> String {
        let mut bounds = self.extents.clone();
        if self.step.is_some() {
            bounds[0] = format!("-2*{0}:2*{0}", bounds[0]);
        }
        format!("{name}({})", bounds.join(", "))
    }

    fn used(&self, name: &str) -> String {
        let rest = ", :".repeat(self.extents.len() - 1);
        let section = |step| format!("{name}({step}:{step}*{}:{step}{rest})", self.extents[0]);
        self.step.map_or(name.to_owned(), section)
    }
}

/// Fortran for the values of one type. `{r}` and `{s}` stand for random numbers.
struct Values {
    random: &'static str,
    filling: &'static str,
    dot: &'static str,
    plus: &'static str,
    differs: &'static str,
    /// Sets operands whose true product is neither invalid nor overflows, though a padding lane or a
    /// term with the wrong sign would.
    extremes: [&'static str; 2],
}

fn values(element: &str) -> Values {
    let integer = Values {
        random: "int(4*{r}) - 1",
        filling: "-7",
        dot: "sum(x(i, :)*y(:, j))",
        plus: "+",
        differs: "/=",
        extremes: ["", ""],
    };
    match element.split('(').next().unwrap() {
        "logical" => Values {
            random: "{r} < 0.4",
            filling: ".false.",
            dot: "any(x(i, :) .and. y(:, j))",
            plus: ".or.",
            differs: ".neqv.",
            ..integer
        },
        "real" => Values {
            extremes: ["x = infinity; y = 1", "x = 1; y = infinity"],
            ..integer
        },
        "complex" => Values {
            random: "cmplx(int(4*{r}) - 1, int(4*{s}) - 2)",
            extremes: [
                "x = 0; x(:, :min(1, size(x, 2))) = huge(real(x))*(0.9, 0.42); y = (1, 0.47)",
                "x = 0; x(:, :min(1, size(x, 2))) = huge(real(x))*(0.42, 0.9); y = (1, -0.47)",
            ],
            ..integer
        },
        _ => integer,
    }
}

fn subroutine(number: usize, element: &str, random: &mut Rng) -> String {
    let form = random
        .choice(["ab", "ab", "a'b", "ab'", "av", "av", "vb"])
        .unwrap();
    let constant_in_four = random.choice([0, 2, 3, 4, 4]).unwrap();
    let [m, k, n] = [("m", "vb"), ("k", ""), ("n", "av")].map(|(name, absent_from)| {
        match (form == absent_from, random.u32(..4) < constant_in_four) {
            (true, _) => "1".to_owned(),
            (_, true) => random.choice(CONSTANT_EXTENTS).unwrap().to_string(),
            _ => name.to_owned(),
        }
    });
    let (a, x) = match form {
        "a'b" => (vec![&k, &m], "transpose(x)"),
        "vb" => (vec![&k], "x(1, :)"),
        _ => (vec![&m, &k], "x"),
    };
    let (b, y) = match form {
        "ab'" => (vec![&n, &k], "transpose(y)"),
        "av" => (vec![&k], "y(:, 1)"),
        _ => (vec![&k, &n], "y"),
    };
    let (c, z) = match form {
        "av" => (vec![&m], "z(:, 1)"),
        "vb" => (vec![&n], "z(1, :)"),
        _ => (vec![&m, &n], "z"),
    };
    let [a, b, c] = [a, b, c].map(|extents| Array::random(&extents, random));
    let (in_a, in_b, in_c, in_expected) =
        (a.used("a"), b.used("b"), c.used("c"), c.used("expected"));
    let product = match form {
        "a'b" => format!("matmul(transpose({in_a}), {in_b})"),
        "ab'" => format!("matmul({in_a}, transpose({in_b}))"),
        _ => format!("matmul({in_a}, {in_b})"),
    };

    let Values {
        filling,
        dot,
        plus,
        differs,
        extremes: [second, third],
        random: value,
    } = values(element);
    let (statement, z) = match random.u32(..4) {
        0 => (
            format!("{in_c} = {in_c} {plus} {product}"),
            format!("{filling} {plus} {z}"),
        ),
        1 => (format!("grown = {product}; {in_c} = grown"), z.to_owned()),
        _ => (format!("{in_c} = {product}"), z.to_owned()),
    };
    let value_of = |name: &str| {
        let value = value.replace("{r}", &format!("{name}(:, :, 1)"));
        value.replace("{s}", &format!("{name}(:, :, 2)"))
    };
    let (random_x, random_y) = (value_of("u"), value_of("v"));
    let variables = [
        a.declared("a"),
        b.declared("b"),
        c.declared("c"),
        c.declared("expected"),
    ]
    .join(", ");
    let deferred = vec![":"; c.extents.len()].join(", ");
    let description = format!("{element} {m}x{k}x{n}: {statement}");
    format!(
        "subroutine s{number}(m, k, n, step)
  use ieee_arithmetic
  integer :: step, trial
  {element} :: x({m}, {k}), y({k}, {n}), z({m}, {n}), {variables}
  {element}, allocatable :: grown({deferred})
  real :: u({m}, {k}, 2), v({k}, {n}, 2), infinity
  logical :: flags(3)
  external touch{number}
  infinity = ieee_value(infinity, ieee_positive_inf)
  call random_number(u); call random_number(v)
  do trial = 3, 1, -1
    x = {random_x}; y = {random_y}
    if (trial == 2) then; {second}; end if
    if (trial == 3) then; {third}; end if
    {in_a} = {x}; {in_b} = {y}; c = {filling}
    call ieee_set_flag(ieee_all, .false.)
    call touch{number}(a, b, c)
    {statement}
    call touch{number}(a, b, c)
    call ieee_get_flag(ieee_usual, flags)
    if (any(flags)) error stop 'a false flag in {description}'
  end do
  do j = 1, {n}; do i = 1, {m}; z(i, j) = {dot}; end do; end do
  expected = {filling}; {in_expected} = {z}
  if (any(c {differs} expected)) error stop 'a wrong result in {description}'
end
"
    )
}

fn check(gfortran: Gfortran, options: &str, seed: u64) {
    check_types(&TYPES, gfortran, options, seed);
}

fn check_types(types: &[&str], gfortran: Gfortran, options: &str, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let mut types = types.to_vec();
    types.retain(|element| cfg!(target_arch = "x86_64") || *element != "real(10)");
    let (mut statements, mut calls, mut others) = (String::new(), String::new(), String::new());
    for (number, element) in types.iter().cycle().take(32).enumerate() {
        statements += &subroutine(number, element, &mut random);
        writeln!(calls, "call s{number}(m, k, n, steps(is))").unwrap();
        // In another file, so that the compiler must assume that it reads and writes the arrays.
        writeln!(others, "subroutine touch{number}()\nend").unwrap();
    }
    let folder = Folder::with("statements.f90", &statements);
    folder.write("main.f90", &(MAIN.replace("CALLS", &calls) + &others));
    folder.compile(
        gfortran,
        &format!("{options} -ffree-line-length-none -c statements.f90"),
    );
    folder.compile(gfortran, "main.f90 statements.o");
    folder.program().passes();
}

#[test]
fn gfortran_12_is_right_at_o2() {
    check(V12, "-O2", 1);
}

#[test]
fn gfortran_12_is_right_with_this_cpus_vectors() {
    check(V12, "-O3 -march=native", 2);
}

#[test]
fn the_newest_gfortran_is_right_at_o3() {
    check(Newest, "-O3", 3);
}

#[test]
fn the_newest_gfortran_is_right_with_checks() {
    check(Newest, "-O2 -march=native -fcheck=bounds", 4);
}

/// gfortran 12 would pair these sums in half a vector, and compute on the other half too.
#[test]
fn single_precision_raises_no_false_flag() {
    check_types(&["real(4)"], V12, "-O3", 5);
    check_types(&["real(4)", "complex(4)"], V12, "-O3 -march=native", 6);
}
