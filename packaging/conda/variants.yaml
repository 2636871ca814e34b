# conda-forge's own pinning gives these. The old glibc lets the package run on old clusters.
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
