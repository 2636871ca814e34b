//! Fortran's types and kinds as run-time values, and the type of their product.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Integer,
    Unsigned,
    Real,
    Complex,
    Logical,
}

macro_rules! kinds {
    ($($name:ident = $category:ident($number:literal) in $bytes:literal,)*) => {
        /// An element type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($name,)*
        }

        impl Kind {
            pub const ALL: [Kind; 26] = [$(Kind::$name,)*];

            #[inline(always)]
            pub const fn category(self) -> Category {
                match self {
                    $(Kind::$name => Category::$category,)*
                }
            }

            /// Fortran's KIND parameter.
            #[inline]
            pub const fn number(self) -> u8 {
                match self {
                    $(Kind::$name => $number,)*
                }
            }

            /// Bytes in one element.
            #[inline(always)]
            pub const fn size(self) -> usize {
                match self {
                    $(Kind::$name => $bytes,)*
                }
            }

            #[inline]
            pub const fn new(category: Category, number: u8) -> Option<Kind> {
                match (category, number) {
                    $((Category::$category, $number) => Some(Kind::$name),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    Integer1 = Integer(1) in 1,
    Integer2 = Integer(2) in 2,
    Integer4 = Integer(4) in 4,
    Integer8 = Integer(8) in 8,
    Integer16 = Integer(16) in 16,
    Unsigned1 = Unsigned(1) in 1,
    Unsigned2 = Unsigned(2) in 2,
    Unsigned4 = Unsigned(4) in 4,
    Unsigned8 = Unsigned(8) in 8,
    Unsigned16 = Unsigned(16) in 16,
    Real2 = Real(2) in 2,
    Real3 = Real(3) in 2,
    Real4 = Real(4) in 4,
    Real8 = Real(8) in 8,
    Real10 = Real(10) in 16,
    Real16 = Real(16) in 16,
    Complex2 = Complex(2) in 4,
    Complex3 = Complex(3) in 4,
    Complex4 = Complex(4) in 8,
    Complex8 = Complex(8) in 16,
    Complex10 = Complex(10) in 32,
    Complex16 = Complex(16) in 32,
    Logical1 = Logical(1) in 1,
    Logical2 = Logical(2) in 2,
    Logical4 = Logical(4) in 4,
    Logical8 = Logical(8) in 8,
}

impl Kind {
    /// The type of `self * other`, or `None` where Fortran has no such product.
    #[inline]
    pub fn promote(self, other: Kind) -> Option<Kind> {
        const COUNT: usize = Kind::ALL.len();
        static PRODUCTS: [Option<Kind>; COUNT * COUNT] = {
            let (mut products, mut pair) = ([None; COUNT * COUNT], 0);
            while pair < products.len() {
                products[pair] = Kind::ALL[pair / COUNT].promotion_rule(Kind::ALL[pair % COUNT]);
                pair += 1;
            }
            products
        };
        PRODUCTS[self as usize * COUNT + other as usize]
    }

    const fn promotion_rule(self, other: Kind) -> Option<Kind> {
        use Category::*;
        let (x, y) = (self.number(), other.number());
        let larger = if x > y { x } else { y };
        match (self.category(), other.category()) {
            (Integer, Integer) | (Unsigned, Unsigned) | (Real, Real) | (Logical, Logical) => {
                Kind::new(self.category(), larger)
            }
            (Real | Complex, Real | Complex) => Kind::new(Complex, larger),
            (Integer | Unsigned, Real | Complex) => Some(other),
            (Real | Complex, Integer | Unsigned) => Some(self),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self.category(), Category::Complex)
    }

    /// Whether a BLAS has routines for this type.
    #[inline]
    pub const fn is_blas_type(self) -> bool {
        matches!(self.part(), Kind::Real4 | Kind::Real8)
    }

    /// Whether this is real or complex of kind 10 or 16.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self.part(), Kind::Real10 | Kind::Real16)
    }

    /// The type of a complex number's parts; any other type is its own.
    #[inline]
    pub const fn part(self) -> Kind {
        match self {
            Kind::Complex2 => Kind::Real2,
            Kind::Complex3 => Kind::Real3,
            Kind::Complex4 => Kind::Real4,
            Kind::Complex8 => Kind::Real8,
            Kind::Complex10 => Kind::Real10,
            Kind::Complex16 => Kind::Real16,
            other => other,
        }
    }

    /// The signed twin of an unsigned type: wrapping arithmetic gives both the same bits.
    #[inline]
    pub const fn signed(self) -> Kind {
        match self {
            Kind::Unsigned1 => Kind::Integer1,
            Kind::Unsigned2 => Kind::Integer2,
            Kind::Unsigned4 => Kind::Integer4,
            Kind::Unsigned8 => Kind::Integer8,
            Kind::Unsigned16 => Kind::Integer16,
            other => other,
        }
    }

    /// The type in which a result of this type is summed.
    #[inline]
    pub const fn working(self) -> Kind {
        match self {
            Kind::Real2 | Kind::Real3 => Kind::Real4,
            Kind::Complex2 | Kind::Complex3 => Kind::Complex4,
            other => other.signed(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let category = match self.category() {
            Category::Integer => "integer",
            Category::Unsigned => "unsigned",
            Category::Real => "real",
            Category::Complex => "complex",
            Category::Logical => "logical",
        };
        write!(f, "{category}({})", self.number())
    }
}
