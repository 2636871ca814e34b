//! An array in memory: its extents, its elements, and a descriptor for the library.

use super::builder::{Builder, POINTER, Typed};
use super::descriptor;
use super::helper::Helper;
use crate::ir::{ArrayType, Element, Entity, Storage};
use crate::rewrite::model::Source;

#[derive(Clone)]
enum Place {
    Contiguous {
        address: Typed,
        extents: Vec<String>,
    },
    /// From a [`POINTER`], in bytes.
    Strided {
        base: String,
        extents: Vec<String>,
        strides: Vec<String>,
    },
    /// Elements are reached through `declared`, from which flang derives its alias information.
    Described {
        declared: Typed,
        /// The same, if it is in memory anyway. To pass any other would take room on the stack.
        passable: Option<String>,
    },
}

#[derive(Clone)]
pub struct Array<'a> {
    pub ty: ArrayType<'a>,
    /// In elements. They are certain only if the array is contiguous.
    pub likely_strides: Vec<Option<i64>>,
    place: Place,
    /// The operation that ends the life of an expression's storage.
    release: Option<String>,
}

impl<'a> Array<'a> {
    pub fn of(code: &mut Builder, source: &Source<'a>) -> Self {
        let entity = &source.entity;
        let Typed { value, ty } = without_volatile(code, entity);
        let array = &entity.array;
        let reference = format!("!fir.ref<{array}>");
        let at = |code: &mut Builder, address: &str, address_type: &str| {
            let extents = extents(code, entity);
            Self::at(address, address_type, array, &extents)
        };
        match (entity.storage, &source.address) {
            (Storage::Expression, _) => {
                let extents = extents(code, entity);
                let shape = code.shape(&extents);
                let [_, address, must_free] = code.values(format_args!(
                    "hlfir.associate {value}({}) : ({ty}, {}) -> ({}, {reference}, i1)",
                    shape.value,
                    shape.ty,
                    array.variable_type(&reference)
                ));
                let release =
                    format!("hlfir.end_associate {address}, {must_free} : {reference}, i1");
                Self {
                    release: Some(release),
                    ..Self::at(&address, &reference, array, &extents)
                }
            }
            (Storage::Address, _) => at(code, &value, &ty),
            (_, Some(address)) => at(code, address, &reference),
            // An allocatable is contiguous.
            _ if ty.starts_with("!fir.box<!fir.heap<") => {
                let address = base_address(code, &Typed { value, ty }, array);
                at(code, &address.value, &address.ty)
            }
            _ => {
                let passable = source.callers_descriptor.filter(|_| !entity.is_volatile);
                let place = Place::Described {
                    declared: Typed { value, ty },
                    passable: passable.map(str::to_owned),
                };
                Self::new(array.clone(), source.likely_strides.clone(), place)
            }
        }
    }

    fn new(ty: ArrayType<'a>, likely_strides: Vec<Option<i64>>, place: Place) -> Self {
        Self {
            ty,
            likely_strides,
            place,
            release: None,
        }
    }

    pub fn is_contiguous(&self) -> bool {
        matches!(self.place, Place::Contiguous { .. })
    }

    /// Whether a helper gets it as one pointer.
    pub fn is_passable(&self) -> bool {
        matches!(
            self.place,
            Place::Described {
                passable: Some(_),
                ..
            }
        )
    }

    /// The contiguous array at an address.
    pub fn at(address: &str, address_type: &str, ty: &ArrayType<'a>, extents: &[String]) -> Self {
        let (address, extents) = (Typed::new(address, address_type), extents.to_vec());
        let height = ty.extents[0].and_then(|extent| extent.try_into().ok());
        let strides = [Some(1), height, None][..ty.rank()].to_vec();
        Self::new(ty.clone(), strides, Place::Contiguous { address, extents })
    }

    /// One element, seen as an array of this one's shape.
    pub fn filled_from(&self, code: &mut Builder, address: &str, address_type: &str) -> Self {
        let place = Place::Strided {
            base: code.pointer(address, address_type).value,
            extents: self.extents(code),
            strides: vec![code.index(0); self.ty.rank()],
        };
        Self::new(self.ty.clone(), vec![Some(0); self.ty.rank()], place)
    }

    /// This vector, seen as a matrix that repeats it. `copies` is an i64.
    pub fn spread(&self, code: &mut Builder, dimension: usize, copies: &str) -> Self {
        let (base, mut strides) = self.base_and_strides(code);
        let (mut ty, mut extents) = (self.ty.clone(), self.extents(code));
        let (zero, copies) = (code.index(0), code.convert(copies, "i64", "index"));
        ty.extents.insert(dimension, None);
        extents.insert(dimension, code.on_indices("maxsi", &copies, &zero));
        strides.insert(dimension, zero);
        let place = Place::Strided {
            base,
            extents,
            strides,
        };
        let mut likely_strides = self.likely_strides.clone();
        likely_strides.insert(dimension, Some(0));
        Self::new(ty, likely_strides, place)
    }

    pub fn extents(&self, code: &mut Builder) -> Vec<String> {
        let extent = |(dimension, constant): (usize, &Option<u64>)| match (constant, &self.place) {
            (Some(extent), _) => code.index(extent),
            (_, Place::Contiguous { extents, .. } | Place::Strided { extents, .. }) => {
                extents[dimension].clone()
            }
            (_, Place::Described { declared, .. }) => {
                let [extent, _] = code.dimension(&declared.value, &declared.ty, dimension);
                extent
            }
        };
        self.ty.extents.iter().enumerate().map(extent).collect()
    }

    /// A [`POINTER`], and strides in bytes.
    pub fn base_and_strides(&self, code: &mut Builder) -> (String, Vec<String>) {
        let described = match &self.place {
            Place::Strided { base, strides, .. } => return (base.clone(), strides.clone()),
            Place::Described { declared, .. } => declared.clone(),
            Place::Contiguous { .. } => self.boxed(code),
        };
        let address = base_address(code, &described, &self.ty);
        let stride = |dimension| {
            let [_, stride] = code.dimension(&described.value, &described.ty, dimension);
            stride
        };
        let strides = (0..self.ty.rank()).map(stride).collect();
        (code.pointer(&address.value, address.ty).value, strides)
    }

    /// Whether each of its first `dimensions` follows the one before with no gap.
    pub fn is_dense(&self, code: &mut Builder, dimensions: usize) -> String {
        let bytes = Element::parse(self.ty.element).map_or(0, Element::bytes);
        let ((_, strides), extents) = (self.base_and_strides(code), self.extents(code));
        let (mut step, mut conditions) = (code.index(bytes), Vec::new());
        for (stride, extent) in strides.iter().zip(&extents).take(dimensions) {
            conditions.push(code.compare("eq", stride, &step));
            step = code.on_indices("muli", &step, extent);
        }
        code.all(&conditions)
    }

    /// The same array, for code that runs only if its first dimension [is dense](Self::is_dense).
    pub fn with_dense_columns(&self, code: &mut Builder) -> Self {
        if self.is_contiguous() {
            return self.clone();
        }
        let (base, mut strides) = self.base_and_strides(code);
        strides[0] = code.index(Element::parse(self.ty.element).map_or(0, Element::bytes));
        let place = Place::Strided {
            base,
            extents: self.extents(code),
            strides,
        };
        Self::new(self.ty.clone(), self.likely_strides.clone(), place)
    }

    /// The same array, as a helper sees it.
    pub fn carried(&self, code: &mut Builder, helper: &mut Helper) -> Self {
        let place = match &self.place {
            Place::Described {
                declared,
                passable: Some(descriptor),
            } => {
                let parameter = helper.carry(descriptor, &declared.ty);
                Place::Described {
                    declared: Typed::new(&parameter, &declared.ty),
                    passable: Some(parameter),
                }
            }
            Place::Contiguous { address, extents } => {
                let base = code.pointer(&address.value, &address.ty).value;
                Place::Contiguous {
                    address: Typed::new(helper.carry(&base, POINTER), POINTER),
                    extents: helper.carry_indices(extents),
                }
            }
            _ => {
                let (base, strides) = self.base_and_strides(code);
                Place::Strided {
                    base: helper.carry(&base, POINTER),
                    extents: helper.carry_indices(&self.extents(code)),
                    strides: helper.carry_indices(&strides),
                }
            }
        };
        Self::new(self.ty.clone(), self.likely_strides.clone(), place)
    }

    /// For the library. Only a helper may ask, or each statement would add one to the stack frame.
    pub fn descriptor(&self, code: &mut Builder) -> Typed {
        let Typed { value, ty } = match &self.place {
            Place::Described { declared, .. } => declared.clone(),
            Place::Contiguous { .. } => self.boxed(code),
            Place::Strided { base, strides, .. } => {
                let pairs = self.extents(code).into_iter().zip(strides.iter().cloned());
                return descriptor::strided(code, base, self.ty.element, pairs.map(Into::into));
            }
        };
        Typed::new(code.convert(&value, ty, "!fir.box<none>"), "!fir.box<none>")
    }

    /// A contiguous array as an HLFIR variable.
    pub fn variable(&self, code: &mut Builder) -> Typed {
        match self.ty.size() {
            Some(_) => self.reference(code),
            None => self.boxed(code),
        }
    }

    fn reference(&self, code: &mut Builder) -> Typed {
        let Place::Contiguous { address, .. } = &self.place else {
            unreachable!("only a contiguous array has a plain address");
        };
        let ty = format!("!fir.ref<{}>", self.ty);
        Typed::new(code.convert(&address.value, &address.ty, &ty), ty)
    }

    /// The address and shape of a contiguous array, as the operands of an operation, and their types.
    fn with_shape(&self, code: &mut Builder) -> (String, String) {
        let (address, extents) = (self.reference(code), self.extents(code));
        let shape = code.shape(&extents);
        (
            format!("{}({})", address.value, shape.value),
            format!("{}, {}", address.ty, shape.ty),
        )
    }

    fn boxed(&self, code: &mut Builder) -> Typed {
        let ((operands, types), ty) = (self.with_shape(code), format!("!fir.box<{}>", self.ty));
        let value = code.value(format_args!("fir.embox {operands} : ({types}) -> {ty}"));
        Typed { value, ty }
    }

    /// The address of an element. Subscripts start at 1, whatever the variable's bounds.
    pub fn element(&self, code: &mut Builder, subscripts: &[&str]) -> String {
        let reference = format!("!fir.ref<{}>", self.ty.element);
        let (base, types) = match &self.place {
            Place::Described { declared, .. } => (declared.value.clone(), declared.ty.clone()),
            Place::Contiguous { .. } => self.with_shape(code),
            Place::Strided { base, strides, .. } => {
                let byte = byte_at(code, base, subscripts, strides);
                return code.convert(&byte, "!fir.ref<i8>", reference);
            }
        };
        code.value(format_args!(
            "fir.array_coor {base} {} : ({types}{}) -> {reference}",
            subscripts.join(", "),
            ", index".repeat(subscripts.len()),
        ))
    }

    pub fn release(&self, code: &mut Builder) {
        if let Some(operation) = &self.release {
            code.effect(operation);
        }
    }
}

fn byte_at(code: &mut Builder, base: &str, subscripts: &[&str], strides: &[String]) -> String {
    const BYTES: &str = "!fir.ref<!fir.array<?xi8>>";
    let (one, mut offset) = (code.index(1), code.index(0));
    for (subscript, stride) in subscripts.iter().zip(strides) {
        let steps = code.on_indices("subi", subscript, &one);
        let distance = code.on_indices("muli", &steps, stride);
        offset = code.on_indices("addi", &offset, &distance);
    }
    let bytes = code.convert(base, POINTER, BYTES);
    code.value(format_args!(
        "fir.coordinate_of {bytes}, {offset} : ({BYTES}, index) -> !fir.ref<i8>"
    ))
}

fn base_address(code: &mut Builder, descriptor: &Typed, array: &ArrayType) -> Typed {
    let Typed { value, ty } = descriptor;
    let holds = |kind: &&str| ty.starts_with(&format!("!fir.box<!fir.{kind}<"));
    let kind = ["heap", "ptr"].into_iter().find(holds).unwrap_or("ref");
    let address = format!("!fir.{kind}<{array}>");
    let value = code.value(format_args!("fir.box_addr {value} : ({ty}) -> {address}"));
    Typed::new(value, address)
}

fn without_volatile(code: &mut Builder, entity: &Entity) -> Typed {
    let (value, ty) = (&entity.value, entity.ty);
    if !entity.is_volatile {
        return Typed::new(value, ty);
    }
    let plain = ty.replace(", volatile>", ">");
    let value = code.value(format_args!(
        "fir.volatile_cast {value} : ({ty}) -> {plain}"
    ));
    Typed::new(value, plain)
}

/// Of any array value, without giving it an address.
pub fn extents(code: &mut Builder, entity: &Entity) -> Vec<String> {
    let (value, ty) = (&entity.value, entity.ty);
    let extent = |(dimension, constant): (usize, &Option<u64>)| match constant {
        Some(extent) => code.index(extent),
        None if entity.storage == Storage::Expression => {
            let shape_type = format!("!fir.shape<{}>", entity.array.rank());
            let shape = code.value(format_args!(
                "hlfir.shape_of {value} : ({ty}) -> {shape_type}"
            ));
            code.value(format_args!(
                "\"hlfir.get_extent\"({shape}) <{{dim = {dimension} : index}}> : ({shape_type}) -> index"
            ))
        }
        None => {
            let [extent, _] = code.dimension(value, ty, dimension);
            extent
        }
    };
    entity
        .array
        .extents
        .iter()
        .enumerate()
        .map(extent)
        .collect()
}
