/* Makes plugin.f90 multiply as it is loaded or unloaded, if the environment says so. */
#include <pthread.h>
#include <stdlib.h>

void square(int n), square_in_region(int n);

static void *small_product(void *_) {
  square(12);
  return _;
}

__attribute__((constructor)) static void at_load(void) {
  pthread_t thread;
  if (getenv("THREAD_AT_LOAD") && !pthread_create(&thread, NULL, small_product, NULL)) pthread_join(thread, NULL);
  if (getenv("REGION_AT_LOAD")) square_in_region(300);
  if (getenv("PRODUCT_AT_LOAD")) square(300);
}

__attribute__((destructor)) static void at_unload(void) {
  if (getenv("PRODUCT_AT_UNLOAD")) square(300);
}
