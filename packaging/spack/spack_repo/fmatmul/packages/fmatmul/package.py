from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.generic import Package


class Fmatmul(Package):
    """A fast drop-in MATMUL for gfortran and LLVM flang."""

    # The clone that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")

    depends_on("c", type="build")
    depends_on("rust@1.89:", type="build")
    depends_on("binutils+ld", type="build")

    def install(self, spec: Spec, prefix: Prefix) -> None:
        # Not `cargo install`, which would leave out the libraries.
        Executable(join_path(self.stage.source_path, "scripts", "install"))(
            "--prefix", prefix
        )
