//! Debian's BLAS libraries, as values of `FMATMUL_BLAS`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blas {
    None,
    OpenBlasPthread,
    OpenBlasOpenMp,
    OpenBlasIlp64,
    BlisPthread,
    BlisOpenMp,
    /// Too slow for most tests, so not among [`Blas::INSTALLED`].
    Reference,
}

impl Blas {
    pub const INSTALLED: [Self; 5] = [
        Self::OpenBlasPthread,
        Self::OpenBlasOpenMp,
        Self::OpenBlasIlp64,
        Self::BlisPthread,
        Self::BlisOpenMp,
    ];

    pub fn and_none() -> impl Iterator<Item = Self> {
        Self::INSTALLED.into_iter().chain([Self::None])
    }

    pub fn setting(self) -> String {
        let file = match self {
            Self::None => return "none".into(),
            Self::OpenBlasPthread => "openblas-pthread/libopenblas.so.0",
            Self::OpenBlasOpenMp => "openblas-openmp/libopenblas.so.0",
            Self::OpenBlasIlp64 => "openblas64-pthread/libopenblas64.so.0",
            Self::BlisPthread => "blis-pthread/libblis.so.4",
            Self::BlisOpenMp => "blis-openmp/libblis.so.4",
            Self::Reference => "blas/libblas.so.3",
        };
        let path = format!("/usr/lib/{}-linux-gnu/{file}", std::env::consts::ARCH);
        assert!(
            std::fs::exists(&path).unwrap(),
            "{path} is missing; run scripts/setup test"
        );
        path
    }
}
