//! Writes random statements with constant extents, and runs them beside the plain compiler's at -O0.
//! Those call the runtime's MATMUL, which is the library's: it shares no code with the kernels.
//!
//! Set `GENERATOR_SEED` to explore others.

use crate::folder::Folder;
use crate::support::{Run, c_compiler};
use fastrand::Rng;
use std::fmt::Write;

/// The result's type, and those of the two operands.
const TYPES: [[&str; 3]; 21] = [
    ["real(8)"; 3],
    ["real(8)"; 3],
    ["real(8)"; 3],
    ["real(8)"; 3],
    ["real(4)"; 3],
    ["real(4)"; 3],
    ["real(4)"; 3],
    ["complex(8)"; 3],
    ["complex(8)"; 3],
    ["complex(4)"; 3],
    ["complex(4)"; 3],
    ["integer(4)"; 3],
    ["integer(8)"; 3],
    ["integer(1)"; 3],
    ["integer(16)"; 3],
    ["integer(4)", "integer(2)", "integer(4)"],
    ["real(8)", "real(8)", "real(4)"],
    ["real(4)", "integer(4)", "real(4)"],
    ["complex(8)", "real(8)", "complex(8)"],
    ["complex(8)", "complex(4)", "real(8)"],
    ["logical(4)", "logical(1)", "logical(4)"],
];
/// With no constant extent, the types that have a kernel get more turns.
const FIRST_OPEN_TYPE: usize = 3;
/// The axes of c, a and b, and the product.
const FORMS: [([&str; 3], &str); 8] = [
    (["mn", "mk", "kn"], "matmul(A, B)"),
    (["mn", "mk", "kn"], "matmul(A, B)"),
    (["mn", "km", "kn"], "matmul(transpose(A), B)"),
    (["mn", "mk", "nk"], "matmul(A, transpose(B))"),
    (["mn", "km", "nk"], "matmul(transpose(A), transpose(B))"),
    (["m", "mk", "k"], "matmul(A, B)"),
    (["m", "km", "k"], "matmul(transpose(A), B)"),
    (["n", "k", "kn"], "matmul(A, B)"),
];
/// `P` is the product. The last is a temporary.
const STATEMENTS: [&str; 9] = [
    "P",
    "P",
    "P",
    "C + P",
    "s * C - P * s * 3",
    "D - P",
    "s - P",
    "-P",
    "(C + P) * 2",
];
const OPEN_AXES: [&str; 12] = ["", "", "", "", "m", "k", "n", "m", "k", "mn", "kn", "mkn"];
const RUN_TIME_EXTENTS: [usize; 16] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 19, 32, 47, 67, 139];
/// With no constant extent, there are also these m, k and n: on both sides of each limit between the ways.
const OPEN_SHAPES: [[&[usize]; 3]; 3] = [
    [
        &[3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 47, 64, 65, 97, 130],
        &[1, 2, 3],
        &[1, 5],
    ],
    [&[1, 2, 3, 7, 8], &[4, 9, 20, 21, 64, 77], &[1, 3, 4]],
    [
        &[12],
        &[7, 8, 13, 16, 17, 31, 32, 33, 63, 65, 95, 131],
        &[1],
    ],
];

/// Which elements of the caller's array a statement uses.
#[derive(Clone, Copy, PartialEq)]
enum Cut {
    Whole,
    LowerRows,
    EveryOtherRow,
    UpsideDown,
}

struct Array {
    name: &'static str,
    ty: &'static str,
    axes: &'static str,
    cut: Cut,
    /// If so, the caller cuts it.
    is_assumed: bool,
}

impl Array {
    fn height(&self, rows: usize) -> usize {
        match self.cut {
            Cut::LowerRows => rows + 2,
            Cut::EveryOtherRow => (2 * rows).saturating_sub(1),
            _ => rows,
        }
    }

    fn declaration(&self, is_assumed: bool) -> String {
        let (rows, columns) = self.axes.split_at(1);
        let height = match self.cut {
            _ if is_assumed => ":".to_owned(),
            Cut::LowerRows => format!("{rows} + 2"),
            Cut::EveryOtherRow => format!("2 * {rows} - 1"),
            _ => rows.to_owned(),
        };
        let width = columns.chars().map(|x| if is_assumed { ':' } else { x });
        let width: String = width.flat_map(|x| [',', x]).collect();
        format!("{} :: {}({height}{width})\n", self.ty, self.name)
    }

    fn section(&self, is_cut: bool) -> String {
        let rows = match self.cut {
            Cut::LowerRows if is_cut => "3:".to_owned(),
            Cut::EveryOtherRow if is_cut => "::2".to_owned(),
            Cut::UpsideDown if is_cut => format!("{}:1:-1", &self.axes[..1]),
            _ => return self.name.to_owned(),
        };
        format!("{}({rows}{})", self.name, ", :".repeat(self.axes.len() - 1))
    }

    /// As the C program wants it.
    fn description(&self, extents: [usize; 3]) -> String {
        let mut own = self.axes.chars().map(|x| extents["mkn".find(x).unwrap()]);
        let elements = self.height(own.next().unwrap()) * own.product::<usize>();
        let (class, parts) = match &self.ty[..1] {
            "c" => ("r", 2),
            class => (class, 1),
        };
        let bytes = self.ty.trim_matches(|x: char| !x.is_ascii_digit());
        format!("{{'{class}', {bytes}, {}}}", elements * parts)
    }
}

pub struct Case {
    arrays: [Array; 4],
    constants: [Option<usize>; 3],
    statement: String,
    /// Whether every array lies as its declaration suggests.
    pub is_foreseeable: bool,
}

impl Case {
    /// With a `longest` of 0, no extent is constant.
    fn new(rng: &mut Rng, longest: usize) -> Self {
        let types = rng.choice(&TYPES[if longest == 0 { FIRST_OPEN_TYPE } else { 0 }..]);
        let types = *types.unwrap();
        let (axes, product) = rng.choice(FORMS).unwrap();
        let open = rng
            .choice(OPEN_AXES)
            .filter(|_| longest > 0)
            .unwrap_or("mkn");
        let longest = if open.is_empty() {
            longest
        } else {
            longest.min(7)
        };
        let mut constants = ['m', 'k', 'n'].map(|axis| {
            let most = rng.choice([4, 9.min(longest), longest]).unwrap();
            let is_there = axes.concat().contains(axis);
            let extent = if is_there {
                rng.usize(2..=most.max(2))
            } else {
                1
            };
            (!is_there || !open.contains(axis)).then_some(extent)
        });

        let assumed = rng.usize(..12);
        let arrays = [0, 1, 2, 3].map(|x| {
            let cuts = [Cut::LowerRows, Cut::EveryOtherRow, Cut::UpsideDown];
            Array {
                name: ["c", "a", "b", "d"][x],
                ty: types[x % 3],
                axes: axes[x % 3],
                cut: cuts.get(rng.usize(..14)).copied().unwrap_or(Cut::Whole),
                is_assumed: assumed == x,
            }
        });
        let mut names = arrays.each_ref().map(|x| x.section(!x.is_assumed));
        // The result as an operand.
        let side = rng.usize(1..8);
        let (outer, other) = ([0, 0, 2][side % 3], [0, 2, 0][side % 3]);
        let is_alike = side < 3 && types[side] == types[0] && axes[side].len() == axes[0].len();
        let is_plain =
            !product.contains("transpose") && constants[outer] != Some(1) || axes[0].len() == 1;
        if is_alike
            && is_plain
            && constants[1].is_some()
            && constants[other] > Some(1)
            && assumed > 3
        {
            constants[1] = constants[other];
            names[side] = names[0].clone();
        }
        for side in [1, 2] {
            if types[side].starts_with("complex") && rng.bool() {
                names[side] = format!("conjg({})", names[side]);
            }
        }
        let mut value = rng.choice(STATEMENTS).unwrap();
        if types[0].starts_with("logical") {
            value = "P";
        } else if types[0].starts_with("real") && rng.usize(..8) == 0 {
            value = "C + P / s";
        }
        let mut statement = format!("C = {value}").replace('P', product);
        for (letter, name) in ["C", "A", "B", "D"].iter().zip(&names) {
            statement = statement.replace(letter, name);
        }
        let is_hidden = |x: &Array| x.is_assumed && !matches!(x.cut, Cut::Whole | Cut::LowerRows);
        Self {
            is_foreseeable: !arrays.iter().any(is_hidden),
            arrays,
            constants,
            statement,
        }
    }

    fn shapes(&self) -> Vec<[usize; 3]> {
        let open = self.constants.iter().filter(|x| x.is_none()).count();
        let lengths = RUN_TIME_EXTENTS.len();
        let usual = |run: usize| {
            let mut run_time = [run, (5 * run + 3) % 11, (3 * run + 1) % 10].into_iter();
            (self.constants)
                .map(|x| x.unwrap_or_else(|| RUN_TIME_EXTENTS[run_time.next().unwrap()]))
        };
        let mut shapes: Vec<_> = (0..lengths.min(1 + open * lengths)).map(usual).collect();
        if self.constants.iter().all(|x| x.unwrap_or(1) == 1) {
            let [rows, _, columns] = self.constants;
            for [ms, ks, ns] in OPEN_SHAPES {
                let pairs = ms.iter().flat_map(|m| ks.iter().map(move |k| (m, k)));
                let all = pairs.flat_map(|(&m, &k)| ns.iter().map(move |&n| [m, k, n]));
                // A vector on the left has its long side in the columns.
                shapes.extend(all.map(|[m, k, n]| match rows {
                    Some(_) => [1, k, m],
                    None => [m, k, columns.unwrap_or(n)],
                }));
            }
        }
        shapes
    }

    fn heading(&self, name: &str, is_inner: bool) -> String {
        let mut arguments = String::new();
        let mut text = String::new();
        for (axis, constant) in "mkn".chars().zip(self.constants) {
            let argument = constant.map_or(axis.to_string(), |_| format!("unused_{axis}"));
            write!(arguments, ", {argument}").unwrap();
            writeln!(text, "integer :: {argument}").unwrap();
            if let Some(extent) = constant {
                writeln!(text, "integer, parameter :: {axis} = {extent}").unwrap();
            }
        }
        text.extend(
            self.arrays
                .iter()
                .map(|x| x.declaration(is_inner && x.is_assumed)),
        );
        let s = format!("{} :: s\n", self.arrays[0].ty);
        match is_inner {
            true => format!("subroutine {name}(c, a, b, d, s{arguments})\n{text}{s}"),
            false => format!("subroutine {name}(c, a, b, d{arguments})\n{text}{s}"),
        }
    }

    fn procedure(&self, name: &str) -> String {
        let heading = self.heading(name, true);
        format!("{heading}{}\nend subroutine\n", self.statement)
    }

    fn entry(&self, name: &str) -> String {
        let arrays = self.arrays.each_ref().map(|x| x.section(x.is_assumed));
        let s = match &self.arrays[0].ty[..1] {
            "c" => "(2, -1)",
            "l" => ".true.",
            _ => "2",
        };
        format!(
            "{}interface\n{}end subroutine\nend interface\ns = {s}\ncall {name}({}, s, m, k, n)\nend\n",
            self.heading(&format!("enter_{name}"), false),
            self.heading(name, true),
            arrays.join(", ")
        )
    }
}

pub struct Cases(pub Vec<Case>);

impl Cases {
    /// No constant extent is above `longest`.
    pub fn new(seed: u64, count: usize, longest: usize) -> Self {
        let offset = std::env::var("GENERATOR_SEED").map_or(0, |text| text.parse::<u64>().unwrap());
        let mut rng = Rng::with_seed(seed + 10 * offset);
        Self((0..count).map(|_| Case::new(&mut rng, longest)).collect())
    }

    /// The line of each case's statement in `ours.f90`.
    pub fn lines(&self) -> Vec<u32> {
        let mut end = 0;
        let line = |case: &Case| {
            end += case.procedure("").lines().count() as u32;
            end - 1
        };
        self.0.iter().map(line).collect()
    }

    /// Writes `ours.f90`, and builds `plain.o` and `driver.o`, which make up the rest of a program.
    pub fn prepare(&self, plain_compiler: Run) -> Folder {
        let folder = Folder::with_program("known_shapes.c");
        let [mut ours, mut plain, mut declarations, mut runs] = [const { String::new() }; 4];
        for (number, case) in self.0.iter().enumerate() {
            let names = [format!("ours{number}"), format!("plain{number}")];
            ours += &case.procedure(&names[0]);
            plain += &case.procedure(&names[1]);
            plain.extend(names.iter().map(|name| case.entry(name)));
            let entries = format!("enter_ours{number}_, enter_plain{number}_");
            writeln!(declarations, "Entry {entries};").unwrap();
            for extents in case.shapes() {
                let arrays = case.arrays.each_ref().map(|x| x.description(extents));
                let ([m, k, n], arrays) = (extents, arrays.join(", "));
                writeln!(
                    runs,
                    "{{{number}, {{{entries}}}, {m}, {k}, {n}, {{{arrays}}}}},"
                )
                .unwrap();
            }
        }
        folder.write("ours.f90", &ours);
        folder.write("plain.f90", &plain);
        let table = format!("{declarations}static const struct run RUNS[] = {{\n{runs}}};\n");
        folder.write("cases.inc", &table);
        folder.inside(plain_compiler, "-w -c plain.f90").succeeds();
        let compile = "-c known_shapes.c -o driver.o";
        folder.inside(c_compiler(), compile).succeeds();
        folder
    }

    /// The program must find no difference.
    #[track_caller]
    pub fn check(&self, program: Run) {
        let outcome = program.outcome();
        let mut numbers = outcome
            .stdout
            .lines()
            .filter_map(|x| x.strip_prefix("case "));
        let last: usize = numbers.next_back().unwrap().parse().unwrap();
        assert!(
            outcome.status.success() && last + 1 == self.0.len(),
            "{}: {}\n{}{}",
            outcome.status,
            outcome.stdout.lines().last().unwrap(),
            self.0[last].procedure(&format!("ours{last}")),
            outcome.stderr
        );
    }
}
