//! Products through cuBLAS, in full precision.

use super::api::{Cublas, DeviceAddress, Opaque, output};
use super::owned::Stream;
use crate::backend::device::interface::{DeviceResult, TileProduct};
use crate::element::Kind;
use std::ffi::{c_int, c_void};

/// A cuBLAS handle that works on one stream. Make, use and drop it with its context entered.
pub struct CublasHandle {
    cublas: &'static Cublas,
    raw: Opaque,
}

impl CublasHandle {
    /// # Safety
    /// The stream must outlive the result.
    pub unsafe fn new(cublas: &'static Cublas, stream: &Stream) -> DeviceResult<Self> {
        const PEDANTIC_MATH: c_int = 2;
        // SAFETY: the handles are alive.
        unsafe {
            let raw = output(|raw| cublas.cublasCreate_v2(raw))?;
            let handle = Self { cublas, raw };
            cublas.cublasSetStream_v2(raw, stream.raw())?;
            cublas.cublasSetMathMode(raw, PEDANTIC_MATH)?;
            Ok(handle)
        }
    }

    /// Queues a product whose tiles have their offsets from `base`.
    ///
    /// # Safety
    /// The tiles must stay allocated until the stream has done the product.
    pub unsafe fn gemm(&self, base: DeviceAddress, product: &TileProduct) -> DeviceResult<()> {
        /// These compute types rule out TF32, emulation and the three-product complex method,
        /// whatever the environment asks for.
        const COMPUTE_32F_PEDANTIC: c_int = 69;
        const COMPUTE_64F_PEDANTIC: c_int = 71;
        const DEFAULT_ALGORITHM: c_int = -1;

        let &TileProduct { kind, c, a, b, .. } = product;
        // The first of each pair is a `cudaDataType`.
        let (data_type, compute_type) = match kind {
            Kind::Real4 => (0, COMPUTE_32F_PEDANTIC),
            Kind::Real8 => (1, COMPUTE_64F_PEDANTIC),
            Kind::Complex4 => (4, COMPUTE_32F_PEDANTIC),
            Kind::Complex8 => (5, COMPUTE_64F_PEDANTIC),
            _ => unreachable!("cuBLAS has no {kind} product"),
        };
        let [m, k, n] = product.shape.map(|extent| extent as c_int);
        // SAFETY: the caller's promise.
        unsafe {
            self.cublas.cublasGemmEx(
                self.raw,
                a.transposed.into(),
                b.transposed.into(),
                m,
                n,
                k,
                one_or_zero(kind, true),
                base + a.offset as DeviceAddress,
                data_type,
                a.leading as c_int,
                base + b.offset as DeviceAddress,
                data_type,
                b.leading as c_int,
                one_or_zero(kind, product.accumulates),
                base + c.offset as DeviceAddress,
                data_type,
                c.leading as c_int,
                compute_type,
                DEFAULT_ALGORITHM,
            )
        }
    }
}

/// The address of a constant of this kind.
fn one_or_zero(kind: Kind, is_one: bool) -> *const c_void {
    /// A complex number. The real kinds read only its first part.
    #[repr(C, align(16))]
    struct CublasScalar<T>([T; 2]);
    static SINGLES: [CublasScalar<f32>; 2] = [CublasScalar([0.0, 0.0]), CublasScalar([1.0, 0.0])];
    static DOUBLES: [CublasScalar<f64>; 2] = [CublasScalar([0.0, 0.0]), CublasScalar([1.0, 0.0])];
    match kind.part() {
        Kind::Real4 => (&raw const SINGLES[usize::from(is_one)]).cast(),
        _ => (&raw const DOUBLES[usize::from(is_one)]).cast(),
    }
}

impl Drop for CublasHandle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.cublas.cublasDestroy_v2(self.raw) };
    }
}
