//! What libgfortran needs from a `-static` link that has us in it.
//!
//! It takes a program with any thread function, as we make it have, to have all that it calls. But its own
//! references are weak and would stay null, so the program would crash as it ends.

/// Code that calls this makes the linker take those functions. Running it does nothing.
#[inline(always)]
pub fn require_thread_functions() {
    macro_rules! addresses {
        ($($name:ident)*) => { [$(libc::$name as *const ()),*] };
    }
    std::hint::black_box(addresses!(
        pthread_create pthread_join pthread_once pthread_self
        pthread_key_create pthread_key_delete pthread_getspecific pthread_setspecific
        pthread_cond_init pthread_cond_destroy pthread_cond_wait pthread_cond_broadcast
        pthread_mutex_init pthread_mutex_destroy pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock
        pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock
    ));
}
