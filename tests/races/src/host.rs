//! The files under test, and plain Rust in place of the assembly and system calls that Miri lacks.

#[path = "../../../src/host/once.rs"]
pub mod once;
#[path = "../../../src/host/pool.rs"]
pub mod pool;
#[path = "../../../src/host/users.rs"]
pub mod users;

mod cpus {
    #[derive(Default, PartialEq)]
    pub struct CpuSet;
}

mod float_env {
    #[derive(Clone, Copy)]
    pub struct Modes;

    impl Modes {
        pub fn current() -> Self {
            Self
        }
        pub fn halts(self) -> bool {
            false
        }
        pub fn install(self) {}
    }

    pub struct Flags(pub u32);

    impl Flags {
        pub const NONE: Self = Self(0);

        pub fn current() -> Self {
            Self::NONE
        }
        pub fn install(self) {}
        pub fn merge(self) {}
    }
}

mod linker {
    macro_rules! at_unload {
        ($function:path) => {};
    }
    pub(crate) use at_unload;
}

mod thread {
    use super::cpus::CpuSet;
    use std::sync::Arc;
    use std::thread::{self, JoinHandle};

    pub trait Runs: Send + Sync + 'static {
        fn run(&self);
    }

    pub struct BareThread<T>(Option<JoinHandle<()>>, Arc<T>);

    impl<T: Runs> BareThread<T> {
        pub fn start(task: T) -> Option<Self> {
            let task = Arc::new(task);
            let shared = Arc::clone(&task);
            Some(Self(Some(thread::spawn(move || shared.run())), task))
        }
        pub fn task(&self) -> &T {
            &self.1
        }
        pub fn confine(&self, _: &CpuSet) {}
    }

    impl<T> Drop for BareThread<T> {
        fn drop(&mut self) {
            self.0.take().unwrap().join().unwrap();
        }
    }

    pub fn cpus_for_helpers() -> CpuSet {
        CpuSet
    }
    pub fn without_signals() {}
}
