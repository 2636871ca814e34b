#include "testing.h"
program earlier_caller
  use testing
  implicit none
  interface
    subroutine products(a, b, c, d, e) bind(c)
      real(8) :: a(20,20), b(20,20), c(20,20), d(20,20), e(20,20)
    end subroutine
  end interface
  real(8), dimension(20,20) :: x, a, b, c, d, e
  x = real(numbers(20, 20, 1)); b = real(numbers(20, 20, 2)); a = x
  call products(a, b, c, d, e)
  CHECK(x, b, c)
  CHECK(transpose(x), b, d)
  CHECK(x, transpose(b), e)
  CHECK(x, b, a)
  call pass()
end program
