//! OpenCL's objects, each released when it is dropped.

use super::api::{Api, Handle, NOTHING, check, number, text};
use super::survey::DeviceFacts;
use crate::backend::device::interface::{DeviceError, DeviceResult};
use crate::backend::loader::printable;
use opencl_sys as cl;
use std::ffi::CStr;
use std::ptr;

macro_rules! owners {
    ($($name:ident: $release:ident,)*) => {$(
        pub struct $name {
            api: &'static Api,
            handle: Handle,
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: we hold one reference. The driver keeps what queued commands still use.
                let _ = unsafe { self.api.$release(self.handle) };
            }
        }
    )*};
}

owners! {
    Context: clReleaseContext,
    Queue: clReleaseCommandQueue,
    Buffer: clReleaseMemObject,
    Program: clReleaseProgram,
    Kernel: clReleaseKernel,
    Event: clReleaseEvent,
}

impl Context {
    pub fn new(api: &'static Api, facts: &DeviceFacts) -> DeviceResult<Self> {
        let properties = [cl::CL_CONTEXT_PLATFORM as Handle, facts.platform, 0];
        // SAFETY: the list ends with zero, and there is one device.
        unsafe { api.clCreateContext(properties.as_ptr(), 1, &facts.device, NOTHING, NOTHING) }
            .map(|handle| Self { api, handle })
    }

    /// It runs its commands in order.
    pub fn queue(&self, device: Handle) -> DeviceResult<Queue> {
        let api = self.api;
        // SAFETY: the call checks its handles.
        unsafe { api.clCreateCommandQueue(self.handle, device, 0) }
            .map(|handle| Queue { api, handle })
    }

    /// The driver may put off finding the memory until a command uses it.
    pub fn buffer(&self, flags: u64, bytes: usize) -> DeviceResult<Buffer> {
        let api = self.api;
        // SAFETY: without contents, the call reads no memory of ours.
        unsafe { api.clCreateBuffer(self.handle, flags, bytes, ptr::null()) }
            .map(|handle| Buffer { api, handle })
    }

    pub fn buffer_of(&self, numbers: &[usize]) -> DeviceResult<Buffer> {
        let (api, flags) = (self.api, cl::CL_MEM_READ_ONLY | cl::CL_MEM_COPY_HOST_PTR);
        let (bytes, start) = (size_of_val(numbers), numbers.as_ptr().cast());
        // SAFETY: the call copies the slice before it returns.
        unsafe { api.clCreateBuffer(self.handle, flags, bytes, start) }
            .map(|handle| Buffer { api, handle })
    }

    pub fn program_from_source(&self, source: &str) -> DeviceResult<Program> {
        let api = self.api;
        // SAFETY: one text, with its length.
        unsafe { api.clCreateProgramWithSource(self.handle, 1, &source.as_ptr(), &source.len()) }
            .map(|handle| Program { api, handle })
    }

    /// # Safety
    /// The binary must be one that this device's driver gave. Drivers do not check it well.
    pub unsafe fn program_from_binary(
        &self,
        device: Handle,
        binary: &[u8],
    ) -> DeviceResult<Program> {
        let (api, start, none) = (self.api, binary.as_ptr(), ptr::null_mut());
        // SAFETY: the caller's promise. There is one binary, with its length.
        unsafe {
            api.clCreateProgramWithBinary(self.handle, 1, &device, &binary.len(), &start, none)
        }
        .map(|handle| Program { api, handle })
    }
}

/// The last three arguments of a `clEnqueue…`.
pub struct Ordering {
    pub waits: u32,
    pub wait_list: *const Handle,
    pub event: *mut Handle,
}

impl Queue {
    /// Queues a command behind some events.
    ///
    /// # Safety
    /// If `enqueue` succeeds, it must have passed the ordering to a `clEnqueue…` on this queue.
    pub unsafe fn submit(
        &self,
        after: &[Handle],
        enqueue: impl FnOnce(&Api, Handle, Ordering) -> DeviceResult<()>,
    ) -> DeviceResult<Event> {
        let (api, mut handle) = (self.api, 0);
        let ordering = Ordering {
            waits: after.len() as u32,
            wait_list: after.first().map_or(ptr::null(), |_| after.as_ptr()),
            event: &mut handle,
        };
        enqueue(api, self.handle, ordering).map(|()| Event { api, handle })
    }

    /// Sends its commands to the device.
    pub fn flush(&self) -> DeviceResult<()> {
        // SAFETY: the queue is alive.
        unsafe { self.api.clFlush(self.handle) }
    }

    pub fn finish(&self) -> DeviceResult<()> {
        // SAFETY: the queue is alive.
        unsafe { self.api.clFinish(self.handle) }
    }

    /// Makes the driver find the memory of a new buffer now.
    pub fn touch(&self, buffer: &Buffer) -> DeviceResult<()> {
        let (queue, buffer) = (self.handle, buffer.handle);
        let (waits, event) = (ptr::null(), ptr::null_mut());
        // SAFETY: the call blocks until it has read the byte.
        unsafe { (self.api).clEnqueueWriteBuffer(queue, buffer, 1, 0, 1, &0, 0, waits, event) }
    }

    /// The address at which the host reads and writes a buffer, until [`Self::unmap`].
    pub fn map(&self, buffer: &Buffer, bytes: usize) -> DeviceResult<*mut u8> {
        let (queue, buffer) = (self.handle, buffer.handle);
        let (flags, waits, event) = (
            cl::CL_MAP_READ | cl::CL_MAP_WRITE,
            ptr::null(),
            ptr::null_mut(),
        );
        // SAFETY: the call checks the range, and blocks.
        unsafe { (self.api).clEnqueueMapBuffer(queue, buffer, 1, flags, 0, bytes, 0, waits, event) }
    }

    /// # Safety
    /// The address must come from [`Self::map`] of this buffer, and nothing may use it again.
    pub unsafe fn unmap(&self, buffer: &Buffer, start: *mut u8) -> DeviceResult<()> {
        let (waits, event) = (ptr::null(), ptr::null_mut());
        // SAFETY: the caller's promise.
        unsafe {
            (self.api).clEnqueueUnmapMemObject(self.handle, buffer.handle, start, 0, waits, event)
        }?;
        self.finish()
    }
}

impl Buffer {
    pub fn handle(&self) -> Handle {
        self.handle
    }
}

impl Program {
    /// Builds it, and gives the kernel of that name. An error quotes the compiler.
    pub fn build(&self, device: Handle, options: &CStr, name: &CStr) -> DeviceResult<Kernel> {
        let (api, program) = (self.api, self.handle);
        // SAFETY: there is one device, and with no callback the call blocks.
        unsafe { api.clBuildProgram(program, 1, &device, options.as_ptr(), NOTHING, NOTHING) }
            .map_err(|error| match self.first_complaint(device) {
                Some(line) => DeviceError::Other(format!("{error} ({line})")),
                None => error,
            })?;
        // SAFETY: the name is a C string.
        unsafe { api.clCreateKernel(program, name.as_ptr()) }.map(|handle| Kernel { api, handle })
    }

    fn first_complaint(&self, device: Handle) -> Option<String> {
        let what = cl::CL_PROGRAM_BUILD_LOG;
        // SAFETY: the call fills at most the room that it is given.
        let log = text(|room, to, size| unsafe {
            (self.api).clGetProgramBuildInfo(self.handle, device, what, room, to, size)
        });
        let log = log.ok()?;
        let line = log.lines().find(|line| line.contains("error"));
        line.or(log.lines().next()).map(printable)
    }

    /// `None` if the driver has no binary to give, or it has more than `most` bytes.
    pub fn binary(&self, most: usize) -> Option<Vec<u8>> {
        // SAFETY: the program has one device, and the binary gets room of the size that was told.
        unsafe {
            let query = |what| {
                move |room, to, size| self.api.clGetProgramInfo(self.handle, what, room, to, size)
            };
            let bytes = number::<usize>(query(cl::CL_PROGRAM_BINARY_SIZES)).ok()?;
            let mut binary = (1..=most).contains(&bytes).then(|| vec![0; bytes])?;
            let mut start = binary.as_mut_ptr();
            let (room, to) = (size_of_val(&start), (&raw mut start).cast());
            query(cl::CL_PROGRAM_BINARIES)(room, to, ptr::null_mut()).ok()?;
            Some(binary)
        }
    }
}

impl Kernel {
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// # Safety
    /// The bytes must be a value of the parameter's type: for a pointer, a buffer's handle or zero.
    pub unsafe fn set(&self, index: usize, value: &[u8]) -> DeviceResult<()> {
        let (size, start) = (value.len(), value.as_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe { (self.api).clSetKernelArg(self.handle, index as u32, size, start) }
    }
}

impl Event {
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Whether its command is over. One that failed is an error.
    pub fn has_passed(&self) -> DeviceResult<bool> {
        let what = cl::CL_EVENT_COMMAND_EXECUTION_STATUS;
        // SAFETY: the call fills at most the room that it is given.
        let status: i32 = number(|room, to, size| unsafe {
            self.api.clGetEventInfo(self.handle, what, room, to, size)
        })?;
        check("a queued OpenCL command", status.min(0)).map(|()| status == cl::CL_COMPLETE)
    }
}
