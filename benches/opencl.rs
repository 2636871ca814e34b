//! Times the OpenCL back end beside CLBlast on the same device, and checks both.
//!
//! `cargo bench --bench opencl [-- SIDE...]`. The last side is also timed from host to host.

use fmatmul::internals::{Settings, opencl_device};
use fmatmul::{DeviceElement, DeviceMatrix, View, ViewMut, matmul, matmul_into};
use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

type Handle = usize;
const NONE: Handle = 0;

#[link(name = "OpenCL")]
unsafe extern "C" {
    fn clCreateContext(
        _: Handle,
        count: u32,
        devices: &Handle,
        _: Handle,
        _: Handle,
        status: &mut i32,
    ) -> Handle;
    fn clCreateCommandQueue(context: Handle, device: Handle, _: u64, status: &mut i32) -> Handle;
    fn clCreateBuffer(
        context: Handle,
        flags: u64,
        bytes: usize,
        _: Handle,
        status: &mut i32,
    ) -> Handle;
    fn clReleaseMemObject(buffer: Handle) -> i32;
    fn clFinish(queue: Handle) -> i32;
    fn clEnqueueWriteBuffer(
        queue: Handle,
        buffer: Handle,
        blocks: u32,
        offset: usize,
        bytes: usize,
        from: *const c_void,
        _: u32,
        _: Handle,
        _: Handle,
    ) -> i32;
    fn clEnqueueReadBuffer(
        queue: Handle,
        buffer: Handle,
        blocks: u32,
        offset: usize,
        bytes: usize,
        to: *mut c_void,
        _: u32,
        _: Handle,
        _: Handle,
    ) -> i32;
}

trait Real: DeviceElement<Factor = Self> + Into<f64> + From<i8> {
    const NAME: &str;
    const EPSILON: f64;
    fn random() -> Self;

    /// Queues `c = a·b` on CLBlast.
    ///
    /// # Safety
    /// The queue must be alive, and each buffer must hold a square of this side.
    unsafe fn gemm(queue: Handle, buffers: [Handle; 3], side: usize) -> i32;
}

macro_rules! real {
    ($type:ident, $name:literal, $gemm:ident) => {
        #[link(name = "clblast")]
        unsafe extern "C" {
            fn $gemm(
                layout: i32,
                op_a: i32,
                op_b: i32,
                m: usize,
                n: usize,
                k: usize,
                alpha: $type,
                a: Handle,
                a_offset: usize,
                lda: usize,
                b: Handle,
                b_offset: usize,
                ldb: usize,
                beta: $type,
                c: Handle,
                c_offset: usize,
                ldc: usize,
                queue: &Handle,
                event: *mut Handle,
            ) -> i32;
        }

        impl Real for $type {
            const NAME: &str = $name;
            const EPSILON: f64 = $type::EPSILON as f64;

            fn random() -> Self {
                fastrand::$type() - 0.5
            }

            unsafe fn gemm(queue: Handle, [c, a, b]: [Handle; 3], n: usize) -> i32 {
                let (by_columns, plain, event) = (102, 111, ptr::null_mut());
                // SAFETY: the caller's promise.
                unsafe {
                    $gemm(
                        by_columns, plain, plain, n, n, n, 1.0, a, 0, n, b, 0, n, 0.0, c, 0, n,
                        &queue, event,
                    )
                }
            }
        }
    };
}

real!(f32, "real(4)", CLBlastSgemm);
real!(f64, "real(8)", CLBlastDgemm);

/// The peer's context and queue.
#[derive(Clone, Copy)]
struct Peer([Handle; 2]);

#[track_caller]
fn made(make: impl FnOnce(&mut i32) -> Handle) -> Handle {
    let mut status = 0;
    let handle = make(&mut status);
    assert_eq!(status, 0);
    handle
}

/// Two operands on the host, and the peer's room for them and for their product.
struct Contest<T> {
    side: usize,
    operands: [Vec<T>; 2],
    queue: Handle,
    buffers: [Handle; 3],
}

impl<T: Real> Contest<T> {
    fn new(Peer([context, queue]): Peer, side: usize) -> Self {
        const READ_WRITE: u64 = 1;
        let bytes = side * side * size_of::<T>();
        // SAFETY: the context is alive.
        let buffer =
            |()| made(|status| unsafe { clCreateBuffer(context, READ_WRITE, bytes, NONE, status) });
        Self {
            side,
            operands: [(); 2].map(|()| (0..side * side).map(|_| T::random()).collect()),
            queue,
            buffers: [(); 3].map(buffer),
        }
    }

    fn views(&self) -> [View<'_, T>; 2] {
        (self.operands.each_ref())
            .map(|data| View::column_major(data, self.side, self.side).unwrap())
    }

    fn upload(&self) {
        for (data, &buffer) in self.operands.iter().zip(&self.buffers[1..]) {
            let (bytes, from) = (size_of_val(&data[..]), data.as_ptr().cast());
            // SAFETY: the call blocks until it has read the operand.
            let status = unsafe {
                clEnqueueWriteBuffer(self.queue, buffer, 1, 0, bytes, from, 0, NONE, NONE)
            };
            assert_eq!(status, 0);
        }
    }

    fn multiply(&self, repeats: u32) {
        // SAFETY: the queue and the buffers were made for this side.
        unsafe {
            (0..repeats).for_each(|_| assert_eq!(T::gemm(self.queue, self.buffers, self.side), 0));
            assert_eq!(clFinish(self.queue), 0);
        }
    }

    fn download(&self, c: &mut [T]) {
        let (bytes, to) = (size_of_val(c), c.as_mut_ptr().cast());
        // SAFETY: the call blocks until it has filled the slice.
        let status = unsafe {
            clEnqueueReadBuffer(self.queue, self.buffers[0], 1, 0, bytes, to, 0, NONE, NONE)
        };
        assert_eq!(status, 0);
    }

    /// Its pages are still untouched.
    fn new_result(&self) -> Vec<T> {
        vec![0.into(); self.side * self.side]
    }

    fn check(&self, c: &[T]) {
        let (n, [a, b]) = (self.side, &self.operands);
        for _ in 0..100 {
            let (i, j) = (fastrand::usize(..n), fastrand::usize(..n));
            let sum: f64 = (0..n)
                .map(|l| a[i + l * n].into() * b[l + j * n].into())
                .sum();
            assert!(
                (c[i + j * n].into() - sum).abs() <= n as f64 * T::EPSILON,
                "a wrong product"
            );
        }
    }

    /// The peer's time over ours.
    fn resident(&self) -> f64 {
        /// Of a turn: enough to hide a launch.
        const LEAST_TIME: Duration = Duration::from_millis(20);
        let [a, b] = self.views().map(|view| DeviceMatrix::new(view).unwrap());
        let mut c = a.matmul(&b).unwrap();
        assert!(c.is_on_gpu());
        self.upload();
        let mut ours = |repeats| {
            (0..repeats).for_each(|_| c.update(1.into(), &a, &b, None).unwrap());
            c.wait().unwrap();
        };
        let repeats = LEAST_TIME.div_duration_f64(timed(|| ours(1)).0).ceil() as u32;
        let times = medians(|| {
            [
                timed(|| ours(repeats)).0,
                timed(|| self.multiply(repeats)).0,
            ]
        });
        let mut result = c.to_vec().unwrap();
        self.check(&result);
        self.download(&mut result);
        self.check(&result);
        self.report("resident", times.map(|time| time / repeats))
    }

    fn host_to_host(&self) {
        let ([a, b], n) = (self.views(), self.side);
        let offload = |c: &mut [T]| {
            self.upload();
            self.multiply(1);
            self.download(c);
        };
        let fresh = medians(|| {
            let (ours, mut theirs) = (timed(|| matmul::<T>(a, b).unwrap()), self.new_result());
            let time = timed(|| offload(&mut theirs)).0;
            self.check(&ours.1);
            self.check(&theirs);
            [ours.0, time]
        });
        self.report("host to host", fresh);
        let mut c = self.new_result();
        let reused = medians(|| {
            let ours =
                timed(|| matmul_into(ViewMut::column_major(&mut c, n, n).unwrap(), a, b).unwrap());
            [ours.0, timed(|| offload(&mut c)).0]
        });
        self.report("same, result reused", reused);
    }

    fn report(&self, work: &str, times: [Duration; 2]) -> f64 {
        let (name, n, ratio) = (T::NAME, self.side, times[1].div_duration_f64(times[0]));
        let [ours, theirs] = times.map(|time| {
            let rate = 2.0 * (n as f64).powi(3) / time.as_nanos() as f64;
            format!("{:>10.3} {rate:>8.0}", time.as_secs_f64() * 1e3)
        });
        println!("{work:<20} {name} {n:>6} {ours} {theirs} {ratio:>6.2}");
        ratio
    }
}

impl<T> Drop for Contest<T> {
    fn drop(&mut self) {
        // SAFETY: each is released once.
        let _ = self
            .buffers
            .map(|buffer| unsafe { clReleaseMemObject(buffer) });
    }
}

fn timed<R>(work: impl FnOnce() -> R) -> (Duration, R) {
    let (start, result) = (Instant::now(), work());
    (start.elapsed(), result)
}

/// Of our times and of the peer's, over some rounds that follow one to warm up.
fn medians(round: impl FnMut() -> [Duration; 2]) -> [Duration; 2] {
    const ROUNDS: usize = 3;
    let mut rounds: Vec<_> = std::iter::repeat_with(round).take(1 + ROUNDS).collect();
    [0, 1].map(|who| {
        rounds[1..]
            .select_nth_unstable_by_key(ROUNDS / 2, |times| times[who])
            .1[who]
    })
}

fn main() {
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("FMATMUL_BACKEND", "opencl") };
    let words = std::env::args().skip(1).filter(|word| word != "--bench");
    let mut sides: Vec<usize> = words.map(|word| word.parse().expect("a side")).collect();
    if sides.is_empty() {
        sides = vec![1024, 1500, 2048, 3000, 4096, 6001, 8192];
    }
    let (device, description) = opencl_device(Settings::of_process()).unwrap();
    // SAFETY: there is one device.
    let context = made(|status| unsafe { clCreateContext(NONE, 1, &device, NONE, NONE, status) });
    // SAFETY: the context has that device.
    let peer = Peer([
        context,
        made(|status| unsafe { clCreateCommandQueue(context, device, 0, status) }),
    ]);
    println!(
        "{description}\n{:>46}  GFLOP/s CLBlast ms  GFLOP/s  ratio",
        "fmatmul ms"
    );
    let singles = sides
        .iter()
        .map(|&side| Contest::<f32>::new(peer, side).resident());
    let doubles = sides
        .iter()
        .map(|&side| Contest::<f64>::new(peer, side).resident());
    let ratios: Vec<_> = singles.chain(doubles).collect();
    let mean = ratios
        .iter()
        .product::<f64>()
        .powf(1.0 / ratios.len() as f64);
    let worst = ratios.into_iter().fold(f64::INFINITY, f64::min);
    println!("resident: geometric mean {mean:.2}, worst {worst:.2}");
    Contest::<f64>::new(peer, sides[sides.len() - 1]).host_to_host();
}
