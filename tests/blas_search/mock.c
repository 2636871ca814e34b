/* Stands for a BLAS that cannot be installed. It exports what its maker's library does, and tells on
 * standard output what happens to it. It ends the program at the first product: by then the search
 * is over. Define NAME as a string, and one maker. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef THREADS
#define THREADS 2
#endif

static void tell(const char *event) { dprintf(STDOUT_FILENO, "%s %s\n", event, NAME); }

__attribute__((constructor)) static void opened(void) { tell("opened"); }
__attribute__((destructor)) static void closed(void) { tell("closed"); }

static void multiply(void) {
  tell("used");
  _exit(0);
}

#define PRODUCTS(type, suffix, action)        \
  void type##gemm_##suffix(void) { action(); } \
  void type##gemv_##suffix(void) { action(); }
#define ALL_PRODUCTS(suffix, action) \
  PRODUCTS(s, suffix, action) PRODUCTS(d, suffix, action) PRODUCTS(c, suffix, action) PRODUCTS(z, suffix, action)
#define COUNTS_THREADS(function) \
  int function(void) { return THREADS; }

#ifndef TRAMPOLINE
ALL_PRODUCTS(, multiply)
void ssyrk_(void) { tell("halved by"), _exit(0); }
int isamax_(const int32_t *length) {
#ifdef MKL
  /* The real one loads its parts here, and stops the program if one is missing. */
  tell("called");
#endif
  return *length > 0 ? 2 : 0;
}
#endif

#if defined OPENBLAS
COUNTS_THREADS(openblas_get_num_threads)
int openblas_get_parallel(void) { return THREADS > 1; }
const char *openblas_get_config(void) { return "OpenBLAS 0.3.30 DYNAMIC_ARCH"; }
const char *openblas_get_corename(void) { return "Nehalem"; }

#elif defined MKL
COUNTS_THREADS(MKL_Get_Max_Threads)
int MKL_Set_Num_Threads_Local(void) { return 0; }

#elif defined BLIS
COUNTS_THREADS(bli_thread_get_num_threads)
int bli_thread_get_jc_nt(void) { return -1; }
const char *bli_info_get_version_str(void) { return "AOCL-BLAS 5.0.0"; }

#elif defined ARMPL
COUNTS_THREADS(omp_get_max_threads)
void armplversion(void) {}

#elif defined NVPL
COUNTS_THREADS(nvpl_blas_get_max_threads)
int nvpl_blas_get_version(void) { return 300; }
int nvpl_blas_set_num_threads_local(void) { return 0; }

#elif defined LIBSCI
COUNTS_THREADS(omp_get_max_threads)

#elif defined FLEXIBLAS
COUNTS_THREADS(flexiblas_get_num_threads)
COUNTS_THREADS(openblas_get_num_threads)
COUNTS_THREADS(MKL_Get_Max_Threads)
COUNTS_THREADS(bli_thread_get_num_threads)
COUNTS_THREADS(nvpl_blas_get_max_threads)

#elif defined TRAMPOLINE
/* As in Julia, only the names with 64-bit integers lead anywhere, and those only with MOCK_FORWARDS. */
static void nowhere(void) { tell("misused"); }
ALL_PRODUCTS(, nowhere)
ALL_PRODUCTS(64_, multiply)
void isamax_(void) { nowhere(); }
int isamax_64_(const int64_t *length) { return *length > 0 ? 2 : 0; }
COUNTS_THREADS(lbt_get_num_threads)
void *lbt_get_default_func(void) { return nowhere; }
void *lbt_get_forward(const char *name, int bits) {
  return getenv("MOCK_FORWARDS") && bits == 64 && !strcmp(name, "dgemm_") ? multiply : nowhere;
}
#endif
