//! The many ways in which Fortran can hold an array of a given shape.

use super::helpers::{Category, Type};
use super::pick;
use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Extent {
    /// The dummy argument that holds it at run time.
    pub name: char,
    pub value: u32,
}

/// One test case: a subroutine that owns the arrays, and an internal one that holds the statement.
pub struct Scope<'r> {
    pub random: &'r mut Rng,
    pub declarations: String,
    pub set_up: String,
    /// Prints all of every array, so a write outside the left-hand side shows too.
    pub report: String,
    /// Each dummy's name, declaration and actual argument.
    pub dummies: Vec<[String; 3]>,
    /// Whether to write extents as literals.
    pub prefers_constants: bool,
    /// WORKSHARE allows only elemental functions.
    pub may_call: bool,
    pub names: usize,
}

fn list(extents: &[String], pattern: &str) -> String {
    let items: Vec<_> = extents.iter().map(|e| pattern.replace('#', e)).collect();
    items.join(", ")
}

impl Scope<'_> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn spell(&mut self, shape: &[Extent]) -> Vec<String> {
        let spell = |extent: &Extent| match self.prefers_constants == (self.random.u8(..6) > 0) {
            true => extent.value.to_string(),
            false => extent.name.to_string(),
        };
        shape.iter().map(spell).collect()
    }

    fn fill(&mut self, ty: Type, array: &str) {
        let (suffix, seed) = (ty.suffix(), self.random.u32(..1000));
        self.set_up += &format!("call fill_{suffix}({array}, size({array}), {seed})\n");
        self.report += &format!("call show_{suffix}({array}, size({array}))\n");
    }

    /// A whole array. `attributes` starts with a comma, if there are any.
    pub fn array(&mut self, ty: Type, attributes: &str, bounds: &str) -> String {
        let name = self.name();
        self.declarations += &format!("{ty}{attributes} :: {name}({bounds})\n");
        self.fill(ty, &name);
        name
    }

    /// With lower bounds of 0, which only a reallocation changes.
    fn allocate(&mut self, ty: Type, array: &str, extents: &[String]) {
        self.set_up += &format!("allocate({array}({}))\n", list(extents, "0:#-1"));
        self.fill(ty, array);
        self.report += &format!("print *, lbound({array}), ubound({array})\n");
    }

    pub fn allocatable(&mut self, ty: Type, extents: &[String]) -> String {
        let (name, colons) = (self.name(), list(extents, ":"));
        if self.random.bool() {
            self.declarations += &format!("{ty}, allocatable :: {name}({colons})\n");
            self.allocate(ty, &name, extents);
            return self.maybe_dummy(ty, ", allocatable", &colons, name);
        }
        self.declarations += &format!(
            "type t{name}\n{ty}, allocatable :: w({colons})\nend type\ntype(t{name}) :: {name}\n"
        );
        let component = format!("{name}%w");
        self.allocate(ty, &component, extents);
        component
    }

    pub fn pointer(&mut self, ty: Type, rank: usize, target: &str) -> String {
        let (name, colons) = (self.name(), [":"; 2][..rank].join(", "));
        self.declarations += &format!("{ty}, pointer :: {name}({colons})\n");
        self.set_up += &format!("{name} => {target}\n");
        self.maybe_dummy(ty, ", pointer", &colons, name)
    }

    pub fn dummy(&mut self, ty: Type, attributes: &str, bounds: &str, actual: String) -> String {
        let name = self.name();
        let declaration = format!("{ty}{attributes} :: {name}({bounds})\n");
        self.dummies.push([name.clone(), declaration, actual]);
        name
    }

    fn maybe_dummy(&mut self, ty: Type, attributes: &str, bounds: &str, actual: String) -> String {
        match self.random.bool() {
            true => self.dummy(ty, attributes, bounds, actual),
            false => actual,
        }
    }

    /// A section of `parent`, whose extents are at least twice these plus one.
    pub fn section(&mut self, parent: &str, shape: &[Extent]) -> String {
        let patterns = ["1:#", "2:#+1", "1:2*#:2", "#:1:-1"];
        let extents = self.spell(shape);
        let triplet = |extent: &String| pick(self.random, &patterns).replace('#', extent);
        let mut subscripts: Vec<_> = extents.iter().map(triplet).collect();
        if shape.len() == 1 {
            subscripts.insert(self.random.usize(..2), "1".into());
        }
        format!("{parent}({})", subscripts.join(", "))
    }

    pub fn parent(&mut self, ty: Type) -> String {
        self.array(ty, ", target", "2*max(m,k,n)+1, 2*max(m,k,n)+1")
    }

    /// A dummy that Fortran's rules keep apart from all other dummies.
    pub fn distinct(&mut self, ty: Type, shape: &[Extent]) -> String {
        let extents = self.spell(shape);
        let actual = self.array(ty, "", &list(&extents, "#"));
        let bounds = list(&extents, pick(self.random, &["#", ":"]));
        self.dummy(ty, "", &bounds, actual)
    }

    /// A designator of storage that nothing else uses.
    pub fn variable(&mut self, ty: Type, shape: &[Extent]) -> String {
        let extents = self.spell(shape);
        let (explicit, assumed) = (list(&extents, "#"), list(&extents, ":"));
        match self.random.u8(..9) {
            0 | 1 => {
                let name = self.array(ty, "", &list(&extents, "-1:#-2"));
                self.maybe_dummy(ty, "", &explicit, name)
            }
            2 => self.allocatable(ty, &extents),
            3 => {
                let name = self.array(ty, "", &format!("{explicit}, 3"));
                // A function in the subscript, which is -2 + 4, lies between the product and its assignment.
                let plane = pick(self.random, &["2", "noise(0) + 4"]);
                format!("{name}({assumed}, {plane})")
            }
            4 if ty.0 == Category::Real => {
                let name = self.array(Type(Category::Complex, ty.1), ", target", &explicit);
                self.pointer(ty, shape.len(), &format!("{name}({assumed})%im"))
            }
            5 => {
                let name = self.array(ty, "", &explicit);
                self.dummy(ty, ", contiguous", &assumed, name)
            }
            form => {
                let parent = self.parent(ty);
                let section = self.section(&parent, shape);
                match form {
                    6 => self.pointer(ty, shape.len(), &section),
                    7 => section,
                    _ => {
                        let bounds = list(&extents, pick(self.random, &[":", "0:"]));
                        self.dummy(ty, "", &bounds, section)
                    }
                }
            }
        }
    }
}
