//! Products through cuBLAS: in full precision, or for halves, on tensor cores with sums in single.

use super::api::{Cublas, DeviceAddress, Opaque, output};
use super::owned::Stream;
use crate::backend::device::interface::{
    DeviceBlock, DeviceResult, DeviceTile, TileProduct, TileSpacing,
};
use crate::element::Kind;
use crate::view::chunks;
use num_complex::Complex64;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// Values of `cublasMath_t`. The last is the default mode, less its partial sums in half.
const DEFAULT_MATH: c_int = 0;
const PEDANTIC_MATH: c_int = 2;
const NO_REDUCED_PRECISION_REDUCTION: c_int = 16;

/// A cuBLAS handle that works on one stream. Make, use and drop it with its context entered.
pub struct CublasHandle {
    cublas: &'static Cublas,
    raw: Opaque,
    math_mode: Cell<Option<c_int>>,
    /// Whether the environment may have the default mode emulate double precision.
    may_emulate: bool,
}

/// Where `c`, `a` and `b` of a product are.
pub enum Operands {
    /// The first matrix of each.
    Strided([DeviceAddress; 3]),
    /// For each, a list of the addresses of its matrices.
    Listed([DeviceAddress; 3]),
}

impl CublasHandle {
    /// # Safety
    /// The stream must outlive the result.
    pub unsafe fn new(cublas: &'static Cublas, stream: &Stream) -> DeviceResult<Self> {
        // SAFETY: the handles are alive.
        unsafe {
            let handle = Self {
                cublas,
                raw: output(|raw| cublas.cublasCreate_v2(raw))?,
                math_mode: None.into(),
                may_emulate: std::env::var_os("CUBLAS_EMULATE_DOUBLE_PRECISION").is_some(),
            };
            cublas.cublasSetStream_v2(handle.raw, stream.raw())?;
            Ok(handle)
        }
    }

    /// Queues a product. It conjugates only the tiles that are transposed, as any BLAS does.
    ///
    /// # Safety
    /// The operands must stay allocated until the stream has done the product.
    pub unsafe fn gemm(&self, product: &TileProduct, operands: Operands) -> DeviceResult<()> {
        const COMPUTE_32F: c_int = 68;
        const COMPUTE_64F: c_int = 70;
        /// These compute types rule out TF32, emulation and the three-product complex method,
        /// whatever the environment asks for.
        const COMPUTE_32F_PEDANTIC: c_int = 69;
        const COMPUTE_64F_PEDANTIC: c_int = 71;
        const ALGORITHM: c_int = -1;

        let (cublas, raw, kind) = (self.cublas, self.raw, product.kind);
        // Pedantic batches of real(8) take 1.37 times as long on an H200. Streaming hides that.
        let is_resident = product.c.place.block != DeviceBlock::Workspace;
        let (compute, math_mode) = match kind.part() {
            _ if kind == Kind::Real8 && is_resident && !self.may_emulate => {
                (COMPUTE_64F, DEFAULT_MATH)
            }
            Kind::Real4 => (COMPUTE_32F_PEDANTIC, PEDANTIC_MATH),
            Kind::Real8 => (COMPUTE_64F_PEDANTIC, PEDANTIC_MATH),
            _ => (COMPUTE_32F, NO_REDUCED_PRECISION_REDUCTION),
        };
        if self.math_mode.get() != Some(math_mode) {
            // SAFETY: the handle is alive.
            unsafe { cublas.cublasSetMathMode(raw, math_mode) }?;
            self.math_mode.set(Some(math_mode));
        }
        let scalars = [product.alpha, product.beta].map(|value| Scalar::new(value, kind));
        let [alpha, beta] = scalars.each_ref().map(Scalar::as_ptr);
        let (data, count) = (data_type(kind), product.count as c_int);
        let [m, k, n] = product.shape.map(|extent| extent as c_int);
        let tiles = [&product.c, &product.a, &product.b];
        let [_, op_a, op_b] = tiles.map(operation);
        let [ldc, lda, ldb] = tiles.map(|tile| tile.leading as c_int);
        let [stride_c, stride_a, stride_b] = tiles.map(|tile| match tile.spacing {
            TileSpacing::Stride(elements) => elements as i64,
            TileSpacing::Offsets(_) => 0,
        });
        // SAFETY: the caller's promise. cuBLAS reads the scalars before it returns.
        unsafe {
            match operands {
                Operands::Strided([c, a, b]) if count == 1 => cublas.cublasGemmEx(
                    raw, op_a, op_b, m, n, k, alpha, a, data, lda, b, data, ldb, beta, c, data,
                    ldc, compute, ALGORITHM,
                ),
                Operands::Strided([c, a, b]) => cublas.cublasGemmStridedBatchedEx(
                    raw, op_a, op_b, m, n, k, alpha, a, data, lda, stride_a, b, data, ldb,
                    stride_b, beta, c, data, ldc, stride_c, count, compute, ALGORITHM,
                ),
                Operands::Listed([c, a, b]) => cublas.cublasGemmBatchedEx(
                    raw, op_a, op_b, m, n, k, alpha, a, data, lda, b, data, ldb, beta, c, data,
                    ldc, count, compute, ALGORITHM,
                ),
            }
        }
    }

    /// Queues the conjugation of a run of complex numbers, in place.
    ///
    /// # Safety
    /// They must stay allocated until the stream has done it.
    pub unsafe fn conjugate(
        &self,
        start: DeviceAddress,
        kind: Kind,
        len: usize,
    ) -> DeviceResult<()> {
        /// Keeps every index of a part within a C `int`.
        const MOST_AT_ONCE: usize = 1 << 29;
        let (minus_one, part) = (Scalar::new(-Complex64::ONE, kind), data_type(kind.part()));
        chunks(len, MOST_AT_ONCE).try_for_each(|run| {
            let imaginary = start + (run.start * kind.size() + kind.part().size()) as DeviceAddress;
            let (len, factor) = (run.len() as c_int, minus_one.as_ptr());
            // SAFETY: the caller's promise.
            unsafe {
                (self.cublas).cublasScalEx(self.raw, len, factor, part, imaginary, part, 2, part)
            }
        })
    }
}

/// A `cudaDataType`.
fn data_type(kind: Kind) -> c_int {
    match kind {
        Kind::Real4 => 0,
        Kind::Real8 => 1,
        Kind::Real2 => 2,
        Kind::Complex4 => 4,
        Kind::Complex8 => 5,
        Kind::Real3 => 14,
        _ => unreachable!("cuBLAS has no {kind} product"),
    }
}

/// A `cublasOperation_t`.
fn operation(tile: &DeviceTile) -> c_int {
    c_int::from(tile.transposed) + c_int::from(tile.transposed && tile.conjugated)
}

/// A factor in the precision of a kind's sums. The real kinds read only its first part.
#[repr(C, align(16))]
union Scalar {
    single: [f32; 2],
    double: [f64; 2],
}

impl Scalar {
    fn new(Complex64 { re, im }: Complex64, kind: Kind) -> Self {
        match kind.part() {
            Kind::Real8 => Self { double: [re, im] },
            _ => Self {
                single: [re as f32, im as f32],
            },
        }
    }

    fn as_ptr(&self) -> *const c_void {
        (&raw const *self).cast()
    }
}

impl Drop for CublasHandle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.cublas.cublasDestroy_v2(self.raw) };
    }
}
