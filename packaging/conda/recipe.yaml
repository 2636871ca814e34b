package:
  name: fmatmul
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  # The script builds for the machine's own target, into the folder that has no target's name.
  script: env -u CARGO_BUILD_TARGET scripts/install --prefix "$PREFIX"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - ${{ compiler('rust') }}
    - binutils

tests:
  - files:
      source:
        - fortran-tests/linking/one_product.f90
    requirements:
      run:
        - gfortran
    script:
      - fmatmul --version | grep -Fx "fmatmul $PKG_VERSION"
      - gfortran fortran-tests/linking/one_product.f90 -o plain
      - fmatmul run --profile=profile.json ./plain
      - test -s profile.json
      - fmatmul-gfortran -O2 fortran-tests/linking/one_product.f90 -o fast
      - ./fast
      - fmatmul check fast

about:
  summary: A fast drop-in MATMUL for gfortran and LLVM flang
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-APACHE
    - LICENSE-MIT
