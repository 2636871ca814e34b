//! The functions of OpenCL 1.2 that we call, from the ICD loader, with their statuses as errors.
//!
//! The crates `cl3` and `opencl3` open the loader in their own way, which crashes a static program,
//! hides the reason for a failure and takes locks that `fork` can strand. So only the constants are
//! a crate's.

#![allow(non_snake_case, clippy::too_many_arguments)]

use crate::backend::device::interface::{DeviceError, DeviceResult};
use crate::backend::loader;
use crate::host::once::Once;
use opencl_sys as cl;
use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

/// A platform, device, context, queue, buffer, program, kernel or event: a pointer that we never follow.
pub type Handle = usize;
/// For a callback, its data, or a list of properties.
pub const NOTHING: Handle = 0;

/// A table of C functions, and for each an unsafe method that checks its status. Those that make
/// something report it through a last argument.
macro_rules! functions {
    (checked { $(fn $name:ident($($argument:ident: $type:ty),*);)* }
     making { $(fn $maker:ident($($input:ident: $input_type:ty),*) -> $made:ty;)* }) => {
        pub struct Api {
            $($name: unsafe extern "C" fn($($type),*) -> i32,)*
            $($maker: unsafe extern "C" fn($($input_type,)* *mut i32) -> $made,)*
        }

        impl Api {
            /// The library is never closed: the drivers' threads and exit handlers outlive any owner.
            fn load() -> DeviceResult<Self> {
                // SAFETY: the library of this name has these functions, with these types.
                unsafe {
                    let library = loader::open("libOpenCL.so.1".as_ref());
                    let library = ManuallyDrop::new(library.map_err(DeviceError::Other)?);
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        $($maker: *library.get(stringify!($maker))?,)*
                    })
                }
            }

            $(
                /// # Safety
                /// As OpenCL specifies for this function.
                pub unsafe fn $name(&self, $($argument: $type),*) -> DeviceResult<()> {
                    // SAFETY: the caller's promise.
                    check(stringify!($name), unsafe { (self.$name)($($argument),*) })
                }
            )*

            $(
                /// # Safety
                /// As OpenCL specifies for this function.
                pub unsafe fn $maker(&self, $($input: $input_type),*) -> DeviceResult<$made> {
                    let mut status = cl::CL_SUCCESS;
                    // SAFETY: the caller's promise.
                    let made = unsafe { (self.$maker)($($input,)* &mut status) };
                    check(stringify!($maker), status).map(|()| made)
                }
            )*
        }
    };
}

functions! {
    checked {
        fn clGetPlatformIDs(room: u32, platforms: *mut Handle, count: *mut u32);
        fn clGetDeviceIDs(platform: Handle, types: u64, room: u32, devices: *mut Handle, count: *mut u32);
        fn clGetPlatformInfo(platform: Handle, what: u32, room: usize, value: *mut c_void, size: *mut usize);
        fn clGetDeviceInfo(device: Handle, what: u32, room: usize, value: *mut c_void, size: *mut usize);
        fn clGetProgramInfo(program: Handle, what: u32, room: usize, value: *mut c_void, size: *mut usize);
        fn clGetEventInfo(event: Handle, what: u32, room: usize, value: *mut c_void, size: *mut usize);
        fn clGetProgramBuildInfo(
            program: Handle, device: Handle, what: u32, room: usize, value: *mut c_void, size: *mut usize
        );
        fn clBuildProgram(
            program: Handle, count: u32, devices: *const Handle, options: *const c_char,
            callback: Handle, data: Handle
        );
        fn clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const c_void);
        fn clEnqueueNDRangeKernel(
            queue: Handle, kernel: Handle, rank: u32, offset: *const usize, items: *const usize,
            group: *const usize, waits: u32, wait_list: *const Handle, event: *mut Handle
        );
        fn clEnqueueWriteBuffer(
            queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, from: *const u8,
            waits: u32, wait_list: *const Handle, event: *mut Handle
        );
        fn clEnqueueReadBuffer(
            queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, to: *mut u8,
            waits: u32, wait_list: *const Handle, event: *mut Handle
        );
        fn clEnqueueCopyBuffer(
            queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize,
            waits: u32, wait_list: *const Handle, event: *mut Handle
        );
        fn clEnqueueUnmapMemObject(
            queue: Handle, buffer: Handle, start: *mut u8,
            waits: u32, wait_list: *const Handle, event: *mut Handle
        );
        fn clEnqueueMarkerWithWaitList(queue: Handle, waits: u32, wait_list: *const Handle, event: *mut Handle);
        fn clFlush(queue: Handle);
        fn clFinish(queue: Handle);
        fn clReleaseContext(context: Handle);
        fn clReleaseCommandQueue(queue: Handle);
        fn clReleaseMemObject(buffer: Handle);
        fn clReleaseProgram(program: Handle);
        fn clReleaseKernel(kernel: Handle);
        fn clReleaseEvent(event: Handle);
    }
    making {
        fn clCreateContext(
            properties: *const Handle, count: u32, devices: *const Handle, callback: Handle, data: Handle
        ) -> Handle;
        fn clCreateCommandQueue(context: Handle, device: Handle, properties: u64) -> Handle;
        fn clCreateBuffer(context: Handle, flags: u64, bytes: usize, contents: *const c_void) -> Handle;
        fn clCreateProgramWithSource(
            context: Handle, count: u32, texts: *const *const u8, lengths: *const usize
        ) -> Handle;
        fn clCreateProgramWithBinary(
            context: Handle, count: u32, devices: *const Handle, lengths: *const usize,
            binaries: *const *const u8, statuses: *mut i32
        ) -> Handle;
        fn clCreateKernel(program: Handle, name: *const c_char) -> Handle;
        fn clEnqueueMapBuffer(
            queue: Handle, buffer: Handle, blocks: u32, flags: u64, offset: usize, bytes: usize,
            waits: u32, wait_list: *const Handle, event: *mut Handle
        ) -> *mut u8;
    }
}

impl Api {
    /// Opens the loader, which opens no driver until it is called.
    pub fn open() -> DeviceResult<&'static Self> {
        static API: Once<DeviceResult<Api>> = Once::new();
        let failed = |cause| DeviceError::Other(format!("no OpenCL loader ({cause})"));
        API.get_or_init(Self::load).as_ref().map_err(failed)
    }
}

/// The statuses that these calls can give. One string needs no relocation for each name.
macro_rules! statuses {
    ($($name:ident)*) => {
        const STATUSES: &[i16] = &[$(cl::$name as i16),*];
        const STATUS_NAMES: &str = concat!($(stringify!($name), " "),*);
    };
}

statuses! {
    CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE CL_MEM_OBJECT_ALLOCATION_FAILURE
    CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY CL_MEM_COPY_OVERLAP CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM
    CL_INVALID_DEVICE CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE
    CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
    CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL
    CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS
    CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_EVENT_WAIT_LIST
    CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE
    CL_INVALID_PROPERTY CL_PLATFORM_NOT_FOUND_KHR
}

pub fn check(call: &'static str, status: i32) -> DeviceResult<()> {
    if status == cl::CL_SUCCESS {
        return Ok(());
    }
    let mut named = STATUSES.iter().zip(STATUS_NAMES.split(' '));
    Err(
        match named.find(|&(&known, _)| status == i32::from(known)) {
            Some((_, status)) => DeviceError::Call { call, status },
            None => DeviceError::Other(format!("{call} gave status {status}")),
        },
    )
}

/// The last three arguments of a `clGet…Info`: the room, the value, and where to put its size.
pub trait Query: Fn(usize, *mut c_void, *mut usize) -> DeviceResult<()> {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> DeviceResult<()>> Query for F {}

/// A property that is one integer.
pub fn number<T: Default>(query: impl Query) -> DeviceResult<T> {
    let mut value = T::default();
    query(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut()).map(|()| value)
}

/// A property that is a list of integers.
pub fn list<T: Default + Clone>(query: impl Query) -> DeviceResult<Vec<T>> {
    let mut bytes = 0;
    query(0, ptr::null_mut(), &mut bytes)?;
    let mut values = vec![T::default(); bytes.div_ceil(size_of::<T>())];
    query(bytes, values.as_mut_ptr().cast(), ptr::null_mut()).map(|()| values)
}

/// A property that is text.
pub fn text(query: impl Query) -> DeviceResult<String> {
    let bytes = list::<u8>(query)?;
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(text).trim().into())
}
