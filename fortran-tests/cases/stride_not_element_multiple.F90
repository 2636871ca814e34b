! Components of a derived type. Complex ones lie one and a half elements apart, so stride/size truncates.
#include "testing.h"
program stride_not_element_multiple
  use testing
  implicit none
  ELEMENT, allocatable :: a(:,:), c(:,:)
  type cell
    real(kind(a)) :: tag
    ELEMENT :: z
  end type
  type(cell), allocatable :: g(:,:)
  integer :: n
  do n = 3, 103, 50
    a = numbers(n, n, 1)
    allocate(g(n,n))
    g%tag = 1e30; g%z = a
#ifndef __GFORTRAN__
    ! gfortran describes this operand wrongly, which tests/gfortran/errors.rs covers.
    c = matmul(transpose(g%z), g%z); CHECK(transpose(a), a, c)
#endif
    c = matmul(a, a);                CHECK(a, a, c)
    REQUIRE(all(matmul(g%z, g%z) == c))
    REQUIRE(all(matmul(g%z, g(:,2)%z) == c(:,2)))
    REQUIRE(all(matmul(g(2,:)%z, g%z) == c(2,:)))
    REQUIRE(all(matmul(g(2:2,:)%z, g%z) == c(2:2,:)))
    g%z = matmul(a, a)
    REQUIRE(all(g%z == c) .and. all(g%tag == 1e30))
    deallocate(g)
  end do
  call pass()
end program
