//! cuBLAS called directly, in its default mode, on memory that is allocated beforehand.

use libloading::Library;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

/// Calls a function of one of the two libraries, with the types of these arguments, and checks its status.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        static ADDRESS: OnceLock<usize> = OnceLock::new();
        // SAFETY: each use passes the documented types, and memory of the stated size.
        let status = unsafe {
            let address = ADDRESS.get_or_init(|| *$library.get(stringify!($name)).unwrap());
            let function = &*(&raw const *address)
                .cast::<unsafe extern "C" fn($(call!(@any $argument)),*) -> c_int>();
            function($($argument),*)
        };
        assert_eq!(status, 0, stringify!($name));
    }};
    (@any $argument:expr) => { _ };
}

pub struct Cublas {
    driver: Library,
    cublas: Library,
    handle: *mut c_void,
}

pub struct Memory<'a> {
    owner: &'a Cublas,
    pub start: u64,
}

/// A `cudaDataType` and a `cublasComputeType_t`.
pub type Types = [c_int; 2];

#[derive(Clone, Copy)]
pub enum Placing {
    BackToBack,
    /// The operands are lists of addresses.
    Listed,
}

impl Cublas {
    pub fn open() -> Self {
        // SAFETY: NVIDIA's libraries.
        let (driver, cublas) = unsafe {
            let cublas =
                Library::new("libcublas.so.13").or_else(|_| Library::new("libcublas.so.12"));
            (Library::new("libcuda.so.1").unwrap(), cublas.unwrap())
        };
        let [mut context, mut handle, mut stream] = [std::ptr::null_mut::<c_void>(); 3];
        call!(driver, cuInit(0));
        call!(driver, cuDevicePrimaryCtxRetain(&raw mut context, 0));
        call!(driver, cuCtxSetCurrent(context));
        call!(driver, cuStreamCreate(&raw mut stream, 1));
        call!(cublas, cublasCreate_v2(&raw mut handle));
        call!(cublas, cublasSetStream_v2(handle, stream));
        Self {
            driver,
            cublas,
            handle,
        }
    }

    pub fn copy_of<T>(&self, data: &[T]) -> Memory<'_> {
        let mut memory = Memory {
            owner: self,
            start: 0,
        };
        call!(
            self.driver,
            cuMemAlloc_v2(&raw mut memory.start, size_of_val(data))
        );
        memory.write(data);
        memory
    }

    /// Queues `count` products of square matrices.
    pub fn multiply(
        &self,
        [data, compute]: Types,
        side: usize,
        count: usize,
        placing: Placing,
        matrices: [&Memory; 3],
    ) {
        const COMPUTE_64F: c_int = 70;
        #[repr(align(16))]
        struct Scalar([u64; 2]);
        let one = Scalar([
            if compute == COMPUTE_64F {
                1f64.to_bits()
            } else {
                1f32.to_bits().into()
            },
            0,
        ]);
        let zero = Scalar([0; 2]);
        let (h, one, zero) = (self.handle, one.0.as_ptr(), zero.0.as_ptr());
        let (n, count, stride) = (side as c_int, count as c_int, (side * side) as i64);
        let [c, a, b] = matrices.map(|memory| memory.start);
        match placing {
            Placing::BackToBack if count == 1 => call!(
                self.cublas,
                cublasGemmEx(
                    h, 0, 0, n, n, n, one, a, data, n, b, data, n, zero, c, data, n, compute, -1
                )
            ),
            Placing::BackToBack => call!(
                self.cublas,
                cublasGemmStridedBatchedEx(
                    h, 0, 0, n, n, n, one, a, data, n, stride, b, data, n, stride, zero, c, data,
                    n, stride, count, compute, -1
                )
            ),
            Placing::Listed => call!(
                self.cublas,
                cublasGemmBatchedEx(
                    h, 0, 0, n, n, n, one, a, data, n, b, data, n, zero, c, data, n, count,
                    compute, -1
                )
            ),
        }
    }

    pub fn wait(&self) {
        call!(self.driver, cuCtxSynchronize());
    }
}

impl Memory<'_> {
    /// `data` must be as long as at the start. So must that of [`Self::read`].
    pub fn write<T>(&self, data: &[T]) {
        call!(
            self.owner.driver,
            cuMemcpyHtoD_v2(self.start, data.as_ptr(), size_of_val(data))
        );
        self.owner.wait();
    }

    pub fn read<T>(&self, data: &mut [T]) {
        self.owner.wait();
        call!(
            self.owner.driver,
            cuMemcpyDtoH_v2(data.as_mut_ptr(), self.start, size_of_val(data))
        );
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        call!(self.owner.driver, cuMemFree_v2(self.start));
    }
}
