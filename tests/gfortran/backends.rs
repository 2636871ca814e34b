//! Choosing a back end, with the mock of CUDA for the GPU.

use crate::support::{Blas, Run, repository, scratch};
use std::path::PathBuf;
use std::sync::LazyLock;

/// `auto` takes the routes of the first and the third.
pub const BACKENDS: [&str; 4] = ["native", "loops", "blas", "cublas"];

static MOCK_CUDA: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = scratch().keep();
    for (library, source, flags) in [
        ("libcuda.so.1", "driver.c", ["-lm", "-pthread"]),
        (
            "libcublas.so.13",
            "cublas.c",
            ["-DMAJOR=13", "libcuda.so.1"],
        ),
    ] {
        let compile = Run::new("cc").args(["-O2", "-fcx-limited-range", "-shared", "-fPIC"]);
        let compile = compile.args(["-o", library, &format!("-Wl,-soname,{library}")]);
        let compile = compile.arg(repository("tests/gpu/mock").join(source));
        compile.args(flags).dir(&dir).succeeds();
    }
    dir
});

pub fn on_backend(run: Run, backend: &str) -> Run {
    let run = run.env("FMATMUL_BACKEND", backend);
    match backend {
        // A BLAS with more threads than our budget is not used, as inside a parallel region.
        "blas" => run
            .env("FMATMUL_BLAS", Blas::OpenBlasPthread.setting())
            .env("OMP_NUM_THREADS", "1"),
        "cublas" => run
            .env("LD_LIBRARY_PATH", &*MOCK_CUDA)
            .env("FMATMUL_BLAS", "none"),
        _ => run,
    }
}
